/* json.c: converts between JSON text and typed values. */
#include "data/json_infer.h"
#include "data/json_read.h"
#include "data/json_write.h"
#include "formats/json/options.h"
#include "functions/collection.h"
#include "functions/documents.h"

typedef struct {
    nh_document_options shared;
    unsigned leniency;
    bool omits_nulls, is_pretty;
} json_options;

static nh_status bind_reading(nh_arena *arena, nh_binding *binding, size_t arg, nh_error *err) {
    const char *switches[NH_JSON_SWITCH_COUNT];
    nh_option_slot slots[NH_JSON_SWITCH_COUNT];
    nh_json_offer_switches(switches, slots);
    json_options *options;
    NH_NEW(arena, options, 1, err);
    binding->data = options;
    NH_TRY(nh_bind_document_options(arena, binding, arg, NH_FOR_PARSING, slots, NH_COUNT_OF(slots), &options->shared,
                                    err));
    return nh_json_read_switches(switches, &options->leniency, err);
}

static void free_tape(void *tape) { nh_json_tape_free(tape); }

static nh_status prepare_tape(nh_call *call, nh_arena *arena, nh_error *err) {
    nh_json_tape *tape;
    NH_TAKE(arena, tape, 1, err);
    *tape = (nh_json_tape){.budget = arena->budget, .leniency = ((const json_options *)call->binding->data)->leniency};
    call->state = tape;
    return nh_arena_defer(arena, free_tape, tape, err);
}

/* Where an array of structs is wanted, a lone object is an array of one: its token is put behind an array's. */
static nh_status scan_row(const nh_call *call, size_t row, uint32_t *root, nh_error *err) {
    nh_json_tape *tape = call->state;
    const nh_type *type = call->binding->result;
    bool wraps = type->kind == NH_LIST && type->fields[0].type->kind == NH_STRUCT;
    nh_slice text = nh_arg_text(call, 0, row);
    if (wraps) {
        NH_GROW(tape->budget, tape->tokens, tape->capacity, tape->count + 1, err);
        tape->count++;
    }
    NH_TRY(nh_json_scan(tape, &text, root, err));
    if (wraps && nh_json_is(tape, *root, NH_JSON_OBJECT))
        tape->tokens[--*root] = (nh_json_token){.kind = NH_JSON_ARRAY, .size = 1, .end = (uint32_t)tape->count};
    return NH_OK;
}

/* Blank text is null. Other text that gives no value is malformed, and as a struct has nulls for fields. */
static nh_status from_json_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const nh_document_options *options = call->binding->data;
    nh_json_tape *tape = call->state;
    uint32_t *roots;
    uint8_t *fits, *has_text;
    NH_TAKE(call->scratch, roots, call->count, err);
    NH_TAKE(call->scratch, fits, call->count, err);
    NH_TAKE(call->scratch, has_text, call->count, err);
    tape->count = 0;
    for (size_t row = 0; row < call->count; row++) {
        uint32_t root = NH_JSON_ABSENT;
        NH_TRY(nh_arg_is_null(call, 0, row) ? NH_OK : scan_row(call, row, &root, err));
        has_text[row] = root != NH_JSON_ABSENT;
        roots[row] = root == NH_JSON_MALFORMED ? NH_JSON_ABSENT : root;
    }
    nh_text_style style = nh_document_style(call, options);
    nh_json_source source = {.arena = call->scratch, .tape = tape, .style = &style};
    NH_TRY(nh_json_convert(&source, roots, call->count, out->type, out, fits, err));
    for (size_t row = 0; row < call->count; row++) {
        if (!has_text[row] || nh_valid(out->validity, row))
            continue;
        fits[row] = NH_JSON_MISFIT;
        if (out->type->kind == NH_STRUCT)
            nh_bit_set(out->validity, row);
    }
    return nh_report_malformed(call, options, fits, out, err);
}

static nh_status bind_from_json(nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->result = binding->arg_types[1];
    if (!nh_type_is_nested(binding->result))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
                               "the schema is a struct, an array or a map");
    NH_TRY(nh_json_check_type(binding->result, err));
    NH_TRY(bind_reading(arena, binding, 2, err));
    binding->prepare = prepare_tape;
    binding->flags |= ((const nh_document_options *)binding->data)->fails_fast ? NH_MAY_FAIL : 0;
    return NH_OK;
}

static inline nh_status schema_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_json_tape *tape = call->state;
    uint32_t root;
    const nh_type *type;
    tape->count = 0;
    NH_TRY(scan_row(call, row, &root, err));
    if (root == NH_JSON_MALFORMED)
        return nh_fail(err, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "%s is not JSON",
                       nh_arg_label(call, 0, row).text);
    nh_json_inference inference = {.arena = call->scratch};
    nh_json_shape shape = {0};
    NH_TRY(nh_json_observe(&inference, &shape, tape, &root, 1, err));
    NH_TRY(nh_json_shape_type(&inference, &shape, &type, err));
    if (!type) {
        NH_TRY(nh_type_struct(NULL, 0, &type, err));
        NH_TRY(nh_json_is(tape, root, NH_JSON_ARRAY) ? nh_type_list(type, &type, err) : NH_OK);
    }
    return nh_put_schema(call, out, row, type, err);
}
NH_ROW_KERNEL(schema_kernel, schema_row)

static nh_status bind_schema(nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->prepare = prepare_tape;
    NH_TRY(nh_require_sample(binding, err));
    return bind_reading(arena, binding, 1, err);
}

/* All that the children hold gets printed, so what no row uses is dropped first. */
static nh_status to_json_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const json_options *options = call->binding->data;
    nh_text_style style = nh_document_style(call, &options->shared);
    nh_vector values;
    const nh_json_column *column;
    NH_TRY(call->args->type->kind == NH_STRUCT ? nh_vector_flatten(call->scratch, call->args, &values, err)
                                               : nh_compact(call, call->args, out->validity, &values, err));
    NH_TRY(nh_json_prepare(call->scratch, &style, options->omits_nulls, &values, &column, err));
    for (size_t row = 0; row < call->count; row++) {
        nh_json_put_row(call->state, column, row);
        NH_TRY(nh_put_bytes(call, out, row, call->state, err));
        if (options->is_pretty) {
            nh_json_put_indented(call->state, nh_string_slice((const nh_string *)out->values + row));
            NH_TRY(nh_put_bytes(call, out, row, call->state, err));
        }
    }
    return NH_OK;
}

static nh_status bind_to_json(nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (!nh_type_is_nested(binding->arg_types[0]))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
                               "it takes a struct, an array or a map");
    const char *omits_nulls = "true", *is_pretty = "false";
    const nh_option_slot slots[] = {{"ignoreNullFields", &omits_nulls}, {"pretty", &is_pretty}};
    json_options *options;
    NH_NEW(arena, options, 1, err);
    binding->data = options;
    binding->prepare = nh_prepare_bytes;
    NH_TRY(
        nh_bind_document_options(arena, binding, 1, NH_FOR_PRINTING, slots, NH_COUNT_OF(slots), &options->shared, err));
    NH_TRY(nh_option_boolean("pretty", is_pretty, &options->is_pretty, err));
    return nh_option_boolean("ignoreNullFields", omits_nulls, &options->omits_nulls, err);
}

/* The binder turns the text of a schema into a null of that type. */
static const nh_function functions[] = {
    {"from_json", NULL, "col string, 'schema any, options any? -> any",
     "Parses JSON as a struct, array or map. What does not fit the schema is null.", .kernel = from_json_kernel,
     .bind = bind_from_json},
    {"to_json", NULL, "col any, options any? -> string", "A struct, array or map as JSON.", .flags = NH_KEEPS_NULLS,
     .kernel = to_json_kernel, .bind = bind_to_json},
    {"schema_of_json", NULL, "'json string, options any? -> string", "The schema that fits a constant sample.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = schema_kernel, .bind = bind_schema},
};
NH_FAMILY(nh_json_functions, "JSON", functions);
