/* json_infer.c: see json_infer.h. */
#include "data/json_infer.h"
#include "data/json_write.h"
#include "data/parse.h"
#include <stdlib.h>

enum {
    BOOLEANS = 1 << 0,
    BIGINTS = 1 << 1,
    LONG_INTEGERS = 1 << 2, /* Goes with one of the others, where a double might round the value. */
    DECIMALS = 1 << 3,
    DOUBLES = 1 << 4,
    STRINGS = 1 << 5,
    TIMESTAMPS = 1 << 6,
    ARRAYS = 1 << 7,
    OBJECTS = 1 << 8,
    NUMBERS = BIGINTS | LONG_INTEGERS | DECIMALS | DOUBLES,
};

/* What one value adds to a shape. */
typedef struct {
    unsigned seen;
    size_t whole_digits, scale;
} facts;

static void add_facts(nh_json_inference *inference, nh_json_shape *shape, facts more) {
    if (NH_LIKELY(!(more.seen & ~shape->seen) && more.whole_digits <= shape->whole_digits &&
                  more.scale <= shape->scale))
        return;
    shape->seen |= more.seen;
    shape->whole_digits = nh_max(shape->whole_digits, nh_min(more.whole_digits, UINT8_MAX));
    shape->scale = nh_max(shape->scale, nh_min(more.scale, UINT8_MAX));
    inference->grew = true;
}

static facts integer_facts(nh_slice text) {
    enum { ALWAYS_EXACT_DIGITS = 15 };
    const int64_t exact_in_double = INT64_C(1) << 53;
    int64_t value = 0;
    if (text.size > ALWAYS_EXACT_DIGITS && !nh_parse_int64(text, &value))
        return (facts){DECIMALS | LONG_INTEGERS, text.size - (text.data[0] == '-'), 0};
    return (facts){.seen = value < -exact_in_double || value > exact_in_double ? BIGINTS | LONG_INTEGERS : BIGINTS};
}

/* Of a number with a fraction or an exponent, as a decimal if one can hold it. */
static facts decimal_facts(nh_slice text) {
    int64_t digits = 0, scale = 0, exponent = 0;
    size_t at = text.data[0] == '-';
    for (bool in_fraction = false; at < text.size && text.data[at] <= '9' && text.data[at] != '+'; at++) {
        bool is_point = text.data[at] == '.';
        digits += !is_point && (digits > 0 || text.data[at] != '0');
        scale += in_fraction;
        in_fraction |= is_point;
    }
    bool is_plain = at == text.size || nh_parse_int64((nh_slice){text.data + at + 1, text.size - at - 1}, &exponent);
    if (!is_plain || exponent > scale || exponent < scale - NH_MAX_PRECISION || digits > NH_MAX_PRECISION)
        return (facts){.seen = DOUBLES};
    scale -= exponent;
    return (facts){DECIMALS, digits > scale ? (size_t)(digits - scale) : 0, (size_t)scale};
}

/* Casts take more, such as a year alone, which would make timestamps of codes. */
static bool is_timestamp(const nh_text_style *style, nh_slice text) {
    int64_t local, instant;
    if (style->timestamp)
        return nh_time_pattern_parse(style->timestamp, nh_trim_space(text, true, true), style->zone, &local, &instant);
    return text.size >= strlen("yyyy-MM-dd") && text.data[4] == '-' && nh_parse_timestamp(text, style->zone, &instant);
}

static nh_status observe_scalar(nh_json_inference *inference, nh_json_shape *shape, const nh_json_token *token,
                                nh_error *err) {
    nh_slice text = {token->text, token->size};
    facts found = {.seen = STRINGS};
    if (token->kind == NH_JSON_STRING && inference->times && !(shape->seen & STRINGS)) {
        nh_arena_mark mark = nh_arena_here(inference->arena);
        NH_TRY(nh_json_text(inference->arena, token, &text, err));
        found.seen = is_timestamp(inference->times, text) ? TIMESTAMPS : STRINGS;
        nh_arena_rewind(inference->arena, mark);
    } else if (token->kind != NH_JSON_STRING && !inference->primitives_as_strings) {
        found = token->kind == NH_JSON_BOOLEAN   ? (facts){.seen = BOOLEANS}
                : token->kind == NH_JSON_INTEGER ? integer_facts(text)
                : inference->prefers_decimals    ? decimal_facts(text)
                                                 : (facts){.seen = DOUBLES};
    }
    add_facts(inference, shape, found);
    return NH_OK;
}

static nh_status new_child(nh_json_inference *inference, const nh_json_shape *parent, nh_json_shape **out,
                           nh_error *err) {
    if (parent->depth >= NH_MAX_TYPE_DEPTH)
        return nh_fail(err, "LIMIT_EXCEEDED", "values nest more than %d deep; give a schema that reads them as strings",
                       NH_MAX_TYPE_DEPTH);
    NH_NEW(inference->arena, *out, 1, err);
    (*out)->depth = parent->depth + 1;
    inference->grew = true;
    return NH_OK;
}

static nh_status find_element(nh_json_inference *inference, nh_json_shape *shape, nh_error *err) {
    return shape->element ? NH_OK : new_child(inference, shape, &shape->element, err);
}

static nh_status refuse_field(const nh_json_inference *inference, const nh_json_shape *parent, nh_error *err) {
    bool is_named = parent->name.size > 0;
    return nh_fail(err, "LIMIT_EXCEEDED",
                   "the objects have more than %zu different keys%s%.80s%s; if keys are data, give a schema that reads "
                   "such objects as maps, as in schema=\"id bigint, counts map<string, bigint>\", or that names only "
                   "the fields you need",
                   inference->most_fields, is_named ? ", the last of them in \"" : "",
                   is_named ? parent->name.data : "", is_named ? "\"" : "");
}

static nh_status add_member(nh_json_inference *inference, nh_json_shape *shape, nh_slice name, nh_json_shape **out,
                            nh_error *err) {
    uint64_t place;
    if ((*out = nh_json_find_named(&shape->by_name, name, &place)))
        return NH_OK;
    if (memchr(name.data, 0, name.size))
        return nh_fail(err, "INVALID_NAME", "a key that holds \\u0000 cannot name a field; give a schema");
    if (inference->most_fields && ++inference->field_count > inference->most_fields)
        return refuse_field(inference, shape, err);
    NH_TRY(new_child(inference, shape, out, err));
    assert(*out);
    (*out)->name = (nh_slice){nh_arena_text(inference->arena, name.data, name.size), name.size};
    NH_TRY(nh_check_allocated((*out)->name.data, err));
    NH_PUSH(inference->arena, shape->members, shape->member_count, *out, err);
    return nh_map_put(inference->arena, &shape->by_name, place, *out, err);
}

/* *guess is tried first, and becomes the member. */
static nh_status find_member(nh_json_inference *inference, nh_json_shape *shape, const nh_json_token *key,
                             nh_json_shape **guess, nh_error *err) {
    if (*guess && !key->has_escapes && nh_json_same_text((*guess)->name, (nh_slice){key->text, key->size}))
        return NH_OK;
    nh_arena_mark mark = nh_arena_here(inference->arena);
    size_t known = shape->member_count;
    nh_slice name;
    NH_TRY(nh_json_text(inference->arena, key, &name, err));
    NH_TRY(add_member(inference, shape, name, guess, err));
    if (key->has_escapes && shape->member_count == known)
        nh_arena_rewind(inference->arena, mark);
    return NH_OK;
}

/* What is inside values that conflict has no bearing on the type, so it is not looked at. */
static nh_status observe(nh_json_inference *inference, nh_json_shape *shape, const nh_json_token *tape, uint32_t token,
                         nh_error *err) {
    const nh_json_token *value = &tape[token];
    assert(shape);
    if (value->kind < NH_JSON_ARRAY)
        return value->kind == NH_JSON_NULL ? NH_OK : observe_scalar(inference, shape, value, err);
    add_facts(inference, shape, (facts){.seen = value->kind == NH_JSON_ARRAY ? ARRAYS : OBJECTS});
    if (shape->seen == ARRAYS) {
        NH_TRY(find_element(inference, shape, err));
        for (uint32_t item = token + 1; item < value->end; item = tape[item].end)
            NH_TRY(observe(inference, shape->element, tape, item, err));
    } else if (shape->seen == OBJECTS) {
        nh_json_shape **member = &shape->leader;
        for (uint32_t key = token + 1; key < value->end; key = tape[key + 1].end, member = &(*member)->follower) {
            NH_TRY(find_member(inference, shape, &tape[key], member, err));
            NH_TRY(observe(inference, *member, tape, key + 1, err));
        }
    }
    return NH_OK;
}

nh_status nh_json_observe(nh_json_inference *inference, nh_json_shape *shape, const nh_json_tape *tape,
                          const uint32_t *tokens, size_t count, nh_error *err) {
    for (size_t i = 0; i < count; i++)
        if (tokens[i] != NH_JSON_ABSENT)
            NH_TRY(observe(inference, shape, tape->tokens, tokens[i], err));
    return NH_OK;
}

nh_status nh_json_observe_string(nh_json_inference *inference, nh_json_shape *shape, nh_slice name, nh_error *err) {
    nh_json_shape *member;
    NH_TRY(add_member(inference, shape, name, &member, err));
    add_facts(inference, shape, (facts){.seen = OBJECTS});
    add_facts(inference, member, (facts){.seen = STRINGS});
    return NH_OK;
}

/* Types. */

static const nh_type *number_type(const nh_json_inference *inference, const nh_json_shape *shape) {
    enum { BIGINT_DIGITS = 20 };
    size_t precision = nh_max(shape->whole_digits, shape->seen & BIGINTS ? BIGINT_DIGITS : 0) + shape->scale;
    if (!(shape->seen & (DECIMALS | DOUBLES)))
        return nh_type_of(NH_INT64);
    if (!(shape->seen & DOUBLES) && precision <= NH_MAX_PRECISION)
        return nh_type_decimal((int)nh_max(precision, 1), shape->scale);
    return nh_type_of(inference->keeps_digits && shape->seen & LONG_INTEGERS ? NH_STRING : NH_DOUBLE);
}

static int compare_fields(const void *a, const void *b) {
    return strcmp(((const nh_field *)a)->name, ((const nh_field *)b)->name);
}

static nh_status struct_type(const nh_json_inference *inference, const nh_json_shape *shape, const nh_type **out,
                             nh_error *err) {
    nh_field *fields;
    size_t count = 0;
    NH_TAKE(inference->arena, fields, shape->member_count, err);
    for (size_t i = 0; i < shape->member_count; i++) {
        fields[count].name = shape->members[i]->name.data;
        NH_TRY(nh_json_shape_type(inference, shape->members[i], &fields[count].type, err));
        count += fields[count].type != NULL;
    }
    qsort(fields, count, sizeof *fields, compare_fields);
    *out = NULL;
    return count > 0 ? nh_type_struct(fields, count, out, err) : NH_OK;
}

nh_status nh_json_shape_type(const nh_json_inference *inference, const nh_json_shape *shape, const nh_type **out,
                             nh_error *err) {
    nh_arena_mark mark = nh_arena_here(inference->arena);
    switch (shape ? shape->seen : 0) {
    case 0: *out = inference->drops_untyped ? NULL : nh_type_of(NH_STRING); break;
    case BOOLEANS: *out = nh_type_of(NH_BOOLEAN); break;
    case TIMESTAMPS: *out = nh_type_of(NH_TIMESTAMP); break;
    case ARRAYS:
        NH_TRY(nh_json_shape_type(inference, shape->element, out, err));
        return *out ? nh_type_list(*out, out, err) : NH_OK;
    case OBJECTS:
        NH_TRY(struct_type(inference, shape, out, err));
        nh_arena_rewind(inference->arena, mark);
        break;
    default: *out = shape->seen & ~NUMBERS ? nh_type_of(NH_STRING) : number_type(inference, shape);
    }
    return NH_OK;
}

/* A saved shape is an array of its facts, packed in an integer, and then its element's shape or an object of its
 * members' shapes. */
enum { WHOLE_DIGITS_SHIFT = 16, SCALE_SHIFT = 24 };

void nh_json_shape_save(const nh_json_shape *shape, nh_bytes *out) {
    nh_bytes_printf(out, "[%u",
                    shape->seen | shape->whole_digits << WHOLE_DIGITS_SHIFT | (unsigned)shape->scale << SCALE_SHIFT);
    if (shape->seen == ARRAYS && shape->element) {
        nh_bytes_put(out, ",");
        nh_json_shape_save(shape->element, out);
    }
    for (size_t i = 0; shape->seen == OBJECTS && i < shape->member_count; i++) {
        nh_bytes_put(out, i == 0 ? ",{" : ",");
        nh_json_put_quoted(out, shape->members[i]->name);
        nh_bytes_put(out, ":");
        nh_json_shape_save(shape->members[i], out);
        nh_bytes_put(out, i + 1 == shape->member_count ? "}" : "");
    }
    nh_bytes_put(out, "]");
}

static nh_status merge(nh_json_inference *inference, nh_json_shape *shape, const nh_json_token *tape, uint32_t token,
                       nh_error *err) {
    for (uint32_t part = token + 1; part < tape[token].end; part = tape[part].end) {
        int64_t packed;
        if (tape[part].kind == NH_JSON_ARRAY) {
            NH_TRY(find_element(inference, shape, err));
            NH_TRY(merge(inference, shape->element, tape, part, err));
        } else if (tape[part].kind == NH_JSON_OBJECT) {
            for (uint32_t key = part + 1; key < tape[part].end; key = tape[key + 1].end) {
                nh_json_shape *member = NULL;
                NH_TRY(find_member(inference, shape, &tape[key], &member, err));
                NH_TRY(merge(inference, member, tape, key + 1, err));
            }
        } else if (nh_parse_int64((nh_slice){tape[part].text, tape[part].size}, &packed)) {
            add_facts(
                inference, shape,
                (facts){(uint16_t)packed, (uint8_t)(packed >> WHOLE_DIGITS_SHIFT), (uint8_t)(packed >> SCALE_SHIFT)});
        }
    }
    return NH_OK;
}

nh_status nh_json_shape_merge(nh_json_inference *inference, nh_json_shape *shape, nh_slice saved, nh_error *err) {
    nh_json_tape tape = {.budget = inference->arena->budget};
    uint32_t root;
    nh_status status = nh_json_scan(&tape, &saved, &root, err);
    if (status == NH_OK && root != NH_JSON_ABSENT)
        status = nh_json_is(&tape, root, NH_JSON_ARRAY)
                     ? merge(inference, shape, tape.tokens, root, err)
                     : nh_fail(err, "CORRUPT_DATA", "a summary of JSON types is damaged");
    nh_json_tape_free(&tape);
    return status;
}
