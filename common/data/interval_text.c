#include "data/interval_text.h"
#include "data/scanner.h"
#include <ctype.h>
#include <inttypes.h>

/* What comes before each field that is not the first. */
static const char separators[NH_TIME_FIELD_COUNT] = {[NH_MONTH] = '-', [NH_HOUR] = ' ', ':', ':'};

static void print_fraction(uint64_t micros, nh_bytes *out) {
    int digits = 6;
    for (; micros > 0 && micros % 10 == 0; micros /= 10)
        digits--;
    if (micros > 0)
        nh_bytes_printf(out, ".%0*" PRIu64, digits, micros);
}

static void print_fields(const nh_type *type, int64_t value, nh_bytes *out) {
    uint64_t rest = (uint64_t)nh_magnitude(value);
    nh_bytes_put(out, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    for (nh_time_field field = type->first_field; field <= type->last_field; field++) {
        uint64_t size = (uint64_t)nh_time_field_size(field);
        nh_bytes_append(out, &separators[field], field > type->first_field);
        nh_bytes_printf(out, "%0*" PRIu64, field >= NH_HOUR ? 2 : 1, rest / size);
        rest %= size;
    }
    if (type->last_field == NH_SECOND)
        print_fraction(rest, out);
    nh_bytes_put(out, "' ");
    size_t start = out->size;
    nh_bytes_put(out, nh_time_field_name(type->first_field));
    if (type->last_field != type->first_field)
        nh_bytes_printf(out, " to %s", nh_time_field_name(type->last_field));
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (char)toupper(out->data[i]);
}

static void print_units(nh_interval value, nh_bytes *out) {
    const int64_t hour = nh_time_field_size(NH_HOUR), minute = nh_time_field_size(NH_MINUTE);
    const int64_t counts[] = {value.months / 12, value.months % 12, value.days, value.micros / hour,
                              value.micros % hour / minute};
    const char *space = "";
    for (nh_time_field field = NH_YEAR; field < NH_SECOND; field++)
        if (counts[field] != 0) {
            nh_bytes_printf(out, "%s%" PRId64 " %ss", space, counts[field], nh_time_field_name(field));
            space = " ";
        }
    uint64_t micros = (uint64_t)nh_magnitude(value.micros % minute);
    if (micros == 0 && *space)
        return;
    nh_bytes_printf(out, "%s%s%" PRIu64, space, value.micros < 0 ? "-" : "", micros / NH_MICROS_PER_SECOND);
    print_fraction(micros % NH_MICROS_PER_SECOND, out);
    nh_bytes_put(out, " seconds");
}

void nh_print_interval(const nh_type *type, const void *values, size_t slot, nh_bytes *out) {
    if (type->kind == NH_INTERVAL)
        print_units(((const nh_interval *)values)[slot], out);
    else
        print_fields(type, nh_int_load(type->layout, values, slot), out);
}

static nh_status fail_format(const char *condition, nh_slice text, const char *reason, nh_error *err) {
    enum { LONGEST_SHOWN = 100 };
    return nh_fail(err, condition, "cannot read '%.*s' as an interval: %s",
                   text.size > LONGEST_SHOWN ? 0 : (int)text.size, text.size ? text.data : "", reason);
}

static bool skip_spaces(nh_scanner *in) {
    const char *start = in->at;
    while (in->at != in->end && (unsigned char)*in->at <= ' ')
        in->at++;
    return in->at != start;
}

static nh_slice scan_word(nh_scanner *in) {
    nh_slice word = {in->at, 0};
    for (; in->at != in->end && isalpha((unsigned char)*in->at); in->at++)
        word.size++;
    return word;
}

/* A number too large for any interval stays so, without overflowing. */
static bool scan_count(nh_scanner *in, nh_int128 *out) {
    const char *start = in->at;
    for (*out = 0; nh_scan_at_digit(in); in->at++)
        *out = *out > UINT64_MAX ? *out : *out * 10 + (*in->at - '0');
    return in->at != start;
}

/* Adds one number and its unit. */
static nh_status scan_unit(nh_slice text, nh_scanner *in, nh_interval *sum, unsigned *fields, nh_error *err) {
    static const char names[] = "year month day hour minute second week millisecond microsecond";
    static const nh_time_field field_of[] = {NH_YEAR,   NH_MONTH, NH_DAY,    NH_HOUR,  NH_MINUTE,
                                             NH_SECOND, NH_DAY,   NH_SECOND, NH_SECOND};
    static const int64_t sizes[] = {12, 1, 1, 3600000000, 60000000, 1000000, 7, 1000, 1};
    bool negative = nh_scan_sign(in);
    nh_int128 count;
    skip_spaces(in);
    bool has_digits = scan_count(in, &count), has_point = nh_scan_byte(in, '.');
    const char *fraction_start = in->at;
    int64_t fraction = has_point ? nh_scan_micros(in) : 0;
    if (!has_digits && in->at == fraction_start)
        return fail_format("INVALID_INTERVAL_FORMAT.UNRECOGNIZED_NUMBER", text, "a number is missing", err);
    if (in->at == in->end)
        return fail_format("INVALID_INTERVAL_FORMAT.MISSING_UNIT", text, "a unit is missing", err);
    if (!skip_spaces(in))
        return fail_format("INVALID_INTERVAL_FORMAT.INVALID_VALUE", text, "a space must follow each number", err);
    nh_slice name = scan_word(in);
    name.size -= name.size > 0 && tolower(name.data[name.size - 1]) == 's';
    int unit = nh_word_position(name, names);
    if (unit < 0 || (in->at != in->end && !skip_spaces(in)))
        return fail_format("INVALID_INTERVAL_FORMAT.INVALID_UNIT", text, "units go from year to microsecond", err);
    if (fraction > 0 && unit != NH_SECOND)
        return fail_format("INVALID_INTERVAL_FORMAT.INVALID_FRACTION", text, "only seconds can have a fraction", err);
    nh_time_field field = field_of[unit];
    nh_int128 added = (count * sizes[unit] + fraction) * (negative ? -1 : 1);
    int32_t *whole = field == NH_DAY ? &sum->days : &sum->months;
    *fields |= 1U << field;
    if (field <= NH_DAY ? __builtin_add_overflow(*whole, added, whole)
                        : __builtin_add_overflow(sum->micros, added, &sum->micros))
        return fail_format("INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION", text, "it is too long", err);
    return NH_OK;
}

nh_status nh_parse_interval_units(nh_slice text, nh_interval *out, unsigned *fields, nh_error *err) {
    nh_scanner in = nh_scanner_over(text);
    *out = (nh_interval){0};
    *fields = 0;
    skip_spaces(&in);
    nh_scan_text(&in, nh_slice_of("interval "));
    skip_spaces(&in);
    if (in.at == in.end)
        return fail_format("INVALID_INTERVAL_FORMAT.INPUT_IS_EMPTY", text, "it is empty", err);
    while (in.at != in.end)
        NH_TRY(scan_unit(text, &in, out, fields, err));
    return NH_OK;
}

/* Takes the fields of the type. *in_range says whether each but the first is less than one of the field before it. */
static bool scan_fields(nh_scanner *in, const nh_type *type, nh_int128 *out, bool *in_range) {
    bool negative = nh_scan_sign(in);
    *out = 0;
    *in_range = true;
    for (nh_time_field field = type->first_field; field <= type->last_field; field++) {
        nh_int128 count;
        bool is_first = field == type->first_field;
        if ((!is_first && !nh_scan_byte(in, separators[field])) || !scan_count(in, &count))
            return false;
        *out += count * nh_time_field_size(field);
        *in_range &= is_first || count * nh_time_field_size(field) < nh_time_field_size(field - 1);
    }
    if (type->last_field == NH_SECOND && nh_scan_byte(in, '.')) {
        if (!nh_scan_at_digit(in))
            return false;
        *out += nh_scan_micros(in);
    }
    *out = negative ? -*out : *out;
    return true;
}

static bool scan_spaced_word(nh_scanner *in, const char *word) {
    return skip_spaces(in) && nh_is_word(scan_word(in), word);
}

static bool scan_literal(nh_scanner *in, const nh_type *type, nh_int128 *out, bool *in_range) {
    bool negative = nh_scan_sign(in);
    if (!nh_scan_byte(in, '\'') || !scan_fields(in, type, out, in_range) || !nh_scan_byte(in, '\''))
        return false;
    *out = negative ? -*out : *out;
    return scan_spaced_word(in, nh_time_field_name(type->first_field)) &&
           (type->last_field == type->first_field ||
            (scan_spaced_word(in, "to") && scan_spaced_word(in, nh_time_field_name(type->last_field))));
}

nh_status nh_parse_interval_fields(nh_slice text, const nh_type *type, int64_t *out, nh_error *err) {
    bool is_months = type->kind == NH_YEAR_MONTH, in_range;
    nh_scanner in = nh_scanner_over(text);
    nh_int128 value;
    skip_spaces(&in);
    bool matches = nh_scan_text(&in, nh_slice_of("interval"))
                       ? skip_spaces(&in) && scan_literal(&in, type, &value, &in_range)
                       : scan_fields(&in, type, &value, &in_range);
    skip_spaces(&in);
    if (!matches || in.at != in.end)
        return fail_format(is_months ? "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING"
                                     : "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING_WITH_NOTICE",
                           text, is_months ? "give the type's fields of y-m" : "give the type's fields of d h:m:s",
                           err);
    *out = (int64_t)value;
    if (!in_range || value != (is_months ? (int32_t)value : *out))
        return fail_format("INVALID_INTERVAL_FORMAT.INTERVAL_PARSING", text, "a field is out of range", err);
    return NH_OK;
}
