/* comparison.c: the comparison operators, and the functions that choose a value by comparing. */
#include "data/gather.h"
#include "functions/cast.h"
#include "functions/coerce.h"
#include "functions/relation.h"

enum { SWAPPED = 1, NEGATED = 2 };

static nh_status compare(nh_relation relation, unsigned twists, const nh_call *call, nh_vector *out) {
    size_t first = twists & SWAPPED, count = call->count;
    int8_t *holds = out->values;
    nh_relate(relation, &call->args[first], &call->args[1 - first], count, holds);
    if (twists & NEGATED)
        for (size_t row = 0; row < count; row++)
            holds[row] ^= 1;
    return NH_OK;
}
NH_KERNEL(equal_kernel, compare(NH_EQUAL, 0, call, out))
NH_KERNEL(unequal_kernel, compare(NH_EQUAL, NEGATED, call, out))
NH_KERNEL(less_kernel, compare(NH_LESS, 0, call, out))
NH_KERNEL(greater_kernel, compare(NH_LESS, SWAPPED, call, out))
NH_KERNEL(at_least_kernel, compare(NH_LESS, NEGATED, call, out))
NH_KERNEL(at_most_kernel, compare(NH_LESS, SWAPPED | NEGATED, call, out))

static nh_status null_safe_equal_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    int8_t *holds = out->values;
    nh_relate(NH_EQUAL, &call->args[0], &call->args[1], call->count, holds);
    if (!call->args[0].validity && !call->args[1].validity)
        return NH_OK;
    for (size_t row = 0; row < call->count; row++) {
        bool a_null = nh_arg_is_null(call, 0, row), b_null = nh_arg_is_null(call, 1, row);
        holds[row] = (int8_t)((a_null == b_null) & (a_null | holds[row]));
    }
    return NH_OK;
}

static nh_status bind_comparison(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_match_decimal_operands(binding);
    nh_ignore_field_names(binding);
    NH_TRY(nh_unify_operands(binding, err));
    return nh_require_orderable(binding, binding->arg_types[0], err);
}

static nh_status nullif_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector value;
    int8_t *equal;
    NH_TAKE(call->scratch, equal, call->count, err);
    NH_TRY(nh_run_unary(call, call->binding->data, &call->args[0], &value, err));
    nh_relate(NH_EQUAL, &value, &call->args[1], call->count, equal);
    NH_TRY(nh_vector_flatten(call->scratch, &call->args[0], out, err));
    NH_TRY(nh_vector_own_validity(call->scratch, out, err));
    for (size_t row = 0; row < call->count; row++)
        if (equal[row] && !nh_arg_is_null(call, 1, row) && nh_valid(value.validity, nh_vector_slot(&value, row)))
            nh_bit_clear(out->validity, row);
    return NH_OK;
}

/* The result keeps the type of the first argument, so the kernel itself casts that for the comparison. */
static nh_status bind_nullif(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_binding *cast;
    NH_TAKE(arena, cast, 1, err);
    NH_TRY(bind_comparison(arena, binding, err));
    binding->arg_types[0] = binding->result;
    NH_TRY(nh_common_type(binding->result, binding->arg_types[1], &binding->arg_types[1], err));
    NH_TRY(nh_bind_cast(arena, &nh_cast_function, binding->result, binding->arg_types[1], cast, err));
    binding->flags |= cast->flags & NH_MAY_FAIL;
    binding->data = cast;
    return NH_OK;
}

static nh_status pick_extreme(bool greatest, nh_call *call, nh_vector *out, nh_error *err) {
    int8_t *beats;
    nh_pick *picks;
    NH_TAKE(call->scratch, beats, call->count, err);
    NH_TAKE(call->scratch, picks, call->count, err);
    *out = call->args[0];
    for (size_t arg = 1; arg < call->binding->arg_count; arg++) {
        const nh_vector pair[] = {*out, call->args[arg]};
        size_t best_mask = nh_vector_mask(&pair[0]);
        nh_relate(NH_LESS, &pair[!greatest], &pair[greatest], call->count, beats);
        if (pair[0].validity || pair[1].validity)
            for (size_t row = 0; row < call->count; row++)
                beats[row] = (int8_t)(!nh_arg_is_null(call, arg, row) &&
                                      (beats[row] || !nh_valid(pair[0].validity, row & best_mask)));
        for (size_t row = 0, count = call->count; row < count; row++)
            picks[row] = (nh_pick){(uint32_t)beats[row], (uint32_t)row};
        NH_TRY(nh_vector_interleave(call->scratch, pair, 2, picks, call->count, out, err));
    }
    return NH_OK;
}
NH_KERNEL(greatest_kernel, pick_extreme(true, call, out, err))
NH_KERNEL(least_kernel, pick_extreme(false, call, out, err))

/* Unlike an operator, these do not read a string as the type beside it. */
static nh_status bind_extreme(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    bool has_string = false, has_other = false;
    for (size_t arg = 0; arg < binding->arg_count; arg++) {
        nh_kind kind = binding->arg_types[arg]->kind;
        has_string |= kind == NH_STRING;
        has_other |= kind != NH_STRING && kind != NH_NULL;
    }
    if (has_string && has_other)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.DATA_DIFF_TYPES", "cast the strings first");
    NH_TRY(nh_unify_args(binding, 0, 1, err));
    binding->result = binding->arg_types[0];
    return NH_OK;
}

#define COMPARES "a any, b any -> boolean"
#define BY(comparing_kernel) .flags = NH_KEEPS_NULLS, .kernel = comparing_kernel, .bind = bind_comparison

static const nh_function functions[] = {
    {"=", "==", COMPARES, "Whether they are equal. NaN equals itself.", BY(equal_kernel)},
    {"!=", "<>", COMPARES, "Whether they differ.", BY(unequal_kernel)},
    {"<", NULL, COMPARES, "Whether a comes before b. NaN comes after every number.", BY(less_kernel)},
    {"<=", NULL, COMPARES, "Whether a comes before b or equals it.", BY(at_most_kernel)},
    {">", NULL, COMPARES, "Whether a comes after b.", BY(greater_kernel)},
    {">=", NULL, COMPARES, "Whether a comes after b or equals it.", BY(at_least_kernel)},
    {"<=>", "equal_null", COMPARES, "Whether they are equal or both null.", .kernel = null_safe_equal_kernel,
     .bind = bind_comparison},
    {"nullif", NULL, "col1 any, col2 any -> col1", "Null if they are equal, else the first.", .kernel = nullif_kernel,
     .bind = bind_nullif},
    {"greatest", NULL, "a orderable, b orderable... -> a", "The greatest value that is not null.",
     .kernel = greatest_kernel, .bind = bind_extreme},
    {"least", NULL, "a orderable, b orderable... -> a", "The least value that is not null.", .kernel = least_kernel,
     .bind = bind_extreme},
};
NH_FAMILY(nh_comparison_functions, "Comparison", functions);
