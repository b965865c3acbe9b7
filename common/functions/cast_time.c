/* cast_time.c: casts among dates and timestamps, and between timestamps and numbers of seconds since 1970. */
#include "functions/cast.h"
#include "functions/datetime.h"
#include <math.h>

static inline nh_status from_date_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t local;
    int32_t days = NH_ARG(int32_t, call, 0, row);
    if (nh_is_infinite_date(days))
        return NH_PUT(int64_t, out, row, days > 0 ? INT64_MAX : INT64_MIN);
    if (!nh_micros_from_days(days, 0, &local))
        return nh_fail_cast_overflow(call, out, row, err);
    return NH_PUT(int64_t, out, row, nh_instant(nh_zone_for(call, out->type), local));
}
NH_ROW_KERNEL(from_date, from_date_row)

static inline nh_status from_timestamp_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    int64_t local = nh_wall_time(nh_zone_for(call, call->args[0].type), NH_ARG(int64_t, call, 0, row));
    return NH_PUT(int64_t, out, row, nh_instant(nh_zone_for(call, out->type), local));
}
NH_ROW_KERNEL(from_timestamp, from_timestamp_row)

static NH_ALWAYS_INLINE uint64_t to_date_step(NH_UNUSED int how, const void *times, size_t i, NH_UNUSED const void *b,
                                              NH_UNUSED size_t j, void *target, size_t row) {
    int64_t micros = ((const int64_t *)times)[i];
    int32_t infinity = micros > 0 ? INT32_MAX : INT32_MIN;
    ((int32_t *)target)[row] = nh_is_infinite_time(micros) ? infinity : nh_days_from_micros(micros);
    return 0;
}
NH_KERNEL(to_date, nh_wall_time_loop(call, 0, out, to_date_step, 0, err))

static inline nh_status to_seconds_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t micros = NH_ARG(int64_t, call, 0, row);
    double seconds = (double)micros / (double)NH_MICROS_PER_SECOND;
    switch (out->type->kind) {
    case NH_FLOAT: return NH_PUT(float, out, row, (float)seconds);
    case NH_DOUBLE: return NH_PUT(double, out, row, seconds);
    case NH_INT64: return NH_PUT(int64_t, out, row, nh_floor_div(micros, NH_MICROS_PER_SECOND));
    case NH_DECIMAL: return nh_put_cast_exact(call, out, row, micros, NH_MICROS_SCALE, err);
    default: return nh_put_cast_exact(call, out, row, nh_floor_div(micros, NH_MICROS_PER_SECOND), 0, err);
    }
}
NH_ROW_KERNEL(to_seconds, to_seconds_row)

/* As in Spark, integers that are too large give the last or first timestamp. */
static inline nh_status from_integer_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    int64_t seconds = (int64_t)nh_arg_exact(call, 0, row), micros;
    if (__builtin_mul_overflow(seconds, NH_MICROS_PER_SECOND, &micros))
        micros = seconds > 0 ? INT64_MAX : INT64_MIN;
    return NH_PUT(int64_t, out, row, micros);
}
NH_ROW_KERNEL(from_integer, from_integer_row)

static inline nh_status from_decimal_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 micros, rest;
    bool fits = nh_decimal_divide_whole(nh_arg_exact(call, 0, row), NH_MICROS_SCALE,
                                        nh_powers_of_ten[call->args[0].type->scale], 0, &micros, &rest);
    return fits && micros == (int64_t)micros ? nh_put_exact(out, row, micros)
                                             : nh_fail_cast_overflow(call, out, row, err);
}
NH_ROW_KERNEL(from_decimal, from_decimal_row)

static inline nh_status from_floating_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    double seconds = nh_arg_floating(call, 0, row), micros = seconds * (double)NH_MICROS_PER_SECOND;
    if (!isfinite(seconds))
        return nh_fail_cast_input(call, out, row, err);
    return fabs(micros) < 0x1p63 ? NH_PUT(int64_t, out, row, (int64_t)micros)
                                 : nh_fail_cast_overflow(call, out, row, err);
}
NH_ROW_KERNEL(from_floating, from_floating_row)

nh_kernel nh_time_cast_kernel(nh_binding *binding) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    nh_kernel kernel = NULL;
    if (nh_type_is_datetime(from) && nh_type_is_datetime(to))
        kernel = from->kind == NH_DATE ? from_date : to->kind == NH_DATE ? to_date : from_timestamp;
    else if (from->kind == NH_TIMESTAMP && nh_type_is_numeric(to))
        kernel = to_seconds;
    else if (nh_type_is_numeric(from) && to->kind == NH_TIMESTAMP)
        kernel = nh_type_is_integer(from) ? from_integer : nh_type_is_float(from) ? from_floating : from_decimal;
    if (kernel == from_timestamp || kernel == to_date || kernel == from_integer || to->kind == NH_INT64 ||
        nh_type_is_float(to))
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return kernel;
}
