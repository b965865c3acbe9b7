/* array_shapes.c: makes arrays longer, shorter or flatter, and puts them together. */
#include "functions/collection.h"

/* Inserts the last argument at a position from 1, or back from -1; one beyond the array is reached with nulls. */
static nh_status insert_at(nh_call *call, const int32_t *positions, size_t mask, nh_vector *out, nh_error *err) {
    enum { FROM_ARRAY, FROM_VALUE, FROM_NULL, SOURCE_COUNT };
    NH_TRY(nh_keep_nulls_of(call, 0, out, err));
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        bool present = nh_valid(out->validity, row);
        if (present && positions[row & mask] == 0)
            return nh_fail(err, "INVALID_INDEX_OF_ZERO", "array_insert counts from 1, or back from -1; not from 0");
        size_t length = nh_max(NH_ARG(nh_span, call, 0, row).length + 1, (size_t)nh_magnitude(positions[row & mask]));
        NH_TRY(nh_add_span(call, out, row, present ? length : 0, &total, err));
    }
    nh_pick *picks;
    NH_TAKE(call->scratch, picks, total, err);
    for (uint32_t row = 0; row < call->count; row++) {
        nh_span from = NH_ARG(nh_span, call, 0, row), to = nh_spans(out)[row];
        int64_t position = positions[row & mask], place = position > 0 ? position - 1 : to.length + position;
        uint32_t gap = position > 0 ? 1 : to.length - from.length;
        for (uint32_t i = 0; i < to.length; i++) {
            uint32_t item = i < place ? i : i - gap; /* Wraps around inside the gap. */
            picks[to.offset + i] = i == place           ? (nh_pick){FROM_VALUE, row}
                                   : item < from.length ? (nh_pick){FROM_ARRAY, from.offset + item}
                                                        : (nh_pick){FROM_NULL, 0};
        }
    }
    nh_vector sources[SOURCE_COUNT] = {call->args->children[0], call->args[call->binding->arg_count - 1]};
    NH_TRY(nh_vector_null(call->scratch, sources->type, &sources[FROM_NULL], err));
    return nh_vector_interleave(call->scratch, sources, SOURCE_COUNT, picks, total, out->children, err);
}

static nh_status insert_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(nh_keep_nulls_of(call, 1, out, err));
    return insert_at(call, call->args[1].values, nh_vector_mask(&call->args[1]), out, err);
}
NH_KERNEL(append_kernel, insert_at(call, &(int32_t){-1}, 0, out, err))
NH_KERNEL(prepend_kernel, insert_at(call, &(int32_t){1}, 0, out, err))

static nh_status bind_insert(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_match_element(binding, binding->arg_count - 1, err));
    binding->result = binding->arg_types[0];
    return NH_OK;
}

static nh_status repeat_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(nh_keep_nulls_of(call, 1, out, err));
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        int32_t times = NH_ARG(int32_t, call, 1, row);
        NH_TRY(nh_add_span(call, out, row, nh_valid(out->validity, row) && times > 0 ? times : 0, &total, err));
    }
    uint32_t *owners;
    NH_TRY(nh_element_owners(call->scratch, out, total, &owners, err));
    NH_TRY(nh_vector_gather(call->scratch, call->args, owners, total, out->children, err));
    return nh_vector_flatten(call->scratch, out->children, out->children, err);
}
NH_BIND_RULE(bind_repeat, nh_type_list(binding->arg_types[0], &binding->result, err))

static inline nh_status slice_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_span all = NH_ARG(nh_span, call, 0, row);
    int32_t start = NH_ARG(int32_t, call, 1, row), length = NH_ARG(int32_t, call, 2, row);
    if (start == 0)
        return nh_fail(err, "INVALID_PARAMETER_VALUE.START", "slice counts from 1, or back from -1; not from 0");
    if (length < 0)
        return nh_fail(err, "INVALID_PARAMETER_VALUE.LENGTH", "the length of a slice cannot be %d", length);
    uint64_t first = start < 0 ? (int64_t)start + all.length : start - 1;
    nh_span part = {all.offset + (uint32_t)first, nh_min(length, all.length - first)};
    return NH_PUT(nh_span, out, row, first < all.length ? part : (nh_span){0});
}

static nh_status slice_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    out->children = call->args->children;
    return nh_each_row(call, out, err, slice_row);
}

static nh_status flatten_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const nh_vector *inner = call->args->children;
    size_t total = 0;
    for (size_t row = 0; row < call->count; row++) {
        nh_span parts = nh_span_at(call->args, NULL, row);
        size_t length = 0;
        bool whole = true;
        for (uint32_t i = parts.offset; i < parts.offset + parts.length; i++) {
            length += nh_spans(inner)[i].length;
            whole &= nh_valid(inner->validity, i);
        }
        NH_TRY(whole ? nh_add_span(call, out, row, length, &total, err) : nh_put_null(call, out, row, err));
    }
    uint32_t *items;
    NH_TAKE(call->scratch, items, total, err);
    for (size_t row = 0, next = 0; row < call->count; row++) {
        nh_span parts = nh_span_at(call->args, out->validity, row);
        for (const nh_span *part = nh_spans(inner) + parts.offset; parts.length > 0; parts.length--, part++)
            for (uint32_t i = 0; i < part->length; i++)
                items[next++] = part->offset + i;
    }
    return nh_vector_gather(call->scratch, inner->children, items, total, out->children, err);
}

static nh_status bind_flatten(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->result = nh_element_type(binding, 0);
    return binding->result->kind == NH_LIST ? NH_OK : nh_fail_arg_type(binding, 0, "an array of arrays", err);
}

NH_KERNEL(concat_kernel, nh_concatenate(call, call->args, call->binding->arg_count, out->validity, out, err))

nh_status nh_bind_array_concat(nh_binding *binding, nh_error *err) {
    NH_TRY(nh_unify_args(binding, 0, 1, err));
    binding->result = binding->arg_types[0];
    binding->kernel = concat_kernel;
    return NH_OK;
}

static nh_status zip_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_vector *structs = out->children;
    NH_TRY(nh_line_up(call, call->binding->arg_count, out, structs->children, err));
    structs->count = structs->children ? structs->children->count : 0;
    return NH_OK;
}

nh_status nh_bind_array_zip(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_field *fields;
    NH_TAKE(arena, fields, binding->arg_count, err);
    for (size_t i = 0; i < binding->arg_count; i++) {
        fields[i] = (nh_field){nh_arena_printf(arena, "%zu", i), nh_element_type(binding, i)};
        NH_TRY(nh_check_allocated(fields[i].name, err));
    }
    NH_TRY(nh_type_struct(fields, binding->arg_count, &binding->result, err));
    return nh_type_list(binding->result, &binding->result, err);
}

/* Gives the size of a row's text, and writes it unless `target` is NULL. */
static NH_ALWAYS_INLINE size_t join_elements(const nh_call *call, size_t row, char *target) {
    const nh_vector *items = call->args->children;
    const nh_string *for_null = call->binding->arg_count > 2 ? nh_arg_string(call, 2, row) : NULL;
    nh_span span = NH_ARG(nh_span, call, 0, row);
    nh_slice delimiter = nh_arg_text(call, 1, row);
    size_t size = 0, gap = 0;
    for (uint32_t i = span.offset; i < span.offset + span.length; i++) {
        const nh_string *text = nh_valid(items->validity, i) ? (const nh_string *)items->values + i : for_null;
        if (!text)
            continue;
        if (target) {
            memcpy(target + size, delimiter.data, gap);
            memcpy(target + size + gap, nh_string_data(text), text->length);
        }
        size += gap + text->length;
        gap = delimiter.size;
    }
    return size;
}

static inline nh_status join_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    size_t size = join_elements(call, row, NULL);
    char *text;
    NH_TRY(nh_check_string_size(size, err));
    NH_TAKE(call->scratch, text, size, err);
    join_elements(call, row, text);
    return NH_PUT(nh_string, out, row, nh_string_view(text, size));
}
NH_ROW_KERNEL(join_kernel, join_row)

static const nh_function functions[] = {
    {"array_append", NULL, "col array, 'value any -> array", "The array and then the value.", .kernel = append_kernel,
     .bind = bind_insert},
    {"array_prepend", NULL, "col array, 'value any -> array", "The value and then the array.", .kernel = prepend_kernel,
     .bind = bind_insert},
    {"array_insert", NULL, "arr array, pos int, 'value any -> array",
     "Puts the value at a position from 1, or back from -1, adding nulls to reach it.", .flags = NH_MAY_FAIL,
     .kernel = insert_kernel, .bind = bind_insert},
    {"array_repeat", NULL, "col any, count int -> array", "An array that holds the value so many times.",
     .flags = NH_MAY_FAIL, .kernel = repeat_kernel, .bind = bind_repeat},
    {"slice", NULL, "x array, start int, length int -> x", "So many elements from a position from 1, or back from -1.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = slice_kernel},
    {"flatten", NULL, "col array -> array", "An array's arrays, one after another; null if one of them is.",
     .flags = NH_KEEPS_NULLS, .kernel = flatten_kernel, .bind = bind_flatten},
    {"arrays_zip", NULL, "cols array?... -> array", "A struct for each position, of the arrays' elements there.",
     .flags = NH_KEEPS_NULLS, .kernel = zip_kernel, .bind = nh_bind_array_zip},
    {"array_join", NULL, "col array<string>, 'delimiter string, 'null_replacement string? -> string",
     "The elements with a delimiter between them. Nulls are replaced, or else left out.", .flags = NH_KEEPS_NULLS,
     .kernel = join_kernel},
};
NH_FAMILY(nh_array_shape_functions, "Building arrays", functions);
