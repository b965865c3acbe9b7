/* higher_order.c: functions that apply a lambda to each element or entry. It runs once, on all those of the batch. */
#include "functions/collection.h"
#include "functions/lambda.h"

/* Runs the last argument on elements that lie under the spans of `collection`. */
static nh_status apply(nh_call *call, const nh_vector *collection, const nh_vector *parameters, nh_vector *out,
                       nh_error *err) {
    const nh_lambda *lambda = nh_arg_lambda(call, call->binding->arg_count - 1);
    uint32_t *owners;
    NH_TRY(nh_element_owners(call->scratch, collection, parameters->count, &owners, err));
    return lambda->run(lambda, call->scratch, parameters, owners, parameters->count, out, err);
}

static nh_status number_elements(nh_arena *arena, const nh_vector *compact, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_new(arena, nh_type_of(NH_INT32), nh_element_count(compact), out, err));
    uint32_t *next = out->values;
    for (size_t row = 0; row < compact->count; row++)
        for (uint32_t i = 0, length = nh_spans(compact)[row].length; i < length; i++)
            *next++ = i;
    return NH_OK;
}

/* Makes argument 0 compact, and gives the lambda's value for each key and value, or element and index. */
static nh_status apply_to_each(nh_call *call, uint64_t *present, nh_vector *compact, nh_vector *out, nh_error *err) {
    NH_TRY(nh_compact(call, call->args, present, compact, err));
    nh_vector parameters[2] = {compact->children[0]};
    if (compact->type->kind == NH_MAP)
        parameters[1] = compact->children[1];
    else if (nh_arg_lambda(call, 1)->parameter_count > 1)
        NH_TRY(number_elements(call->scratch, compact, &parameters[1], err));
    return apply(call, compact, parameters, out, err);
}

static nh_status replace_child(nh_call *call, size_t child, nh_vector *out, nh_error *err) {
    nh_vector values;
    NH_TRY(apply_to_each(call, out->validity, out, &values, err));
    out->type = call->binding->result;
    out->children[child] = values;
    return NH_OK;
}
NH_KERNEL(transform_kernel, replace_child(call, out->type->field_count - 1, out, err))

static nh_status transform_keys_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(replace_child(call, 0, out, err));
    return nh_check_map_keys(call, out, err);
}

static nh_status filter_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector condition;
    NH_TRY(apply_to_each(call, out->validity, out, &condition, err));
    return nh_keep_elements(call->scratch, out, &condition, err);
}

/* exists and forall. One `deciding` value settles a row; without one, a null makes it null. */

typedef enum { UNDECIDED, SAW_NULL, DECIDED } verdict;

static uint8_t judge(uint8_t so_far, const nh_vector *answers, size_t i, bool deciding) {
    if (!nh_valid(answers->validity, i))
        return nh_max(so_far, SAW_NULL);
    return ((const bool *)answers->values)[i] == deciding ? DECIDED : so_far;
}

static nh_status judge_at_once(nh_call *call, uint64_t *present, bool deciding, uint8_t *verdicts, nh_error *err) {
    nh_vector compact, answers;
    NH_TRY(apply_to_each(call, present, &compact, &answers, err));
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = nh_spans(&compact)[row];
        for (uint32_t i = span.offset; i < span.offset + span.length; i++)
            verdicts[row] = judge(verdicts[row], &answers, i, deciding);
    }
    return NH_OK;
}

/* Position by position, so that the elements after the one that decides a row are never looked at. */
static nh_status judge_in_turn(nh_call *call, bool deciding, uint8_t *verdicts, nh_error *err) {
    const nh_lambda *lambda = nh_arg_lambda(call, 1);
    uint32_t *rows, *items;
    NH_TAKE(call->scratch, rows, call->count, err);
    NH_TAKE(call->scratch, items, call->count, err);
    for (uint32_t row = 0; row < call->count; row++)
        rows[row] = row;
    nh_arena_mark mark = nh_arena_here(call->scratch);
    for (size_t position = 0, count = call->count; count > 0; position++) {
        size_t open = 0;
        for (size_t i = 0; i < count; i++) {
            nh_span span = nh_span_at(call->args, NULL, rows[i]);
            items[open] = span.offset + position;
            rows[open] = rows[i];
            open += position < span.length && verdicts[rows[i]] != DECIDED;
        }
        count = open;
        nh_vector elements, answers;
        NH_TRY(nh_vector_gather(call->scratch, call->args->children, items, count, &elements, err));
        NH_TRY(lambda->run(lambda, call->scratch, &elements, rows, count, &answers, err));
        for (size_t i = 0; i < count; i++)
            verdicts[rows[i]] = judge(verdicts[rows[i]], &answers, i, deciding);
        nh_arena_rewind(call->scratch, mark);
    }
    return NH_OK;
}

static nh_status quantify(nh_call *call, bool deciding, nh_vector *out, nh_error *err) {
    uint8_t *verdicts;
    NH_NEW(call->scratch, verdicts, call->count, err);
    if (judge_at_once(call, out->validity, deciding, verdicts, err) != NH_OK)
        NH_TRY(nh_error_is(err, "OUT_OF_MEMORY") ? NH_FAILED : judge_in_turn(call, deciding, verdicts, err));
    for (size_t row = 0; row < call->count; row++) {
        ((bool *)out->values)[row] = (verdicts[row] == DECIDED) == deciding;
        if (verdicts[row] == SAW_NULL)
            NH_TRY(nh_put_null(call, out, row, err));
    }
    return NH_OK;
}
NH_KERNEL(exists_kernel, quantify(call, true, out, err))
NH_KERNEL(forall_kernel, quantify(call, false, out, err))

/* Two collections. */

static nh_status zip_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector pairs[2];
    NH_TRY(nh_line_up(call, 2, out, pairs, err));
    return apply(call, out, pairs, out->children, err);
}

/* `keys` are those of both maps, one after another. Gives the value that one of the maps has for each distinct key. */
static nh_status values_by_key(nh_call *call, size_t arg, const nh_vector *keys, const uint32_t *firsts, nh_vector *out,
                               nh_error *err) {
    size_t total = nh_element_count(keys), distinct = 0;
    uint32_t *items;
    NH_TAKE(call->scratch, items, total, err);
    memset(items, 0xff, total * sizeof *items);
    for (size_t row = 0; row < call->count; row++) {
        nh_span own = nh_span_at(&call->args[arg], keys->validity, row), both = nh_spans(keys)[row];
        uint32_t first = both.offset + (arg == 0 ? 0 : both.length - own.length);
        for (uint32_t i = own.length; i-- > 0;)
            items[firsts[first + i]] = own.offset + i;
    }
    for (size_t i = 0; i < total; i++)
        if (firsts[i] == i)
            items[distinct++] = items[i];
    return nh_vector_gather_or_null(call->scratch, &call->args[arg].children[1], items, distinct, out, err);
}

static nh_status map_zip_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector own_keys[2] = {call->args[0], call->args[1]}, keys, parameters[3];
    own_keys[0].type = own_keys[1].type = call->binding->data;
    uint32_t *firsts;
    NH_TRY(nh_concatenate(call, own_keys, 2, out->validity, &keys, err));
    NH_TRY(nh_find_first_equals(call->scratch, &keys, &firsts, err));
    for (size_t arg = 0; arg < 2; arg++)
        NH_TRY(values_by_key(call, arg, &keys, firsts, &parameters[arg + 1], err));
    NH_TRY(nh_keep_firsts(call->scratch, &keys, firsts, err));
    out->values = keys.values;
    out->children[0] = parameters[0] = keys.children[0];
    return apply(call, out, parameters, &out->children[1], err);
}

/* Binding. */

static nh_status want_each(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *collection = binding->arg_types[0];
    bool is_map = collection->kind == NH_MAP;
    nh_parameters given = {
        1 + is_map, 2, {collection->fields[0].type, is_map ? collection->fields[1].type : nh_type_of(NH_INT32)}};
    return nh_want_lambda(arena, binding, 1, given, err);
}

static nh_status bind_transform(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(want_each(arena, binding, err));
    return binding->arg_types[0]->kind == NH_LIST
               ? nh_type_list(binding->arg_types[1], &binding->result, err)
               : nh_type_map(nh_element_type(binding, 0), binding->arg_types[1], &binding->result, err);
}

static nh_status bind_transform_keys(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(want_each(arena, binding, err));
    return nh_give_map(binding, binding->arg_types[1], binding->arg_types[0]->fields[1].type, err);
}

static nh_status bind_filter(nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_types[1]->kind != NH_BOOLEAN && binding->arg_types[1]->kind != NH_NULL)
        return nh_fail_arg_type(binding, 1, "a lambda that gives a boolean", err);
    binding->arg_types[1] = nh_type_of(NH_BOOLEAN);
    return want_each(arena, binding, err);
}

static nh_status bind_quantifier(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(bind_filter(arena, binding, err));
    binding->parameters[1].most = 1;
    return NH_OK;
}

static nh_status bind_zip(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_parameters given = {2, 2, {nh_element_type(binding, 0), nh_element_type(binding, 1)}};
    NH_TRY(nh_want_lambda(arena, binding, 2, given, err));
    return nh_type_list(binding->arg_types[2], &binding->result, err);
}

static nh_status bind_map_zip(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *key, *keys;
    NH_TRY(nh_common_type(nh_element_type(binding, 0), nh_element_type(binding, 1), &key, err));
    if (!key)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES",
                               "the keys have no common type");
    nh_parameters given = {3, 3, {key, binding->arg_types[0]->fields[1].type, binding->arg_types[1]->fields[1].type}};
    for (size_t arg = 0; arg < 2; arg++)
        NH_TRY(nh_type_map(key, given.types[arg + 1], &binding->arg_types[arg], err));
    NH_TRY(nh_type_list(key, &keys, err));
    binding->data = keys;
    NH_TRY(nh_want_lambda(arena, binding, 2, given, err));
    return nh_give_map(binding, key, binding->arg_types[2], err);
}

static const nh_function functions[] = {
    {"transform", NULL, "col array, f function -> array", "Replaces each element by x -> ... or (x, index) -> ....",
     .flags = NH_KEEPS_NULLS, .kernel = transform_kernel, .bind = bind_transform},
    {"filter", NULL, "col array, f function -> col", "The elements for which x -> ... or (x, index) -> ... is true.",
     .flags = NH_KEEPS_NULLS, .kernel = filter_kernel, .bind = bind_filter},
    {"exists", NULL, "col array, f function -> boolean", "Whether x -> ... is true for some element.",
     .flags = NH_KEEPS_NULLS, .kernel = exists_kernel, .bind = bind_quantifier},
    {"forall", NULL, "col array, f function -> boolean", "Whether x -> ... is true for every element.",
     .flags = NH_KEEPS_NULLS, .kernel = forall_kernel, .bind = bind_quantifier},
    {"zip_with", NULL, "left array, right array, f function -> array",
     "(x, y) -> ... for each position. The shorter array is padded with nulls.", .flags = NH_KEEPS_NULLS,
     .kernel = zip_kernel, .bind = bind_zip},
    {"transform_keys", NULL, "col map, f function -> map", "Replaces each key by (key, value) -> ....",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = transform_keys_kernel, .bind = bind_transform_keys},
    {"transform_values", NULL, "col map, f function -> map", "Replaces each value by (key, value) -> ....",
     .flags = NH_KEEPS_NULLS, .kernel = transform_kernel, .bind = bind_transform},
    {"map_filter", NULL, "col map, f function -> col", "The entries for which (key, value) -> ... is true.",
     .flags = NH_KEEPS_NULLS, .kernel = filter_kernel, .bind = bind_filter},
    {"map_zip_with", NULL, "col1 map, col2 map, f function -> map",
     "(key, value1, value2) -> ... for each key of either map.", .flags = NH_KEEPS_NULLS, .kernel = map_zip_kernel,
     .bind = bind_map_zip},
};
NH_FAMILY(nh_higher_order_functions, "Lambdas", functions);
