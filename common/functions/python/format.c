/* format.c: format(value, spec) for a str, an int or a float, and a literal spec. */
#include "functions/python/format.h"
#include "data/float_text.h"
#include <math.h>
#include <stdlib.h>

enum { LARGEST_SIZE = 100000, USUAL_PRECISION = 6 };

/* Reading a spec. */

static char accept_among(nh_slice *rest, const char *characters) {
    if (rest->size == 0 || !nh_is_among(characters, rest->data[0]))
        return 0;
    *rest = nh_text_from(*rest, 1);
    return rest->data[-1];
}

/* Gives -1 if there is none. What is too large is left unread. */
static int accept_size(nh_slice *rest) {
    int size = -1;
    for (char digit; size < LARGEST_SIZE && (digit = accept_among(rest, "0123456789"));)
        size = (size < 0 ? 0 : size * 10) + digit - '0';
    return size;
}

static bool suits(const nh_py_spec *spec, nh_kind kind) {
    if (kind == NH_STRING)
        return (!spec->type || spec->type == 's') && !spec->sign && !spec->alternate && !spec->grouping &&
               spec->align != '=';
    if (nh_is_among("eEfFgG%", spec->type) || kind == NH_DOUBLE)
        return (!spec->type || nh_is_among("eEfFgG%", spec->type)) && !spec->alternate;
    return spec->precision < 0 && spec->type != 's' && (spec->grouping != ',' || !spec->type || spec->type == 'd');
}

bool nh_py_read_spec(nh_slice text, nh_kind kind, nh_py_spec *out) {
    *out = (nh_py_spec){.fill = " ", .precision = -1};
    size_t fill_size = text.size > 0 ? nh_next_character(text, 0) : 0;
    bool has_fill = fill_size < text.size && nh_is_among("<>=^", text.data[fill_size]);
    if (has_fill) {
        memcpy(out->fill, text.data, fill_size);
        text = nh_text_from(text, fill_size);
    }
    out->align = accept_among(&text, "<>=^");
    out->sign = accept_among(&text, "+- ");
    out->alternate = nh_text_accept(&text, '#');
    bool zeros = !has_fill && nh_text_accept(&text, '0');
    if (zeros)
        out->fill[0] = '0';
    if (!out->align)
        out->align = (char)(kind == NH_STRING ? '<' : zeros ? '=' : '>');
    out->width = accept_size(&text);
    out->grouping = accept_among(&text, ",_");
    if (nh_text_accept(&text, '.') && (out->precision = accept_size(&text)) < 0)
        return false;
    out->type = accept_among(&text, "sdxXobeEfFgG%");
    return text.size == 0 && out->fill[0] && suits(out, kind);
}

/* The digits of floats. */

static void draft_digits(nh_draft *draft, double value, char style, int precision) {
    char small[2 * NH_DOUBLE_TEXT_BYTES];
    char *room = precision <= NH_DOUBLE_TEXT_BYTES ? small : nh_draft_room(draft, NH_DOUBLE_TEXT_BYTES + precision);
    size_t size = room ? nh_double_to_digits(value, style, precision, room) : 0;
    if (room == small)
        nh_draft_add(draft, (nh_slice){small, size});
    else
        draft->size += size;
}

/* So many significant digits, or the fewest, without trailing zeros; with an exponent below -4 or from `limit` on. */
static void draft_general(nh_draft *draft, double value, int significant, int limit, bool keeps_point) {
    enum { MOST_SIGNIFICANT = 800 }; /* No double has more. */
    char text[NH_DOUBLE_TEXT_BYTES + MOST_SIGNIFICANT + 1];
    text[nh_double_to_digits(value, 'e', (significant < MOST_SIGNIFICANT ? significant : MOST_SIGNIFICANT) - 1, text)] =
        0;
    const char *marker = strchr(text, 'e'), *end = marker;
    int exponent = (int)strtol(marker + 1, NULL, 10);
    while (end > text + 1 && (end[-1] == '0' || end[-1] == '.'))
        end--;
    if (exponent < -4 || exponent >= limit) {
        nh_draft_add(draft, (nh_slice){text, (size_t)(end - text)});
        nh_draft_put(draft, marker);
        return;
    }
    text[1] = text[0];
    nh_slice digits = {text + 1, nh_max(1, end - text - 1)};
    size_t whole = exponent < 0 ? 0 : exponent + 1, known = nh_min(whole, digits.size);
    nh_draft_add(draft, (nh_slice){digits.data, known});
    nh_draft_fill(draft, '0', whole == 0 ? 1 : whole - known);
    if (known < digits.size || keeps_point)
        nh_draft_add_byte(draft, '.');
    nh_draft_fill(draft, '0', exponent < 0 ? -exponent - 1 : known == digits.size && keeps_point);
    nh_draft_add(draft, nh_text_from(digits, known));
}

void nh_py_draft_magnitude(nh_draft *draft, double value, char type, int precision) {
    enum { REPR_LIMIT = 16 };
    value = fabs(type == '%' ? value * 100 : value);
    precision = type && precision < 0 ? USUAL_PRECISION : precision;
    int significant = precision == 0 ? 1 : precision;
    if (!isfinite(value))
        nh_draft_put(draft, isnan(value) ? "nan" : "inf");
    else if (!type)
        draft_general(draft, value, significant, precision < 0 ? REPR_LIMIT : significant - 1, true);
    else if (type == 'g' || type == 'G')
        draft_general(draft, value, significant, significant, false);
    else
        draft_digits(draft, value, type == 'e' || type == 'E' ? 'e' : 'f', precision);
    if (type == '%')
        nh_draft_add_byte(draft, '%');
}

/* Laying out. */

static size_t fill_before(const nh_py_spec *spec, size_t missing) {
    return spec->align == '<' ? 0 : spec->align == '^' ? missing / 2 : missing;
}

static size_t missing_from(const nh_py_spec *spec, size_t length) {
    return spec->width > (int64_t)length ? spec->width - length : 0;
}

static inline nh_status draft_str(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    const nh_py_spec *spec = call->binding->data;
    nh_slice text = nh_arg_text(call, 0, row);
    if (spec->precision >= 0)
        text.size = nh_skip_characters(text, 0, spec->precision);
    size_t missing = missing_from(spec, nh_count_characters(text)), before = fill_before(spec, missing);
    nh_py_draft_repeated(draft, nh_slice_of(spec->fill), before);
    nh_draft_add(draft, text);
    nh_py_draft_repeated(draft, nh_slice_of(spec->fill), missing - before);
    return NH_OK;
}

/* The first `whole` characters of the body are digits to be grouped. Zeros that fill the width are grouped too. */
static void draft_number(nh_draft *draft, const nh_py_spec *spec, nh_slice prefix, nh_slice body, size_t whole) {
    size_t group = nh_is_among("xXob", spec->type) ? 4 : 3, digit_count = whole;
    size_t length = prefix.size + body.size + (spec->grouping && whole > 0 ? (whole - 1) / group : 0);
    if (spec->grouping && whole > 0 && spec->align == '=' && spec->fill[0] == '0')
        for (; missing_from(spec, length) > 0; digit_count++)
            length += 1 + (digit_count % group == 0);
    size_t missing = missing_from(spec, length), before = fill_before(spec, missing);
    nh_slice fill = nh_slice_of(spec->fill);
    nh_py_draft_repeated(draft, fill, spec->align == '=' ? 0 : before);
    nh_draft_add(draft, prefix);
    nh_py_draft_repeated(draft, fill, spec->align == '=' ? before : 0);
    for (size_t left = digit_count; spec->grouping && left > 0; left--) {
        nh_draft_add_byte(draft, (char)(left > whole ? '0' : body.data[whole - left]));
        if (left > 1 && left % group == 1)
            nh_draft_add_byte(draft, spec->grouping);
    }
    nh_draft_add(draft, nh_text_from(body, spec->grouping ? whole : 0));
    nh_py_draft_repeated(draft, fill, missing - before);
}

static size_t put_sign(const nh_py_spec *spec, bool negative, char *prefix) {
    prefix[0] = (char)(negative ? '-' : spec->sign);
    return negative || spec->sign == '+' || spec->sign == ' ';
}

static void change_letters(nh_draft *body, bool upper) {
    for (char *next = body->data; next < body->data + body->size; next++)
        if (*next >= 'A')
            *next = (char)(upper ? *next & ~0x20 : *next | 0x20);
}

static inline nh_status draft_int(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    const nh_py_spec *spec = call->binding->data;
    int64_t value = NH_ARG(int64_t, call, 0, row);
    unsigned base = nh_is_among("xX", spec->type) ? 16 : spec->type == 'o' ? 8 : spec->type == 'b' ? 2 : 10;
    char prefix[3];
    size_t size = put_sign(spec, value < 0, prefix);
    if (spec->alternate && base != 10) {
        prefix[size++] = '0';
        prefix[size++] = spec->type;
    }
    nh_draft body;
    nh_draft_start(&body, call);
    nh_draft_add_unsigned(&body, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, base);
    if (spec->type == 'x')
        change_letters(&body, false);
    draft_number(draft, spec, (nh_slice){prefix, size}, (nh_slice){body.data, body.size}, body.size);
    return NH_OK;
}

static inline nh_status draft_float(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    const nh_py_spec *spec = call->binding->data;
    double value =
        call->args->type->kind == NH_DOUBLE ? NH_ARG(double, call, 0, row) : (double)NH_ARG(int64_t, call, 0, row);
    char sign;
    nh_slice prefix = {&sign, put_sign(spec, signbit(value) && !isnan(value), &sign)};
    nh_draft body;
    nh_draft_start(&body, call);
    nh_py_draft_magnitude(&body, value, spec->type, spec->precision);
    if (body.refused)
        return nh_check_allocated(NULL, err);
    if (nh_is_among("EFG", spec->type))
        change_letters(&body, true);
    nh_slice text = {body.data, body.size};
    draft_number(draft, spec, prefix, text, spec->grouping ? nh_skip_over(text, 0, "0123456789") : 0);
    return NH_OK;
}
NH_DRAFT_KERNEL(str_kernel, draft_str)
NH_DRAFT_KERNEL(int_kernel, draft_int)
NH_DRAFT_KERNEL(float_kernel, draft_float)

static nh_status bind_format(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_kind kind = binding->arg_types[0]->kind;
    if (kind != NH_STRING && kind != NH_INT64 && kind != NH_DOUBLE)
        return nh_fail_arg_type(binding, 0, "a str, an int or a float", err);
    const nh_vector *text = nh_constant_arg(binding, 1);
    nh_py_spec *spec;
    NH_NEW(arena, spec, 1, err);
    if (!text || !nh_py_read_spec(nh_string_slice(text->values), kind, spec))
        return nh_fail_arg_type(binding, 1, "a literal format for the value", err);
    binding->data = spec;
    binding->kernel = kind == NH_STRING                                         ? str_kernel
                      : kind == NH_DOUBLE || nh_is_among("eEfFgG%", spec->type) ? float_kernel
                                                                                : int_kernel;
    return NH_OK;
}

static const nh_function functions[] = {
    {"py_format", .signature = "value any, spec string -> string", .flags = NH_PY_TOTAL, .bind = bind_format},
};
NH_FAMILY(nh_py_format_functions, "Python's formats", functions);
