/* numeral.c: finding, rounding and writing the digits of a number. */
#include "functions/numeral.h"
#include "data/float_text.h"
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void drop_last_zeros(nh_numeral *number) {
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0)
        number->point = 0;
}

/* From text like 1.25e+02. */
static void read_scientific(const char *text, nh_numeral *out) {
    for (out->count = 0; *text != 'e'; text++)
        if (isdigit((uint8_t)*text))
            out->digits[out->count++] = *text;
    out->point = strtol(text + 1, NULL, 10) + 1;
    drop_last_zeros(out);
}

void nh_numeral_of_double(double value, nh_numeral *out) {
    char text[NH_FLOAT_TEXT_BYTES + 1];
    text[nh_double_to_chars(fabs(value), text)] = '\0';
    out->negative = signbit(value);
    read_scientific(text, out);
}

void nh_numeral_of_exact(nh_int128 unscaled, int scale, nh_numeral *out) {
    out->negative = unscaled < 0;
    out->count = (int64_t)nh_print_decimal((nh_int128)nh_magnitude(unscaled), 0, out->digits);
    out->point = out->count - scale;
    drop_last_zeros(out);
}

bool nh_numeral_of_arg(const nh_call *call, size_t arg, size_t row, nh_numeral *out) {
    const nh_type *type = call->args[arg].type;
    if (!nh_type_is_float(type)) {
        nh_numeral_of_exact(nh_arg_exact(call, arg, row), type->scale, out);
        return true;
    }
    double value = nh_arg_floating(call, arg, row);
    out->negative = value < 0;
    if (isfinite(value))
        nh_numeral_of_double(value, out);
    return isfinite(value);
}

static void cut_digits(nh_numeral *number, int64_t kept, bool carry) {
    number->count = kept < 0 ? 0 : kept < number->count ? kept : number->count;
    while (carry && number->count > 0 && number->digits[number->count - 1] == '9')
        number->count--;
    if (carry && number->count == 0) {
        number->digits[number->count++] = '0';
        number->point++;
    }
    if (carry && number->count > 0)
        number->digits[number->count - 1]++;
    drop_last_zeros(number);
}

void nh_numeral_round_half_up(nh_numeral *number, int64_t decimals) {
    int64_t kept = number->point + decimals;
    cut_digits(number, kept, nh_numeral_digit(number, kept) >= '5');
}

static bool is_tie(const nh_numeral *number, int64_t kept) {
    return number->count == kept + 1 && nh_numeral_digit(number, kept) == '5';
}

void nh_numeral_round_half_even(nh_numeral *number, int64_t decimals, double source) {
    int64_t kept = number->point + decimals;
    if (source != 0 && is_tie(number, kept)) {
        char precise[2 * NH_PRINT_BYTES];
        snprintf(precise, sizeof precise, "%.40e", source);
        read_scientific(precise, number);
    }
    cut_digits(number, kept,
               is_tie(number, kept) ? nh_numeral_digit(number, kept - 1) & 1 : nh_numeral_digit(number, kept) >= '5');
}

void nh_draft_add_whole(nh_draft *draft, const nh_numeral *number, int64_t least_digits, int64_t group_size) {
    int64_t count = number->point > least_digits ? number->point : least_digits;
    int64_t until_comma = group_size > 0 ? (count - 1) % group_size + 1 : count;
    for (int64_t index = number->point - count; index < number->point; index++, until_comma--) {
        if (until_comma == 0) {
            nh_draft_add_byte(draft, ',');
            until_comma = group_size;
        }
        nh_draft_add_byte(draft, nh_numeral_digit(number, index));
    }
}

void nh_draft_add_fraction(nh_draft *draft, const nh_numeral *number, int64_t decimals) {
    int64_t done = 0;
    for (; done < decimals && number->point + done < number->count; done++)
        nh_draft_add_byte(draft, nh_numeral_digit(number, number->point + done));
    nh_draft_fill(draft, '0', (size_t)(decimals - done));
}
