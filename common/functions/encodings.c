/* encodings.c: bytes and numbers in hexadecimal, Base64 and other bases. */
#include "functions/encodings.h"
#include "base/base64.h"
#include "functions/cast.h"
#include "functions/draft.h"
#include <stdlib.h>

static nh_status fail_conversion(const nh_call *call, size_t row, const char *format, nh_error *err) {
    return nh_fail(err, "CONVERSION_INVALID_INPUT", "cannot read %s as %s; try_to_binary gives null instead",
                   nh_arg_label(call, 0, row).text, format);
}

/* Hexadecimal. */

nh_status nh_put_hex(nh_call *call, nh_vector *out, size_t row, nh_slice bytes, const char *digits, nh_error *err) {
    char *text;
    NH_TRY(nh_take_text(call, 2 * bytes.size, &text, err));
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        text[2 * i] = digits[byte >> 4];
        text[2 * i + 1] = digits[byte & 15];
    }
    return NH_PUT(nh_string, out, row, nh_string_view(text, 2 * bytes.size));
}

static inline nh_status hex_bytes_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return nh_put_hex(call, out, row, nh_arg_text(call, 0, row), NH_UPPER_HEX, err);
}
static inline nh_status draft_hex(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    nh_draft_add_unsigned(draft, NH_ARG(uint64_t, call, 0, row), 16);
    return NH_OK;
}
NH_ROW_KERNEL(hex_bytes_kernel, hex_bytes_row)
NH_DRAFT_KERNEL(hex_number_kernel, draft_hex)

static nh_status bind_hex(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *type = binding->arg_types[0];
    if (nh_type_is_nested(type) || type->kind == NH_OBJECT)
        return nh_fail_arg_type(binding, 0, "a number, a string or a binary value", err);
    bool is_number = nh_type_is_numeric(type);
    binding->arg_types[0] = nh_type_of(is_number ? NH_INT64 : type->kind == NH_BINARY ? NH_BINARY : NH_STRING);
    binding->kernel = is_number ? hex_number_kernel : hex_bytes_kernel;
    return NH_OK;
}

/* Of an odd number of digits, the first is a byte by itself. */
static NH_ALWAYS_INLINE nh_status read_hex(bool strict, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    size_t odd = text.size % 2, size = text.size / 2 + odd;
    unsigned all_bits = 0;
    char *bytes;
    NH_TRY(nh_take_text(call, size, &bytes, err));
    for (size_t i = 0; i < size; i++) {
        unsigned high = i < odd ? 0 : nh_digit_value(text.data[2 * i - odd]);
        unsigned low = nh_digit_value(text.data[2 * i + 1 - odd]);
        all_bits |= high | low;
        bytes[i] = (char)(high << 4 | low);
    }
    if (all_bits > 15)
        return strict ? fail_conversion(call, row, "hexadecimal", err) : nh_put_null(call, out, row, err);
    return NH_PUT(nh_string, out, row, nh_string_view(bytes, size));
}
static inline nh_status unhex_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return read_hex(false, call, row, out, err);
}
static inline nh_status strict_unhex_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return read_hex(true, call, row, out, err);
}
NH_ROW_KERNEL(unhex_kernel, unhex_row)
NH_ROW_KERNEL(strict_unhex_kernel, strict_unhex_row)

/* Base64, as MIME has it: in lines, and read past any character that is not one of its digits. */

enum { LINE_BYTES = 57 };

static inline nh_status base64_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice bytes = nh_arg_text(call, 0, row);
    size_t size = nh_base64_size(bytes.size) + (bytes.size > 0 ? (bytes.size - 1) / LINE_BYTES * 2 : 0);
    char *text;
    NH_TRY(nh_take_text(call, size, &text, err));
    char *next = text;
    for (size_t done = 0; done < bytes.size; done += LINE_BYTES) {
        if (done > 0)
            next = mempcpy(next, "\r\n", 2);
        next += nh_base64_encode((nh_slice){bytes.data + done, nh_min(LINE_BYTES, bytes.size - done)}, next);
    }
    return NH_PUT(nh_string, out, row, nh_string_view(text, size));
}
NH_ROW_KERNEL(base64_kernel, base64_row)

static inline nh_status unbase64_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    size_t size;
    char *bytes;
    NH_TRY(nh_take_text(call, text.size, &bytes, err));
    bool is_strict = call->binding->arg_count > 1; /* As to_binary is. */
    if (!nh_base64_decode(text, is_strict, bytes, &size))
        return fail_conversion(call, row, "Base64", err);
    return NH_PUT(nh_string, out, row, nh_string_view(bytes, size));
}
NH_ROW_KERNEL(unbase64_kernel, unbase64_row)

NH_BIND_RULE(bind_unbase64, (binding->kernel = unbase64_kernel, NH_OK))

static nh_status bind_to_binary(nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->kernel = strict_unhex_kernel;
    if (binding->arg_count == 1)
        return NH_OK;
    NH_TRY(nh_require_literal(binding, 1, err));
    const nh_vector *literal = nh_constant_arg(binding, 1);
    nh_slice format = literal ? nh_string_slice(literal->values) : nh_slice_of("hex");
    if (nh_text_is_word(format, "base64"))
        return bind_unbase64(arena, binding, err);
    if (nh_text_is_word(format, "utf-8") || nh_text_is_word(format, "utf8"))
        binding->kernel = nh_relabel_kernel;
    else if (!nh_text_is_word(format, "hex") && binding->flags & NH_LENIENT)
        binding->kernel = nh_null_kernel;
    else if (!nh_text_is_word(format, "hex"))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_ARG_VALUE",
                               "the format must be hex, base64 or utf-8");
    return NH_OK;
}

/* Other bases. */

static inline nh_status draft_bin(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    nh_draft_add_unsigned(draft, NH_ARG(uint64_t, call, 0, row), 2);
    return NH_OK;
}
NH_DRAFT_KERNEL(bin_kernel, draft_bin)

/* Stops at the first character that is no digit of the base. Gives whether the number fits. */
static NH_ALWAYS_INLINE bool read_unsigned(nh_slice text, unsigned base, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.size && nh_digit_value(text.data[i]) < base; i++)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, nh_digit_value(text.data[i]), value))
            return false;
    return true;
}

static bool is_base(int64_t base) { return base >= 2 && base <= NH_MOST_BASE; }

/* The result has a sign only if its base is given as negative. */
static inline nh_status conv_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    int64_t from = NH_ARG(int32_t, call, 1, row), to = NH_ARG(int32_t, call, 2, row);
    while (text.size > 0 && text.data[0] == ' ')
        text = nh_text_from(text, 1);
    if (text.size == 0 || !is_base(from) || !is_base(llabs(to)))
        return nh_put_null(call, out, row, err);
    bool negative = text.data[0] == '-';
    uint64_t value;
    if (!read_unsigned(nh_text_from(text, negative), from, &value))
        return nh_fail(err, "ARITHMETIC_OVERFLOW", "%s in base %d does not fit 64 bits",
                       nh_arg_label(call, 0, row).text, (int)from);
    bool top_bit = value >> 63;
    nh_draft draft;
    nh_draft_start(&draft, call);
    if (to < 0 && (negative || top_bit))
        nh_draft_add_byte(&draft, '-');
    if (to < 0 ? top_bit : negative)
        value = to > 0 && top_bit ? UINT64_MAX : 0 - value;
    nh_draft_add_unsigned(&draft, value, llabs(to));
    return nh_put_draft(&draft, out, row, err);
}
NH_ROW_KERNEL(conv_kernel, conv_row)

#define TO_BINARY "col string, format string? -> binary"

static const nh_function functions[] = {
    {"hex", NULL, "col any -> string", "A bigint, or the bytes of a string or binary value, in hexadecimal.",
     .flags = NH_KEEPS_NULLS, .bind = bind_hex},
    {"unhex", NULL, "col string -> binary", "The bytes that hexadecimal digits spell, or null.",
     .flags = NH_KEEPS_NULLS, .kernel = unhex_kernel},
    {"base64", NULL, "col binary -> string", "The bytes in Base64, in lines of 76 characters.", .flags = NH_KEEPS_NULLS,
     .kernel = base64_kernel},
    {"unbase64", NULL, "col string -> binary", "The bytes that Base64 spells.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .bind = bind_unbase64},
    {"to_binary", NULL, TO_BINARY, "The bytes that a string spells in hex, which is the default, base64 or utf-8.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .bind = bind_to_binary},
    {"try_to_binary", NULL, TO_BINARY, "As to_binary, or null if the string is malformed.",
     .flags = NH_KEEPS_NULLS | NH_LENIENT, .bind = bind_to_binary},
    {"bin", NULL, "col bigint -> string", "The number in binary digits.", .flags = NH_KEEPS_NULLS,
     .kernel = bin_kernel},
    {"conv", NULL, "col string, fromBase int, toBase int -> string",
     "A number of 64 bits in another base, from 2 to 36.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = conv_kernel},
};
NH_FAMILY(nh_encoding_functions, "Encodings", functions);
