/* cast_number.c: casts between booleans, integers, decimals and floating point. Exact values go through 64 bits, in
 * two vectorised passes; a batch with a value that is too large for those is redone row by row. */
#include "data/parse.h"
#include "data/print.h"
#include "functions/cast.h"
#include <math.h>

/* What the fast loops need: the source values that they can take, and the power of ten between the scales. */
typedef struct {
    int64_t least, most, factor;
} cast_range;

static nh_int128 largest_value(const nh_type *type) {
    if (type->kind == NH_DECIMAL)
        return nh_powers_of_ten[type->precision] - 1;
    return type->kind == NH_BOOLEAN ? 1 : nh_int_max(type->layout);
}

nh_status nh_put_cast_exact(nh_call *call, nh_vector *out, size_t row, nh_int128 unscaled, int scale, nh_error *err) {
    const nh_type *to = out->type;
    nh_int128 value;
    bool fits;
    if (to->kind == NH_DECIMAL) {
        fits = nh_decimal_shift(unscaled, to->scale - scale, to->precision, &value);
    } else {
        value = unscaled / nh_powers_of_ten[scale];
        fits = value <= largest_value(to) && value >= -largest_value(to) - 1;
    }
    return fits ? nh_put_exact(out, row, value) : nh_fail_cast_overflow(call, out, row, err);
}

static nh_status from_exact_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_int128 value = nh_arg_exact(call, 0, row);
    int scale = call->args[0].type->scale;
    char text[NH_PRINT_BYTES];
    switch (out->type->kind) {
    case NH_BOOLEAN: return NH_PUT(int8_t, out, row, value != 0);
    case NH_DOUBLE: return NH_PUT(double, out, row, nh_decimal_to_double(value, scale));
    case NH_FLOAT:
        /* Going through a double would round twice. */
        nh_parse_float((nh_slice){text, nh_print_decimal(value, scale, text)}, (float *)out->values + row);
        return NH_OK;
    default: return nh_put_cast_exact(call, out, row, value, scale, err);
    }
}
NH_KERNEL(from_exact_slowly, nh_redo_rows(call, out, err, from_exact_row))

static NH_ALWAYS_INLINE uint64_t widen_step(int layout, const void *a, size_t i, NH_UNUSED const void *b,
                                            NH_UNUSED size_t j, void *target, size_t row) {
    nh_int128 value = nh_decimal_load(layout, a, i);
    ((int64_t *)target)[row] = (int64_t)value;
    return layout == NH_LAYOUT_I128 ? nh_trouble_if(value != (int64_t)value) : 0;
}

static NH_ALWAYS_INLINE bool widen(const nh_vector *source, int64_t *target, size_t count) {
    const void *values = source->values;
    switch (source->type->layout) {
    case NH_LAYOUT_I8: return nh_step_rows(widen_step, NH_LAYOUT_I8, values, SIZE_MAX, NULL, 0, target, count);
    case NH_LAYOUT_I16: return nh_step_rows(widen_step, NH_LAYOUT_I16, values, SIZE_MAX, NULL, 0, target, count);
    case NH_LAYOUT_I32: return nh_step_rows(widen_step, NH_LAYOUT_I32, values, SIZE_MAX, NULL, 0, target, count);
    default: return nh_step_rows(widen_step, NH_LAYOUT_I128, values, SIZE_MAX, NULL, 0, target, count);
    }
}

enum { SMALL_DOUBLE = NH_LAYOUT_COUNT, SMALL_DOUBLE_BITS = 51 };

/* Adding to the bits of 1.5 * 2^52 converts an integer below 2^51, and unlike the instruction, AVX2 can do that. */
static NH_ALWAYS_INLINE double small_int_to_double(int64_t value) {
    union {
        double number;
        uint64_t bits;
    } biased = {0x1.8p52};
    biased.bits += (uint64_t)value;
    return biased.number - 0x1.8p52;
}

static NH_ALWAYS_INLINE uint64_t from_int64_step(int to, const void *a, size_t i, const void *b, NH_UNUSED size_t j,
                                                 void *target, size_t row) {
    const cast_range *range = b;
    int64_t value = ((const int64_t *)a)[i];
    switch (to) {
    case SMALL_DOUBLE: ((double *)target)[row] = small_int_to_double(value) / (double)range->factor; break;
    case NH_LAYOUT_F64: ((double *)target)[row] = (double)value; return 0;
    case NH_LAYOUT_F32: ((float *)target)[row] = (float)value; return 0;
    case NH_LAYOUT_I128: ((nh_int128 *)target)[row] = (nh_int128)value * range->factor; break;
    default: nh_int_store(to, target, row, (int64_t)((uint64_t)value * (to == NH_LAYOUT_I64 ? range->factor : 1)));
    }
    return nh_trouble_if((value < range->least) | (value > range->most));
}

static NH_ALWAYS_INLINE bool from_int64(const nh_call *call, nh_vector *out) {
    switch (out->type->layout) {
    case NH_LAYOUT_I8: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_I8);
    case NH_LAYOUT_I16: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_I16);
    case NH_LAYOUT_I32: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_I32);
    case NH_LAYOUT_I64: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_I64);
    case NH_LAYOUT_I128: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_I128);
    case NH_LAYOUT_F32: return nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_F32);
    default:
        return nh_unary_loop(call, out, from_int64_step, SMALL_DOUBLE) &&
               (call->args[0].type->scale > 0 || nh_unary_loop(call, out, from_int64_step, NH_LAYOUT_F64));
    }
}

static NH_ALWAYS_INLINE nh_status from_exact(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector wide = call->args[0];
    nh_call on_wide = *call;
    on_wide.args = &wide;
    if (wide.type->layout != NH_LAYOUT_I64) {
        size_t count = wide.encoding == NH_CONSTANT ? 1 : call->count;
        int64_t *values = out->values;
        if (out->type->kind != NH_INT64)
            NH_TAKE(call->scratch, values, count, err);
        if (widen(&wide, values, count))
            return from_exact_slowly(call, out, err);
        wide.values = values;
        out->encoding = wide.encoding;
        if (out->type->kind == NH_INT64)
            return NH_OK;
    }
    return from_int64(&on_wide, out) ? from_exact_slowly(call, out, err) : NH_OK;
}
NH_SIMD_KERNEL(from_exact_kernel, from_exact(call, out, err))

static nh_status from_floating_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_type *to = out->type;
    double value = nh_arg_floating(call, 0, row);
    if (to->kind == NH_BOOLEAN)
        return NH_PUT(int8_t, out, row, value != 0);
    if (to->kind == NH_DECIMAL) {
        nh_int128 unscaled;
        if (nh_decimal_from_double(value, to->precision, to->scale, &unscaled))
            return nh_put_exact(out, row, unscaled);
        return isfinite(value) ? nh_fail_cast_overflow(call, out, row, err) : nh_put_null(call, out, row, err);
    }
    if (!(fabs(value) <= 0x1p63))
        return nh_fail_cast_overflow(call, out, row, err);
    /* The largest bigint is 2^63 as a double, and Spark casts that back. */
    return nh_put_cast_exact(call, out, row, value == 0x1p63 ? INT64_MAX : (int64_t)value, 0, err);
}
NH_KERNEL(from_floating_slowly, nh_redo_rows(call, out, err, from_floating_row))

static NH_ALWAYS_INLINE uint64_t truncate_step(int to, const void *a, size_t i, NH_UNUSED const void *b,
                                               NH_UNUSED size_t j, void *target, size_t row) {
    double value = ((const double *)a)[i];
    bool fits = fabs(value) < (double)nh_int_max(to);
    double safe = fits ? value : 0;
    nh_int_store(to, target, row, to == NH_LAYOUT_I32 ? (int32_t)safe : (int64_t)safe);
    return nh_trouble_if(!fits);
}
NH_KERNEL(double_to_int32,
          nh_unary_loop(call, out, truncate_step, NH_LAYOUT_I32) ? from_floating_slowly(call, out, err) : NH_OK)
NH_KERNEL(double_to_int64,
          nh_unary_loop(call, out, truncate_step, NH_LAYOUT_I64) ? from_floating_slowly(call, out, err) : NH_OK)
NH_UNARY_KERNEL(double_to_float, double, float, (float)a)
NH_UNARY_KERNEL(float_to_double, float, double, a)

static nh_kernel floating_kernel(nh_kind from, nh_kind to) {
    if (from == NH_FLOAT)
        return to == NH_DOUBLE ? float_to_double : from_floating_slowly;
    switch (to) {
    case NH_FLOAT: return double_to_float;
    case NH_INT32: return double_to_int32;
    case NH_INT64: return double_to_int64;
    default: return from_floating_slowly;
    }
}

static bool always_fits(const nh_type *from, const nh_type *to) {
    if (to->kind == NH_BOOLEAN || nh_type_is_float(to))
        return true;
    if (nh_type_is_float(from))
        return false;
    if (to->kind != NH_DECIMAL)
        return largest_value(from) / nh_powers_of_ten[from->scale] <= largest_value(to);
    nh_int128 shifted;
    return nh_decimal_shift(largest_value(from), to->scale - from->scale, to->precision, &shifted);
}

static cast_range range_for(const nh_type *to, int shift) {
    int64_t factor = (int64_t)nh_powers_of_ten[shift];
    nh_int128 most = nh_type_is_float(to) ? ((int64_t)1 << SMALL_DOUBLE_BITS) - 1 : largest_value(to) / factor;
    most = most < INT64_MAX ? most : INT64_MAX;
    return (cast_range){(int64_t)-most, (int64_t)most, factor};
}

nh_status nh_bind_number_cast(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    bool fits = always_fits(from, to);
    if (fits)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    int shift = to->kind == NH_DOUBLE ? from->scale : to->scale - from->scale;
    if (nh_type_is_float(from)) {
        binding->kernel = floating_kernel(from->kind, to->kind);
    } else if (to->kind == NH_BOOLEAN || shift < 0 || shift > NH_MAX_PRECISION_64) {
        binding->kernel = from_exact_slowly;
    } else if (fits && shift == 0 && from->layout == to->layout) {
        binding->kernel = nh_relabel_kernel;
    } else {
        cast_range range = range_for(to, shift);
        binding->kernel = from_exact_kernel;
        binding->data = nh_arena_copy(arena, &range, sizeof range);
        return nh_check_allocated(binding->data, err);
    }
    return NH_OK;
}
