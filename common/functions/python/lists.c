/* lists.c: Python's indexing, slicing, ranges, zips and sums of lists. */
#include "functions/collection.h"
#include "functions/python/guards.h"

static nh_status item_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    uint32_t *items;
    NH_TAKE(call->scratch, items, call->count, err);
    bool is_outside = false;
    for (size_t row = 0, count = call->count; row < count; row++) {
        nh_span span = NH_ARG(nh_span, call, 0, row);
        int64_t index = NH_ARG(int64_t, call, 1, row);
        uint64_t position = (uint64_t)index + (index < 0 ? span.length : 0);
        bool is_present = nh_valid(out->validity, row);
        is_outside |= is_present & (position >= span.length);
        items[row] = is_present ? span.offset + (uint32_t)position : NH_NO_ROW;
    }
    if (is_outside)
        return nh_py_leave(call, err);
    return (out->validity ? nh_vector_gather_or_null : nh_vector_gather)(call->scratch, call->args->children, items,
                                                                         call->count, out, err);
}

static nh_status bind_item(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    binding->result = nh_element_type(binding, 0);
    return NH_OK;
}

/* How many of start, start + step and so on come before stop. The step is not zero. */
static NH_ALWAYS_INLINE uint64_t count_steps(int64_t start, int64_t stop, int64_t step) {
    if (step > 0 ? start >= stop : start <= stop)
        return 0;
    uint64_t distance = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    return step == 1 ? distance : (distance - 1) / (uint64_t)nh_magnitude(step) + 1;
}

/* A bound of a slice as a position from `least` to `least + length`. */
static NH_ALWAYS_INLINE int64_t clamp(int64_t bound, int64_t length, int64_t least) {
    int64_t position = bound < 0 ? bound + length : bound;
    return position < least ? least : position > least + length ? least + length : position;
}

static NH_ALWAYS_INLINE int64_t step_at(const nh_call *call, size_t row) { return NH_ARG(int64_t, call, 3, row); }

/* Gives the offset of the first element, and the count. */
static NH_ALWAYS_INLINE nh_span slice_at(const nh_call *call, size_t row, int64_t step) {
    nh_span span = NH_ARG(nh_span, call, 0, row);
    int64_t start = clamp(NH_ARG(int64_t, call, 1, row), span.length, step < 0 ? -1 : 0);
    int64_t stop = clamp(NH_ARG(int64_t, call, 2, row), span.length, step < 0 ? -1 : 0);
    return (nh_span){span.offset + (uint32_t)start, (uint32_t)count_steps(start, stop, step)};
}

/* Gives `out` a span for each row, as long as the function says, and counts the elements. */
typedef bool length_function(const nh_call *call, size_t row, uint64_t *length);
static NH_ALWAYS_INLINE nh_status lay_out(const nh_call *call, length_function *length_of, nh_vector *out,
                                          size_t *total, nh_error *err) {
    /* A Python loop over a long range may stop early, and needs no memory. */
    enum { MOST_ELEMENTS = 1 << 24 };
    *total = 0;
    for (size_t row = 0; row < call->count; row++) {
        uint64_t length = 0;
        if ((nh_valid(out->validity, row) && !length_of(call, row, &length)) || length > MOST_ELEMENTS - *total)
            return nh_py_leave(call, err);
        NH_TRY(nh_add_span(call, out, row, length, total, err));
    }
    return NH_OK;
}

static inline bool slice_length(const nh_call *call, size_t row, uint64_t *length) {
    *length = step_at(call, row) == 0 ? 0 : slice_at(call, row, step_at(call, row)).length;
    return step_at(call, row) != 0;
}

static nh_status stepped_slice_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t total;
    uint32_t *items;
    NH_TRY(lay_out(call, slice_length, out, &total, err));
    NH_TAKE(call->scratch, items, total, err);
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = nh_spans(out)[row];
        uint32_t first = span.length > 0 ? slice_at(call, row, step_at(call, row)).offset : 0;
        for (uint32_t i = 0; i < span.length; i++)
            items[span.offset + i] = first + i * (uint32_t)step_at(call, row);
    }
    return nh_vector_gather(call->scratch, call->args->children, items, total, out->children, err);
}

static nh_status slice_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    for (size_t row = 0, count = call->count; row < count; row++)
        nh_spans(out)[row] = slice_at(call, row, 1);
    out->children = call->args->children;
    return NH_OK;
}

static nh_status bind_slice(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    int64_t step;
    if (nh_constant_int(binding, 3, &step) && step == 1) {
        binding->kernel = slice_kernel;
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    }
    return NH_OK;
}

static inline bool range_length(const nh_call *call, size_t row, uint64_t *length) {
    int64_t step = NH_ARG(int64_t, call, 2, row);
    *length = step == 0 ? 0 : count_steps(NH_ARG(int64_t, call, 0, row), NH_ARG(int64_t, call, 1, row), step);
    return step != 0;
}

static nh_status range_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t total;
    NH_TRY(lay_out(call, range_length, out, &total, err));
    NH_TRY(nh_vector_new(call->scratch, nh_type_of(NH_INT64), total, out->children, err));
    uint64_t *next = out->children->values;
    for (size_t row = 0; row < call->count; row++) {
        uint64_t start = NH_ARG(uint64_t, call, 0, row), step = NH_ARG(uint64_t, call, 2, row);
        for (uint32_t i = 0, length = nh_spans(out)[row].length; i < length; i++)
            *next++ = start + i * step;
    }
    return NH_OK;
}

static inline bool shortest_length(const nh_call *call, size_t row, uint64_t *length) {
    *length = UINT32_MAX;
    for (size_t arg = 0; arg < call->binding->arg_count; arg++)
        *length = nh_min(*length, NH_ARG(nh_span, call, arg, row).length);
    return true;
}

static nh_status zip_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t total;
    uint32_t *items;
    NH_TRY(lay_out(call, shortest_length, out, &total, err));
    NH_TAKE(call->scratch, items, total, err);
    out->children->count = total;
    for (size_t arg = 0; arg < call->binding->arg_count; arg++) {
        uint32_t *next = items;
        for (size_t row = 0; row < call->count; row++)
            for (uint32_t i = NH_ARG(nh_span, call, arg, row).offset, end = i + nh_spans(out)[row].length; i < end; i++)
                *next++ = i;
        NH_TRY(nh_vector_gather(call->scratch, call->args[arg].children, items, total, &out->children->children[arg],
                                err));
    }
    return NH_OK;
}

static inline nh_status sum_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_span span = NH_ARG(nh_span, call, 0, row);
    const int64_t *values = (const int64_t *)call->args->children->values + span.offset;
    nh_int128 sum = NH_ARG(int64_t, call, 1, row);
    for (uint32_t i = 0; i < span.length; i++)
        sum += values[i];
    return sum == (int64_t)sum ? NH_PUT(int64_t, out, row, (int64_t)sum) : nh_py_leave(call, err);
}
NH_ROW_KERNEL(sum_kernel, sum_row)

static inline nh_status real_sum_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_span span = NH_ARG(nh_span, call, 0, row);
    const double *values = (const double *)call->args->children->values + span.offset;
    double sum = NH_ARG(double, call, 1, row);
    for (uint32_t i = 0; i < span.length; i++)
        sum += values[i];
    return NH_PUT(double, out, row, sum);
}
NH_ROW_KERNEL(real_sum_kernel, real_sum_row)

static const nh_function functions[] = {
    {"py_item", .signature = "list array, index bigint -> any", .flags = NH_PY_PARTIAL, .kernel = item_kernel,
     .bind = bind_item},
    {"py_slice", .signature = "list array, start bigint, stop bigint, step bigint -> list", .flags = NH_PY_PARTIAL,
     .kernel = stepped_slice_kernel, .bind = bind_slice},
    {"py_range", .signature = "start bigint, stop bigint, step bigint -> array<bigint>", .flags = NH_PY_PARTIAL,
     .kernel = range_kernel},
    {"py_zip", .signature = "lists array... -> array", .flags = NH_PY_PARTIAL, .kernel = zip_kernel,
     .bind = nh_bind_array_zip},
    {"py_sum", .signature = "list array<bigint>, start bigint -> bigint", .flags = NH_PY_PARTIAL, .kernel = sum_kernel},
    {"py_real_sum", .signature = "list array<double>, start double -> double", .flags = NH_PY_TOTAL,
     .kernel = real_sum_kernel},
};
NH_FAMILY(nh_py_list_functions, "Python's lists", functions);
