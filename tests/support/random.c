#include "support/random.h"
#include "data/compare.h"
#include "support/test.h"
#include <math.h>

size_t random_below(uint64_t *seed, size_t limit) { return nh_random_next(seed) % limit; }

static const nh_type *random_scalar_type(uint64_t *seed) {
    nh_kind kind = (nh_kind)(NH_BOOLEAN + random_below(seed, NH_TIMESTAMP_NTZ - NH_BOOLEAN + 1));
    if (kind != NH_DECIMAL)
        return nh_type_of(kind);
    size_t precision = 1 + random_below(seed, NH_MAX_PRECISION);
    return nh_type_decimal((int)precision, (int)random_below(seed, precision + 1));
}

const nh_type *random_type(uint64_t *seed, int depth) {
    if (depth == 0 || random_below(seed, 3) > 0)
        return random_scalar_type(seed);
    nh_field fields[] = {{"a", NULL}, {"b", NULL}, {"c", NULL}};
    for (size_t i = 0; i < NH_COUNT_OF(fields); i++)
        fields[i].type = random_type(seed, depth - 1);
    const nh_type *type;
    switch (random_below(seed, 3)) {
    case 0: assert_ok(nh_type_list(fields[0].type, &type, &test_error)); break;
    case 1: assert_ok(nh_type_map(random_scalar_type(seed), fields[0].type, &type, &test_error)); break;
    default: assert_ok(nh_type_struct(fields, 1 + random_below(seed, 3), &type, &test_error));
    }
    return type;
}

const nh_type *random_orderable_type(uint64_t *seed, int depth) {
    for (;;) {
        const nh_type *type = random_type(seed, depth);
        if (nh_type_is_orderable(type))
            return type;
    }
}

/* Between -limit - 1 and limit if `reach_minimum`, else between -limit and limit. */
static nh_int128 random_integer(uint64_t *seed, nh_int128 limit, bool reach_minimum) {
    assert(limit > 0);
    nh_uint128 high = nh_random_next(seed);
    nh_int128 wide = (nh_int128)((high << 64 | nh_random_next(seed)) % (nh_uint128)limit);
    switch (random_below(seed, 8)) {
    case 0: return random_below(seed, 2) ? limit : -limit - reach_minimum;
    case 1: return wide;
    case 2: return -wide;
    default: return (nh_int128)random_below(seed, 9) - 4;
    }
}

static nh_int128 largest(const nh_type *type) {
    nh_int128 limit = 1;
    switch (type->kind) {
    case NH_DATE: return 100000;
    case NH_TIMESTAMP:
    case NH_TIMESTAMP_NTZ: return 8000000000000000;
    case NH_DECIMAL:
        for (int i = 0; i < type->precision; i++)
            limit *= 10;
        return limit - 1;
    default: return (nh_int128)(((nh_uint128)1 << (8 * type->width - 1)) - 1);
    }
}

static double random_double(uint64_t *seed) {
    static const double special[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1e-30, 0.1, 1e7, -3e30};
    if (random_below(seed, 4) == 0)
        return special[random_below(seed, NH_COUNT_OF(special))];
    return (double)random_integer(seed, 1000000000, false) / 8;
}

static nh_string random_string(uint64_t *seed, nh_arena *arena, bool is_binary) {
    static const char *const pieces[] = {"a", "b", "Z", " ", ",", "\"", "\n", "é", "東", "😀", "a shared long prefix"};
    char text[256];
    size_t length = 0;
    for (size_t count = random_below(seed, random_below(seed, 2) ? 3 : 10); count > 0; count--) {
        const char *piece = pieces[random_below(seed, NH_COUNT_OF(pieces))];
        length = stpcpy(text + length, piece) - text;
        if (is_binary && random_below(seed, 2))
            text[length++] = "\x00\x01\xff"[random_below(seed, 3)];
    }
    nh_string string;
    assert_ok(nh_string_copy(arena, text, length, &string, &test_error));
    return string;
}

static void fill_slot(uint64_t *seed, nh_arena *arena, nh_vector *vector, size_t slot) {
    const nh_type *type = vector->type;
    switch (type->layout) {
    case NH_LAYOUT_F32: ((float *)vector->values)[slot] = (float)random_double(seed); break;
    case NH_LAYOUT_F64: ((double *)vector->values)[slot] = random_double(seed); break;
    case NH_LAYOUT_I128: ((nh_int128 *)vector->values)[slot] = random_integer(seed, largest(type), false); break;
    case NH_LAYOUT_STRING:
        ((nh_string *)vector->values)[slot] = random_string(seed, arena, type->kind != NH_STRING);
        break;
    case NH_LAYOUT_SPAN: {
        size_t offset = random_below(seed, vector->children->count + 1);
        size_t length = random_below(seed, nh_min(4, vector->children->count - offset) + 1);
        ((nh_span *)vector->values)[slot] = (nh_span){(uint32_t)offset, (uint32_t)length};
        break;
    }
    case NH_LAYOUT_FIELDS: break;
    default:
        nh_int_store(type->layout, vector->values, slot,
                     type->kind <= NH_BOOLEAN ? (int64_t)random_below(seed, 2)
                                              : (int64_t)random_integer(seed, largest(type), nh_type_is_integer(type)));
    }
}

nh_vector random_flat_vector(uint64_t *seed, nh_arena *arena, const nh_type *type, size_t count) {
    nh_vector vector;
    assert_ok(nh_vector_new(arena, type, count, &vector, &test_error));
    size_t child_count = type->kind == NH_STRUCT ? count : random_below(seed, 2 * count + 2);
    for (size_t i = 0; i < type->field_count; i++)
        vector.children[i] = random_flat_vector(seed, arena, type->fields[i].type, child_count);
    if (type->kind == NH_MAP)
        vector.children[0].validity = NULL;
    if (type->kind == NH_NULL || random_below(seed, 3) > 0)
        assert_ok(nh_vector_own_validity(arena, &vector, &test_error));
    for (size_t i = 0; i < count; i++) {
        fill_slot(seed, arena, &vector, i);
        if (vector.validity && (type->kind == NH_NULL || random_below(seed, 5) == 0))
            nh_bit_clear(vector.validity, i);
    }
    return vector;
}

nh_vector random_vector(uint64_t *seed, nh_arena *arena, const nh_type *type, size_t count) {
    size_t choice = random_below(seed, 6);
    if (choice > 1)
        return random_flat_vector(seed, arena, type, count);
    size_t slots = choice == 0 ? 1 : 1 + random_below(seed, 10);
    nh_vector vector = random_flat_vector(seed, arena, type, slots);
    vector.count = count;
    vector.encoding = choice == 0 ? NH_CONSTANT : NH_DICTIONARY;
    if (vector.encoding == NH_DICTIONARY) {
        uint32_t *indices = nh_arena_take_array(arena, count, sizeof *indices, false);
        for (size_t i = 0; i < count; i++)
            indices[i] = (uint32_t)random_below(seed, slots);
        vector.indices = indices;
        vector.dictionary_size = slots;
    }
    return vector;
}

nh_batch random_batch(uint64_t *seed, nh_arena *arena, const nh_type *const *types, size_t column_count, size_t count) {
    nh_batch batch;
    assert_ok(nh_batch_new(arena, column_count, count, &batch, &test_error));
    for (size_t i = 0; i < column_count; i++)
        batch.columns[i] = random_vector(seed, arena, types[i], count);
    return batch;
}

void assert_vectors_equal(const nh_vector *a, const nh_vector *b) {
    assert_ptr_equal(a->type, b->type);
    assert_int_equal(a->count, b->count);
    for (size_t row = 0; row < a->count; row++) {
        if (nh_compare_rows(a, row, b, row) != 0)
            fail_msg("row %zu of a %s column differs", row, nh_type_label(a->type).text);
    }
}

void assert_batches_equal(const nh_batch *a, const nh_batch *b) {
    assert_int_equal(a->row_count, b->row_count);
    assert_int_equal(a->column_count, b->column_count);
    for (size_t i = 0; i < a->column_count; i++)
        assert_vectors_equal(&a->columns[i], &b->columns[i]);
}
