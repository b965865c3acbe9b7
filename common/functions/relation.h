/* relation.h: equality and order of whole vectors, by the rules of data/compare.h. */
#pragma once
#include "functions/kernel.h"

typedef enum { NH_EQUAL, NH_LESS } nh_relation;

static NH_ALWAYS_INLINE bool nh_floats_relate(nh_relation relation, float a, float b) {
    return relation == NH_EQUAL ? (a == b) | ((a != a) & (b != b)) : !__builtin_isgreaterequal(a, b) & (a == a);
}
static NH_ALWAYS_INLINE bool nh_doubles_relate(nh_relation relation, double a, double b) {
    return relation == NH_EQUAL ? (a == b) | ((a != a) & (b != b)) : !__builtin_isgreaterequal(a, b) & (a == a);
}

static NH_ALWAYS_INLINE bool nh_strings_relate(nh_relation relation, const nh_string *a, const nh_string *b) {
    if (relation == NH_LESS)
        return nh_string_compare(a, b) < 0;
    /* Whether short strings match is often a toss-up, so it must not be a branch. */
    if (b->length <= NH_STRING_INLINE)
        return ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1])) == 0;
    return nh_string_equal(a, b);
}

static NH_ALWAYS_INLINE bool nh_slots_relate(nh_relation relation, nh_layout layout, const void *a, size_t i,
                                             const void *b, size_t j) {
    switch (layout) {
    case NH_LAYOUT_F32: return nh_floats_relate(relation, ((const float *)a)[i], ((const float *)b)[j]);
    case NH_LAYOUT_F64: return nh_doubles_relate(relation, ((const double *)a)[i], ((const double *)b)[j]);
    case NH_LAYOUT_STRING: return nh_strings_relate(relation, (const nh_string *)a + i, (const nh_string *)b + j);
    default:
        return relation == NH_EQUAL ? nh_decimal_load(layout, a, i) == nh_decimal_load(layout, b, j)
                                    : nh_decimal_load(layout, a, i) < nh_decimal_load(layout, b, j);
    }
}

/* Writes, for each of `count` rows, whether `a` stands in the relation to `b`: 0 or 1, and either for a null row.
 * They have one orderable type, and are flat or constant. */
void nh_relate(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t count, int8_t *holds);
/* Whether they differ at most in the names of struct fields. */
bool nh_have_same_shape(const nh_type *a, const nh_type *b);
/* Lets arguments that differ only in the names of struct fields be compared, by asking for the type of the first. */
void nh_ignore_field_names(nh_binding *binding);
