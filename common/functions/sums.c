/* sums.c: aggregates that count and add. Exact sums are kept wider than their result and checked at the end, so whether
 * one overflows does not depend on how its input was split. */
#include "data/gather.h"
#include "functions/aggregator.h"

/* Counts. */

static inline void count_value(NH_UNUSED int how, void *state, NH_UNUSED const void *values, NH_UNUSED size_t slot) {
    ++*(int64_t *)state;
}
static inline void count_true(NH_UNUSED int how, void *state, const void *values, size_t slot) {
    *(int64_t *)state += ((const int8_t *)values)[slot];
}
static inline void add_counts(void *state, const uint64_t *later) { *(uint64_t *)state += *later; }

/* A bit for each row in which no argument is null; NULL if that is all of them. */
static nh_status find_complete_rows(const nh_call *call, uint64_t **out, nh_error *err) {
    *out = NULL;
    for (size_t arg = 0; arg < call->binding->arg_count; arg++) {
        const nh_vector *values = &call->args[arg];
        bool is_constant = values->encoding == NH_CONSTANT;
        if (is_constant ? !nh_vector_is_null(values, 0) : !values->validity)
            continue;
        uint64_t *both;
        NH_NEW(call->scratch, both, nh_bitmap_words(call->count), err);
        for (size_t i = 0; i < nh_bitmap_words(call->count) && !is_constant; i++)
            both[i] = values->validity[i] & (*out ? (*out)[i] : UINT64_MAX);
        *out = both;
    }
    return NH_OK;
}

static nh_status update_count(nh_call *call, const nh_states *states, nh_error *err) {
    nh_vector present = {.encoding = NH_FLAT};
    NH_TRY(find_complete_rows(call, &present.validity, err));
    return nh_fold_values(&(nh_call){.count = call->count, .args = &present}, states, count_value, 0);
}
NH_FOLD(update_count_if, nh_fold_values(call, states, count_true, 0))
NH_MERGE_WORDS(counts, int64_t, add_counts)

static nh_status bind_counter(nh_aggregator *aggregator, nh_error *err) {
    NH_TRY(nh_use_words(aggregator, sizeof(int64_t), err));
    aggregator->merge = merge_counts;
    aggregator->combine = combine_counts;
    aggregator->finish = aggregator->save;
    return NH_OK;
}
static nh_status bind_count(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->aggregator.update = update_count;
    return bind_counter(&binding->aggregator, err);
}
static nh_status bind_count_if(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->aggregator.update = update_count_if;
    return bind_counter(&binding->aggregator, err);
}

/* Of a function with two arguments, the data says which one is added up. */
typedef struct {
    size_t arg;
    nh_status (*update)(nh_call *call, const nh_states *states, nh_error *err);
} paired_mean;

static const nh_type *added_type(const nh_binding *binding) {
    return binding->arg_types[binding->data ? ((const paired_mean *)binding->data)->arg : 0];
}

/* Sums of integers. The true sum is low + wraps * 2^64. */

typedef struct {
    int64_t low;
    int64_t wraps : 56;
    uint64_t seen : 8;
} integer_sum;

static NH_ALWAYS_INLINE void add_to_low(integer_sum *sum, int64_t value) {
    int64_t low;
    if (NH_UNLIKELY(__builtin_add_overflow(sum->low, value, &low)))
        sum->wraps += value < 0 ? -1 : 1;
    sum->low = low;
}
static inline void add_integer(int layout, void *state, const void *values, size_t slot) {
    integer_sum *sum = state;
    add_to_low(sum, nh_int_load(layout, values, slot));
    sum->seen = true;
}
static inline void add_integers(void *state, const uint64_t *words) {
    integer_sum *sum = state, later;
    memcpy(&later, words, sizeof later);
    add_to_low(sum, later.low);
    sum->wraps += later.wraps;
    sum->seen |= later.seen;
}
static inline nh_status integer_total(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const integer_sum *sum = state;
    if (sum->wraps != 0)
        return nh_fail(err, "ARITHMETIC_OVERFLOW", "the sum overflows bigint; cast its argument to decimal or double");
    return sum->seen ? NH_PUT(int64_t, out, row, sum->low) : nh_put_null(call, out, row, err);
}
NH_FOLD(update_integers, nh_fold_integers(call, states, add_integer))
NH_MERGE_WORDS(integers, integer_sum, add_integers)
NH_READ(finish_integer_sum, nh_finish_states(call, states, out, err, integer_total))

/* Sums as doubles, which is also how Spark averages integers. */

typedef struct {
    double total;
    int64_t count;
} double_sum;

static inline void add_double(int layout, void *state, const void *values, size_t slot) {
    double_sum *sum = state;
    sum->total += nh_number_load(layout, values, slot);
    sum->count++;
}
static inline void add_doubles(void *state, const uint64_t *words) {
    double_sum *sum = state, later;
    memcpy(&later, words, sizeof later);
    sum->total += later.total;
    sum->count += later.count;
}
static inline nh_status double_total(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const double_sum *sum = state;
    return sum->count ? NH_PUT(double, out, row, sum->total) : nh_put_null(call, out, row, err);
}
static inline nh_status double_mean(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const double_sum *sum = state;
    return sum->count ? NH_PUT(double, out, row, sum->total / (double)sum->count) : nh_put_null(call, out, row, err);
}
NH_FOLD(update_doubles, nh_fold_numbers(call, states, add_double))
NH_MERGE_WORDS(doubles, double_sum, add_doubles)
NH_READ(finish_double_sum, nh_finish_states(call, states, out, err, double_total))
NH_READ(finish_double_mean, nh_finish_states(call, states, out, err, double_mean))

/* Sums of decimals. The true sum is low + wraps * 2^128. */

typedef struct __attribute__((packed, aligned(8))) {
    nh_int128 low;
    int64_t count, wraps;
} decimal_sum;

static NH_ALWAYS_INLINE void add_unscaled(decimal_sum *sum, nh_int128 value) {
    nh_int128 low;
    if (NH_UNLIKELY(__builtin_add_overflow(sum->low, value, &low)))
        sum->wraps += value < 0 ? -1 : 1;
    sum->low = low;
}
static inline void add_decimal(int layout, void *state, const void *values, size_t slot) {
    decimal_sum *sum = state;
    nh_int128 value = nh_decimal_load(layout, values, slot);
    /* Narrower values cannot wrap the sum before they overflow the count. */
    if (layout == NH_LAYOUT_I128)
        add_unscaled(sum, value);
    else
        sum->low += value;
    sum->count++;
}
static inline void add_decimals(void *state, const uint64_t *words) {
    decimal_sum *sum = state, later;
    memcpy(&later, words, sizeof later);
    add_unscaled(sum, later.low);
    sum->count += later.count;
    sum->wraps += later.wraps;
}

static nh_status fail_decimal(const nh_call *call, nh_error *err) {
    return nh_fail(err, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "\"%s\" overflows %s",
                   call->binding->function->name, nh_type_label(call->binding->result).text);
}
static inline nh_status decimal_total(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const decimal_sum *sum = state;
    if (sum->wraps != 0 || !nh_decimal_fits(sum->low, out->type->precision))
        return fail_decimal(call, err);
    return sum->count ? nh_put_exact(out, row, sum->low) : nh_put_null(call, out, row, err);
}
static inline nh_status decimal_mean(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const decimal_sum *sum = state;
    if (sum->count == 0)
        return nh_put_null(call, out, row, err);
    nh_int128 mean;
    int shift = out->type->scale - added_type(call->binding)->scale;
    if (sum->wraps != 0 || !nh_decimal_divide(sum->low, shift, sum->count, out->type->precision, &mean))
        return fail_decimal(call, err);
    return nh_put_exact(out, row, mean);
}
NH_FOLD(update_decimals, call->args->type->layout == NH_LAYOUT_I64
                             ? nh_fold_values(call, states, add_decimal, NH_LAYOUT_I64)
                             : nh_fold_values(call, states, add_decimal, NH_LAYOUT_I128))
NH_MERGE_WORDS(decimals, decimal_sum, add_decimals)
NH_READ(finish_decimal_sum, nh_finish_states(call, states, out, err, decimal_total))
NH_READ(finish_decimal_mean, nh_finish_states(call, states, out, err, decimal_mean))

/* Intervals add up as decimals do, and their mean is rounded in the same way. */

static NH_ALWAYS_INLINE nh_status put_interval(bool mean, nh_call *call, const decimal_sum *sum, nh_vector *out,
                                               size_t row, nh_error *err) {
    if (sum->count == 0)
        return nh_put_null(call, out, row, err);
    nh_int128 value = sum->low, most = out->type->kind == NH_YEAR_MONTH ? INT32_MAX : INT64_MAX;
    if (value > most || value < -most - 1)
        return nh_fail(err, "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION", "\"%s\" overflows %s",
                       call->binding->function->name, nh_type_label(out->type).text);
    if (mean)
        nh_decimal_divide(value, 0, sum->count, NH_MAX_PRECISION, &value);
    return nh_put_exact(out, row, value);
}
static inline nh_status interval_total(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    return put_interval(false, call, state, out, row, err);
}
static inline nh_status interval_mean(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    return put_interval(true, call, state, out, row, err);
}
NH_FOLD(update_intervals, nh_fold_integers(call, states, add_decimal))
NH_READ(finish_interval_sum, nh_finish_states(call, states, out, err, interval_total))
NH_READ(finish_interval_mean, nh_finish_states(call, states, out, err, interval_mean))

static const nh_type *widened(const nh_type *decimal, size_t more_digits, size_t more_scale) {
    return nh_type_decimal(nh_min(decimal->precision + more_digits, NH_MAX_PRECISION),
                           nh_min(decimal->scale + more_scale, NH_MAX_PRECISION));
}

static nh_status bind_adder(nh_binding *binding, bool mean, nh_error *err) {
    const nh_type *type = added_type(binding);
    nh_aggregator *aggregator = &binding->aggregator;
    if (nh_type_is_ansi_interval(type)) {
        binding->result = mean ? nh_type_of(type->kind) : type;
        *aggregator = (nh_aggregator){.update = update_intervals,
                                      .merge = merge_decimals,
                                      .combine = combine_decimals,
                                      .finish = mean ? finish_interval_mean : finish_interval_sum};
        return nh_use_words(aggregator, sizeof(decimal_sum), err);
    }
    if (type->kind == NH_DECIMAL) {
        binding->result = mean ? widened(type, 4, 4) : widened(type, 10, 0);
        *aggregator = (nh_aggregator){.update = update_decimals,
                                      .merge = merge_decimals,
                                      .combine = combine_decimals,
                                      .finish = mean ? finish_decimal_mean : finish_decimal_sum};
        return nh_use_words(aggregator, sizeof(decimal_sum), err);
    }
    if (nh_type_is_integer(type) && !mean) {
        binding->result = nh_type_of(NH_INT64);
        *aggregator = (nh_aggregator){.update = update_integers,
                                      .merge = merge_integers,
                                      .combine = combine_integers,
                                      .finish = finish_integer_sum};
        return nh_use_words(aggregator, sizeof(integer_sum), err);
    }
    binding->flags &= ~NH_MAY_FAIL;
    binding->result = nh_type_of(NH_DOUBLE);
    *aggregator = (nh_aggregator){.update = update_doubles,
                                  .merge = merge_doubles,
                                  .combine = combine_doubles,
                                  .finish = mean ? finish_double_mean : finish_double_sum};
    return nh_use_words(aggregator, sizeof(double_sum), err);
}

/* `flags` are set here, not in the entry, because text that is no number still raises under a try_ aggregate. */
static nh_status bind_amounts(nh_binding *binding, bool mean, unsigned flags, nh_error *err) {
    binding->flags |= flags;
    if (binding->arg_types[0]->kind == NH_TIMESTAMP)
        binding->arg_types[0] = nh_type_of(NH_DOUBLE); /* Spark adds its seconds since 1970. */
    NH_TRY(nh_take_amount(binding, 0, err));
    return bind_adder(binding, mean, err);
}
NH_BIND_RULE(bind_sum, bind_amounts(binding, false, NH_MAY_FAIL, err))
NH_BIND_RULE(bind_avg, bind_amounts(binding, true, NH_MAY_FAIL, err))
NH_BIND_RULE(bind_try_sum, bind_amounts(binding, false, NH_LENIENT, err))
NH_BIND_RULE(bind_try_avg, bind_amounts(binding, true, NH_LENIENT, err))

static nh_status update_paired(nh_call *call, const nh_states *states, nh_error *err) {
    const paired_mean *mean = call->binding->data;
    nh_vector values;
    NH_TRY(nh_vector_flatten(call->scratch, &call->args[mean->arg], &values, err));
    NH_TRY(find_complete_rows(call, &values.validity, err));
    return mean->update(&(nh_call){.count = call->count, .args = &values}, states, err);
}

static nh_status bind_paired(nh_arena *arena, nh_binding *binding, size_t arg, nh_error *err) {
    paired_mean *mean;
    NH_TAKE(arena, mean, 1, err);
    mean->arg = arg;
    binding->data = mean;
    NH_TRY(bind_adder(binding, true, err));
    mean->update = binding->aggregator.update;
    binding->aggregator.update = update_paired;
    return NH_OK;
}
NH_BIND_RULE(bind_regr_avgy, bind_paired(arena, binding, 0, err))
NH_BIND_RULE(bind_regr_avgx, bind_paired(arena, binding, 1, err))

static const nh_function functions[] = {
    {"count", .signature = "col any?... -> bigint",
     .summary = "The number of rows in which no argument is null; count(*) counts all.", .kind = NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_count},
    {"count_if", .signature = "col boolean -> bigint", .summary = "The number of true values.", .kind = NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_count_if},
    {"sum", NULL, "col any -> numeric", "The sum: a bigint, a double, an interval, or a decimal with ten more digits.",
     NH_AGGREGATE, .flags = NH_IGNORES_ORDER, .bind = bind_sum},
    {"avg", "mean", "col any -> numeric", "The mean: a double, an interval, or a decimal with four more places.",
     NH_AGGREGATE, .flags = NH_IGNORES_ORDER, .bind = bind_avg},
    {"try_sum", NULL, "col any -> numeric", "The sum, or null if it overflows.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_try_sum},
    {"try_avg", NULL, "col any -> numeric", "The mean, or null if it overflows.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_try_avg},
    {"regr_count", NULL, "y numeric, x numeric -> bigint", "The number of rows in which neither is null.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_count},
    {"regr_avgx", NULL, "y numeric, x numeric -> numeric", "The mean of x where neither is null.", NH_AGGREGATE,
     .flags = NH_MAY_FAIL | NH_IGNORES_ORDER, .bind = bind_regr_avgx},
    {"regr_avgy", NULL, "y numeric, x numeric -> numeric", "The mean of y where neither is null.", NH_AGGREGATE,
     .flags = NH_MAY_FAIL | NH_IGNORES_ORDER, .bind = bind_regr_avgy},
};
NH_FAMILY(nh_sum_functions, "Aggregates that count and add", functions);
