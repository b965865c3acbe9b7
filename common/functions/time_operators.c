/* time_operators.c: + and - on dates and timestamps. */
#include "functions/cast.h"
#include "functions/datetime.h"

/* Dates wrap, as Spark's do, but an infinite one stays where it is, and is as far from the others as can be. */
static NH_ALWAYS_INLINE uint32_t moved(uint32_t date, uint32_t days) {
    return nh_is_infinite_date((int32_t)date) ? date : date + days;
}
static NH_ALWAYS_INLINE uint32_t days_apart(uint32_t end, uint32_t start) {
    return end == start ? 0 : nh_is_infinite_date((int32_t)start) ? ~start : moved(end, 0 - start);
}
NH_BINARY_KERNEL(add_days, uint32_t, uint32_t, uint32_t, moved(a, b))
NH_BINARY_KERNEL(add_to_days, uint32_t, uint32_t, uint32_t, moved(b, a))
NH_BINARY_KERNEL(subtract_days, uint32_t, uint32_t, uint32_t, moved(a, 0 - b))
NH_BINARY_KERNEL(count_days, uint32_t, uint32_t, uint32_t, days_apart(a, b))
nh_status nh_count_days_kernel(nh_call *call, nh_vector *out, nh_error *err) { return count_days(call, out, err); }
nh_status nh_add_days_kernel(nh_call *call, nh_vector *out, nh_error *err) { return add_days(call, out, err); }
nh_status nh_subtract_days_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    return subtract_days(call, out, err);
}

/* How a time is moved by an interval. */
typedef struct {
    nh_operator operation;
    size_t time_arg;
    nh_binding from_text, to_text; /* If the time is a string. */
} shift;

static NH_ALWAYS_INLINE bool load_step(const nh_call *call, size_t row, nh_interval *out) {
    const shift *how = call->binding->data;
    size_t arg = 1 - how->time_arg;
    *out = nh_interval_load(call->args[arg].type->kind, call->args[arg].values, nh_arg_slot(call, arg, row));
    return how->operation == NH_ADD || nh_interval_multiply(*out, -1, out);
}

static inline nh_status shift_date_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const shift *how = call->binding->data;
    nh_interval step;
    if (!load_step(call, row, &step) ||
        !nh_date_add(NH_ARG(int32_t, call, how->time_arg, row), step, (int32_t *)out->values + row))
        return nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
    if (step.micros != 0 && call->args[1 - how->time_arg].type->kind == NH_INTERVAL)
        return nh_fail(err, "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
                       "cannot move a date by %s; cast it to a timestamp first",
                       nh_arg_label(call, 1 - how->time_arg, row).text);
    return NH_OK;
}
NH_ROW_KERNEL(shift_date, shift_date_row)

static inline nh_status shift_timestamp_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const shift *how = call->binding->data;
    nh_interval step;
    if (!load_step(call, row, &step) ||
        !nh_timestamp_add(nh_zone_for(call, out->type), NH_ARG(int64_t, call, how->time_arg, row), step,
                          (int64_t *)out->values + row))
        return nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
    return NH_OK;
}

/* Where every day has 24 hours, a day-time interval is a plain number. */
static nh_status shift_timestamp(nh_call *call, nh_vector *out, nh_error *err) {
    const shift *how = call->binding->data;
    if (!nh_zone_for(call, out->type) && call->args[1 - how->time_arg].type->kind == NH_DAY_TIME)
        return nh_operator_kernel(how->operation, NH_LAYOUT_I64)(call, out, err);
    return nh_each_row(call, out, err, shift_timestamp_row);
}

static nh_status shift_text(nh_call *call, nh_vector *out, nh_error *err) {
    const shift *how = call->binding->data;
    nh_vector args[] = {call->args[0], call->args[1]}, text = args[how->time_arg], moved;
    if (text.encoding == NH_FLAT)
        text.validity = out->validity;
    NH_TRY(nh_run_unary(call, &how->from_text, &text, &args[how->time_arg], err));
    nh_call inner = *call;
    inner.args = args;
    NH_TRY(nh_vector_new(call->scratch, how->from_text.result, call->count, &moved, err));
    moved.validity = out->validity;
    NH_TRY(nh_vector_own_validity(call->scratch, &moved, err));
    for (size_t row = 0; row < call->count; row++)
        if (nh_arg_is_null(&inner, how->time_arg, row))
            nh_bit_clear(moved.validity, row);
    NH_TRY(shift_timestamp(&inner, &moved, err));
    return nh_run_unary(call, &how->to_text, &moved, out, err);
}

static nh_status bind_shift(nh_operator operation, size_t time_arg, nh_arena *arena, nh_binding *binding,
                            nh_error *err) {
    const nh_type **time = &binding->arg_types[time_arg], **step = &binding->arg_types[1 - time_arg];
    const nh_type *timestamp = nh_type_of(NH_TIMESTAMP);
    shift *how;
    NH_NEW(arena, how, 1, err);
    *how = (shift){.operation = operation, .time_arg = time_arg};
    if ((*step)->kind == NH_NULL)
        *step = nh_type_of(NH_DAY_TIME);
    if ((*time)->kind == NH_DATE && (*step)->last_field > NH_DAY)
        *time = timestamp;
    binding->data = how;
    binding->result = *time;
    binding->kernel = (*time)->kind == NH_DATE ? shift_date : (*time)->kind == NH_STRING ? shift_text : shift_timestamp;
    if ((*time)->kind != NH_STRING)
        return NH_OK;
    const nh_function *cast = binding->flags & NH_LENIENT ? &nh_try_cast_function : &nh_cast_function;
    NH_TRY(nh_bind_cast(arena, cast, *time, timestamp, &how->from_text, err));
    return nh_bind_cast(arena, cast, timestamp, *time, &how->to_text, err);
}

static inline nh_status date_difference_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int64_t days = (int64_t)NH_ARG(int32_t, call, 0, row) - NH_ARG(int32_t, call, 1, row);
    return nh_micros_from_days(days, 0, (int64_t *)out->values + row)
               ? NH_OK
               : nh_fail_overflow("ARITHMETIC_OVERFLOW", call, out, row, err);
}
NH_ROW_KERNEL(date_difference, date_difference_row)

/* As in Spark, it is the difference on the wall clock. */
static nh_status timestamp_difference(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector times[2];
    nh_call inner = *call;
    inner.args = times;
    for (size_t arg = 0; arg < 2; arg++) {
        NH_TRY(nh_wall_times(call, arg, &times[arg], err));
        times[arg].type = nh_type_of(NH_TIMESTAMP_NTZ);
    }
    return nh_operator_kernel(NH_SUBTRACT, NH_LAYOUT_I64)(&inner, out, err);
}

static nh_status bind_difference(nh_binding *binding, nh_error *err) {
    const nh_type **types = binding->arg_types, *common = nh_type_of(NH_NULL);
    for (size_t arg = 0; arg < 2; arg++)
        if (nh_type_is_datetime(types[arg]))
            NH_TRY(nh_common_type(common, types[arg], &common, err));
    NH_TRY(nh_want_type(binding, 0, common, err));
    NH_TRY(nh_want_type(binding, 1, common, err));
    binding->result = nh_type_interval(NH_DAY, common->kind == NH_DATE ? NH_DAY : NH_SECOND);
    binding->kernel = common->kind == NH_DATE ? date_difference : timestamp_difference;
    return NH_OK;
}

static nh_status bind_days(nh_operator operation, size_t days_arg, nh_binding *binding, nh_error *err) {
    binding->result = nh_type_of(NH_DATE);
    binding->kernel = operation != NH_ADD                      ? subtract_days
                      : binding->arg_types[0]->kind == NH_DATE ? add_days
                                                               : add_to_days;
    binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return nh_want_days(binding, days_arg, err);
}

static bool moves(nh_operator operation, const nh_type *time, const nh_type *step) {
    if (time->kind == NH_STRING)
        return step->kind == NH_DAY_TIME || step->kind == NH_INTERVAL;
    return nh_type_is_datetime(time) && (nh_type_is_interval(step) || (step->kind == NH_NULL && operation == NH_ADD));
}

static bool is_subtracted(const nh_type *a, const nh_type *b) {
    if (a->kind == NH_DATE && !nh_type_is_datetime(b))
        return b->kind == NH_STRING || b->kind == NH_NULL;
    return nh_type_is_datetime(a) || nh_type_is_datetime(b);
}

bool nh_is_time_operator(nh_operator operation, const nh_binding *binding) {
    const nh_type *a = binding->arg_types[0], *b = binding->arg_types[1];
    if (nh_type_is_interval(a) || nh_type_is_interval(b))
        return operation <= NH_DIV;
    if (operation == NH_ADD)
        return a->kind == NH_DATE || b->kind == NH_DATE || moves(operation, a, b) || moves(operation, b, a);
    return operation == NH_SUBTRACT && (nh_type_is_datetime(a) || nh_type_is_datetime(b));
}

nh_status nh_bind_time_operator(nh_operator operation, nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *a = binding->arg_types[0], *b = binding->arg_types[1];
    if (operation <= NH_SUBTRACT && moves(operation, a, b))
        return bind_shift(operation, 0, arena, binding, err);
    if (operation == NH_ADD && moves(operation, b, a))
        return bind_shift(operation, 1, arena, binding, err);
    if (operation == NH_SUBTRACT && is_subtracted(a, b))
        return bind_difference(binding, err);
    if (nh_type_is_interval(a) || nh_type_is_interval(b))
        return nh_bind_interval_operator(operation, binding, err);
    return bind_days(operation, a->kind == NH_DATE, binding, err);
}
