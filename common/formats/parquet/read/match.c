/* match.c: see match.h. */
#include "formats/parquet/read/match.h"
#include "base/map.h"
#include "base/text.h"
#include "data/decimal.h"

/* A stored field, in a list of the free ones whose names hash alike. */
typedef struct candidate {
    const struct candidate *next;
    bool is_taken;
} candidate;

static uint64_t hash_name(const char *name, bool exact) {
    return exact ? nh_hash_bytes(name, strlen(name)) : nh_name_hash(name);
}

static nh_status pair_names(nh_arena *arena, const nh_type *wanted, const nh_type *stored, bool exact,
                            candidate *candidates, size_t *positions, nh_error *err) {
    nh_map heads = {0};
    const candidate *end = &candidates[stored->field_count];
    for (size_t i = stored->field_count; i-- > 0;) {
        if (candidates[i].is_taken)
            continue;
        uint64_t hash = hash_name(stored->fields[i].name, exact);
        const candidate *head = nh_map_get(&heads, hash);
        candidates[i].next = head ? head : end;
        NH_TRY(nh_map_put(arena, &heads, hash, &candidates[i], err));
    }
    for (size_t i = 0; i < wanted->field_count; i++) {
        uint64_t hash = hash_name(wanted->fields[i].name, exact);
        const candidate *head = positions[i] == NH_PQ_UNPAIRED ? nh_map_get(&heads, hash) : NULL;
        if (!head || head == end || !nh_names_equal(stored->fields[head - candidates].name, wanted->fields[i].name))
            continue;
        positions[i] = (size_t)(head - candidates);
        candidates[positions[i]].is_taken = true;
        NH_TRY(nh_map_put(arena, &heads, hash, head->next, err));
    }
    return NH_OK;
}

nh_status nh_pq_pair_fields(nh_arena *arena, const nh_type *wanted, const nh_type *stored, size_t **out,
                            nh_error *err) {
    bool by_position = wanted == stored || wanted->kind != NH_STRUCT;
    NH_TAKE(arena, *out, wanted->field_count, err);
    for (size_t i = 0; i < wanted->field_count; i++)
        (*out)[i] = by_position ? i : NH_PQ_UNPAIRED;
    if (by_position)
        return NH_OK;
    candidate *candidates;
    NH_NEW(arena, candidates, stored->field_count, err);
    NH_TRY(pair_names(arena, wanted, stored, true, candidates, *out, err));
    return pair_names(arena, wanted, stored, false, candidates, *out, err);
}

static bool is_exact(const nh_type *type) { return nh_type_is_integer(type) || type->kind == NH_DECIMAL; }

/* The decimal that holds two exact types, or NULL. */
static const nh_type *wider_decimal(const nh_type *a, const nh_type *b) {
    a = nh_decimal_type_for(a);
    b = nh_decimal_type_for(b);
    size_t scale = nh_max(a->scale, b->scale), whole = nh_max(a->precision - a->scale, b->precision - b->scale);
    return whole + scale <= NH_MAX_PRECISION ? nh_type_decimal((int)(whole + scale), (int)scale) : NULL;
}

/* Of types that are not nested; NULL if there is none. A long that a double cannot hold is refused when it is read. */
static const nh_type *wider_type(const nh_type *a, const nh_type *b) {
    if (a->kind > b->kind)
        return wider_type(b, a);
    if (a == b || a->kind == NH_NULL || (nh_type_is_integer(a) && nh_type_is_integer(b)))
        return b;
    if (is_exact(a) && is_exact(b))
        return wider_decimal(a, b);
    if (nh_type_is_numeric(a) && nh_type_is_float(b))
        return nh_type_of(NH_DOUBLE);
    if (a->kind == b->kind && nh_type_is_ansi_interval(a))
        return nh_type_of(a->kind);
    return a->kind == NH_DATE && b->kind == NH_TIMESTAMP_NTZ ? b : NULL;
}

static bool are_among(const nh_type *a, const nh_type *b, nh_kind first, nh_kind second) {
    return (a->kind == first || a->kind == second) && (b->kind == first || b->kind == second);
}

bool nh_pq_can_read_as(const nh_type *stored, const nh_type *wanted) {
    return wider_type(stored, wanted) == wanted || are_among(stored, wanted, NH_STRING, NH_BINARY) ||
           are_among(stored, wanted, NH_TIMESTAMP, NH_TIMESTAMP_NTZ) ||
           are_among(stored, wanted, NH_INT32, NH_YEAR_MONTH) || are_among(stored, wanted, NH_INT64, NH_DAY_TIME);
}

static nh_status merge_fields(nh_arena *arena, const nh_type *a, const nh_type *b, const nh_type **out, nh_error *err) {
    size_t *positions, count = a->field_count;
    nh_field *fields;
    NH_TRY(nh_pq_pair_fields(arena, b, a, &positions, err));
    NH_TAKE(arena, fields, count + b->field_count, err);
    nh_copy(fields, a->fields, count * sizeof *fields);
    for (size_t i = 0; i < b->field_count; i++) {
        if (positions[i] == NH_PQ_UNPAIRED) {
            fields[count++] = b->fields[i];
            continue;
        }
        nh_field *field = &fields[positions[i]];
        if (nh_pq_merge_types(arena, field->type, b->fields[i].type, &field->type, err) != NH_OK) {
            nh_error_prefix(err, "in \"%s\", ", field->name);
            return NH_FAILED;
        }
    }
    if (a->kind == NH_STRUCT)
        return nh_type_struct(fields, count, out, err);
    return a->kind == NH_LIST ? nh_type_list(fields[0].type, out, err)
                              : nh_type_map(fields[0].type, fields[1].type, out, err);
}

nh_status nh_pq_merge_types(nh_arena *arena, const nh_type *a, const nh_type *b, const nh_type **out, nh_error *err) {
    if (a != b && a->kind == b->kind && nh_type_is_nested(a))
        return merge_fields(arena, a, b, out, err);
    const nh_type *wider = wider_type(a, b);
    if (!wider)
        return nh_fail(err, "CANNOT_MERGE_SCHEMAS", "it has %s where an earlier file has %s; give a schema",
                       nh_type_label(b).text, nh_type_label(a).text);
    *out = wider;
    return NH_OK;
}
