/* formatting.c: numbers as text by the patterns of Java's DecimalFormat, and the entries of all that formats. */
#include "functions/formatting.h"
#include "functions/numeral.h"
#include <math.h>

typedef struct {
    nh_slice prefix, suffix;
    int64_t least_whole, group_size, least_decimals, most_decimals;
    bool is_percent, keeps_point;
} number_pattern;

/* Reads a pattern like $#,##0.00#, which may have text on both sides. */
static bool read_pattern(nh_slice text, number_pattern *out) {
    size_t start = 0;
    while (start < text.size && !nh_is_among("#0,.", text.data[start]))
        start++;
    size_t point = nh_skip_over(text, nh_skip_over(text, start, "#,"), "0,");
    size_t fraction = point + (point < text.size && text.data[point] == '.');
    size_t optional = fraction > point ? nh_skip_over(text, fraction, "0") : point;
    size_t end = fraction > point ? nh_skip_over(text, optional, "#") : point;
    *out = (number_pattern){.prefix = {text.data, start},
                            .suffix = nh_text_from(text, end),
                            .least_decimals = (int64_t)(optional - fraction),
                            .most_decimals = (int64_t)(end - fraction),
                            .is_percent = nh_has_any(text, "%"),
                            .keeps_point = fraction > point && (fraction == end || point == start)};
    for (size_t i = start; i < point; i++) {
        out->least_whole += text.data[i] == '0';
        out->group_size = text.data[i] == ',' ? (int64_t)(point - i - 1) : out->group_size;
    }
    /* With a point but no zero, the digit beside the point is always shown. */
    if (fraction > point && out->least_whole + out->least_decimals == 0)
        *(point > start ? &out->least_whole : &out->least_decimals) = 1;
    return end > start && !nh_has_any(text, ";'") && !nh_has_any(out->suffix, "#0,.E");
}

static void add_digits(nh_draft *draft, const number_pattern *pattern, const nh_numeral *number) {
    int64_t decimals = number->count - number->point;
    decimals = decimals > pattern->least_decimals ? decimals : pattern->least_decimals;
    nh_draft_add_whole(draft, number, decimals == 0 && pattern->least_whole == 0 ? 1 : pattern->least_whole,
                       pattern->group_size);
    if (decimals > 0 || pattern->keeps_point)
        nh_draft_add_byte(draft, '.');
    nh_draft_add_fraction(draft, number, decimals);
}

/* What rounds to zero keeps its sign. */
static nh_status put_number(nh_call *call, size_t row, const number_pattern *pattern, nh_vector *out, nh_error *err) {
    bool is_float = nh_type_is_float(call->args->type);
    double source = is_float ? nh_arg_floating(call, 0, row) * (pattern->is_percent ? 100 : 1) : 0;
    if (isnan(source))
        return nh_put_text(call, out, row, nh_slice_of("NaN"), err);
    nh_numeral number = {.negative = source < 0};
    if (!is_float)
        nh_numeral_of_exact(nh_arg_exact(call, 0, row), call->args->type->scale - 2 * pattern->is_percent, &number);
    else if (isfinite(source))
        nh_numeral_of_double(source, &number);
    nh_numeral_round_half_even(&number, pattern->most_decimals, source);
    nh_draft draft;
    nh_draft_start(&draft, call);
    if (number.negative)
        nh_draft_add_byte(&draft, '-');
    nh_draft_add(&draft, pattern->prefix);
    if (isfinite(source))
        add_digits(&draft, pattern, &number);
    else
        nh_draft_put(&draft, "\u221e");
    nh_draft_add(&draft, pattern->suffix);
    return nh_put_draft(&draft, out, row, err);
}

static number_pattern usual_pattern(int32_t decimals) {
    return (number_pattern){
        {"", 0}, {"", 0}, .least_whole = 1, .group_size = 3, .least_decimals = decimals, .most_decimals = decimals};
}

static inline nh_status decimals_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    number_pattern pattern = usual_pattern(NH_ARG(int32_t, call, 1, row));
    return pattern.most_decimals < 0 ? nh_put_null(call, out, row, err) : put_number(call, row, &pattern, out, err);
}

static inline nh_status pattern_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 1, row);
    number_pattern pattern = usual_pattern(0);
    if (text.size > 0 && !read_pattern(text, &pattern))
        return nh_fail(
            err, "INVALID_FORMAT",
            "the number pattern %s is malformed, or has an exponent, a quote or a \";\", which are not supported",
            nh_arg_label(call, 1, row).text);
    return put_number(call, row, &pattern, out, err);
}
NH_ROW_KERNEL(decimals_kernel, decimals_row)
NH_ROW_KERNEL(pattern_kernel, pattern_row)

static nh_status bind_format_number(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type **type = &binding->arg_types[1];
    binding->kernel = pattern_kernel;
    if ((*type)->kind == NH_STRING)
        return NH_OK;
    if ((*type)->kind != NH_NULL && !nh_type_is_numeric(*type))
        return nh_fail_arg_type(binding, 1, "an int or a string", err);
    int64_t decimals;
    if (nh_constant_int(binding, 1, &decimals) && decimals < NH_MAX_STRING_BYTES / 2)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    *type = nh_type_of(NH_INT32);
    binding->kernel = decimals_kernel;
    return NH_OK;
}

static const nh_function functions[] = {
    {"format_string", NULL, "'format string, cols any?... -> string",
     "Fills in a format such as %s is %05.1f, as Java does.", .flags = NH_MAY_FAIL, .kernel = nh_format_string_kernel},
    {"printf", NULL, "format string, cols any?... -> string", "The same as format_string.", .flags = NH_MAY_FAIL,
     .kernel = nh_format_string_kernel},
    {"format_number", NULL, "col numeric, 'd any -> string",
     "The number with commas and so many decimals, or by a pattern such as #,##0.0#.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .bind = bind_format_number},
    {"to_char", "to_varchar", "col any, format string -> string",
     "A number by a format such as S$9,999.00, a time by a pattern, or bytes in hex, base64 or utf-8.",
     .flags = NH_KEEPS_NULLS, .bind = nh_bind_to_char},
    {"to_number", NULL, "col string, format string -> numeric",
     "The decimal that a string spells in a format of to_char.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .bind = nh_bind_to_number},
    {"try_to_number", NULL, "col string, format string -> numeric", "As to_number, or null if the string does not fit.",
     .flags = NH_KEEPS_NULLS | NH_LENIENT, .bind = nh_bind_to_number},
};
NH_FAMILY(nh_formatting_functions, "Formatting", functions);
