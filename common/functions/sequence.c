/* sequence.c: arrays of evenly spaced integers, dates or timestamps. */
#include "data/interval.h"
#include "functions/collection.h"

static nh_status fail_bounds(const nh_call *call, size_t row, nh_error *err) {
    return nh_fail(err, "ILLEGAL_SEQUENCE_BOUNDARIES", "the step of a sequence does not lead from %s to %s",
                   nh_arg_label(call, 0, row).text, nh_arg_label(call, 1, row).text);
}

/* How many values there are, or zero if the step leads away from the stop. */
static nh_uint128 count_steps(nh_int128 distance, nh_int128 step) {
    if (distance == 0)
        return 1;
    return step == 0 || (distance < 0) != (step < 0) ? 0 : (nh_uint128)(distance / step) + 1;
}

static int64_t integer_step(const nh_call *call, size_t row) {
    if (call->binding->arg_count > 2)
        return (int64_t)nh_arg_exact(call, 2, row);
    return nh_arg_exact(call, 0, row) <= nh_arg_exact(call, 1, row) ? 1 : -1;
}

static NH_ALWAYS_INLINE void fill_integers(nh_layout layout, const nh_call *call, nh_vector *out) {
    void *values = out->children->values;
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = nh_spans(out)[row];
        uint64_t start = (uint64_t)nh_arg_exact(call, 0, row), step = (uint64_t)integer_step(call, row);
        for (size_t i = 0; i < span.length; i++)
            nh_int_store(layout, values, span.offset + i, (int64_t)(start + i * step));
    }
}

static nh_status integer_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        nh_uint128 count =
            count_steps(nh_arg_exact(call, 1, row) - nh_arg_exact(call, 0, row), integer_step(call, row));
        bool present = nh_valid(out->validity, row);
        if (present && count == 0)
            return fail_bounds(call, row, err);
        NH_TRY(nh_add_span(call, out, row, present ? count : 0, &total, err));
    }
    NH_TRY(nh_vector_new(call->scratch, call->args->type, total, out->children, err));
    NH_WITH_LAYOUT(call->args->type->layout, fill_integers, call, out);
    return NH_OK;
}

/* Dates count as midnights. */
typedef struct {
    const nh_zone *zone;
    int64_t start, stop, unit;
    nh_interval step;
} time_range;

/* Each value is reckoned from the start, so that the 31st of a month comes back after a shorter month. */
static bool time_at(const time_range *range, size_t index, int64_t *out) {
    nh_interval offset;
    return nh_interval_multiply(range->step, (int64_t)index, &offset) &&
           nh_timestamp_add(range->zone, range->start, offset, out);
}

static nh_status read_range(const nh_call *call, size_t row, time_range *out, nh_error *err) {
    nh_kind kind = call->args->type->kind;
    *out = (time_range){.zone = kind == NH_TIMESTAMP ? call->settings->zone : NULL,
                        .unit = kind == NH_DATE ? NH_MICROS_PER_DAY : 1};
    if (__builtin_mul_overflow(nh_arg_exact(call, 0, row), out->unit, &out->start) ||
        __builtin_mul_overflow(nh_arg_exact(call, 1, row), out->unit, &out->stop))
        return nh_fail(err, "DATETIME_OVERFLOW", "the dates of a sequence must fit timestamps");
    out->step = (nh_interval){.days = out->start <= out->stop ? 1 : -1};
    if (call->binding->arg_count > 2)
        out->step = nh_interval_load(call->args[2].type->kind, call->args[2].values, nh_arg_slot(call, 2, row));
    if (kind == NH_DATE && out->step.months == 0 && out->step.days == 0)
        return nh_fail(err, "ILLEGAL_SEQUENCE_BOUNDARIES", "the step of a sequence of dates must be a day or more");
    return NH_OK;
}

/* Months and days vary in length, so the count is searched for between none and a number that is surely too many. */
static nh_status count_times(const nh_call *call, size_t row, size_t *out, nh_error *err) {
    enum { SHORTEST_MONTH_DAYS = 28 };
    time_range range;
    NH_TRY(read_range(call, row, &range, err));
    nh_int128 days = (nh_int128)range.step.months * SHORTEST_MONTH_DAYS + range.step.days;
    nh_int128 step = days * NH_MICROS_PER_DAY + range.step.micros;
    nh_uint128 estimate = count_steps((nh_int128)range.stop - range.start, step);
    if (estimate == 0)
        return fail_bounds(call, row, err);
    if (estimate > NH_MAX_MADE_ELEMENTS)
        return nh_fail_too_many_elements(call, err);
    size_t inside = 0, beyond = range.start == range.stop ? 1 : 2 * (size_t)estimate + 1;
    while (inside + 1 < beyond) {
        size_t middle = (inside + beyond) / 2;
        int64_t time;
        bool is_inside = time_at(&range, middle, &time) && (step > 0 ? time <= range.stop : time >= range.stop);
        *(is_inside ? &inside : &beyond) = middle;
    }
    *out = beyond;
    return NH_OK;
}

static nh_status fill_times(const nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    time_range range;
    NH_TRY(read_range(call, row, &range, err));
    nh_span span = nh_spans(out)[row];
    for (size_t i = 0; i < span.length; i++) {
        int64_t time;
        if (!time_at(&range, i, &time))
            return fail_bounds(call, row, err);
        nh_int_store(call->args->type->layout, out->children->values, span.offset + i, nh_floor_div(time, range.unit));
    }
    return NH_OK;
}

static nh_status time_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        size_t count = 0;
        if (nh_valid(out->validity, row))
            NH_TRY(count_times(call, row, &count, err));
        NH_TRY(nh_add_span(call, out, row, count, &total, err));
    }
    NH_TRY(nh_vector_new(call->scratch, call->args->type, total, out->children, err));
    for (size_t row = 0; row < call->count; row++)
        if (nh_valid(out->validity, row))
            NH_TRY(fill_times(call, row, out, err));
    return NH_OK;
}

static nh_status bind_sequence(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *step = binding->arg_count > 2 ? binding->arg_types[2] : NULL, *type;
    bool steps_in_time = step && step->kind >= NH_YEAR_MONTH && step->kind <= NH_INTERVAL;
    NH_TRY(nh_common_type(binding->arg_types[0], binding->arg_types[1], &type, err));
    if (type && step && !steps_in_time)
        NH_TRY(nh_common_type(type, step, &type, err));
    if (!type || !(nh_type_is_integer(type) ? !steps_in_time : nh_type_is_datetime(type) && (!step || steps_in_time)))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES",
                               "it takes integers, or dates or timestamps and an interval");
    for (size_t arg = 0; arg < binding->arg_count - steps_in_time; arg++)
        binding->arg_types[arg] = type;
    binding->kernel = nh_type_is_integer(type) ? integer_kernel : time_kernel;
    return nh_type_list(type, &binding->result, err);
}

static const nh_function functions[] = {
    {"sequence", NULL, "start any, stop any, step any? -> array",
     "The integers, dates or timestamps from start to stop, both included.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .bind = bind_sequence},
};
NH_FAMILY(nh_sequence_functions, "Sequences", functions);
