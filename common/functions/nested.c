/* nested.c: makes arrays, maps and structs, and takes their parts. */
#include "data/compare.h"
#include "data/gather.h"
#include "functions/coerce.h"
#include "functions/kernel.h"
#include <stdlib.h>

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
    size_t words = nh_bitmap_words(parent->encoding == NH_CONSTANT ? 1 : call->count);
    *out = parent->children[(size_t)nh_arg_exact(call, 1, 0)];
    out->encoding = parent->encoding;
    out->count = call->count;
    const uint64_t *own = out->validity;
    if (!own || !parent->validity) {
        out->validity = own ? out->validity : parent->validity;
        return NH_OK;
    }
    NH_TAKE(call->scratch, out->validity, words, err);
    for (size_t i = 0; i < words; i++)
        out->validity[i] = own[i] & parent->validity[i];
    return NH_OK;
}

static nh_status bind_field(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *type = binding->arg_types[0];
    int64_t position;
    if (!nh_constant_int(binding, 1, &position) || (uint64_t)position >= type->field_count)
        return nh_fail_binding(binding, err, "FIELD_NOT_FOUND", "argument 2 must be the literal position of a field");
    binding->result = type->fields[position].type;
    return NH_OK;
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

static int compare_keys(const void *a, const void *b, void *keys) {
    return nh_compare_rows(keys, *(const uint32_t *)a, keys, *(const uint32_t *)b);
}

/* `order` has room for the keys of the map. */
static nh_status check_keys(nh_call *call, nh_vector *keys, nh_span map, uint32_t *order, nh_error *err) {
    for (uint32_t i = 0; i < map.length; i++) {
        order[i] = map.offset + i;
        if (nh_vector_is_null(keys, order[i]))
            return nh_fail(err, "NULL_MAP_KEY", "the key of a map cannot be null");
    }
    qsort_r(order, map.length, sizeof *order, compare_keys, keys);
    nh_call on_keys = *call;
    on_keys.args = keys;
    for (uint32_t i = 1; i < map.length; i++)
        if (compare_keys(&order[i - 1], &order[i], keys) == 0)
            return nh_fail(err, "DUPLICATED_MAP_KEY", "a map cannot have the key %s twice",
                           nh_arg_label(&on_keys, 0, order[i]).text);
    return NH_OK;
}

static nh_status map_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(collect_kernel(call, out, err));
    uint32_t *order;
    NH_TAKE(call->scratch, order, call->binding->arg_count / 2, err);
    bool keys_vary = false;
    for (size_t arg = 0; arg < call->binding->arg_count; arg += 2)
        keys_vary |= call->args[arg].encoding != NH_CONSTANT;
    for (size_t row = 0; row < (keys_vary ? call->count : 1); row++)
        NH_TRY(check_keys(call, &out->children[0], ((const nh_span *)out->values)[row], order, err));
    return NH_OK;
}

static nh_status bind_map(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(require_pairs(binding, err));
    NH_TRY(nh_unify_args(binding, 0, 2, err));
    NH_TRY(nh_unify_args(binding, 1, 2, err));
    if (!nh_type_is_orderable(type_or_null(binding, 0)))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", "a key cannot hold a map");
    return nh_type_map(type_or_null(binding, 0), type_or_null(binding, 1), &binding->result, err);
}

NH_UNARY_KERNEL(size_kernel, nh_span, uint32_t, a.length)

static nh_status require_collection(nh_binding *binding, nh_error *err) {
    const nh_type **type = &binding->arg_types[0];
    if ((*type)->kind == NH_NULL)
        return nh_type_list(*type, type, err);
    return (*type)->layout == NH_LAYOUT_SPAN ? NH_OK : nh_fail_arg_type(binding, 0, "an array or a map", err);
}
NH_BIND_RULE(bind_size, require_collection(binding, err))

/* Gives the position that the second argument names among the items, or NH_NO_ROW. */
typedef nh_status (*item_finder)(nh_call *call, size_t row, nh_span items, uint32_t *found, nh_error *err);

static NH_ALWAYS_INLINE nh_status take_items(item_finder find, nh_call *call, nh_vector *out, nh_error *err) {
    const nh_vector *collection = &call->args[0];
    uint32_t *rows;
    NH_TAKE(call->scratch, rows, call->count, err);
    for (size_t row = 0; row < call->count; row++) {
        rows[row] = NH_NO_ROW;
        if (nh_valid(out->validity, row))
            NH_TRY(find(call, row, NH_ARG(nh_span, call, 0, row), &rows[row], err));
    }
    const nh_vector *items = &collection->children[collection->type->field_count - 1];
    return nh_vector_gather_or_null(call->scratch, items, rows, call->count, out, err);
}

static nh_status fail_index(const char *condition, int64_t index, nh_span items, nh_error *err) {
    return nh_fail(err, condition, "the index %lld is outside an array of %u elements", (long long)index, items.length);
}

static inline nh_status find_from_zero(nh_call *call, size_t row, nh_span items, uint32_t *found, nh_error *err) {
    int64_t index = (int64_t)nh_arg_exact(call, 1, row);
    *found = items.offset + (uint32_t)index;
    return (uint64_t)index < items.length ? NH_OK : fail_index("INVALID_ARRAY_INDEX", index, items, err);
}

static inline nh_status find_from_one(nh_call *call, size_t row, nh_span items, uint32_t *found, nh_error *err) {
    int64_t index = NH_ARG(int32_t, call, 1, row), position = index < 0 ? index + items.length : index - 1;
    if (index == 0)
        return nh_fail(err, "INVALID_INDEX_OF_ZERO",
                       "element_at counts from 1, or back from -1; the index cannot be 0");
    *found = items.offset + (uint32_t)position;
    return (uint64_t)position < items.length ? NH_OK
                                             : fail_index("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", index, items, err);
}

static inline nh_status find_key(nh_call *call, size_t row, nh_span items, uint32_t *found, NH_UNUSED nh_error *err) {
    for (uint32_t i = 0; i < items.length && *found == NH_NO_ROW; i++)
        if (nh_compare_rows(&call->args[0].children[0], items.offset + i, &call->args[1], row) == 0)
            *found = items.offset + i;
    return NH_OK;
}

NH_KERNEL(from_zero_kernel, take_items(find_from_zero, call, out, err))
NH_KERNEL(from_one_kernel, take_items(find_from_one, call, out, err))
NH_KERNEL(key_kernel, take_items(find_key, call, out, err))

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
    const nh_type *key = binding->arg_types[0]->fields[0].type, *given = binding->arg_types[1], *common;
    NH_TRY(nh_common_type(key, given, &common, err));
    if (!common || (common->kind != NH_STRING && (key->kind == NH_STRING || given->kind == NH_STRING)))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES",
                               "the key has another type than the map's");
    return bind_key(binding, common, err);
}

static const nh_function functions[] = {
    {"named_struct", NULL, "names_and_values any?... -> struct", "A struct, from name, value, name, value and so on.",
     .kernel = struct_kernel, .bind = bind_struct},
    {"get_field", NULL, "value struct, position any -> any", "The field at a position from 0, as value.name gives it.",
     .flags = NH_KEEPS_NULLS, .kernel = field_kernel, .bind = bind_field},
    {"array", NULL, "element same any?... -> array", "An array of the values.", .kernel = collect_kernel,
     .bind = bind_array},
    {"map", "create_map", "keys_and_values any?... -> map", "A map, from key, value, key, value and so on.",
     .flags = NH_MAY_FAIL, .kernel = map_kernel, .bind = bind_map},
    {"size", "cardinality", "collection any -> int", "How many elements an array or a map has.",
     .flags = NH_KEEPS_NULLS, .kernel = size_kernel, .bind = bind_size},
    {"get_item", NULL, "collection any, key any -> any",
     "As collection[key]: an element, from 0, or the value of a key.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = from_zero_kernel, .bind = bind_item},
    {"element_at", NULL, "collection any, key any -> any", "An element, from 1 or back from -1, or the value of a key.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = from_one_kernel, .bind = bind_element_at},
};
NH_FAMILY(nh_nested_functions, "Arrays, maps and structs", functions);
