/* nested.c: makes arrays, maps and structs, and takes their parts. */
#include "functions/coerce.h"
#include "functions/collection.h"

static nh_status require_pairs(const nh_binding *binding, nh_error *err) {
    if (binding->arg_count % 2 == 0)
        return NH_OK;
    return nh_fail_binding(binding, err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "its arguments come in pairs");
}

static nh_status struct_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    for (size_t i = 0; i < out->type->field_count; i++)
        NH_TRY(nh_vector_flatten(call->scratch, &call->args[2 * i + 1], &out->children[i], err));
    return NH_OK;
}

static nh_status bind_struct(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_pairs(binding, err));
    size_t count = binding->arg_count / 2;
    nh_field *fields;
    NH_TAKE(arena, fields, count, err);
    for (size_t i = 0; i < count; i++) {
        const nh_vector *literal = nh_constant_arg(binding, 2 * i);
        if (!literal || literal->type->kind != NH_STRING)
            return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                                   "argument %zu must be a literal string, the name of a field", 2 * i + 1);
        nh_slice name = nh_string_slice(literal->values);
        fields[i] = (nh_field){nh_arena_text(arena, name.data, name.size), binding->arg_types[2 * i + 1]};
        NH_TRY(nh_check_allocated(fields[i].name, err));
    }
    return nh_type_struct(fields, count, &binding->result, err);
}

static nh_status field_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const nh_vector *parent = &call->args[0];
    size_t position = (size_t)nh_arg_exact(call, 1, 0);
    if (parent->type->kind == NH_STRUCT)
        return nh_struct_field(call->scratch, parent, position, out, err);
    out->encoding = parent->encoding;
    out->validity = parent->validity;
    out->values = parent->values;
    return nh_struct_field(call->scratch, parent->children, position, out->children, err);
}

static nh_status bind_field(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    bool is_array = binding->arg_types[0]->kind == NH_LIST;
    const nh_type *type = is_array ? nh_element_type(binding, 0) : binding->arg_types[0];
    int64_t position;
    if (type->kind != NH_STRUCT)
        return nh_fail_arg_type(binding, 0, "a struct or an array of structs", err);
    if (!nh_constant_int(binding, 1, &position) || (uint64_t)position >= type->field_count)
        return nh_fail_binding(binding, err, "FIELD_NOT_FOUND", "argument 2 must be the literal position of a field");
    binding->result = type->fields[position].type;
    return is_array ? nh_type_list(binding->result, &binding->result, err) : NH_OK;
}

/* The arguments are dealt to the children in turn: an array has one, a map two. */
static nh_status collect_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t child_count = out->type->field_count, length = call->binding->arg_count / child_count;
    NH_TRY(nh_check_element_count(call->count * length, err));
    nh_pick *picks;
    nh_vector *sources;
    NH_TAKE(call->scratch, picks, call->count * length, err);
    NH_TAKE(call->scratch, sources, length, err);
    for (size_t row = 0; row < call->count; row++) {
        ((nh_span *)out->values)[row] = (nh_span){(uint32_t)(row * length), (uint32_t)length};
        for (size_t i = 0; i < length; i++)
            picks[row * length + i] = (nh_pick){(uint32_t)i, (uint32_t)row};
    }
    for (size_t child = 0; length > 0 && child < child_count; child++) {
        for (size_t i = 0; i < length; i++)
            sources[i] = call->args[i * child_count + child];
        NH_TRY(nh_vector_interleave(call->scratch, sources, length, picks, call->count * length, &out->children[child],
                                    err));
    }
    return NH_OK;
}

static const nh_type *type_or_null(const nh_binding *binding, size_t arg) {
    return arg < binding->arg_count ? binding->arg_types[arg] : nh_type_of(NH_NULL);
}
NH_BIND_RULE(bind_array, nh_type_list(type_or_null(binding, 0), &binding->result, err))

static nh_status map_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(collect_kernel(call, out, err));
    for (size_t arg = 0; arg < call->binding->arg_count; arg += 2)
        if (call->args[arg].encoding != NH_CONSTANT)
            return nh_check_map_keys(call, out, err);
    nh_vector keys = out->children[0];
    keys.count = call->binding->arg_count / 2;
    return nh_check_map_keys(call, &(nh_vector){.count = 1, .values = out->values, .children = &keys}, err);
}

static nh_status bind_map(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_pairs(binding, err));
    NH_TRY(nh_unify_args(binding, 0, 2, err));
    NH_TRY(nh_unify_args(binding, 1, 2, err));
    return nh_give_map(binding, type_or_null(binding, 0), type_or_null(binding, 1), err);
}

NH_UNARY_KERNEL(size_kernel, nh_span, uint32_t, a.length)

static nh_status require_collection(nh_binding *binding, nh_error *err) {
    const nh_type **type = &binding->arg_types[0];
    if ((*type)->kind == NH_NULL)
        return nh_type_list(*type, type, err);
    return (*type)->layout == NH_LAYOUT_SPAN ? NH_OK : nh_fail_arg_type(binding, 0, "an array or a map", err);
}
NH_BIND_RULE(bind_size, require_collection(binding, err))

/* An index outside the array is an error with this condition, or else gives null. */
static NH_ALWAYS_INLINE nh_status take_elements(nh_call *call, bool from_one, const char *condition, nh_vector *out,
                                                nh_error *err) {
    uint32_t *items;
    NH_TAKE(call->scratch, items, call->count, err);
    for (size_t row = 0; row < call->count; row++) {
        items[row] = NH_NO_ROW;
        if (!nh_valid(out->validity, row))
            continue;
        nh_span span = NH_ARG(nh_span, call, 0, row);
        int64_t index = from_one ? NH_ARG(int32_t, call, 1, row) : (int64_t)nh_arg_exact(call, 1, row);
        if (from_one && index == 0)
            return nh_fail(err, "INVALID_INDEX_OF_ZERO",
                           "element_at counts from 1, or back from -1; the index cannot be 0");
        uint64_t position = !from_one ? index : index < 0 ? index + span.length : index - 1;
        if (position < span.length)
            items[row] = span.offset + (uint32_t)position;
        else if (condition)
            return nh_fail(err, condition, "the index %lld is outside an array of %u elements", (long long)index,
                           span.length);
    }
    return nh_vector_gather_or_null(call->scratch, call->args->children, items, call->count, out, err);
}

NH_KERNEL(from_zero_kernel, take_elements(call, false, "INVALID_ARRAY_INDEX", out, err))
NH_KERNEL(from_one_kernel, take_elements(call, true, "INVALID_ARRAY_INDEX_IN_ELEMENT_AT", out, err))
NH_KERNEL(try_from_zero_kernel, take_elements(call, false, NULL, out, err))
NH_KERNEL(try_from_one_kernel, take_elements(call, true, NULL, out, err))

static nh_status key_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    uint32_t *items;
    NH_TRY(nh_find_items(call, out->validity, &items, err));
    return nh_vector_gather_or_null(call->scratch, &call->args->children[1], items, call->count, out, err);
}

static nh_status bind_key(nh_binding *binding, const nh_type *key, nh_error *err) {
    NH_TRY(nh_require_orderable(binding, key, err));
    binding->result = binding->arg_types[0]->fields[1].type;
    binding->arg_types[1] = key;
    binding->kernel = key_kernel;
    binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return nh_type_map(key, binding->result, &binding->arg_types[0], err);
}

static nh_status bind_index(nh_binding *binding, nh_kind widest, nh_error *err) {
    nh_kind kind = binding->arg_types[1]->kind;
    if (kind != NH_NULL && (kind < NH_INT8 || kind > widest))
        return nh_fail_arg_type(binding, 1, widest == NH_INT32 ? "an int" : "an integer", err);
    binding->arg_types[1] = nh_type_of(kind == NH_INT64 ? NH_INT64 : NH_INT32);
    binding->result = binding->arg_types[0]->fields[0].type;
    return NH_OK;
}

NH_BIND_RULE(bind_get, bind_index(binding, NH_INT64, err))

static nh_status bind_item(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_collection(binding, err));
    if (binding->arg_types[0]->kind == NH_LIST)
        return bind_index(binding, NH_INT64, err);
    const nh_type *key = binding->arg_types[0]->fields[0].type;
    if (!nh_casts_implicitly(binding->arg_types[1], key))
        return nh_fail_arg_type(binding, 1, nh_type_label(key).text, err);
    return bind_key(binding, key, err);
}

/* Where [] casts the key to fit the map, this widens both. */
static nh_status bind_element_at(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_collection(binding, err));
    if (binding->arg_types[0]->kind == NH_LIST)
        return bind_index(binding, NH_INT32, err);
    NH_TRY(nh_match_element(binding, 1, err));
    return bind_key(binding, binding->arg_types[1], err);
}

static const nh_function functions[] = {
    {"named_struct", NULL, "cols any?... -> struct", "A struct, from name, value, name, value and so on.",
     .kernel = struct_kernel, .bind = bind_struct},
    {"get_field", NULL, "value any, position any -> any", "The field at a position from 0, as value.name gives it.",
     .flags = NH_KEEPS_NULLS, .kernel = field_kernel, .bind = bind_field},
    {"array", NULL, "cols same any?... -> array", "An array of the values.", .kernel = collect_kernel,
     .bind = bind_array},
    {"map", "create_map", "cols any?... -> map", "A map, from key, value, key, value and so on.", .flags = NH_MAY_FAIL,
     .kernel = map_kernel, .bind = bind_map},
    {"size", "cardinality", "col any -> int", "How many elements an array or a map has.", .flags = NH_KEEPS_NULLS,
     .kernel = size_kernel, .bind = bind_size},
    {"get_item", NULL, "collection any, key any -> any",
     "As collection[key]: an element, from 0, or the value of a key.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = from_zero_kernel, .bind = bind_item},
    {"array_size", NULL, "col array -> int", "How many elements an array has.", .flags = NH_KEEPS_NULLS,
     .kernel = size_kernel},
    {"get", NULL, "col array, index any -> any", "An element, from 0, or null if there is none there.",
     .flags = NH_KEEPS_NULLS, .kernel = try_from_zero_kernel, .bind = bind_get},
    {"try_element_at", NULL, "col any, extraction any -> any", "As element_at, but null outside the array.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = try_from_one_kernel, .bind = bind_element_at},
    {"element_at", NULL, "col any, 'extraction any -> any",
     "An element, from 1 or back from -1, or the value of a key.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = from_one_kernel, .bind = bind_element_at},
};
NH_FAMILY(nh_nested_functions, "Arrays, maps and structs", functions);
