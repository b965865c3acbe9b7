/* kernel.c: the slow paths of kernels, and the messages of bind rules. */
#include "functions/kernel.h"
#include "data/gather.h"
#include "data/print.h"
#include <stdio.h>

static bool owns_validity(const nh_call *call, const nh_vector *out) {
    for (size_t arg = 0; call->args && arg < call->binding->arg_count; arg++)
        if (out->validity == call->args[arg].validity)
            return false;
    return out->validity != NULL;
}

nh_status nh_put_null(nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    if (out->type->width > 0)
        memset((char *)out->values + row * out->type->width, 0, out->type->width);
    if (!owns_validity(call, out))
        NH_TRY(nh_vector_own_validity(call->scratch, out, err));
    nh_bit_clear(out->validity, row);
    return NH_OK;
}

nh_status nh_row_failed(nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    if (!(call->binding->flags & NH_LENIENT) || nh_error_is(err, "OUT_OF_MEMORY"))
        return NH_FAILED;
    return nh_put_null(call, out, row, err);
}

nh_status nh_redo_rows(nh_call *call, nh_vector *out, nh_error *err, nh_row_function careful) {
    out->encoding = NH_FLAT;
    return nh_each_row(call, out, err, careful);
}

nh_status nh_run_unary(const nh_call *call, const nh_binding *binding, const nh_vector *arg, nh_vector *out,
                       nh_error *err) {
    bool constant = arg->encoding == NH_CONSTANT;
    nh_call inner = {binding, call->settings, call->partition, NULL, call->scratch, constant ? 1 : arg->count, arg};
    NH_TRY(nh_vector_new(call->scratch, binding->result, inner.count, out, err));
    if (inner.count == 0)
        return NH_OK;
    out->validity = arg->validity;
    NH_TRY(binding->kernel(&inner, out, err));
    out->encoding = constant ? NH_CONSTANT : out->encoding;
    out->count = arg->count;
    return NH_OK;
}

nh_status nh_check_element_count(size_t count, nh_error *err) {
    if (count <= INT32_MAX)
        return NH_OK;
    return nh_fail(err, "COLLECTION_SIZE_LIMIT_EXCEEDED", "cannot hold %zu elements in one batch", count);
}

nh_label nh_arg_label(const nh_call *call, size_t arg, size_t row) {
    enum { SHOWN_BYTES = 100 };
    nh_label label = {"NULL"};
    nh_vector text;
    nh_error ignored;
    if (nh_vector_slice(call->scratch, &call->args[arg], row, 1, &text, &ignored) != NH_OK ||
        nh_print_vector(call->scratch, &text, call->settings->zone, &text, &ignored) != NH_OK)
        return (nh_label){"a value"};
    if (nh_vector_is_null(&text, 0))
        return label;
    nh_slice value = nh_string_slice(text.values);
    size_t shown = nh_min(value.size, SHOWN_BYTES);
    while (shown < value.size && (value.data[shown] & 0xc0) == 0x80)
        shown--;
    const char *quote = call->args[arg].type->kind == NH_STRING ? "'" : "";
    snprintf(label.text, sizeof label.text, "%s%.*s%s%s", quote, (int)shown, value.data,
             shown < value.size ? "..." : "", quote);
    return label;
}

nh_status nh_fail_binding(const nh_binding *binding, nh_error *err, const char *condition, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nh_error_set_list(err, condition, format, arguments);
    va_end(arguments);
    char types[256] = "";
    for (size_t arg = 0, used = 0; arg < binding->arg_count && used < sizeof types; arg++)
        used += (size_t)snprintf(types + used, sizeof types - used, "%s%s", arg > 0 ? ", " : "",
                                 nh_type_label(binding->arg_types[arg]).text);
    nh_error_prefix(err, "cannot apply \"%s\" to (%s): ", binding->function->name, types);
    return NH_FAILED;
}

nh_status nh_fail_arg_type(const nh_binding *binding, size_t arg, const char *wanted, nh_error *err) {
    return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "argument %zu must be %s", arg + 1,
                           wanted);
}

nh_status nh_require_orderable(const nh_binding *binding, const nh_type *type, nh_error *err) {
    if (nh_type_is_orderable(type))
        return NH_OK;
    return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "values of %s cannot be compared",
                           nh_type_label(type).text);
}

static const nh_vector *present_literal(const nh_binding *binding, size_t arg) {
    const nh_vector *value = binding->constants ? binding->constants[arg] : NULL;
    return value && !nh_vector_is_null(value, 0) ? value : NULL;
}

const nh_vector *nh_constant_arg(const nh_binding *binding, size_t arg) {
    const nh_vector *value = present_literal(binding, arg);
    return value && value->type == binding->arg_types[arg] ? value : NULL;
}

nh_status nh_require_literal(const nh_binding *binding, size_t arg, nh_error *err) {
    if (binding->constants && binding->constants[arg])
        return NH_OK;
    return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "argument %zu must be a literal",
                           arg + 1);
}

bool nh_constant_int(const nh_binding *binding, size_t arg, int64_t *value) {
    const nh_vector *literal = present_literal(binding, arg);
    if (!literal || !nh_type_is_integer(literal->type))
        return false;
    *value = nh_int_load(literal->type->layout, literal->values, 0);
    return true;
}
