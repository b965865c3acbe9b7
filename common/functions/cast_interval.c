/* cast_interval.c: casts to and from intervals. As a number, an interval counts its last field. */
#include "data/interval_text.h"
#include "functions/cast.h"
#include "functions/datetime.h"

static inline nh_status from_interval_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    int64_t value = (int64_t)nh_arg_exact(call, 0, row);
    return nh_put_exact(out, row, value - value % nh_time_field_size(out->type->last_field));
}
NH_ROW_KERNEL(from_interval, from_interval_row)

static inline nh_status to_number_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t value = (int64_t)nh_arg_exact(call, 0, row);
    nh_time_field field = call->args[0].type->last_field;
    if (field == NH_SECOND && out->type->kind == NH_DECIMAL)
        return nh_put_cast_exact(call, out, row, value, NH_MICROS_SCALE, err);
    return nh_put_cast_exact(call, out, row, value / nh_time_field_size(field), 0, err);
}
NH_ROW_KERNEL(to_number, to_number_row)

static inline nh_status from_number_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 value;
    bool fits = nh_decimal_multiply(nh_arg_exact(call, 0, row), nh_time_field_size(out->type->last_field),
                                    call->args[0].type->scale, NH_MAX_PRECISION, &value);
    return fits && nh_put_interval(call, out, row, value, err) == NH_OK ? NH_OK
                                                                        : nh_fail_cast_overflow(call, out, row, err);
}
NH_ROW_KERNEL(from_number, from_number_row)

/* As in Spark, text that is no NH_INTERVAL gives null. */
static inline nh_status from_text_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    if (out->type->kind == NH_INTERVAL)
        return nh_parse_interval_units(text, (nh_interval *)out->values + row, &(unsigned){0}, err) == NH_OK
                   ? NH_OK
                   : nh_put_null(call, out, row, err);
    int64_t value;
    NH_TRY(nh_parse_interval_fields(text, out->type, &value, err));
    return nh_put_exact(out, row, value);
}
NH_ROW_KERNEL(from_text, from_text_row)

static bool is_exact(const nh_type *type) { return nh_type_is_integer(type) || type->kind == NH_DECIMAL; }

nh_kernel nh_interval_cast_kernel(nh_binding *binding) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    if (from->kind == to->kind || to->kind == NH_INT64 || to->kind == NH_INTERVAL)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    if (from->kind == NH_STRING)
        return from_text;
    if (from->kind == to->kind)
        return to->last_field == NH_MONTH || to->last_field == NH_SECOND ? nh_relabel_kernel : from_interval;
    if (nh_type_is_ansi_interval(from) && is_exact(to))
        return to_number;
    return is_exact(from) && nh_type_is_ansi_interval(to) ? from_number : NULL;
}
