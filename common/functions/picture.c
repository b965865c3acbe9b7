/* picture.c: to_number and to_char, which read and write numbers by a picture such as S$9,999.00. */
#include "functions/coerce.h"
#include "functions/formatting.h"
#include "functions/numeral.h"
#include <ctype.h>

/* [S|MI] [$] whole [. fraction] [S|MI|PR]. A sign is known by its first letter. */
typedef struct {
    char first_sign, last_sign;
    bool has_dollar, has_point;
    nh_slice whole; /* Runs of 0 and 9 between commas. One that starts with 0 is always filled. */
    int whole_digits, scale;
} picture;

/* Reading the picture. */

static bool accept(const char **rest, const char *token) {
    bool found = strncmp(*rest, token, strlen(token)) == 0;
    *rest += found ? strlen(token) : 0;
    return found;
}

static char accept_sign(const char **rest) { return (char)(accept(rest, "S") ? 'S' : accept(rest, "MI") ? 'M' : 0); }

/* The condition for a picture that is wrong, or NULL. */
static const char *read_picture(const char *text, picture *out) {
    const char *rest = text;
    out->first_sign = accept_sign(&rest);
    out->has_dollar = accept(&rest, "$");
    out->whole = (nh_slice){rest, strspn(rest, "09,")};
    for (size_t i = 0; i < out->whole.size; i++, rest++) {
        if (*rest == ',' && (i == 0 || !isdigit((uint8_t)rest[1])))
            return "INVALID_FORMAT.CONT_THOUSANDS_SEPS";
        out->whole_digits += *rest != ',';
    }
    out->has_point = accept(&rest, ".");
    out->scale = (int)strspn(rest, "09");
    rest += out->scale;
    out->last_sign = (char)(accept(&rest, "PR") ? 'P' : accept_sign(&rest));
    if (out->whole_digits + out->scale == 0)
        return !*text  ? "INVALID_FORMAT.EMPTY"
               : *rest ? "INVALID_FORMAT.UNEXPECTED_TOKEN"
                       : "INVALID_FORMAT.WRONG_NUM_DIGIT";
    if (out->whole_digits + out->scale > NH_MAX_PRECISION)
        return "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION";
    switch (*rest) {
    case '\0': return out->first_sign && out->first_sign == out->last_sign ? "INVALID_FORMAT.WRONG_NUM_TOKEN" : NULL;
    case '$': return "INVALID_FORMAT.CUR_MUST_BEFORE_DIGIT";
    case ',': return "INVALID_FORMAT.THOUSANDS_SEPS_MUST_BEFORE_DEC";
    case '.': return "INVALID_FORMAT.WRONG_NUM_TOKEN";
    default: return "INVALID_FORMAT.UNEXPECTED_TOKEN";
    }
}

/* A null picture leaves the binding without data. */
static nh_status bind_picture(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_require_literal(binding, 1, err));
    const nh_vector *literal = nh_constant_arg(binding, 1);
    if (!literal)
        return NH_OK;
    nh_slice given = nh_string_slice(literal->values);
    char *text;
    picture *shape;
    NH_NEW(arena, text, given.size + 1, err);
    NH_NEW(arena, shape, 1, err);
    for (size_t i = 0; i < given.size; i++) {
        int letter = toupper((uint8_t)given.data[i]);
        text[i] = (char)(letter == 'G' ? ',' : letter == 'D' ? '.' : letter == '\0' ? '?' : letter);
    }
    binding->data = shape;
    const char *condition = read_picture(text, shape);
    return condition
               ? nh_fail_binding(binding, err, condition,
                                 "the format must be like S$9,999.00, with 1 to 38 digits, and perhaps MI or PR for S")
               : NH_OK;
}

/* From text. */

typedef struct {
    nh_slice rest;
    nh_int128 unscaled;
    size_t digit_count;
    bool negative;
} reading;

static bool read_mark(reading *input, char mark) { return nh_text_accept(&input->rest, mark); }

static void read_sign(reading *input, char sign) {
    if ((sign == 'S' && !read_mark(input, '+')) || sign == 'M')
        input->negative ^= read_mark(input, '-');
}

/* Spaces may stand anywhere among digits. Gives how many digits there were. */
static size_t read_digits(reading *input) {
    size_t first = input->digit_count;
    for (; input->rest.size > 0 && nh_is_among("0123456789 \t\n\v\f\r", input->rest.data[0]);
         input->rest = nh_text_from(input->rest, 1))
        if (isdigit((uint8_t)input->rest.data[0]) && input->digit_count++ < NH_MAX_PRECISION)
            input->unscaled = input->unscaled * 10 + (input->rest.data[0] - '0');
    return input->digit_count - first;
}

/* The groups of the text are matched with those of the picture from the right. */
static bool read_whole(reading *input, nh_slice whole) {
    size_t sizes[NH_MAX_PRECISION], count = 0;
    do
        sizes[count++] = read_digits(input);
    while (count < NH_COUNT_OF(sizes) && read_mark(input, ','));
    for (size_t end = whole.size + 1, start; end-- > 0; end = start) {
        for (start = end; start > 0 && whole.data[start - 1] != ',';)
            start--;
        size_t size = count > 0 ? sizes[--count] : 0;
        if (whole.data[start] == '0' ? size != end - start : size > end - start)
            return false;
    }
    return count == 0;
}

static bool read_number(const picture *shape, reading *input) {
    bool is_bracketed = shape->last_sign == 'P' && read_mark(input, '<');
    read_sign(input, shape->first_sign);
    if ((shape->has_dollar && !read_mark(input, '$')) || !read_whole(input, shape->whole))
        return false;
    size_t scale = shape->has_point && read_mark(input, '.') ? read_digits(input) : 0;
    read_sign(input, shape->last_sign);
    if (scale > (size_t)shape->scale || input->digit_count == 0 || (is_bracketed && !read_mark(input, '>')))
        return false;
    input->unscaled *= (input->negative != is_bracketed ? -1 : 1) * nh_powers_of_ten[shape->scale - scale];
    return nh_skip_over(input->rest, 0, " ") == input->rest.size;
}

static inline nh_status to_number_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    reading input = {.rest = nh_arg_text(call, 0, row)};
    if (read_number(call->binding->data, &input))
        return nh_put_exact(out, row, input.unscaled);
    return nh_fail_row(call, out, row, err, "INVALID_FORMAT.MISMATCH_INPUT",
                       "%s does not fit the format %s; try_to_number gives null instead",
                       nh_arg_label(call, 0, row).text, nh_arg_label(call, 1, row).text);
}
NH_ROW_KERNEL(to_number_kernel, to_number_row)

nh_status nh_bind_to_number(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(bind_picture(arena, binding, err));
    const picture *shape = binding->data;
    binding->result =
        shape ? nh_type_decimal(shape->whole_digits + shape->scale, shape->scale) : nh_type_decimal(38, 18);
    binding->kernel = to_number_kernel;
    return NH_OK;
}

/* To text. The longest picture fits a draft's own bytes. */

static char last_byte(const nh_draft *draft) { return (char)(draft->size > 0 ? draft->data[draft->size - 1] : '\0'); }

static bool ends_in_sign(const nh_draft *draft) { return nh_is_among("+-<", last_byte(draft)); }

static void write_sign(nh_draft *draft, char sign, bool negative) {
    if (sign == 'P')
        nh_draft_put(draft, negative ? ">" : "  ");
    else if (sign)
        nh_draft_add_byte(draft, (char)(negative ? '-' : sign == 'S' ? '+' : ' '));
}

/* A sign moves up to the first digit. */
static void write_blank(nh_draft *draft) {
    char sign = last_byte(draft);
    bool moves = ends_in_sign(draft);
    if (moves)
        draft->data[draft->size - 1] = ' ';
    nh_draft_add_byte(draft, (char)(moves ? sign : ' '));
}

static void write_whole(nh_draft *draft, const picture *shape, const nh_numeral *number, bool fits) {
    int64_t index = number->point - shape->whole_digits;
    bool is_filled = false;
    for (size_t i = 0; i < shape->whole.size; i++) {
        char mark = shape->whole.data[i];
        is_filled = i == 0 || shape->whole.data[i - 1] == ',' ? mark == '0' : is_filled;
        bool shows_zero = shape->has_point && i + 1 == shape->whole.size && !ends_in_sign(draft);
        if (mark == ',' ? !isdigit((uint8_t)last_byte(draft)) : fits && index < 0 && !is_filled && !shows_zero)
            write_blank(draft);
        else
            nh_draft_add_byte(draft, (char)(mark == ',' ? ',' : fits ? nh_numeral_digit(number, index) : '#'));
        index += mark != ',';
    }
}

/* Nothing is rounded: a number with too many digits on either side shows as #. */
static inline nh_status draft_number(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    const picture *shape = call->binding->data;
    nh_numeral number;
    nh_numeral_of_exact(nh_arg_exact(call, 0, row), call->args->type->scale, &number);
    bool fits = number.point <= shape->whole_digits && number.count - number.point <= shape->scale;
    if (shape->last_sign == 'P' && number.negative)
        nh_draft_add_byte(draft, '<');
    write_sign(draft, shape->first_sign, number.negative);
    if (shape->has_dollar)
        nh_draft_add_byte(draft, '$');
    write_whole(draft, shape, &number, fits);
    if (shape->has_point)
        nh_draft_add_byte(draft, shape->scale > 0 ? '.' : ' ');
    if (fits)
        nh_draft_add_fraction(draft, &number, shape->scale);
    else
        nh_draft_fill(draft, '#', shape->scale);
    write_sign(draft, shape->last_sign, number.negative);
    return NH_OK;
}
NH_DRAFT_KERNEL(to_char_kernel, draft_number)

/* Binds the call as one of another function, on its first `count` arguments. */
static nh_status bind_as(const char *name, size_t count, nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_binding other = *binding;
    other.arg_count = count;
    NH_TRY(nh_function_find(name, &other.function, err));
    NH_TRY(nh_function_bind(arena, &other, err));
    other.function = binding->function;
    other.arg_count = binding->arg_count;
    *binding = other;
    return NH_OK;
}

static nh_status bind_bytes_to_char(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_require_literal(binding, 1, err));
    const nh_vector *literal = nh_constant_arg(binding, 1);
    nh_slice format = literal ? nh_string_slice(literal->values) : nh_slice_of("hex");
    if (nh_text_is_word(format, "utf-8"))
        return bind_as("decode", 2, arena, binding, err);
    if (nh_text_is_word(format, "hex") || nh_text_is_word(format, "base64"))
        return bind_as(nh_text_is_word(format, "hex") ? "hex" : "base64", 1, arena, binding, err);
    return nh_fail_binding(binding, err, "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                           "the format must be hex, base64 or utf-8");
}

nh_status nh_bind_to_char(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type **type = binding->arg_types;
    if (nh_type_is_datetime(*type))
        return bind_as("date_format", 2, arena, binding, err);
    if ((*type)->kind == NH_BINARY)
        return bind_bytes_to_char(arena, binding, err);
    if (nh_type_is_numeric(*type))
        *type = nh_decimal_type_near(*type);
    else if ((*type)->kind == NH_STRING || (*type)->kind == NH_NULL)
        *type = nh_type_decimal(38, 18);
    else
        return nh_fail_arg_type(binding, 0, "a number, a time or a binary value", err);
    binding->kernel = to_char_kernel;
    return bind_picture(arena, binding, err);
}
