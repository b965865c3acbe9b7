/* str_numbers.c: int() and float() of a str. Plain ASCII is read where it lies, and anything else is first spelt so. */
#include "data/float_text.h"
#include "formats/csv/quick.h"
#include "functions/python/str.h"

/* Drops the white space at both ends, turns every decimal digit into ASCII, and makes the rest lower case. Gives
 * whether the text could be a number. */
static bool spell_plainly(nh_slice text, nh_draft *draft, nh_slice *out) {
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset)) {
        int32_t character = nh_code_point(text, offset);
        if (character >= 0x80) {
            int digit = nh_py_is_settled(character) ? nh_py_decimal_value(character) : -1;
            character = nh_py_is_space(character) ? ' ' : digit >= 0 ? '0' + digit : '?';
        }
        nh_draft_add_byte(draft, (char)(character >= 'A' && character <= 'Z' ? character | 0x20 : character));
    }
    size_t start = 0, end = draft->size;
    while (start < end && nh_py_is_byte_space(draft->data[start]))
        start++;
    while (start < end && nh_py_is_byte_space(draft->data[end - 1]))
        end--;
    *out = (nh_slice){draft->data + start, end - start};
    return !draft->refused;
}

static NH_ALWAYS_INLINE unsigned digit_value(char digit) {
    enum { NO_DIGIT = 99 };
    return digit >= '0' && digit <= '9' ? digit - '0' : digit >= 'a' && digit <= 'z' ? digit - 'a' + 10 : NO_DIGIT;
}

static NH_ALWAYS_INLINE bool accept_sign(nh_slice *text) {
    bool negative = nh_text_accept(text, '-');
    if (!negative)
        nh_text_accept(text, '+');
    return negative;
}

/* An underscore stands only between two digits. */
static NH_ALWAYS_INLINE bool read_digits(nh_slice text, unsigned base, bool negative, int64_t *out) {
    enum { MOST_DIGITS = 640 }; /* The lowest limit that an interpreter can be given. */
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        i += text.data[i] == '_' && i > 0 && i + 1 < text.size;
        unsigned digit = digit_value(text.data[i]);
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = (int64_t)(negative ? 0 - value : value);
    return text.size > 0 && text.size <= MOST_DIGITS && value <= (uint64_t)INT64_MAX + negative;
}

static bool read_int(nh_slice text, int64_t base, int64_t *out) {
    bool negative = accept_sign(&text), leads_with_zero = text.size > 1 && text.data[0] == '0';
    int marked = !leads_with_zero      ? 0
                 : text.data[1] == 'x' ? 16
                 : text.data[1] == 'o' ? 8
                 : text.data[1] == 'b' ? 2
                                       : 0;
    if (marked && (base == 0 || base == marked)) {
        text = nh_text_from(text, 2);
        nh_text_accept(&text, '_');
        return read_digits(text, marked, negative, out);
    }
    if (base == 0)
        return read_digits(text, leads_with_zero ? 1 : 10, negative, out);
    return base >= 2 && base <= 36 && read_digits(text, base, negative, out);
}

static inline nh_status int_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), digits = text;
    int64_t base = NH_ARG(int64_t, call, 1, row), *value = (int64_t *)out->values + row;
    if (base == 10 && nh_quick_integer(text, value))
        return NH_OK;
    bool negative = accept_sign(&digits);
    if (NH_LIKELY(base == 10 && read_digits(digits, 10, negative, value)))
        return NH_OK;
    nh_draft draft;
    nh_draft_start(&draft, call);
    return spell_plainly(text, &draft, &text) && read_int(text, base, value) ? NH_OK : nh_py_leave(call, err);
}

/* The library would also take a second sign, and nan(...). */
static NH_ALWAYS_INLINE bool read_float(nh_slice text, double *out) {
    bool negative = accept_sign(&text);
    if (text.size == 0 || text.data[0] == '-' || text.data[0] == '+' || text.data[text.size - 1] == ')' ||
        !nh_double_from_chars(text.data, text.size, out))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

/* The text is in a draft. */
static nh_slice without_underscores(nh_slice text) {
    char *kept = (char *)text.data;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++)
        if (kept[i] != '_' || i == 0 || i + 1 == text.size || digit_value(kept[size - 1]) > 9 ||
            digit_value(kept[i + 1]) > 9)
            kept[size++] = kept[i];
    return (nh_slice){kept, size};
}

static inline nh_status float_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    double *value = (double *)out->values + row;
    if (NH_LIKELY(read_float(text, value)))
        return NH_OK;
    nh_draft draft;
    nh_draft_start(&draft, call);
    return spell_plainly(text, &draft, &text) && read_float(without_underscores(text), value) ? NH_OK
                                                                                              : nh_py_leave(call, err);
}

static NH_ALWAYS_INLINE bool is_int(nh_slice text) {
    accept_sign(&text);
    for (size_t i = 0; i < text.size; i++) {
        i += text.data[i] == '_' && i > 0 && i + 1 < text.size;
        if (digit_value(text.data[i]) > 9)
            return false;
    }
    return text.size > 0;
}

/* Whether every version of Python is sure to raise ValueError. */
static NH_ALWAYS_INLINE nh_status no_number_row(bool as_int, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    double value;
    if (NH_LIKELY(as_int ? is_int(text) : read_float(text, &value)))
        return NH_PUT(int8_t, out, row, false);
    NH_TRY(nh_py_require_settled(call, text, err));
    nh_draft draft;
    nh_draft_start(&draft, call);
    if (!spell_plainly(text, &draft, &text))
        return nh_py_leave(call, err);
    return NH_PUT(int8_t, out, row, !(as_int ? is_int(text) : read_float(without_underscores(text), &value)));
}
NH_PY_ROW_KERNEL(no_int_kernel, no_number_row, true)
NH_PY_ROW_KERNEL(no_float_kernel, no_number_row, false)
NH_ROW_KERNEL(int_kernel, int_row)
NH_ROW_KERNEL(float_kernel, float_row)

static const nh_function functions[] = {
    {"py_read_int", .signature = "text string, base bigint -> bigint", .flags = NH_PY_PARTIAL, .kernel = int_kernel},
    {"py_read_float", .signature = "text string -> double", .flags = NH_PY_PARTIAL, .kernel = float_kernel},
    {"py_is_no_int", .signature = "text string -> boolean", .flags = NH_PY_PARTIAL, .kernel = no_int_kernel},
    {"py_is_no_float", .signature = "text string -> boolean", .flags = NH_PY_PARTIAL, .kernel = no_float_kernel},
};
NH_FAMILY(nh_py_numeral_functions, "Python's numerals", functions);
