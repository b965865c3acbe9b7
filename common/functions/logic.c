/* logic.c: three-valued logic, conditions and tests for null. The evaluator runs the entries that have a form. */
#include "functions/coerce.h"
#include "functions/kernel.h"
#include <math.h>

NH_UNARY_KERNEL(not_kernel, int8_t, int8_t, a ^ 1)

/* Conditions are the even arguments but a last one. */
static nh_status bind_case(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    size_t last = binding->arg_count - 1;
    binding->result = nh_type_of(NH_NULL);
    for (size_t arg = 0; arg <= last; arg++) {
        nh_kind kind = binding->arg_types[arg]->kind;
        if (arg % 2 == 1 || arg == last)
            NH_TRY(nh_widen_to_arg(binding, arg, &binding->result, err));
        else if (kind != NH_BOOLEAN && kind != NH_NULL)
            return nh_fail_arg_type(binding, arg, "boolean", err);
    }
    for (size_t arg = 0; arg <= last; arg++)
        binding->arg_types[arg] = arg % 2 == 1 || arg == last ? binding->result : nh_type_of(NH_BOOLEAN);
    return NH_OK;
}

static nh_status test_presence(const nh_call *call, nh_vector *out, bool wanted, nh_error *err) {
    uint8_t *present;
    NH_TAKE(call->scratch, present, nh_round_up(call->count, 8), err);
    nh_vector_find_present(&call->args[0], present);
    for (size_t row = 0, count = call->count; !wanted && row < count; row++)
        present[row] ^= 1;
    out->values = present;
    return NH_OK;
}
NH_KERNEL(isnull_kernel, test_presence(call, out, false, err))
NH_KERNEL(isnotnull_kernel, test_presence(call, out, true, err))

static inline nh_status isnan_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return NH_PUT(int8_t, out, row, !nh_arg_is_null(call, 0, row) && isnan(NH_ARG(double, call, 0, row)));
}
NH_ROW_KERNEL(isnan_kernel, isnan_row)

static inline nh_status nullifzero_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    if (nh_type_is_float(out->type))
        return nh_arg_floating(call, 0, row) == 0 ? nh_put_null(call, out, row, err)
                                                  : nh_put_floating(out, row, nh_arg_floating(call, 0, row));
    nh_int128 value = nh_arg_exact(call, 0, row);
    return value == 0 ? nh_put_null(call, out, row, err) : nh_put_exact(out, row, value);
}
NH_ROW_KERNEL(nullifzero_kernel, nullifzero_row)

/* Zero is all zero bytes in every type of number. */
static nh_status zeroifnull_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    size_t width = out->type->width, count = call->args->encoding == NH_CONSTANT ? 1 : call->count;
    out->encoding = call->args->encoding;
    memcpy(out->values, call->args->values, count * width);
    for (size_t row = 0; call->args->validity && row < count; row++)
        if (nh_arg_is_null(call, 0, row))
            memset((char *)out->values + row * width, 0, width);
    return NH_OK;
}

static nh_status bind_zeroifnull(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->result = nh_type_of(NH_INT32);
    NH_TRY(nh_widen_to_arg(binding, 0, &binding->result, err));
    binding->arg_types[0] = binding->result;
    return NH_OK;
}

static nh_status typeof_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_text(call->scratch, NH_STRING, nh_slice_of(call->binding->data), out, err));
    out->count = call->count;
    return NH_OK;
}

static nh_status bind_typeof(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_bytes spelling = {0};
    const char *text;
    nh_type_print(binding->arg_types[0], &spelling);
    NH_TRY(nh_bytes_finish(&spelling, arena, &text, err));
    binding->data = text;
    return NH_OK;
}

static const nh_function functions[] = {
    {"and", .signature = "a boolean, b boolean... -> boolean", .summary = "False if any is, else null if any is.",
     .form = NH_FORM_AND},
    {"or", .signature = "a boolean, b boolean... -> boolean", .summary = "True if any is, else null if any is.",
     .form = NH_FORM_OR},
    {"not", "!", "a boolean -> boolean", "The opposite.", .flags = NH_KEEPS_NULLS, .kernel = not_kernel},
    {"case", .signature = "condition any, value any... -> any",
     .summary = "The value after the first true condition, else a last value or null.", .form = NH_FORM_CASE,
     .bind = bind_case},
    {"if", .signature = "condition any, then any, else any -> any", .summary = "One of two values.",
     .form = NH_FORM_CASE, .bind = bind_case},
    {"coalesce", .signature = "cols same any... -> cols", .summary = "The first value that is not null.",
     .form = NH_FORM_COALESCE},
    {"nvl", "ifnull", "col1 same any, col2 same any -> col1", "The first value, or the second if that is null.",
     .form = NH_FORM_COALESCE},
    {"nvl2", .signature = "col1 any, col2 same any, col3 same any -> col2",
     .summary = "The second value if the first is not null, else the third.", .form = NH_FORM_NVL2},
    {"isnull", .signature = "col any -> boolean", .summary = "Whether it is null.", .kernel = isnull_kernel},
    {"isnotnull", .signature = "col any -> boolean", .summary = "Whether it is not null.", .kernel = isnotnull_kernel},
    {"isnan", .signature = "col double -> boolean", .summary = "Whether it is NaN; false for null.",
     .kernel = isnan_kernel},
    {"nullifzero", NULL, "col numeric -> col", "The number, or null if it is zero.", .flags = NH_KEEPS_NULLS,
     .kernel = nullifzero_kernel},
    {"zeroifnull", NULL, "col any -> numeric", "The number, or zero if it is null.", .kernel = zeroifnull_kernel,
     .bind = bind_zeroifnull},
    {"typeof", .signature = "col any -> string", .summary = "The name of its type.", .kernel = typeof_kernel,
     .bind = bind_typeof},
};
NH_FAMILY(nh_logic_functions, "Logic and nulls", functions);
