/* spelling.c: see spelling.h. */
#include "formats/csv/spelling.h"
#include "data/calendar.h"
#include "data/scanner.h"
#include "formats/csv/quick.h"

static size_t copy_digits(nh_scanner *in, nh_csv_number *out) {
    size_t start = out->size;
    while (nh_scan_at_digit(in))
        out->text[out->size++] = *in->at++;
    return out->size - start;
}

static void copy_sign(nh_scanner *in, nh_csv_number *out) {
    if (nh_scan_sign(in))
        out->text[out->size++] = '-';
}

/* Copies the groups of three digits that come next, and gives the mark before each; NULL if they are no such groups. */
static const char *copy_groups(nh_scanner *in, nh_csv_number *out) {
    static const char *const marks[] = {".", " ", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < NH_COUNT_OF(marks); i++) {
        size_t size = out->size;
        while (nh_scan_text(in, nh_slice_of(marks[i])))
            if (copy_digits(in, out) != 3)
                return NULL;
        if (out->size > size)
            return marks[i];
    }
    return "";
}

static bool copy_exponent(nh_scanner *in, nh_csv_number *out) {
    enum { MOST_DIGITS = 2 }; /* With more, the number might be infinite. */
    if (!nh_scan_text(in, nh_slice_of("e")))
        return true;
    out->text[out->size++] = 'e';
    copy_sign(in, out);
    return copy_digits(in, out) - 1 < MOST_DIGITS;
}

nh_shapes nh_csv_respell_number(nh_slice text, nh_csv_number *out) {
    nh_scanner in = nh_scanner_over(text);
    if (text.size > sizeof out->text - NH_PADDING)
        return 0;
    out->size = 0;
    copy_sign(&in, out);
    const char *first = in.at;
    size_t start = out->size, lead = copy_digits(&in, out);
    if (lead == 0 || nh_has_leading_zero(first, lead))
        return 0;
    bool may_be_group = lead <= 3 && *first != '0';
    const char *mark = may_be_group ? copy_groups(&in, out) : "";
    if (!mark)
        return 0;
    size_t whole = out->size - start;
    if (in.at == in.end && *mark && whole <= NH_QUICK_DOUBLE_DIGITS) {
        /* Codes are typed with plain spaces; no-break ones come from a program that formats numbers. */
        if (*mark != '.' && *mark != ' ')
            return NH_SHAPE_COMMA;
        return *mark == '.' && whole == lead + 3 ? NH_SHAPE_POINT_GROUP : NH_SHAPE_GROUPS;
    }
    if (!nh_scan_byte(&in, ','))
        return 0;
    out->text[out->size++] = '.';
    size_t fraction = copy_digits(&in, out);
    if (in.at == in.end && may_be_group && !*mark && fraction == 3)
        return NH_SHAPE_COMMA_GROUP;
    return fraction > 0 && copy_exponent(&in, out) && in.at == in.end ? NH_SHAPE_COMMA : 0;
}

static bool scan_month_name(nh_scanner *in, int32_t *month) {
    for (*month = 1; *month <= 12; ++*month) {
        const char *name = nh_month_names[*month - 1];
        if (nh_scan_text(in, nh_slice_of(name)) || nh_scan_text(in, (nh_slice){name, 3}))
            return true;
    }
    return false;
}

/* 1/2/2024 may mean either date. */
static nh_shapes choose_order(nh_civil *date, bool day_first) {
    nh_civil swapped = {date->year, date->day, date->month};
    bool is_valid = nh_civil_is_valid(*date), swapped_is_valid = nh_civil_is_valid(swapped);
    if (date->day == date->month)
        return NH_SHAPE_DATE;
    if (!is_valid || (swapped_is_valid && !day_first))
        *date = swapped;
    return !is_valid ? NH_SHAPE_MONTH_FIRST : swapped_is_valid ? NH_SHAPE_EITHER_ORDER : NH_SHAPE_DAY_FIRST;
}

/* A year has four digits: with two, its century and its place are in doubt. */
static nh_shapes scan_date(nh_scanner *in, bool day_first, nh_civil *date) {
    if (!nh_scan_at_digit(in)) {
        if (!scan_month_name(in, &date->month) || !nh_scan_byte(in, ' ') || !nh_scan_field(in, 1, 2, &date->day))
            return 0;
        nh_scan_byte(in, ',');
        return nh_scan_byte(in, ' ') && nh_scan_field(in, 4, 4, &date->year) ? NH_SHAPE_DATE : 0;
    }
    uint64_t first = 0;
    size_t digits = nh_scan_digits(in, &first).size;
    if (in->at == in->end || (digits > 2 && digits != 4) || !*in->at || !strchr("/-. ", *in->at))
        return 0;
    char mark = *in->at++;
    bool is_named = !nh_scan_at_digit(in);
    if (!(is_named ? scan_month_name(in, &date->month) : mark != ' ' && nh_scan_field(in, 1, 2, &date->month)) ||
        !nh_scan_byte(in, mark))
        return 0;
    if (digits == 4) {
        /* With points it takes two digits each, since 2024.1.3 is as likely a version. */
        date->year = (int32_t)first;
        size_t least = mark == '.' ? 2 : 1;
        return (mark != '.' || in->at[-4] == '.') && nh_scan_field(in, least, 2, &date->day) ? NH_SHAPE_DATE : 0;
    }
    date->day = (int32_t)first;
    if (!nh_scan_field(in, 4, 4, &date->year))
        return 0;
    /* Wherever dates are written with points, the day comes first. */
    return is_named || mark == '.' ? NH_SHAPE_DATE : choose_order(date, day_first);
}

static bool scan_time(nh_scanner *in, int64_t *micros) {
    int32_t hour, minute, second = 0;
    *micros = 0;
    if (!nh_scan_field(in, 1, 2, &hour) || !nh_scan_byte(in, ':') || !nh_scan_field(in, 2, 2, &minute))
        return false;
    if (nh_scan_byte(in, ':')) {
        if (!nh_scan_field(in, 2, 2, &second))
            return false;
        if (nh_scan_byte(in, '.'))
            *micros = nh_scan_micros(in);
    }
    if (in->at != in->end) {
        nh_scan_byte(in, ' ');
        int half = nh_word_position(nh_scan_rest(*in), "AM PM");
        if (half < 0 || hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * half;
    }
    *micros += (hour * 3600 + minute * 60 + second) * NH_MICROS_PER_SECOND;
    return hour < 24 && minute < 60 && second < 60;
}

nh_shapes nh_csv_parse_spelt_date(nh_slice text, bool day_first, int64_t *local) {
    enum { FIRST_YEAR = 1000 }; /* 10-10-0042 is a code. */
    nh_scanner in = nh_scanner_over(text);
    nh_civil date;
    int64_t micros = 0;
    nh_shapes shapes = scan_date(&in, day_first, &date);
    if (!shapes || date.year < FIRST_YEAR || !nh_civil_is_valid(date))
        return 0;
    if (in.at != in.end) {
        if (!nh_scan_byte(&in, ' ') || !scan_time(&in, &micros))
            return 0;
        shapes |= NH_SHAPE_TIMESTAMP;
    }
    *local = nh_days_from_civil(date) * NH_MICROS_PER_DAY + micros;
    return shapes;
}
