/* array_search.c: finds elements in arrays, and treats arrays as sets. */
#include "functions/collection.h"

static bool holds_null(const nh_vector *items, nh_span span) {
    for (uint32_t i = 0; items->validity && i < span.length; i++)
        if (!nh_bit(items->validity, span.offset + i))
            return true;
    return false;
}

/* A map has no null key, so this serves both. */
static nh_status contains_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    uint32_t *found;
    NH_TRY(nh_find_items(call, out->validity, &found, err));
    for (size_t row = 0; row < call->count; row++) {
        ((bool *)out->values)[row] = found[row] != NH_NO_ROW;
        if (found[row] == NH_NO_ROW && holds_null(call->args->children, nh_span_at(call->args, out->validity, row)))
            NH_TRY(nh_put_null(call, out, row, err));
    }
    return NH_OK;
}

static nh_status position_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    uint32_t *found;
    NH_TRY(nh_find_items(call, out->validity, &found, err));
    for (size_t row = 0; row < call->count; row++)
        ((int64_t *)out->values)[row] =
            found[row] == NH_NO_ROW ? 0 : found[row] - NH_ARG(nh_span, call, 0, row).offset + 1;
    return NH_OK;
}

static nh_status bind_orderable(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (!binding->result)
        binding->result = binding->arg_types[0];
    return nh_require_orderable(binding, nh_element_type(binding, 0), err);
}

static nh_status bind_remove(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_match_element(binding, 1, err));
    return bind_orderable(arena, binding, err);
}

static nh_status bind_search(nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_types[1]->kind == NH_NULL)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NULL_TYPE", "a null is never found; test with isnull");
    return bind_remove(arena, binding, err);
}

/* A boolean for each element of a compact array, to be filled. */
static nh_status new_condition(nh_call *call, const nh_vector *compact, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_new(call->scratch, nh_type_of(NH_BOOLEAN), nh_round_up(nh_element_count(compact), 8), out, err));
    out->count = nh_element_count(compact);
    return NH_OK;
}

static nh_status remove_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector unwanted, keep;
    uint32_t *owners;
    NH_TRY(nh_compact(call, call->args, out->validity, out, err));
    NH_TRY(new_condition(call, out, &keep, err));
    NH_TRY(nh_element_owners(call->scratch, out, keep.count, &owners, err));
    NH_TRY(nh_vector_gather(call->scratch, &call->args[1], owners, keep.count, &unwanted, err));
    int8_t *flags = keep.values;
    nh_relate(NH_EQUAL, out->children, &unwanted, keep.count, flags);
    for (size_t i = 0; i < keep.count; i++)
        flags[i] = !flags[i] || !nh_valid(out->children->validity, i);
    return nh_keep_elements(call->scratch, out, &keep, err);
}

static nh_status drop_nulls_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector keep;
    NH_TRY(nh_compact(call, call->args, out->validity, out, err));
    NH_TRY(new_condition(call, out, &keep, err));
    nh_vector_find_present(out->children, keep.values);
    return nh_keep_elements(call->scratch, out, &keep, err);
}

static NH_ALWAYS_INLINE void find_extremes(nh_layout layout, const nh_call *call, bool largest, uint32_t *found) {
    const nh_vector *items = call->args->children;
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = nh_span_at(call->args, NULL, row);
        uint32_t best = NH_NO_ROW;
        for (uint32_t i = span.offset; i < span.offset + span.length; i++)
            if (nh_valid(items->validity, i) &&
                (best == NH_NO_ROW ||
                 nh_items_relate(NH_LESS, layout, items, largest ? best : i, items, largest ? i : best)))
                best = i;
        found[row] = best;
    }
}

static nh_status take_extremes(nh_call *call, bool largest, nh_vector *out, nh_error *err) {
    uint32_t *found;
    NH_TAKE(call->scratch, found, call->count, err);
    NH_WITH_LAYOUT(out->type->layout, find_extremes, call, largest, found);
    return nh_vector_gather_or_null(call->scratch, call->args->children, found, call->count, out, err);
}
NH_KERNEL(min_kernel, take_extremes(call, false, out, err))
NH_KERNEL(max_kernel, take_extremes(call, true, out, err))

static nh_status bind_extreme(nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->result = nh_element_type(binding, 0);
    return bind_orderable(arena, binding, err);
}

/* Sets. The arrays of a row are put one after another, and each element learns which is the first to equal it. */

static nh_status union_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t count = call->binding->arg_count;
    uint32_t *firsts;
    NH_TRY(count == 1 ? nh_compact(call, call->args, out->validity, out, err)
                      : nh_concatenate(call, call->args, count, out->validity, out, err));
    NH_TRY(nh_find_first_equals(call->scratch, out, &firsts, err));
    return nh_keep_firsts(call->scratch, out, firsts, err);
}

/* The distinct elements of the first array that are in the second, or else those that are not. */
static nh_status sift(nh_call *call, bool shared, uint64_t *present, nh_vector *out, nh_error *err) {
    nh_vector keep;
    uint32_t *firsts;
    NH_TRY(nh_concatenate(call, call->args, 2, present, out, err));
    NH_TRY(nh_find_first_equals(call->scratch, out, &firsts, err));
    NH_TRY(new_condition(call, out, &keep, err));
    bool *flags = keep.values;
    for (size_t row = 0; row < call->count; row++) {
        nh_span both = nh_spans(out)[row];
        uint32_t second = both.offset + nh_span_at(call->args, present, row).length;
        for (uint32_t i = both.offset; i < second; i++)
            flags[i] = !shared && firsts[i] == i;
        for (uint32_t i = second; i < both.offset + both.length; i++) {
            flags[i] = false;
            flags[firsts[i]] = shared && firsts[i] < second;
        }
    }
    return nh_keep_elements(call->scratch, out, &keep, err);
}
NH_KERNEL(intersect_kernel, sift(call, true, out->validity, out, err))
NH_KERNEL(except_kernel, sift(call, false, out->validity, out, err))

static nh_status overlap_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector shared;
    NH_TRY(sift(call, true, out->validity, &shared, err));
    const nh_vector *left = &call->args[0], *right = &call->args[1];
    for (size_t row = 0; row < call->count; row++) {
        nh_span both = nh_spans(&shared)[row];
        nh_span a = nh_span_at(left, out->validity, row), b = nh_span_at(right, out->validity, row);
        bool overlaps = both.length > 1 || (both.length == 1 && nh_valid(shared.children->validity, both.offset));
        ((bool *)out->values)[row] = overlaps;
        if (!overlaps && a.length > 0 && b.length > 0 &&
            (holds_null(left->children, a) || holds_null(right->children, b)))
            NH_TRY(nh_put_null(call, out, row, err));
    }
    return NH_OK;
}

static nh_status bind_sets(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *common;
    NH_TRY(nh_common_element_type(binding, binding->arg_types[0], binding->arg_types[1],
                                  "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", &common, err));
    binding->arg_types[0] = binding->arg_types[1] = common;
    return bind_orderable(arena, binding, err);
}

static const nh_function functions[] = {
    {"array_contains", NULL, "col array, 'value any -> boolean",
     "Whether the value is in the array; null if it is not and the array holds a null.", .flags = NH_KEEPS_NULLS,
     .kernel = contains_kernel, .bind = bind_search},
    {"map_contains_key", NULL, "col map, 'value any -> boolean", "Whether the map has the key.",
     .flags = NH_KEEPS_NULLS, .kernel = contains_kernel, .bind = bind_search},
    {"array_position", NULL, "col array, 'value any -> bigint", "The first position of the value, from 1, or 0.",
     .flags = NH_KEEPS_NULLS, .kernel = position_kernel, .bind = bind_search},
    {"array_remove", NULL, "col array, 'element any -> array", "The array without the elements that equal a value.",
     .flags = NH_KEEPS_NULLS, .kernel = remove_kernel, .bind = bind_remove},
    {"array_compact", NULL, "col array -> col", "The array without its nulls.", .flags = NH_KEEPS_NULLS,
     .kernel = drop_nulls_kernel},
    {"array_min", NULL, "col array -> any", "The smallest element that is not null.", .flags = NH_KEEPS_NULLS,
     .kernel = min_kernel, .bind = bind_extreme},
    {"array_max", NULL, "col array -> any", "The largest element that is not null.", .flags = NH_KEEPS_NULLS,
     .kernel = max_kernel, .bind = bind_extreme},
    {"array_distinct", NULL, "col array -> array", "The first of each set of equal elements.", .flags = NH_KEEPS_NULLS,
     .kernel = union_kernel, .bind = bind_orderable},
    {"array_union", NULL, "col1 array, col2 array -> array", "The distinct elements that are in either array.",
     .flags = NH_KEEPS_NULLS, .kernel = union_kernel, .bind = bind_sets},
    {"array_intersect", NULL, "col1 array, col2 array -> array", "The distinct elements that are in both arrays.",
     .flags = NH_KEEPS_NULLS, .kernel = intersect_kernel, .bind = bind_sets},
    {"array_except", NULL, "col1 array, col2 array -> array", "The distinct elements that only the first array has.",
     .flags = NH_KEEPS_NULLS, .kernel = except_kernel, .bind = bind_sets},
    {"arrays_overlap", NULL, "a1 array, a2 array -> boolean",
     "Whether the arrays share an element; null if only a null could be one.", .flags = NH_KEEPS_NULLS,
     .kernel = overlap_kernel, .bind = bind_sets},
};
NH_FAMILY(nh_array_search_functions, "Searching arrays", functions);
