/* bounds.c: see bounds.h. */
#include "formats/parquet/write/bounds.h"
#include "data/decimal.h"
#include <math.h>

static void widen_integers(nh_pqw_bounds *self, nh_int128 least, nh_int128 greatest) {
    if (!self->has_values || least < self->least.integer)
        self->least.integer = least;
    if (!self->has_values || greatest > self->greatest.integer)
        self->greatest.integer = greatest;
    self->has_values = true;
}

static NH_ALWAYS_INLINE void add_integers(nh_layout layout, nh_pqw_bounds *self, const void *values, size_t count) {
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = nh_int_load(layout, values, i);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    widen_integers(self, least, greatest);
}

/* Narrow bounds let the compiler use vectors. */
static void add_int32s(nh_pqw_bounds *self, const int32_t *values, size_t count) {
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    widen_integers(self, least, greatest);
}

static NH_ALWAYS_INLINE void add_floats(nh_layout layout, nh_pqw_bounds *self, const void *values, size_t count) {
    double least = self->has_values ? self->least.real : INFINITY;
    double greatest = self->has_values ? self->greatest.real : -INFINITY;
    bool has_nan = self->has_nan;
    for (size_t i = 0; i < count; i++) {
        double value = layout == NH_LAYOUT_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
        if (NH_LIKELY(value >= least && value <= greatest))
            continue;
        has_nan |= isnan(value);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    *self = (nh_pqw_bounds){.least.real = least, .greatest.real = greatest, .has_nan = has_nan};
}

/* The first eight bytes as a number. Strings whose numbers differ are in the order of those. */
static NH_ALWAYS_INLINE uint64_t leading_bytes(nh_slice text) {
    uint64_t word = __builtin_bswap64(nh_load64(text.data));
    unsigned half_shift = 4 * (unsigned)nh_min(text.size, 8);
    return word & ~(UINT64_MAX >> half_shift >> half_shift);
}

static nh_slice text_of(const nh_pqw_bound *bound) { return (nh_slice){bound->text, bound->size}; }

static void keep_text(nh_pqw_bound *bound, nh_slice text) {
    bound->size = (uint8_t)nh_min(text.size, sizeof bound->text);
    nh_copy(bound->text, text.data, bound->size);
}

static void add_strings(nh_pqw_bounds *self, const nh_pqw_values *values) {
    nh_slice least = nh_pqw_string_at(values, 0), greatest = least;
    uint64_t least_lead = leading_bytes(least), greatest_lead = least_lead;
    for (size_t i = 1; i < values->count; i++) {
        nh_slice text = nh_pqw_string_at(values, i);
        uint64_t lead = leading_bytes(text);
        if (lead >= greatest_lead && nh_slice_compare(text, greatest) > 0) {
            greatest = text;
            greatest_lead = lead;
        } else if (lead <= least_lead && nh_slice_compare(text, least) < 0) {
            least = text;
            least_lead = lead;
        }
    }
    if (!self->has_values || nh_slice_compare(least, text_of(&self->least)) < 0)
        keep_text(&self->least, least);
    if (!self->has_values || nh_slice_compare(greatest, text_of(&self->greatest)) > 0)
        keep_text(&self->greatest, greatest);
}

void nh_pqw_bounds_add(nh_pqw_bounds *self, const nh_pqw_values *values) {
    const void *items = values->items.data;
    if (values->count == 0)
        return;
    switch (values->layout) {
    case NH_LAYOUT_I8: add_integers(NH_LAYOUT_I8, self, items, values->count); break;
    case NH_LAYOUT_I32: add_int32s(self, items, values->count); break;
    case NH_LAYOUT_I64: add_integers(NH_LAYOUT_I64, self, items, values->count); break;
    case NH_LAYOUT_F32: add_floats(NH_LAYOUT_F32, self, items, values->count); break;
    case NH_LAYOUT_F64: add_floats(NH_LAYOUT_F64, self, items, values->count); break;
    case NH_LAYOUT_STRING: add_strings(self, values); break;
    default:
        for (const nh_int128 *value = items; value < (const nh_int128 *)items + values->count; value++)
            widen_integers(self, *value, *value);
    }
    self->has_values = true;
}

/* Leaves in `text` the number as the file has it. A zero bound covers both zeros, as the format asks. */
static nh_pqw_bound encode_number(nh_pqw_bound number, const nh_pqw_values *like, double zero) {
    nh_pqw_bound encoded = {.size = like->plain_width};
    if (like->layout == NH_LAYOUT_F32)
        memcpy(encoded.text, &(float){(float)(number.real == 0 ? zero : number.real)}, sizeof(float));
    else if (like->layout == NH_LAYOUT_F64)
        memcpy(encoded.text, number.real == 0 ? &zero : &number.real, sizeof(double));
    else if (like->layout == NH_LAYOUT_I128)
        nh_pqw_put_wide_decimal(encoded.text, number.integer, like->plain_width);
    else
        memcpy(encoded.text, &number.integer, sizeof number.integer);
    return encoded;
}

static bool can_end_at(const nh_pqw_bound *bound, size_t size, bool is_utf8) {
    return !is_utf8 || ((uint8_t)bound->text[size] & 0xc0) != 0x80;
}

static void cut_down(nh_pqw_bound *bound, bool is_utf8) {
    bound->size = NH_PQW_BOUND_BYTES;
    while (bound->size > 0 && !can_end_at(bound, bound->size, is_utf8))
        bound->size--;
}

/* Ends it with a byte that is one greater and keeps its character valid, if there is any. */
static bool cut_up(nh_pqw_bound *bound, bool is_utf8) {
    for (bound->size = NH_PQW_BOUND_BYTES; bound->size > 0; bound->size--) {
        uint8_t last = (uint8_t)bound->text[bound->size - 1];
        if (can_end_at(bound, bound->size, is_utf8) && (is_utf8 ? last != 0x7f && last != 0xbf : last != 0xff)) {
            bound->text[bound->size - 1] = (char)(last + 1);
            return true;
        }
    }
    return false;
}

void nh_pqw_bounds_put(const nh_pqw_bounds *self, const nh_pqw_values *like, bool is_utf8, nh_pqw_struct *statistics) {
    /* A bound may not be NaN, and one that left it out would mislead the readers to which NaN is the greatest number.
     */
    if (!self->has_values || self->has_nan)
        return;
    bool is_text = like->layout == NH_LAYOUT_STRING;
    nh_pqw_bound least = is_text ? self->least : encode_number(self->least, like, -0.0);
    nh_pqw_bound greatest = is_text ? self->greatest : encode_number(self->greatest, like, 0.0);
    bool least_is_exact = least.size <= NH_PQW_BOUND_BYTES, greatest_is_exact = greatest.size <= NH_PQW_BOUND_BYTES;
    if (!least_is_exact)
        cut_down(&least, is_utf8);
    if (!greatest_is_exact && !cut_up(&greatest, is_utf8))
        return;
    nh_pqw_binary(statistics, NH_PQ_STATISTICS_MAX, text_of(&greatest));
    nh_pqw_binary(statistics, NH_PQ_STATISTICS_MIN, text_of(&least));
    nh_pqw_bool(statistics, NH_PQ_STATISTICS_MAX_IS_EXACT, greatest_is_exact);
    nh_pqw_bool(statistics, NH_PQ_STATISTICS_MIN_IS_EXACT, least_is_exact);
}
