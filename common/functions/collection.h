/* collection.h: what the functions of arrays and maps share. Most first make their argument compact, and then work on
 * its children as whole vectors. A compact collection is flat, its spans follow one another from zero, a null row's
 * span is empty, and its children hold nothing else. */
#pragma once
#include "data/compare.h"
#include "data/gather.h"
#include "functions/relation.h"

/* In all the arrays or maps that a function makes for one batch. */
enum { NH_MAX_MADE_ELEMENTS = 1 << 28 };

static inline nh_span *nh_spans(const nh_vector *collection) { return collection->values; }
/* The span of a flat or constant collection, which is empty if the row is null there or in `present`. */
static NH_ALWAYS_INLINE nh_span nh_span_at(const nh_vector *collection, const uint64_t *present, size_t row) {
    size_t slot = row & nh_vector_mask(collection);
    return nh_valid(present, row) && nh_valid(collection->validity, slot) ? nh_spans(collection)[slot] : (nh_span){0};
}
static inline size_t nh_element_count(const nh_vector *compact) { return compact->children[0].count; }

NH_MUST_USE nh_status nh_fail_too_many_elements(const nh_call *call, nh_error *err);
/* Gives a row of `out` the next `length` elements, and adds them to *total. */
static inline NH_MUST_USE nh_status nh_add_span(const nh_call *call, nh_vector *out, size_t row, nh_uint128 length,
                                                size_t *total, nh_error *err) {
    if (NH_UNLIKELY(length > NH_MAX_MADE_ELEMENTS - *total))
        return nh_fail_too_many_elements(call, err);
    nh_spans(out)[row] = (nh_span){(uint32_t)*total, (uint32_t)length};
    *total += (size_t)length;
    return NH_OK;
}

/* Makes the result null where one argument is, for a function without NH_KEEPS_NULLS. */
NH_MUST_USE nh_status nh_keep_nulls_of(const nh_call *call, size_t arg, nh_vector *out, nh_error *err);
/* The field of a flat or constant struct, null also where the struct is. */
NH_MUST_USE nh_status nh_struct_field(nh_arena *arena, const nh_vector *parent, size_t position, nh_vector *out,
                                      nh_error *err);

/* These give compact collections, with `present` as their validity. It has no bit set where a source is null. */
NH_MUST_USE nh_status nh_compact(const nh_call *call, const nh_vector *source, uint64_t *present, nh_vector *out,
                                 nh_error *err);
NH_MUST_USE nh_status nh_concatenate(const nh_call *call, const nh_vector *sources, size_t count, uint64_t *present,
                                     nh_vector *out, nh_error *err);
/* Lines up the first `count` arguments, which are arrays: gives `out` spans as long as the longest, and fills a vector
 * for each with its elements and then nulls. */
NH_MUST_USE nh_status nh_line_up(const nh_call *call, size_t count, nh_vector *out, nh_vector *elements, nh_error *err);

/* The row of each of the `count` elements under spans that follow one another. */
NH_MUST_USE nh_status nh_element_owners(nh_arena *arena, const nh_vector *collection, size_t count, uint32_t **out,
                                        nh_error *err);
/* Narrows a compact collection to the elements for which a flat boolean vector is true. */
NH_MUST_USE nh_status nh_keep_elements(nh_arena *arena, nh_vector *compact, const nh_vector *condition, nh_error *err);
/* For each element or key of a compact collection, the first in its row that equals it. Nulls equal one another. */
NH_MUST_USE nh_status nh_find_first_equals(nh_arena *arena, const nh_vector *compact, uint32_t **out, nh_error *err);
/* Narrows it to those that are their own first. */
NH_MUST_USE nh_status nh_keep_firsts(nh_arena *arena, nh_vector *compact, const uint32_t *firsts, nh_error *err);
/* For each row, the first element or key of argument 0 that equals argument 1, or NH_NO_ROW. */
NH_MUST_USE nh_status nh_find_items(const nh_call *call, const uint64_t *present, uint32_t **out, nh_error *err);
/* Fails with NULL_MAP_KEY or DUPLICATED_MAP_KEY. */
NH_MUST_USE nh_status nh_check_map_keys(const nh_call *call, const nh_vector *compact, nh_error *err);

/* Calls function(layout, ...) with the layout as a constant. All nested layouts are NH_LAYOUT_SPAN. */
#define NH_WITH_LAYOUT(layout, function, ...)                                                                          \
    ((layout) == NH_LAYOUT_I8       ? function(NH_LAYOUT_I8, __VA_ARGS__)                                              \
     : (layout) == NH_LAYOUT_I16    ? function(NH_LAYOUT_I16, __VA_ARGS__)                                             \
     : (layout) == NH_LAYOUT_I32    ? function(NH_LAYOUT_I32, __VA_ARGS__)                                             \
     : (layout) == NH_LAYOUT_I64    ? function(NH_LAYOUT_I64, __VA_ARGS__)                                             \
     : (layout) == NH_LAYOUT_I128   ? function(NH_LAYOUT_I128, __VA_ARGS__)                                            \
     : (layout) == NH_LAYOUT_F32    ? function(NH_LAYOUT_F32, __VA_ARGS__)                                             \
     : (layout) == NH_LAYOUT_F64    ? function(NH_LAYOUT_F64, __VA_ARGS__)                                             \
     : (layout) == NH_LAYOUT_STRING ? function(NH_LAYOUT_STRING, __VA_ARGS__)                                          \
                                    : function(NH_LAYOUT_SPAN, __VA_ARGS__))

/* For two slots that are not null. */
static NH_ALWAYS_INLINE bool nh_items_relate(nh_relation relation, nh_layout layout, const nh_vector *a, size_t i,
                                             const nh_vector *b, size_t j) {
    if (layout != NH_LAYOUT_SPAN)
        return nh_slots_relate(relation, layout, a->values, i, b->values, j);
    int order = nh_compare_rows(a, i, b, j);
    return relation == NH_EQUAL ? order == 0 : order < 0;
}

/* Bind rules. */

/* The type of an array argument's elements, or of a map's keys. */
static inline const nh_type *nh_element_type(const nh_binding *binding, size_t arg) {
    return binding->arg_types[arg]->fields[0].type;
}
/* As nh_common_type, but text mixes with nothing else; and it fails with the condition if there is none. */
NH_MUST_USE nh_status nh_common_element_type(const nh_binding *binding, const nh_type *a, const nh_type *b,
                                             const char *condition, const nh_type **out, nh_error *err);
/* Widens the elements or keys of argument 0, and another argument, to one type. */
NH_MUST_USE nh_status nh_match_element(nh_binding *binding, size_t arg, nh_error *err);
/* Sets the result. Fails with DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE. */
NH_MUST_USE nh_status nh_give_map(nh_binding *binding, const nh_type *key, const nh_type *value, nh_error *err);
/* Says that an argument is a lambda, if the call has that many. */
NH_MUST_USE nh_status nh_want_lambda(nh_arena *arena, nh_binding *binding, size_t arg, nh_parameters given,
                                     nh_error *err);
/* The result is an array of structs with the fields "0", "1" and so on, one for each array. */
NH_MUST_USE nh_status nh_bind_array_zip(nh_arena *arena, nh_binding *binding, nh_error *err);
/* For concat, once it has seen an array. */
NH_MUST_USE nh_status nh_bind_array_concat(nh_binding *binding, nh_error *err);
