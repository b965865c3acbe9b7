/* format_string.c: Java's formatter in the US locale, for all conversions but those of times and hash codes. */
#include "functions/cast.h"
#include "functions/formatting.h"
#include "functions/numeral.h"
#include <ctype.h>
#include <math.h>

/* Bits, in the order of FLAGS. */
static const char FLAGS[] = "-#+ 0,(<";
enum { LEFT = 1, ALTERNATE = 2, PLUS = 4, SPACE = 8, ZEROS = 16, GROUPS = 32, BRACKETS = 64, PREVIOUS = 128 };
enum { SIGNS = PLUS | SPACE | BRACKETS, ABSENT = -1, USUAL_PRECISION = 6 };

/* Some text, and the specifier that follows it: %[index$][flags][width][.precision]conversion */
typedef struct {
    nh_slice text;
    size_t arg; /* Zero if it takes none. */
    unsigned flags;
    int64_t width, precision;
    char conversion; /* In lower case; zero after the last text. */
    bool upper;
} specifier;

/* The format of the latest row, and the arguments that it has needed as strings. */
typedef struct {
    const nh_string *source;
    specifier *specifiers;
    size_t count;
    nh_vector *printed;
} formatter;

/* Reading the format. */

static int64_t read_number(nh_slice *rest) {
    int64_t number = ABSENT;
    for (; rest->size > 0 && isdigit((uint8_t)rest->data[0]); *rest = nh_text_from(*rest, 1))
        number = (int64_t)nh_min((number == ABSENT ? 0 : number * 10) + rest->data[0] - '0', INT32_MAX);
    return number;
}

/* Reads what follows a percent sign. Gives the index that it names, or ABSENT. */
static int64_t read_specifier(nh_slice *rest, specifier *out) {
    nh_slice indexed = *rest;
    int64_t index = read_number(&indexed);
    if (index != ABSENT && nh_text_accept(&indexed, '$'))
        *rest = indexed;
    else
        index = ABSENT;
    for (const char *flag; rest->size > 0 && (flag = memchr(FLAGS, rest->data[0], sizeof FLAGS - 1));) {
        out->flags |= 1U << (flag - FLAGS);
        nh_text_accept(rest, *flag);
    }
    out->width = read_number(rest);
    bool has_point = nh_text_accept(rest, '.');
    out->precision = has_point ? read_number(rest) : ABSENT;
    char letter = (char)(rest->size > 0 && (!has_point || out->precision != ABSENT) ? rest->data[0] : '\0');
    nh_text_accept(rest, letter);
    out->upper = letter && strchr("BSCXEG", letter);
    out->conversion = (char)(out->upper ? letter | 0x20 : letter);
    return index;
}

static bool is_well_formed(const specifier *spec) {
    static const struct {
        char conversion;
        bool has_precision;
        unsigned flags;
    } rules[] = {{'s', true, LEFT},
                 {'b', true, LEFT},
                 {'c', false, LEFT},
                 {'d', false, LEFT | SIGNS | ZEROS | GROUPS},
                 {'o', false, LEFT | ALTERNATE | ZEROS},
                 {'x', false, LEFT | ALTERNATE | ZEROS},
                 {'e', true, LEFT | ALTERNATE | SIGNS | ZEROS},
                 {'f', true, LEFT | ALTERNATE | SIGNS | ZEROS | GROUPS},
                 {'g', true, LEFT | SIGNS | ZEROS | GROUPS},
                 {'%', false, LEFT},
                 {'n', false, 0}};
    unsigned flags = spec->flags & ~(unsigned)PREVIOUS;
    if ((flags & LEFT && flags & ZEROS) || (flags & PLUS && flags & SPACE) ||
        (flags & (LEFT | ZEROS) && spec->width == ABSENT))
        return false;
    for (size_t i = 0; i < NH_COUNT_OF(rules); i++)
        if (rules[i].conversion == spec->conversion)
            return !(flags & ~rules[i].flags) && (rules[i].has_precision || spec->precision == ABSENT);
    return false;
}

static nh_status fail_format(const nh_call *call, size_t row, const char *reason, nh_error *err) {
    return nh_fail(err, "INVALID_FORMAT", "the format %s %s", nh_arg_label(call, 0, row).text, reason);
}

static nh_status read_format(nh_call *call, size_t row, formatter *self, nh_error *err) {
    self->source = nh_arg_string(call, 0, row);
    *self = (formatter){.source = self->source, .printed = self->printed};
    size_t ordinary = 0, previous = 0;
    for (nh_slice rest = nh_string_slice(self->source); rest.size > 0;) {
        specifier spec = {.text = {rest.data, nh_min(nh_text_find(rest, 0, nh_slice_of("%")), rest.size)}};
        rest = nh_text_from(rest, spec.text.size);
        bool converts = nh_text_accept(&rest, '%');
        int64_t index = converts ? read_specifier(&rest, &spec) : ABSENT;
        if (index == 0)
            return nh_fail(err, "INVALID_PARAMETER_VALUE.ZERO_INDEX", "a format counts its arguments from 1$, not 0$");
        if (converts && !is_well_formed(&spec))
            return fail_format(call, row,
                               spec.conversion && strchr("aAhHtT", spec.conversion)
                                   ? "has %a, %h or %t, which are not supported"
                                   : "has a malformed specifier",
                               err);
        if (converts && spec.conversion != '%' && spec.conversion != 'n') {
            previous = spec.arg = spec.flags & PREVIOUS ? previous : index == ABSENT ? ++ordinary : (size_t)index;
            if (spec.arg == 0 || spec.arg >= call->binding->arg_count)
                return fail_format(call, row, "needs more arguments", err);
        }
        NH_PUSH(call->scratch, self->specifiers, self->count, spec, err);
    }
    return NH_OK;
}

/* Numbers. */

static void insert(nh_draft *draft, size_t offset, char filler, int64_t count) {
    size_t moved = draft->size - offset;
    if (count <= 0 || !nh_draft_room(draft, count))
        return;
    memmove(draft->data + offset + count, draft->data + offset, moved);
    memset(draft->data + offset, filler, count);
    draft->size += count;
}

static void add_fixed(nh_draft *draft, const specifier *spec, nh_numeral *number, int64_t decimals) {
    nh_numeral_round_half_up(number, decimals);
    nh_draft_add_whole(draft, number, 1, spec->flags & GROUPS ? 3 : 0);
    if (decimals > 0 || spec->flags & ALTERNATE)
        nh_draft_add_byte(draft, '.');
    nh_draft_add_fraction(draft, number, decimals);
}

static void add_scientific(nh_draft *draft, const specifier *spec, nh_numeral *number, int64_t decimals) {
    nh_numeral_round_half_up(number, decimals + 1 - number->point);
    nh_numeral exponent;
    nh_numeral_of_exact(number->count > 0 ? number->point - 1 : 0, 0, &exponent);
    number->point = 1;
    add_fixed(draft, spec, number, decimals);
    nh_draft_put(draft, exponent.negative ? "e-" : "e+");
    nh_draft_add_whole(draft, &exponent, 2, 0);
}

static void add_general(nh_draft *draft, const specifier *spec, nh_numeral *number, int64_t digits) {
    nh_numeral_round_half_up(number, digits - number->point);
    if (number->point > digits || number->point < -3)
        add_scientific(draft, spec, number, digits - 1);
    else
        add_fixed(draft, spec, number, digits - (number->count > 0 ? number->point : 1));
}

static void add_number(nh_draft *draft, const specifier *spec, const nh_call *call, size_t row) {
    nh_numeral number;
    bool is_finite = nh_numeral_of_arg(call, spec->arg, row, &number),
         closes = number.negative && spec->flags & BRACKETS;
    if (!is_finite && isnan(nh_arg_floating(call, spec->arg, row))) {
        nh_draft_put(draft, "NaN");
        return;
    }
    size_t start = draft->size;
    if (number.negative || spec->flags & (PLUS | SPACE))
        nh_draft_add_byte(draft, (char)(closes ? '(' : number.negative ? '-' : spec->flags & PLUS ? '+' : ' '));
    size_t first_digit = draft->size;
    int64_t precision = spec->conversion == 'd' ? 0 : spec->precision == ABSENT ? USUAL_PRECISION : spec->precision;
    if (!is_finite)
        nh_draft_put(draft, "Infinity");
    else if (spec->conversion == 'e')
        add_scientific(draft, spec, &number, precision);
    else if (spec->conversion == 'g')
        add_general(draft, spec, &number, precision + (precision == 0));
    else
        add_fixed(draft, spec, &number, precision);
    if (closes)
        nh_draft_add_byte(draft, ')');
    if (is_finite && spec->flags & ZEROS)
        insert(draft, first_digit, '0', spec->width - (int64_t)(draft->size - start));
}

/* A negative number shows its two's complement, as wide as its type. */
static void add_bits(nh_draft *draft, const specifier *spec, const nh_call *call, size_t row) {
    uint64_t bits =
        (uint64_t)nh_arg_exact(call, spec->arg, row) & UINT64_MAX >> (64 - 8 * call->args[spec->arg].type->width);
    size_t start = draft->size;
    if (spec->flags & ALTERNATE)
        nh_draft_put(draft, spec->conversion == 'x' ? "0x" : "0");
    size_t first_digit = draft->size;
    nh_draft_add_unsigned(draft, bits, spec->conversion == 'x' ? 16 : 8);
    for (size_t i = first_digit; i < draft->size; i++)
        draft->data[i] |= 0x20;
    if (spec->flags & ZEROS)
        insert(draft, first_digit, '0', spec->width - (int64_t)(draft->size - start));
}

/* Values of any type. */

/* The text need not be followed by padding. */
static void add_text(nh_draft *draft, const specifier *spec, nh_slice text) {
    size_t end = spec->precision == ABSENT ? text.size : 0;
    for (int64_t count = 0; count < spec->precision && end < text.size; count++)
        end = nh_next_character(text, end);
    nh_draft_add(draft, (nh_slice){text.data, end});
}

static nh_status add_printed(nh_draft *draft, const specifier *spec, nh_call *call, size_t row, nh_error *err) {
    const nh_vector *arg = &call->args[spec->arg];
    nh_vector *printed = &((formatter *)call->state)->printed[spec->arg];
    if (!printed->type && arg->type->kind == NH_STRING)
        *printed = *arg;
    if (!printed->type)
        NH_TRY(nh_print_vector(call->scratch, arg, call->settings->zone, printed, err));
    add_text(draft, spec, nh_string_slice((const nh_string *)printed->values + nh_vector_slot(printed, row)));
    return NH_OK;
}

static bool suits(char conversion, const nh_call *call, size_t arg, size_t row) {
    const nh_type *type = call->args[arg].type;
    if (conversion == 'c')
        return nh_type_is_integer(type) && type->kind != NH_INT64 &&
               utf8proc_codepoint_valid((int32_t)nh_arg_exact(call, arg, row));
    if (conversion == 'd' || conversion == 'o' || conversion == 'x')
        return nh_type_is_integer(type);
    return nh_type_is_float(type) || type->kind == NH_DECIMAL;
}

static nh_status add_value(nh_draft *draft, const specifier *spec, nh_call *call, size_t row, nh_error *err) {
    const nh_type *type = call->args[spec->arg].type;
    bool is_null = nh_arg_is_null(call, spec->arg, row);
    if (spec->arg == 0) {
        nh_draft_put(draft, spec->conversion == 'n' ? "\n" : "%");
    } else if (spec->conversion == 'b') {
        bool truth = !is_null && (type->kind != NH_BOOLEAN || NH_ARG(bool, call, spec->arg, row));
        add_text(draft, spec, nh_slice_of(truth ? "true" : "false"));
    } else if (is_null) {
        add_text(draft, spec, nh_slice_of("null"));
    } else if (spec->conversion == 's') {
        return add_printed(draft, spec, call, row, err);
    } else if (!suits(spec->conversion, call, spec->arg, row)) {
        return nh_fail(err, "INVALID_FORMAT", "%%%c in the format %s cannot show the %s %s", spec->conversion,
                       nh_arg_label(call, 0, row).text, nh_type_label(type).text,
                       nh_arg_label(call, spec->arg, row).text);
    } else if (spec->conversion == 'c') {
        uint8_t bytes[4];
        size_t size = utf8proc_encode_char((int32_t)nh_arg_exact(call, spec->arg, row), bytes);
        nh_draft_add(draft, (nh_slice){(const char *)bytes, size});
    } else {
        (spec->conversion == 'o' || spec->conversion == 'x' ? add_bits : add_number)(draft, spec, call, row);
    }
    return NH_OK;
}

static nh_status capitalize(nh_draft *draft, size_t start, nh_error *err) {
    nh_string text = nh_string_view(draft->data + start, draft->size - start);
    NH_TRY(nh_change_case(draft->arena, &text, true, &text, err));
    draft->size = start;
    nh_draft_add(draft, nh_string_slice(&text));
    return NH_OK;
}

static inline nh_status draft_formatted(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    formatter *self = call->state;
    if (self->source != nh_arg_string(call, 0, row))
        NH_TRY(read_format(call, row, self, err));
    for (size_t i = 0; i < self->count; i++) {
        const specifier *spec = &self->specifiers[i];
        nh_draft_add(draft, spec->text);
        size_t start = draft->size;
        if (spec->conversion)
            NH_TRY(add_value(draft, spec, call, row, err));
        if (spec->upper)
            NH_TRY(capitalize(draft, start, err));
        if (spec->width > 0)
            insert(draft, spec->flags & LEFT ? draft->size : start, ' ',
                   spec->width - (int64_t)nh_count_characters((nh_slice){draft->data + start, draft->size - start}));
    }
    return NH_OK;
}
NH_DRAFT_KERNEL(format_rows, draft_formatted)

/* Only a null format gives null. */
nh_status nh_format_string_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    formatter self = {0};
    NH_NEW(call->scratch, self.printed, call->binding->arg_count, err);
    if (call->args->encoding == NH_FLAT)
        out->validity = call->args->validity;
    else if (nh_arg_is_null(call, 0, 0))
        return nh_null_kernel(call, out, err);
    nh_vector *args = nh_arena_copy(call->scratch, call->args, call->binding->arg_count * sizeof *args);
    NH_TRY(nh_check_allocated(args, err));
    /* Spark hands Java the number that it keeps for a time. */
    for (size_t i = 0; i < call->binding->arg_count; i++)
        if (nh_type_is_datetime(args[i].type) || nh_type_is_ansi_interval(args[i].type))
            args[i].type = nh_type_of(args[i].type->layout == NH_LAYOUT_I32 ? NH_INT32 : NH_INT64);
    nh_call with_formatter = *call;
    with_formatter.args = args;
    with_formatter.state = &self;
    return format_rows(&with_formatter, out, err);
}
