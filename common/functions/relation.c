/* relation.c: the loops behind every comparison. There are two relations; the others swap the sides or negate. */
#include "functions/relation.h"
#include "data/compare.h"

static NH_ALWAYS_INLINE bool floats_relate(nh_relation relation, float a, float b) {
    return relation == NH_EQUAL ? (a == b) | ((a != a) & (b != b)) : !__builtin_isgreaterequal(a, b) & (a == a);
}
static NH_ALWAYS_INLINE bool doubles_relate(nh_relation relation, double a, double b) {
    return relation == NH_EQUAL ? (a == b) | ((a != a) & (b != b)) : !__builtin_isgreaterequal(a, b) & (a == a);
}

static NH_ALWAYS_INLINE bool strings_relate(nh_relation relation, const nh_string *a, const nh_string *b) {
    if (relation == NH_LESS)
        return nh_string_compare(a, b) < 0;
    /* Whether short strings match is often a toss-up, so it must not be a branch. */
    if (b->length <= NH_STRING_INLINE)
        return ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1])) == 0;
    return nh_string_equal(a, b);
}

static NH_ALWAYS_INLINE bool slots_relate(nh_relation relation, nh_layout layout, const void *a, size_t i,
                                          const void *b, size_t j) {
    switch (layout) {
    case NH_LAYOUT_F32: return floats_relate(relation, ((const float *)a)[i], ((const float *)b)[j]);
    case NH_LAYOUT_F64: return doubles_relate(relation, ((const double *)a)[i], ((const double *)b)[j]);
    case NH_LAYOUT_STRING: return strings_relate(relation, (const nh_string *)a + i, (const nh_string *)b + j);
    default:
        return relation == NH_EQUAL ? nh_decimal_load(layout, a, i) == nh_decimal_load(layout, b, j)
                                    : nh_decimal_load(layout, a, i) < nh_decimal_load(layout, b, j);
    }
}

static NH_ALWAYS_INLINE void relate_slots(nh_relation relation, nh_layout layout, const void *restrict a, size_t a_mask,
                                          const void *restrict b, size_t b_mask, size_t count, int8_t *restrict holds) {
    for (size_t row = 0; row < count; row++)
        holds[row] = (int8_t)slots_relate(relation, layout, a, row & a_mask, b, row & b_mask);
}

/* At least one side is flat, and for equality it is `a`. */
static NH_ALWAYS_INLINE void relate_as(nh_relation relation, nh_layout layout, const nh_vector *a, const nh_vector *b,
                                       size_t count, int8_t *holds) {
    if (b->encoding == NH_CONSTANT)
        relate_slots(relation, layout, a->values, SIZE_MAX, b->values, 0, count, holds);
    else if (relation == NH_LESS && a->encoding == NH_CONSTANT)
        relate_slots(relation, layout, a->values, 0, b->values, SIZE_MAX, count, holds);
    else
        relate_slots(relation, layout, a->values, SIZE_MAX, b->values, SIZE_MAX, count, holds);
}

static NH_ALWAYS_INLINE void relate_by_layout(nh_relation relation, const nh_vector *a, const nh_vector *b,
                                              size_t count, int8_t *holds) {
    switch (a->type->layout) {
    case NH_LAYOUT_I8: relate_as(relation, NH_LAYOUT_I8, a, b, count, holds); break;
    case NH_LAYOUT_I16: relate_as(relation, NH_LAYOUT_I16, a, b, count, holds); break;
    case NH_LAYOUT_I32: relate_as(relation, NH_LAYOUT_I32, a, b, count, holds); break;
    case NH_LAYOUT_I64: relate_as(relation, NH_LAYOUT_I64, a, b, count, holds); break;
    case NH_LAYOUT_I128: relate_as(relation, NH_LAYOUT_I128, a, b, count, holds); break;
    case NH_LAYOUT_F32: relate_as(relation, NH_LAYOUT_F32, a, b, count, holds); break;
    case NH_LAYOUT_F64: relate_as(relation, NH_LAYOUT_F64, a, b, count, holds); break;
    default: relate_as(relation, NH_LAYOUT_STRING, a, b, count, holds);
    }
}

static NH_ALWAYS_INLINE void relate(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t count,
                                    int8_t *holds) {
    bool swaps = a->encoding == NH_CONSTANT;
    if (relation == NH_EQUAL)
        relate_by_layout(NH_EQUAL, swaps ? b : a, swaps ? a : b, count, holds);
    else
        relate_by_layout(NH_LESS, a, b, count, holds);
}

#if NH_X86
static NH_AVX2 void relate_avx2(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t count,
                                int8_t *holds) {
    relate(relation, a, b, count, holds);
}
#endif

static bool rows_relate(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t row) {
    int order = nh_compare_rows(a, row, b, row);
    return relation == NH_EQUAL ? order == 0 : order < 0;
}

void nh_relate(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t count, int8_t *holds) {
    if (a->encoding == NH_CONSTANT && b->encoding == NH_CONSTANT) {
        memset(holds, rows_relate(relation, a, b, 0), count);
    } else if (nh_type_is_nested(a->type)) {
        for (size_t row = 0; row < count; row++)
            holds[row] = (int8_t)rows_relate(relation, a, b, row);
#if NH_X86
    } else if (nh_cpu_has_avx2()) {
        relate_avx2(relation, a, b, count, holds);
#endif
    } else {
        relate(relation, a, b, count, holds);
    }
}

static bool have_same_shape(const nh_type *a, const nh_type *b) {
    if (a == b || !nh_type_is_nested(a) || a->kind != b->kind || a->field_count != b->field_count)
        return a == b;
    for (size_t i = 0; i < a->field_count; i++)
        if (!have_same_shape(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

void nh_ignore_field_names(nh_binding *binding) {
    for (size_t arg = 1; arg < binding->arg_count; arg++)
        if (have_same_shape(binding->arg_types[0], binding->arg_types[arg]))
            binding->arg_types[arg] = binding->arg_types[0];
}
