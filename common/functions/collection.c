/* collection.c: see collection.h. */
#include "functions/collection.h"

nh_status nh_fail_too_many_elements(const nh_call *call, nh_error *err) {
    return nh_fail(err, "COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER",
                   "%s would make more than %d elements for one batch of rows", call->binding->function->name,
                   NH_MAX_MADE_ELEMENTS);
}

nh_status nh_keep_nulls_of(const nh_call *call, size_t arg, nh_vector *out, nh_error *err) {
    const nh_vector *source = &call->args[arg];
    if (!nh_vector_has_nulls(source))
        return NH_OK;
    NH_TRY(nh_vector_own_validity(call->scratch, out, err));
    for (size_t word = 0; word < nh_bitmap_words(call->count); word++)
        out->validity[word] &= source->encoding == NH_FLAT ? source->validity[word] : 0;
    return NH_OK;
}

nh_status nh_struct_field(nh_arena *arena, const nh_vector *parent, size_t position, nh_vector *out, nh_error *err) {
    size_t words = nh_bitmap_words(parent->encoding == NH_CONSTANT ? 1 : parent->count);
    *out = parent->children[position];
    out->encoding = parent->encoding;
    out->count = parent->count;
    const uint64_t *own = out->validity;
    if (!own || !parent->validity) {
        out->validity = own ? out->validity : parent->validity;
        return NH_OK;
    }
    NH_TAKE(arena, out->validity, words, err);
    for (size_t i = 0; i < words; i++)
        out->validity[i] = own[i] & parent->validity[i];
    return NH_OK;
}

/* Lays out the spans of rows that are the sources one after another. */
static nh_status start_compact(const nh_call *call, const nh_vector *sources, size_t count, uint64_t *present,
                               nh_vector *out, size_t *total, nh_error *err) {
    NH_TRY(nh_vector_new(call->scratch, sources->type, call->count, out, err));
    out->validity = present;
    *total = 0;
    for (size_t row = 0; row < call->count; row++) {
        size_t length = 0;
        for (size_t i = 0; i < count; i++)
            length += nh_span_at(&sources[i], present, row).length;
        NH_TRY(nh_add_span(call, out, row, length, total, err));
    }
    return NH_OK;
}

static bool is_in_place(const nh_vector *source, const nh_vector *compact) {
    bool same = true;
    for (size_t row = 0, mask = nh_vector_mask(source); row < compact->count; row++)
        same &=
            nh_spans(compact)[row].length == 0 || nh_spans(compact)[row].offset == nh_spans(source)[row & mask].offset;
    return same;
}

nh_status nh_compact(const nh_call *call, const nh_vector *source, uint64_t *present, nh_vector *out, nh_error *err) {
    size_t total;
    NH_TRY(start_compact(call, source, 1, present, out, &total, err));
    uint32_t *items = NULL;
    if (!is_in_place(source, out)) {
        NH_TAKE(call->scratch, items, total, err);
        for (size_t row = 0; row < call->count; row++) {
            nh_span from = nh_span_at(source, present, row);
            for (uint32_t i = 0, first = nh_spans(out)[row].offset; i < from.length; i++)
                items[first + i] = from.offset + i;
        }
    }
    for (size_t i = 0; i < out->type->field_count; i++)
        NH_TRY(items ? nh_vector_gather(call->scratch, &source->children[i], items, total, &out->children[i], err)
                     : nh_vector_slice(call->scratch, &source->children[i], 0, total, &out->children[i], err));
    return NH_OK;
}

nh_status nh_concatenate(const nh_call *call, const nh_vector *sources, size_t count, uint64_t *present, nh_vector *out,
                         nh_error *err) {
    size_t total;
    NH_TRY(start_compact(call, sources, count, present, out, &total, err));
    nh_pick *picks;
    nh_vector *children;
    NH_TAKE(call->scratch, picks, total, err);
    NH_TAKE(call->scratch, children, count, err);
    for (size_t row = 0, next = 0; row < call->count; row++)
        for (uint32_t source = 0; source < count; source++) {
            nh_span from = nh_span_at(&sources[source], present, row);
            for (uint32_t i = 0; i < from.length; i++)
                picks[next++] = (nh_pick){source, from.offset + i};
        }
    for (size_t child = 0; child < out->type->field_count; child++) {
        for (size_t i = 0; i < count; i++)
            children[i] = sources[i].children[child];
        NH_TRY(nh_vector_interleave(call->scratch, children, count, picks, total, &out->children[child], err));
    }
    return NH_OK;
}

nh_status nh_line_up(const nh_call *call, size_t count, nh_vector *out, nh_vector *elements, nh_error *err) {
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        size_t longest = 0;
        for (size_t arg = 0; arg < count; arg++)
            longest = nh_max(longest, nh_span_at(&call->args[arg], out->validity, row).length);
        NH_TRY(nh_add_span(call, out, row, longest, &total, err));
    }
    uint32_t *items;
    NH_TAKE(call->scratch, items, total, err);
    for (size_t arg = 0; arg < count; arg++) {
        for (size_t row = 0; row < call->count; row++) {
            nh_span from = nh_span_at(&call->args[arg], out->validity, row), to = nh_spans(out)[row];
            for (uint32_t i = 0; i < to.length; i++)
                items[to.offset + i] = i < from.length ? from.offset + i : NH_NO_ROW;
        }
        NH_TRY(nh_vector_gather_or_null(call->scratch, call->args[arg].children, items, total, &elements[arg], err));
    }
    return NH_OK;
}

nh_status nh_element_owners(nh_arena *arena, const nh_vector *collection, size_t count, uint32_t **out, nh_error *err) {
    uint32_t *owners;
    NH_TAKE(arena, owners, count, err);
    *out = owners;
    for (uint32_t row = 0; row < collection->count; row++)
        for (uint32_t left = nh_spans(collection)[row].length; left > 0; left--)
            *owners++ = row;
    return NH_OK;
}

nh_status nh_keep_elements(nh_arena *arena, nh_vector *compact, const nh_vector *condition, nh_error *err) {
    uint32_t *kept;
    NH_TAKE(arena, kept, condition->count, err);
    size_t count = nh_select_true(condition, kept);
    for (uint32_t row = 0, next = 0; row < compact->count; row++) {
        nh_span *span = &nh_spans(compact)[row];
        uint32_t first = next;
        while (next < count && kept[next] < span->offset + span->length)
            next++;
        *span = (nh_span){first, next - first};
    }
    for (size_t i = 0; i < compact->type->field_count; i++)
        NH_TRY(nh_vector_gather(arena, &compact->children[i], kept, count, &compact->children[i], err));
    return NH_OK;
}

/* A table that is at most half full. */
static size_t table_size(size_t length) { return (size_t)4 << (63 - __builtin_clzll(length | 1)); }

/* The table holds elements plus one. Those of earlier rows count as empty, so it is never cleared. */
static NH_ALWAYS_INLINE void find_first_equals(nh_layout layout, const nh_vector *compact, const uint64_t *hashes,
                                               uint32_t *table, uint32_t *firsts) {
    const nh_vector *items = compact->children;
    for (size_t row = 0; row < compact->count; row++) {
        nh_span span = nh_spans(compact)[row];
        size_t mask = table_size(span.length) - 1;
        for (uint32_t i = span.offset, first_null = NH_NO_ROW; i < span.offset + span.length; i++) {
            if (!nh_valid(items->validity, i)) {
                firsts[i] = first_null = nh_min(first_null, i);
                continue;
            }
            size_t slot = hashes[i] & mask;
            while (table[slot] > span.offset && (hashes[table[slot] - 1] != hashes[i] ||
                                                 !nh_items_relate(NH_EQUAL, layout, items, table[slot] - 1, items, i)))
                slot = (slot + 1) & mask;
            table[slot] = table[slot] > span.offset ? table[slot] : i + 1;
            firsts[i] = table[slot] - 1;
        }
    }
}

nh_status nh_find_first_equals(nh_arena *arena, const nh_vector *compact, uint32_t **out, nh_error *err) {
    NH_TAKE(arena, *out, nh_element_count(compact), err);
    nh_arena_mark mark = nh_arena_here(arena);
    size_t longest = 0;
    for (size_t row = 0; row < compact->count; row++)
        longest = nh_max(longest, nh_spans(compact)[row].length);
    uint64_t *hashes;
    uint32_t *table;
    NH_TAKE(arena, hashes, nh_element_count(compact), err);
    NH_NEW(arena, table, table_size(longest), err);
    nh_hash_rows(compact->children, 1, hashes);
    NH_WITH_LAYOUT(compact->children->type->layout, find_first_equals, compact, hashes, table, *out);
    nh_arena_rewind(arena, mark);
    return NH_OK;
}

nh_status nh_keep_firsts(nh_arena *arena, nh_vector *compact, const uint32_t *firsts, nh_error *err) {
    nh_vector keep;
    NH_TRY(nh_vector_new(arena, nh_type_of(NH_BOOLEAN), nh_element_count(compact), &keep, err));
    for (size_t i = 0; i < keep.count; i++)
        ((bool *)keep.values)[i] = firsts[i] == i;
    return nh_keep_elements(arena, compact, &keep, err);
}

static NH_ALWAYS_INLINE void find_items(nh_layout layout, const nh_call *call, const uint64_t *present,
                                        uint32_t *found) {
    const nh_vector *items = call->args[0].children;
    for (size_t row = 0; row < call->count; row++) {
        nh_span span = nh_span_at(call->args, present, row);
        size_t slot = nh_arg_slot(call, 1, row);
        uint32_t i = span.offset, end = span.offset + span.length;
        while (i < end &&
               !(nh_items_relate(NH_EQUAL, layout, items, i, &call->args[1], slot) && nh_valid(items->validity, i)))
            i++;
        found[row] = i < end ? i : NH_NO_ROW;
    }
}

nh_status nh_find_items(const nh_call *call, const uint64_t *present, uint32_t **out, nh_error *err) {
    NH_TAKE(call->scratch, *out, call->count, err);
    NH_WITH_LAYOUT(call->args[1].type->layout, find_items, call, present, *out);
    return NH_OK;
}

nh_status nh_check_map_keys(const nh_call *call, const nh_vector *compact, nh_error *err) {
    if (nh_vector_has_nulls(compact->children))
        return nh_fail(err, "NULL_MAP_KEY", "the key of a map cannot be null");
    uint32_t *firsts;
    NH_TRY(nh_find_first_equals(call->scratch, compact, &firsts, err));
    nh_call on_keys = *call;
    on_keys.args = compact->children;
    for (size_t i = 0; i < nh_element_count(compact); i++)
        if (firsts[i] != i)
            return nh_fail(err, "DUPLICATED_MAP_KEY", "a map cannot have the key %s twice",
                           nh_arg_label(&on_keys, 0, i).text);
    return NH_OK;
}

/* For types that have a common one. */
static bool mixes_text(const nh_type *a, const nh_type *b) {
    if (a->kind == NH_NULL || b->kind == NH_NULL)
        return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (mixes_text(a->fields[i].type, b->fields[i].type))
            return true;
    return (a->kind == NH_STRING) != (b->kind == NH_STRING);
}

nh_status nh_common_element_type(const nh_binding *binding, const nh_type *a, const nh_type *b, const char *condition,
                                 const nh_type **out, nh_error *err) {
    NH_TRY(nh_common_type(a, b, out, err));
    if (*out && !mixes_text(a, b))
        return NH_OK;
    return nh_fail_binding(binding, err, condition, "%s does not go with %s", nh_type_label(b).text,
                           nh_type_label(a).text);
}

nh_status nh_match_element(nh_binding *binding, size_t arg, nh_error *err) {
    const nh_type *collection = binding->arg_types[0], *common;
    bool is_map = collection->kind == NH_MAP;
    NH_TRY(nh_common_element_type(binding, nh_element_type(binding, 0), binding->arg_types[arg],
                                  is_map ? "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES"
                                         : "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES",
                                  &common, err));
    binding->arg_types[arg] = common;
    return is_map ? nh_type_map(common, collection->fields[1].type, binding->arg_types, err)
                  : nh_type_list(common, binding->arg_types, err);
}

nh_status nh_give_map(nh_binding *binding, const nh_type *key, const nh_type *value, nh_error *err) {
    if (!nh_type_is_orderable(key))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", "a key cannot hold a map");
    return nh_type_map(key, value, &binding->result, err);
}

nh_status nh_want_lambda(nh_arena *arena, nh_binding *binding, size_t arg, nh_parameters given, nh_error *err) {
    if (arg >= binding->arg_count)
        return NH_OK;
    if (!binding->parameters)
        NH_NEW(arena, binding->parameters, binding->arg_count, err);
    binding->parameters[arg] = given;
    return NH_OK;
}
