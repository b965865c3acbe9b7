/* documents.c: see documents.h. */
#include "functions/documents.h"
#include "data/gather.h"
#include "formats/style_options.h"
#include <ctype.h>
#include <strings.h>

static nh_status copy_string(nh_arena *arena, const nh_vector *strings, size_t row, const char **out, nh_error *err) {
    nh_slice text = nh_string_slice((const nh_string *)strings->values + row);
    *out = nh_arena_text(arena, text.data, text.size);
    return nh_check_allocated(*out, err);
}

static nh_status list_options(nh_arena *arena, const nh_binding *binding, size_t arg, nh_options *out, nh_error *err) {
    *out = (nh_options){0};
    if (arg >= binding->arg_count)
        return NH_OK;
    const nh_vector *map = nh_constant_arg(binding, arg);
    if (!map || map->type->kind != NH_MAP)
        return nh_fail_binding(binding, err, "INVALID_OPTIONS.NON_MAP_FUNCTION", "the options are a constant map");
    nh_span span = *(const nh_span *)map->values;
    if (span.length > 0 && (map->children[0].type->kind != NH_STRING || map->children[1].type->kind != NH_STRING))
        return nh_fail_binding(binding, err, "INVALID_OPTIONS.NON_STRING_TYPE", "options and their values are strings");
    nh_option *items;
    NH_TAKE(arena, items, span.length, err);
    out->items = items;
    for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++) {
        NH_TRY(copy_string(arena, &map->children[0], i, &items[out->count].name, err));
        NH_TRY(copy_string(arena, &map->children[1], i, &items[out->count].value, err));
        out->count += !nh_vector_is_null(&map->children[1], i);
    }
    return NH_OK;
}

nh_status nh_bind_document_options(nh_arena *arena, const nh_binding *binding, size_t arg, nh_time_pattern_use use,
                                   const nh_option_slot *own, size_t own_count, nh_document_options *out,
                                   nh_error *err) {
    const char *mode = "PERMISSIVE";
    nh_style_options style;
    *out = (nh_document_options){.corrupt_column = "_corrupt_record"};
    nh_option_slot shared[] = {[NH_STYLE_OPTION_COUNT] = {"mode", &mode},
                               {"columnNameOfCorruptRecord", &out->corrupt_column}};
    nh_style_offer_options(&style, use, shared);
    nh_option_slot *slots;
    nh_options options;
    NH_TAKE(arena, slots, NH_COUNT_OF(shared) + own_count, err);
    memcpy(slots, shared, sizeof shared);
    memcpy(slots + NH_COUNT_OF(shared), own, own_count * sizeof *own);
    NH_TRY(list_options(arena, binding, arg, &options, err));
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(shared) + own_count, binding->function->name, err));
    out->fails_fast = strcasecmp(mode, "FAILFAST") == 0;
    if (!out->fails_fast && strcasecmp(mode, "PERMISSIVE") != 0)
        return nh_fail_binding(binding, err, "PARSE_MODE_UNSUPPORTED", "the mode is PERMISSIVE or FAILFAST");
    out->has_zone = style.zone != NULL;
    return nh_style_from_options(arena, &style, NULL, &out->style, err);
}

nh_text_style nh_document_style(const nh_call *call, const nh_document_options *options) {
    nh_text_style style = options->style;
    style.zone = options->has_zone ? style.zone : call->settings->zone;
    return style;
}

size_t nh_corrupt_position(const nh_document_options *options, const nh_type *type) {
    for (size_t i = 0; type->kind == NH_STRUCT && i < type->field_count; i++)
        if (type->fields[i].type->kind == NH_STRING && strcmp(type->fields[i].name, options->corrupt_column) == 0)
            return i;
    return type->field_count;
}

nh_status nh_report_malformed(nh_call *call, const nh_document_options *options, const uint8_t *malformed,
                              nh_vector *out, nh_error *err) {
    for (size_t row = 0; options->fails_fast && row < call->count; row++)
        if (malformed[row])
            return nh_fail(err, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "%s cannot read %s as %s",
                           call->binding->function->name, nh_arg_label(call, 0, row).text,
                           nh_type_label(out->type).text);
    size_t position = nh_corrupt_position(options, out->type);
    if (position == out->type->field_count)
        return NH_OK;
    uint32_t *rows;
    NH_TAKE(call->scratch, rows, call->count, err);
    for (uint32_t row = 0; row < call->count; row++)
        rows[row] = malformed[row] ? row : NH_NO_ROW;
    return nh_vector_gather_or_null(call->scratch, call->args, rows, call->count, &out->children[position], err);
}

nh_status nh_require_sample(const nh_binding *binding, nh_error *err) {
    if (!binding->constants[0])
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the sample must be a constant");
    if (nh_vector_is_null(binding->constants[0], 0))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_NULL", "the sample cannot be null");
    return NH_OK;
}

static void print_name(const char *name, nh_bytes *out) {
    bool is_plain = *name && !isdigit((unsigned char)*name);
    for (const char *at = name; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || *at == '_';
    nh_bytes_append(out, "`", !is_plain);
    for (const char *at = name; *at; at++)
        nh_bytes_append(out, *at == '`' ? "``" : at, 1 + (*at == '`'));
    nh_bytes_put(out, is_plain ? ": " : "`: ");
}

static void print_schema(const nh_type *type, nh_bytes *out) {
    if (!nh_type_is_nested(type)) {
        nh_label label = nh_type_label(type);
        for (const char *at = label.text; *at; at++)
            nh_bytes_append(out, &(char){(char)toupper(*at)}, 1);
        return;
    }
    nh_bytes_put(out, type->kind == NH_STRUCT ? "STRUCT<" : "ARRAY<");
    for (size_t i = 0; i < type->field_count; i++) {
        nh_bytes_put(out, i > 0 ? ", " : "");
        if (type->kind == NH_STRUCT)
            print_name(type->fields[i].name, out);
        print_schema(type->fields[i].type, out);
    }
    nh_bytes_put(out, ">");
}

nh_status nh_put_schema(nh_call *call, nh_vector *out, size_t row, const nh_type *type, nh_error *err) {
    nh_bytes text = {0};
    print_schema(type, &text);
    nh_status status = nh_put_bytes(call, out, row, &text, err);
    nh_bytes_free(&text);
    return status;
}

static void free_bytes(void *bytes) { nh_bytes_free(bytes); }

nh_status nh_prepare_bytes(nh_call *call, nh_arena *arena, nh_error *err) {
    nh_bytes *bytes;
    NH_NEW(arena, bytes, 1, err);
    bytes->budget = arena->budget;
    call->state = bytes;
    return nh_arena_defer(arena, free_bytes, bytes, err);
}

nh_status nh_put_bytes(nh_call *call, nh_vector *out, size_t row, nh_bytes *text, nh_error *err) {
    nh_slice whole = {text->data ? text->data : "", text->size};
    text->size = 0;
    NH_TRY(nh_bytes_check(text, err));
    return nh_put_text(call, out, row, whole, err);
}
