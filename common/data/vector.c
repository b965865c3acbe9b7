#include "data/vector.h"

static nh_status new_children(nh_arena *arena, nh_vector *parent, size_t count,
                              nh_status (*make)(nh_arena *, const nh_type *, size_t, nh_vector *, nh_error *),
                              nh_error *err) {
    const nh_type *type = parent->type;
    if (type->field_count == 0)
        return NH_OK;
    NH_TAKE(arena, parent->children, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(make(arena, type->fields[i].type, type->kind == NH_STRUCT ? count : 0, &parent->children[i], err));
    return NH_OK;
}

nh_status nh_vector_new(nh_arena *arena, const nh_type *type, size_t count, nh_vector *out, nh_error *err) {
    *out = (nh_vector){.type = type, .count = count, .values = nh_arena_take_array(arena, count, type->width, false)};
    NH_TRY(nh_check_allocated(out->values, err));
    return new_children(arena, out, count, nh_vector_new, err);
}

nh_status nh_vector_nulls(nh_arena *arena, const nh_type *type, size_t count, nh_vector *out, nh_error *err) {
    *out = (nh_vector){.type = type, .count = count, .values = nh_arena_take_array(arena, count, type->width, true)};
    NH_TRY(nh_check_allocated(out->values, err));
    NH_NEW(arena, out->validity, nh_bitmap_words(count), err);
    return new_children(arena, out, count, nh_vector_nulls, err);
}

nh_status nh_vector_own_validity(nh_arena *arena, nh_vector *vector, nh_error *err) {
    size_t words = nh_bitmap_words(vector->count);
    uint64_t *validity;
    NH_TAKE(arena, validity, words, err);
    if (vector->validity)
        memcpy(validity, vector->validity, words * sizeof *validity);
    else
        memset(validity, 0xff, words * sizeof *validity);
    vector->validity = validity;
    return NH_OK;
}

nh_status nh_vector_null(nh_arena *arena, const nh_type *type, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_nulls(arena, type, 1, out, err));
    out->encoding = NH_CONSTANT;
    return NH_OK;
}

nh_status nh_vector_scalar(nh_arena *arena, const nh_type *type, const void *value, nh_vector *out, nh_error *err) {
    assert(!nh_type_is_nested(type));
    NH_TRY(nh_vector_new(arena, type, 1, out, err));
    out->encoding = NH_CONSTANT;
    memcpy(out->values, value, type->width);
    return NH_OK;
}

nh_status nh_vector_text(nh_arena *arena, nh_kind kind, nh_slice text, nh_vector *out, nh_error *err) {
    nh_string string;
    NH_TRY(nh_string_copy(arena, text.data, text.size, &string, err));
    return nh_vector_scalar(arena, nh_type_of(kind), &string, out, err);
}

bool nh_vector_has_nulls(const nh_vector *vector) {
    if (!vector->validity || vector->count == 0)
        return false;
    if (vector->encoding == NH_CONSTANT)
        return !nh_bit(vector->validity, 0);
    size_t row = 0;
    while (vector->encoding == NH_FLAT && row + 64 <= vector->count && vector->validity[row / 64] == UINT64_MAX)
        row += 64;
    while (row < vector->count && !nh_vector_is_null(vector, row))
        row++;
    return row < vector->count;
}

void nh_vector_find_present(const nh_vector *vector, uint8_t *restrict set) {
    if (!vector->validity || vector->encoding == NH_CONSTANT) {
        memset(set, nh_valid(vector->validity, 0), vector->count);
        return;
    }
    const uint8_t *bits = (const uint8_t *)vector->validity;
    for (size_t i = 0, count = vector->count; i < count; i += 8) {
        /* Gives each of eight bits a byte, carries it to the byte's top bit, and moves that to the bottom. */
        uint64_t spread = ((bits[i / 8] * 0x0101010101010101U & 0x8040201008040201U) + 0x7f7f7f7f7f7f7f7fU) >> 7;
        spread &= 0x0101010101010101U;
        memcpy(set + i, &spread, sizeof spread);
    }
}

nh_status nh_batch_new(nh_arena *arena, size_t column_count, size_t row_count, nh_batch *out, nh_error *err) {
    *out = (nh_batch){.row_count = row_count, .column_count = column_count};
    NH_NEW(arena, out->columns, column_count, err);
    return NH_OK;
}
