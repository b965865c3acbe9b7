/* repr.c: repr() of None, bools, numbers, strings and bytes, and of tuples and lists of those. */
#include "data/digits.h"
#include "functions/python/format.h"
#include <math.h>
#include <stdio.h>

/* A tuple whose length varies is a struct of one array. */
static bool is_vartuple(const nh_type *type) {
    return type->kind == NH_STRUCT && type->field_count == 1 && strcmp(type->fields->name, "*") == 0 &&
           type->fields->type->kind == NH_LIST;
}

bool nh_py_has_repr(const nh_type *type) {
    if (type->kind == NH_LIST || is_vartuple(type))
        return nh_py_has_repr(type->fields->type);
    if (type->kind != NH_STRUCT)
        return type->kind <= NH_DOUBLE || type->kind == NH_STRING || type->kind == NH_BINARY;
    for (size_t i = 0; i < type->field_count; i++) {
        char position[24];
        snprintf(position, sizeof position, "%zu", i);
        if (strcmp(type->fields[i].name, position) != 0 || !nh_py_has_repr(type->fields[i].type))
            return false;
    }
    return true;
}

static void draft_int(nh_draft *draft, int64_t value) {
    char digits[32];
    if (value < 0)
        nh_draft_add_byte(draft, '-');
    char *end = nh_put_number(digits, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 1);
    nh_draft_add(draft, (nh_slice){digits, (size_t)(end - digits)});
}

static void draft_float(nh_draft *draft, double value) {
    if (signbit(value) && !isnan(value))
        nh_draft_add_byte(draft, '-');
    nh_py_draft_magnitude(draft, value, 0, -1);
}

static void draft_escape(nh_draft *draft, int32_t character) {
    char escape[16];
    if (character == '\t' || character == '\n' || character == '\r')
        snprintf(escape, sizeof escape, "\\%c", character == '\t' ? 't' : character == '\n' ? 'n' : 'r');
    else
        snprintf(escape, sizeof escape,
                 character <= 0xff     ? "\\x%02x"
                 : character <= 0xffff ? "\\u%04x"
                                       : "\\U%08x",
                 (unsigned)character);
    nh_draft_put(draft, escape);
}

/* These give false for what only CPython can write. */

static bool draft_quoted(nh_draft *draft, nh_slice text, bool is_bytes) {
    char quote = memchr(text.data, '\'', text.size) && !memchr(text.data, '"', text.size) ? '"' : '\'';
    if (is_bytes)
        nh_draft_add_byte(draft, 'b');
    nh_draft_add_byte(draft, quote);
    for (size_t offset = 0; offset < text.size; offset = is_bytes ? offset + 1 : nh_next_character(text, offset)) {
        int32_t character = is_bytes ? (uint8_t)text.data[offset] : nh_code_point(text, offset);
        if (character > 0xff && !nh_py_is_known(character))
            return false;
        if (character == quote || character == '\\')
            nh_draft_add_byte(draft, '\\');
        if (nh_py_is_printable(character) && !(is_bytes && character >= 0x80))
            nh_draft_add_code_point(draft, character);
        else
            draft_escape(draft, character);
    }
    nh_draft_add_byte(draft, quote);
    return true;
}

static bool draft_value(nh_draft *draft, const nh_vector *values, size_t slot);

/* The fields of a struct, or the elements of a list. */
static bool draft_items(nh_draft *draft, const nh_vector *values, size_t slot, bool is_tuple) {
    bool is_list = values->type->kind == NH_LIST;
    nh_span span = is_list ? ((const nh_span *)values->values)[slot] : (nh_span){0, values->type->field_count};
    nh_draft_add_byte(draft, is_tuple ? '(' : '[');
    for (size_t i = 0; i < span.length; i++) {
        if (i > 0)
            nh_draft_put(draft, ", ");
        if (!draft_value(draft, &values->children[is_list ? 0 : i], is_list ? span.offset + i : slot))
            return false;
    }
    nh_draft_put(draft, !is_tuple ? "]" : span.length == 1 ? ",)" : ")");
    return true;
}

static bool draft_value(nh_draft *draft, const nh_vector *values, size_t slot) {
    const nh_type *type = values->type;
    switch (nh_valid(values->validity, slot) ? type->kind : NH_NULL) {
    case NH_NULL: nh_draft_put(draft, "None"); return true;
    case NH_BOOLEAN: nh_draft_put(draft, ((const bool *)values->values)[slot] ? "True" : "False"); return true;
    case NH_FLOAT: draft_float(draft, ((const float *)values->values)[slot]); return true;
    case NH_DOUBLE: draft_float(draft, ((const double *)values->values)[slot]); return true;
    case NH_STRING:
    case NH_BINARY:
        return draft_quoted(draft, nh_string_slice((const nh_string *)values->values + slot), type->kind == NH_BINARY);
    case NH_LIST: return draft_items(draft, values, slot, false);
    case NH_STRUCT: return draft_items(draft, is_vartuple(type) ? values->children : values, slot, true);
    default: draft_int(draft, nh_int_load(type->layout, values->values, slot)); return true;
    }
}

static inline nh_status draft_repr(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    return draft_value(draft, call->args, nh_arg_slot(call, 0, row)) ? NH_OK : nh_py_leave(call, err);
}
NH_DRAFT_KERNEL(repr_kernel, draft_repr)

static nh_status bind_repr(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_types[0]->kind <= NH_DOUBLE)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return nh_py_has_repr(binding->arg_types[0]) ? NH_OK : nh_fail_arg_type(binding, 0, "a plain value", err);
}

static const nh_function functions[] = {
    {"py_repr", .signature = "value any -> string", .flags = NH_MAY_FAIL | NH_MAKES_NO_NULLS, .kernel = repr_kernel,
     .bind = bind_repr},
};
NH_FAMILY(nh_py_repr_functions, "Python's repr", functions);
