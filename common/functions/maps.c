/* maps.c: takes maps apart and puts them together. A map is laid out as an array with two children, so most of this
 * moves no value. */
#include "functions/collection.h"
#include "functions/inner_call.h"

/* The spans of argument 0, over other children. */
static nh_status same_spans(const nh_call *call, nh_vector *children, nh_vector *out) {
    *out = call->args[0];
    out->type = call->binding->result;
    out->children = children;
    return NH_OK;
}

NH_KERNEL(keys_kernel, same_spans(call, &call->args->children[0], out))
NH_KERNEL(values_kernel, same_spans(call, &call->args->children[1], out))
NH_BIND_RULE(bind_keys, nh_type_list(binding->arg_types[0]->fields[0].type, &binding->result, err))
NH_BIND_RULE(bind_values, nh_type_list(binding->arg_types[0]->fields[1].type, &binding->result, err))

static nh_status entries_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    out->children->children = call->args->children;
    out->children->count = nh_min(call->args->children[0].count, call->args->children[1].count);
    return same_spans(call, out->children, out);
}

static nh_status bind_entries(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_type_struct(binding->arg_types[0]->fields, 2, &binding->result, err));
    return nh_type_list(binding->result, &binding->result, err);
}

static nh_status from_arrays_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    for (size_t row = 0; row < call->count; row++) {
        uint32_t keys = NH_ARG(nh_span, call, 0, row).length, values = NH_ARG(nh_span, call, 1, row).length;
        if (keys != values && nh_valid(out->validity, row))
            return nh_fail(err, "MAP_KEY_VALUE_DIFF_SIZES", "cannot make a map of %u keys and %u values", keys, values);
    }
    NH_TRY(nh_line_up(call, 2, out, out->children, err));
    return nh_check_map_keys(call, out, err);
}
NH_BIND_RULE(bind_from_arrays, nh_give_map(binding, nh_element_type(binding, 0), nh_element_type(binding, 1), err))

static nh_status from_entries_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const uint64_t *present = call->args->children->validity;
    for (size_t row = 0; present && row < call->count; row++) {
        nh_span span = nh_span_at(call->args, NULL, row);
        for (uint32_t i = span.offset; i < span.offset + span.length; i++)
            if (!nh_bit(present, i))
                NH_TRY(nh_put_null(call, out, row, err));
    }
    NH_TRY(nh_compact(call, call->args, out->validity, out, err));
    out->type = call->binding->result;
    out->children = out->children->children;
    return nh_check_map_keys(call, out, err);
}

static nh_status bind_from_entries(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *entry = nh_element_type(binding, 0);
    if (entry->kind != NH_STRUCT || entry->field_count != 2)
        return nh_fail_arg_type(binding, 0, "an array of structs with two fields", err);
    return nh_give_map(binding, entry->fields[0].type, entry->fields[1].type, err);
}

static nh_status concat_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    if (call->binding->arg_count == 0) {
        memset(out->values, 0, call->count * sizeof(nh_span));
        return NH_OK;
    }
    NH_TRY(nh_concatenate(call, call->args, call->binding->arg_count, out->validity, out, err));
    return nh_check_map_keys(call, out, err);
}

static nh_status bind_concat(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_count == 0)
        return nh_give_map(binding, nh_type_of(NH_STRING), nh_type_of(NH_STRING), err);
    for (size_t arg = 0; arg < binding->arg_count; arg++)
        if (binding->arg_types[arg]->kind != NH_MAP && binding->arg_types[arg]->kind != NH_NULL)
            return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.MAP_CONCAT_DIFF_TYPES", "it takes only maps");
    NH_TRY(nh_unify_args(binding, 0, 1, err));
    binding->result = binding->arg_types[0];
    return binding->result->kind == NH_MAP ? NH_OK : nh_fail_arg_type(binding, 0, "a map", err);
}

/* str_to_map splits the text into pairs, and each pair in two. */

enum { INTO_PAIRS, INTO_HALVES, SPLIT_COUNT };

static nh_status open_splits(nh_call *call, nh_arena *arena, nh_error *err) {
    const nh_vector args[] = {
        {.type = nh_type_of(NH_STRING)}, {.type = nh_type_of(NH_STRING)}, {.type = nh_type_of(NH_INT32)}};
    nh_call *splits;
    NH_TAKE(arena, splits, SPLIT_COUNT, err);
    call->state = splits;
    for (size_t i = 0; i < SPLIT_COUNT; i++)
        NH_TRY(nh_inner_call_open(call, arena, "split", args, NH_COUNT_OF(args), &splits[i], err));
    return NH_OK;
}

/* `owners` are the rows of the call that the texts belong to, or NULL if they are those rows. */
static nh_status split(nh_call *call, size_t step, nh_vector texts, const uint32_t *owners, nh_vector *out,
                       nh_error *err) {
    nh_vector args[3] = {texts};
    if (call->binding->arg_count <= step + 1)
        NH_TRY(nh_vector_text(call->scratch, NH_STRING, nh_slice_of(step == INTO_PAIRS ? "," : ":"), &args[1], err));
    else if (owners)
        NH_TRY(nh_vector_gather(call->scratch, &call->args[step + 1], owners, texts.count, &args[1], err));
    else
        args[1] = call->args[step + 1];
    NH_TRY(
        nh_vector_scalar(call->scratch, nh_type_of(NH_INT32), &(int32_t){step == INTO_PAIRS ? -1 : 2}, &args[2], err));
    return nh_inner_call_run((nh_call *)call->state + step, call->scratch, args, out, err);
}

static nh_status from_text_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector texts, pieces, pairs, halves;
    uint32_t *items;
    NH_TRY(nh_vector_flatten(call->scratch, call->args, &texts, err));
    texts.validity = out->validity;
    NH_TRY(split(call, INTO_PAIRS, texts, NULL, &pieces, err));
    NH_TRY(nh_compact(call, &pieces, out->validity, &pairs, err));
    size_t count = nh_element_count(&pairs);
    NH_TRY(nh_element_owners(call->scratch, &pairs, count, &items, err));
    NH_TRY(split(call, INTO_HALVES, pairs.children[0], items, &halves, err));
    out->values = pairs.values;
    for (uint32_t half = 0; half < 2; half++) {
        for (size_t i = 0; i < count; i++)
            items[i] = half < nh_spans(&halves)[i].length ? nh_spans(&halves)[i].offset + half : NH_NO_ROW;
        NH_TRY(nh_vector_gather_or_null(call->scratch, halves.children, items, count, &out->children[half], err));
    }
    return nh_check_map_keys(call, out, err);
}

static nh_status bind_from_text(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->prepare = open_splits;
    return nh_give_map(binding, nh_type_of(NH_STRING), nh_type_of(NH_STRING), err);
}

static const nh_function functions[] = {
    {"map_keys", NULL, "col map -> array", "The keys of a map.", .flags = NH_KEEPS_NULLS, .kernel = keys_kernel,
     .bind = bind_keys},
    {"map_values", NULL, "col map -> array", "The values of a map.", .flags = NH_KEEPS_NULLS, .kernel = values_kernel,
     .bind = bind_values},
    {"map_entries", NULL, "col map -> array", "A struct of key and value for each entry.", .flags = NH_KEEPS_NULLS,
     .kernel = entries_kernel, .bind = bind_entries},
    {"map_from_arrays", NULL, "col1 array, col2 array -> map", "A map from an array of keys and one of values.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = from_arrays_kernel, .bind = bind_from_arrays},
    {"map_from_entries", NULL, "col array -> map", "A map from structs of key and value; null if one of them is.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = from_entries_kernel, .bind = bind_from_entries},
    {"map_concat", NULL, "cols any?... -> map", "The entries of all the maps, which must not share a key.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = concat_kernel, .bind = bind_concat},
    {"str_to_map", NULL, "text string, pairDelim string?, keyValueDelim string? -> map",
     "A map from text such as a:1,b:2. The delimiters are regular expressions.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = from_text_kernel, .bind = bind_from_text},
};
NH_FAMILY(nh_map_functions, "Maps", functions);
