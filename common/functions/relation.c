/* relation.c: the loops behind every comparison. There are two relations; the others swap the sides or negate. */
#include "functions/relation.h"
#include "data/compare.h"

static NH_ALWAYS_INLINE void relate_slots(nh_relation relation, nh_layout layout, const void *restrict a, size_t a_mask,
                                          const void *restrict b, size_t b_mask, size_t count, int8_t *restrict holds) {
    for (size_t row = 0; row < count; row++)
        holds[row] = (int8_t)nh_slots_relate(relation, layout, a, row & a_mask, b, row & b_mask);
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

bool nh_have_same_shape(const nh_type *a, const nh_type *b) {
    if (a == b || !nh_type_is_nested(a) || a->kind != b->kind || a->field_count != b->field_count)
        return a == b;
    for (size_t i = 0; i < a->field_count; i++)
        if (!nh_have_same_shape(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

void nh_ignore_field_names(nh_binding *binding) {
    for (size_t arg = 1; arg < binding->arg_count; arg++)
        if (nh_have_same_shape(binding->arg_types[0], binding->arg_types[arg]))
            binding->arg_types[arg] = binding->arg_types[0];
}
