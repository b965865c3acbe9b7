/* cast.c: chooses the kernel for a cast, and casts nested values part by part. */
#include "functions/cast.h"
#include "data/gather.h"
#include "data/print.h"

nh_status nh_relabel_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    *out = call->args[0];
    out->type = call->binding->result;
    return NH_OK;
}

nh_status nh_fail_cast_overflow(nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    const char *condition =
        out->type->kind == NH_DECIMAL ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION" : "CAST_OVERFLOW";
    return nh_fail_row(call, out, row, err, condition, "the %s %s does not fit %s; try_cast gives null instead",
                       nh_type_label(call->args[0].type).text, nh_arg_label(call, 0, row).text,
                       nh_type_label(out->type).text);
}

nh_status nh_fail_cast_input(nh_call *call, nh_vector *out, size_t row, nh_error *err) {
    return nh_fail_row(call, out, row, err, "CAST_INVALID_INPUT", "cannot read %s as %s; try_cast gives null instead",
                       nh_arg_label(call, 0, row).text, nh_type_label(out->type).text);
}

nh_status nh_null_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_null(call->scratch, out->type, out, err));
    out->count = call->count;
    return NH_OK;
}

NH_KERNEL(print_kernel, nh_print_vector(call->scratch, &call->args[0], call->settings->zone, out, err))

/* Lists the rows of the children that the values use, in order, and points the result's spans at their new places. */
static nh_status list_used_rows(nh_call *call, nh_vector *out, uint32_t **rows, size_t *count, nh_error *err) {
    nh_span *spans = out->values;
    *count = 0;
    for (size_t row = 0; row < out->count; row++) {
        spans[row] =
            (nh_span){(uint32_t)*count, nh_arg_is_null(call, 0, row) ? 0 : NH_ARG(nh_span, call, 0, row).length};
        *count += spans[row].length;
    }
    NH_TRY(nh_check_element_count(*count, err));
    NH_TAKE(call->scratch, *rows, *count, err);
    for (size_t row = 0; row < out->count; row++)
        for (uint32_t i = 0; i < spans[row].length; i++)
            (*rows)[spans[row].offset + i] = NH_ARG(nh_span, call, 0, row).offset + i;
    return NH_OK;
}

static nh_status list_present_rows(nh_call *call, size_t count, uint32_t **rows, nh_error *err) {
    NH_TAKE(call->scratch, *rows, count, err);
    for (size_t row = 0; row < count; row++)
        (*rows)[row] = nh_arg_is_null(call, 0, row) ? NH_NO_ROW : (uint32_t)row;
    return NH_OK;
}

/* The children may hold values that no row uses, and those must not raise; so the used ones are picked out first. */
static nh_status nested_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const nh_binding *field_casts = call->binding->data;
    out->encoding = call->args[0].encoding;
    out->count = out->encoding == NH_CONSTANT ? 1 : call->count;
    uint32_t *rows;
    size_t count = out->count;
    NH_TRY(out->type->kind == NH_STRUCT ? list_present_rows(call, count, &rows, err)
                                        : list_used_rows(call, out, &rows, &count, err));
    out->count = call->count;
    for (size_t i = 0; i < out->type->field_count; i++) {
        nh_vector used, cast;
        NH_TRY(nh_vector_gather_or_null(call->scratch, &call->args[0].children[i], rows, count, &used, err));
        NH_TRY(nh_run_unary(call, &field_casts[i], &used, &cast, err));
        NH_TRY(nh_vector_flatten(call->scratch, &cast, &out->children[i], err));
    }
    return NH_OK;
}

static nh_status fail_no_cast(const nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    const char *condition = "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION";
    if ((from->kind == NH_DATE && nh_type_is_numeric(to)) || (nh_type_is_numeric(from) && to->kind == NH_DATE))
        condition = "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION";
    return nh_fail(err, condition, "cannot cast %s to %s", nh_type_label(from).text, nh_type_label(to).text);
}

static nh_status bind_nested(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    if (from->kind != to->kind || from->field_count != to->field_count)
        return fail_no_cast(binding, err);
    nh_binding *field_casts;
    NH_TAKE(arena, field_casts, to->field_count, err);
    binding->flags &= ~(unsigned)NH_MAY_FAIL;
    for (size_t i = 0; i < to->field_count; i++) {
        /* A key must not become null. */
        const nh_function *cast = to->kind == NH_MAP && i == 0 ? &nh_cast_function : binding->function;
        NH_TRY(nh_bind_cast(arena, cast, from->fields[i].type, to->fields[i].type, &field_casts[i], err));
        binding->flags |= field_casts[i].flags & NH_MAY_FAIL;
    }
    if ((binding->flags & NH_LENIENT) && (binding->flags & NH_MAY_FAIL))
        return fail_no_cast(binding, err);
    binding->data = field_casts;
    binding->kernel = nested_kernel;
    return NH_OK;
}

static nh_kernel unfailing_kernel(const nh_type *from, const nh_type *to) {
    if (from == to || (from->kind == NH_STRING && to->kind == NH_BINARY))
        return nh_relabel_kernel;
    if (from->kind == NH_NULL)
        return nh_null_kernel;
    return to->kind == NH_STRING ? print_kernel : NULL;
}

static bool is_number_or_boolean(const nh_type *type) { return nh_type_is_numeric(type) || type->kind == NH_BOOLEAN; }

static nh_status bind_cast(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *from = binding->arg_types[0], *to = binding->result;
    assert(to);
    binding->kernel = unfailing_kernel(from, to);
    if (binding->kernel) {
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
        return NH_OK;
    }
    if (nh_type_is_nested(from))
        return bind_nested(arena, binding, err);
    if (is_number_or_boolean(from) && is_number_or_boolean(to))
        return nh_bind_number_cast(arena, binding, err);
    if (nh_type_is_interval(from) || nh_type_is_interval(to))
        binding->kernel = nh_interval_cast_kernel(binding);
    else
        binding->kernel = from->kind == NH_STRING ? nh_text_cast_kernel(to->kind) : nh_time_cast_kernel(binding);
    return binding->kernel ? NH_OK : fail_no_cast(binding, err);
}

nh_status nh_bind_cast(nh_arena *arena, const nh_function *cast, const nh_type *from, const nh_type *to,
                       nh_binding *out, nh_error *err) {
    *out = (nh_binding){.function = cast, .arg_count = 1, .result = to, .flags = cast->flags};
    NH_TAKE(arena, out->arg_types, 1, err);
    out->arg_types[0] = from;
    return bind_cast(arena, out, err);
}

const nh_function nh_cast_function = {"cast", .signature = "value any -> any", .summary = "The value in another type.",
                                      .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .bind = bind_cast};
const nh_function nh_try_cast_function = {"try_cast", .signature = "value any -> any",
                                          .summary = "The value in another type, or null if it has none there.",
                                          .flags = NH_KEEPS_NULLS | NH_LENIENT, .bind = bind_cast};
