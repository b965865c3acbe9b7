/* interval_operators.c: arithmetic among intervals and numbers. */
#include "functions/coerce.h"
#include "functions/datetime.h"
#include <math.h>

static nh_status fail_too_long(nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    return nh_fail_row(call, out, row, err, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
                       "the result of \"%s\" does not fit %s", call->binding->function->name,
                       nh_type_label(out->type).text);
}

nh_status nh_put_interval(nh_call *call, nh_vector *out, size_t row, nh_int128 value, nh_error *err) {
    int64_t most = nh_int_max(out->type->layout);
    return value <= most && value >= -most - 1 ? nh_put_exact(out, row, value) : fail_too_long(call, out, row, err);
}

static NH_ALWAYS_INLINE nh_status combine_parts(nh_interval a, nh_interval b, int sign, nh_call *call, size_t row,
                                                nh_vector *out, nh_error *err) {
    nh_interval *sum = (nh_interval *)out->values + row;
    bool overflows = __builtin_add_overflow(a.months, (int64_t)b.months * sign, &sum->months) ||
                     __builtin_add_overflow(a.days, (int64_t)b.days * sign, &sum->days) ||
                     __builtin_add_overflow(a.micros, (nh_int128)b.micros * sign, &sum->micros);
    return overflows ? nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err) : NH_OK;
}
static inline nh_status add_parts_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return combine_parts(NH_ARG(nh_interval, call, 0, row), NH_ARG(nh_interval, call, 1, row), 1, call, row, out, err);
}
static inline nh_status subtract_parts_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return combine_parts(NH_ARG(nh_interval, call, 0, row), NH_ARG(nh_interval, call, 1, row), -1, call, row, out, err);
}
static inline nh_status negate_parts_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return combine_parts((nh_interval){0}, NH_ARG(nh_interval, call, 0, row), -1, call, row, out, err);
}
NH_ROW_KERNEL(add_parts, add_parts_row)
NH_ROW_KERNEL(subtract_parts, subtract_parts_row)
nh_status nh_negate_interval_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    return nh_each_row(call, out, err, negate_parts_row);
}

static nh_status bind_sum(nh_operator operation, nh_binding *binding, nh_error *err) {
    const nh_type *a = binding->arg_types[0], *b = binding->arg_types[1], *other = a->kind == NH_DAY_TIME ? b : a;
    if ((a->kind == NH_DAY_TIME || b->kind == NH_DAY_TIME) && other->kind != NH_DAY_TIME && other->kind != NH_NULL)
        return nh_fail_arg_type(binding, other == b, "a timestamp or a day-time interval", err);
    NH_TRY(nh_unify_operands(binding, err));
    binding->result = binding->arg_types[0];
    binding->kernel = nh_type_is_ansi_interval(binding->result) ? nh_operator_kernel(operation, binding->result->layout)
                      : operation == NH_ADD                     ? add_parts
                                                                : subtract_parts;
    return NH_OK;
}

static NH_ALWAYS_INLINE double scale_double(nh_operator operation, double value, double number) {
    return operation == NH_DIVIDE ? value / number : value * number;
}

/* A fraction of a month is dropped, and one of a day becomes microseconds. */
static bool scale_parts(nh_operator operation, nh_interval value, double number, nh_interval *out) {
    double months = scale_double(operation, value.months, number), days = scale_double(operation, value.days, number);
    double micros = scale_double(operation, (double)value.micros, number) + (double)NH_MICROS_PER_DAY * fmod(days, 1);
    if (!(fabs(months) < 0x1p31 && fabs(days) < 0x1p31 && fabs(micros) < 0x1p63))
        return false;
    *out = (nh_interval){(int64_t)floor(micros + 0.5), (int32_t)days, (int32_t)months};
    return true;
}

static NH_ALWAYS_INLINE nh_status scale_row(nh_operator operation, nh_call *call, size_t row, nh_vector *out,
                                            nh_error *err) {
    size_t interval = nh_type_is_interval(call->args[1].type), number = 1 - interval;
    const nh_type *number_type = call->args[number].type;
    bool is_float = nh_type_is_float(number_type);
    if (operation == NH_DIVIDE && (is_float ? nh_arg_floating(call, 1, row) == 0 : nh_arg_exact(call, 1, row) == 0))
        return nh_fail(err, "INTERVAL_DIVIDED_BY_ZERO", "cannot divide %s by zero; try_divide gives null instead",
                       nh_arg_label(call, 0, row).text);
    if (out->type->kind == NH_INTERVAL)
        return scale_parts(operation, NH_ARG(nh_interval, call, interval, row), nh_arg_floating(call, number, row),
                           (nh_interval *)out->values + row)
                   ? NH_OK
                   : fail_too_long(call, out, row, err);
    nh_int128 value = nh_arg_exact(call, interval, row);
    bool fits;
    if (is_float) {
        double scaled = round(scale_double(operation, (double)(int64_t)value, nh_arg_floating(call, number, row)));
        fits = fabs(scaled) < 0x1p64;
        value = fits ? (nh_int128)scaled : 0;
    } else if (operation == NH_DIVIDE) {
        fits = nh_decimal_divide(value, number_type->scale, nh_arg_exact(call, number, row), NH_MAX_PRECISION, &value);
    } else {
        fits =
            nh_decimal_multiply(value, nh_arg_exact(call, number, row), number_type->scale, NH_MAX_PRECISION, &value);
    }
    return fits ? nh_put_interval(call, out, row, value, err) : fail_too_long(call, out, row, err);
}
static inline nh_status multiply_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return scale_row(NH_MULTIPLY, call, row, out, err);
}
static inline nh_status divide_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return scale_row(NH_DIVIDE, call, row, out, err);
}
NH_ROW_KERNEL(multiply, multiply_row)
NH_ROW_KERNEL(divide, divide_row)

static nh_status bind_scaling(nh_operator operation, nh_binding *binding, nh_error *err) {
    size_t number = nh_type_is_interval(binding->arg_types[0]);
    if (operation == NH_DIVIDE && number == 0)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", "use div on two intervals");
    binding->result = nh_type_of(binding->arg_types[1 - number]->kind);
    binding->kernel = operation == NH_DIVIDE ? divide : multiply;
    bool stays = nh_type_is_numeric(binding->arg_types[number]) && binding->result->kind != NH_INTERVAL;
    return stays ? NH_OK : nh_want_type(binding, number, nh_type_of(NH_DOUBLE), err);
}

static inline nh_status quotient_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 divisor = nh_arg_exact(call, 1, row);
    if (divisor == 0)
        return nh_fail_zero_divisor(NH_DIV, call, out, row, err);
    return nh_put_interval(call, out, row, nh_arg_exact(call, 0, row) / divisor, err);
}
NH_ROW_KERNEL(quotient, quotient_row)

nh_status nh_bind_interval_operator(nh_operator operation, nh_binding *binding, nh_error *err) {
    if (operation <= NH_SUBTRACT)
        return bind_sum(operation, binding, err);
    if (operation <= NH_DIVIDE)
        return bind_scaling(operation, binding, err);
    NH_TRY(nh_unify_operands(binding, err));
    binding->result = nh_type_of(NH_INT64);
    binding->kernel = quotient;
    return nh_require_orderable(binding, binding->arg_types[0], err);
}
