/* pieces.c: building strings from pieces, and picking pieces out of them. */
#include "functions/draft.h"
#include "functions/text.h"

/* Padding and repeating. */

/* Writes `size` bytes: the pattern over and over. */
static NH_ALWAYS_INLINE void fill(char *target, size_t size, nh_slice pattern) {
    if (pattern.size == 1) {
        memset(target, pattern.data[0], size);
        return;
    }
    memcpy(target, pattern.data, nh_min(pattern.size, size));
    for (size_t done = pattern.size; done < size; done *= 2)
        memcpy(target + done, target, nh_min(done, size - done));
}

static NH_ALWAYS_INLINE nh_status pad(bool left, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    static const char space[NH_PADDING] = " ", zero[NH_PADDING];
    nh_slice text = nh_arg_text(call, 0, row);
    nh_slice filler =
        call->binding->arg_count > 2 ? nh_arg_text(call, 2, row) : (nh_slice){nh_counts_bytes(call) ? zero : space, 1};
    int64_t wanted = NH_ARG(int32_t, call, 1, row), missing = wanted - (int64_t)nh_text_length(call, text);
    if (missing <= 0 || filler.size == 0)
        return nh_put_part(out, row, text, 0, nh_text_skip(call, text, 0, wanted));
    size_t size = missing, length = filler.size == 1 ? 1 : nh_text_length(call, filler);
    if (length < filler.size)
        size = size / length * filler.size + nh_skip_characters(filler, 0, size % length);
    char *padded;
    NH_TRY(nh_take_text(call, size + text.size, &padded, err));
    fill(padded + (left ? 0 : text.size), size, filler);
    memcpy(padded + (left ? size : 0), text.data, text.size);
    return NH_PUT(nh_string, out, row, nh_string_view(padded, size + text.size));
}
static inline nh_status lpad_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return pad(true, call, row, out, err);
}
static inline nh_status rpad_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return pad(false, call, row, out, err);
}

static NH_ALWAYS_INLINE nh_status put_repeated(nh_call *call, nh_vector *out, size_t row, nh_slice text, int32_t count,
                                               nh_error *err) {
    size_t size = count > 0 ? text.size * count : 0;
    char *repeated;
    NH_TRY(nh_take_text(call, size, &repeated, err));
    fill(repeated, size, text);
    return NH_PUT(nh_string, out, row, nh_string_view(repeated, size));
}
static inline nh_status repeat_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_repeated(call, out, row, nh_arg_text(call, 0, row), NH_ARG(int32_t, call, 1, row), err);
}
static inline nh_status space_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_repeated(call, out, row, nh_slice_of(" "), NH_ARG(int32_t, call, 0, row), err);
}
NH_ROW_KERNEL(lpad_kernel, lpad_row)
NH_ROW_KERNEL(rpad_kernel, rpad_row)
NH_ROW_KERNEL(repeat_kernel, repeat_row)
NH_ROW_KERNEL(space_kernel, space_row)

/* Padding can fail only by a length that is over the limit. */
static nh_status bind_pad(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    enum { MOST_CHARACTER_BYTES = 4 };
    const nh_type **types = binding->arg_types;
    int64_t length;
    if (nh_constant_int(binding, 1, &length) && length <= NH_MAX_STRING_BYTES / MOST_CHARACTER_BYTES)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    NH_TRY(nh_want_text(binding, 0, 1, err));
    if (binding->arg_count > 2)
        NH_TRY(nh_want_text(binding, 2, 3, err));
    if (binding->arg_count > 2 && types[0] != types[2])
        binding->result = types[0] = types[2] = nh_type_of(NH_STRING);
    return NH_OK;
}

/* Putting in. */

static inline nh_status draft_overlay(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), patch = nh_arg_text(call, 1, row);
    int64_t position = NH_ARG(int32_t, call, 2, row);
    int64_t length = call->binding->arg_count > 3 ? NH_ARG(int32_t, call, 3, row) : -1;
    nh_draft_add(draft, nh_substring(call, text, 1, position - 1));
    nh_draft_add(draft, patch);
    nh_draft_add(
        draft,
        nh_substring(call, text, position + (length < 0 ? (int64_t)nh_text_length(call, patch) : length), INT32_MAX));
    return NH_OK;
}
NH_DRAFT_KERNEL(overlay_kernel, draft_overlay)
NH_BIND_RULE(bind_overlay, nh_want_text(binding, 0, 2, err))

static inline nh_status draft_quoted(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    nh_draft_add_byte(draft, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'')
            nh_draft_add_byte(draft, '\\');
        nh_draft_add_byte(draft, text.data[i]);
    }
    nh_draft_add_byte(draft, '\'');
    return NH_OK;
}
NH_DRAFT_KERNEL(quote_kernel, draft_quoted)

/* Picking out. */

/* As in Spark, delimiters may overlap. */
static inline nh_status substring_index_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), delimiter = nh_arg_text(call, 1, row);
    int32_t count = NH_ARG(int32_t, call, 2, row);
    if (count == 0 || delimiter.size == 0)
        return nh_put_part(out, row, text, 0, 0);
    for (size_t found = 0; count > 0 && (found = nh_text_find(text, found, delimiter)) != NH_NO_MATCH; found++)
        if (--count == 0)
            return nh_put_part(out, row, text, 0, found);
    for (size_t end = text.size; count < 0 && end >= delimiter.size; end--)
        if (text.data[end - delimiter.size] == delimiter.data[0] &&
            nh_text_has(text, end - delimiter.size, delimiter) && ++count == 0)
            return nh_put_part(out, row, text, end, text.size);
    return nh_put_part(out, row, text, 0, text.size);
}

/* Where the part that begins at `start` ends. An empty delimiter cuts nowhere. */
static NH_ALWAYS_INLINE size_t part_end(nh_slice text, size_t start, nh_slice delimiter) {
    return delimiter.size > 0 ? nh_min(nh_text_find(text, start, delimiter), text.size) : text.size;
}

static inline nh_status split_part_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), delimiter = nh_arg_text(call, 1, row);
    int64_t position = NH_ARG(int32_t, call, 2, row);
    if (position == 0)
        return nh_fail(err, "INVALID_INDEX_OF_ZERO", "split_part counts parts from 1, or back from -1");
    if (position < 0) {
        position += 2;
        for (size_t end = 0; (end = part_end(text, end, delimiter)) < text.size; end += delimiter.size)
            position++;
    }
    size_t start = 0, end = part_end(text, 0, delimiter);
    for (; position > 1 && end < text.size; position--) {
        start = end + delimiter.size;
        end = part_end(text, start, delimiter);
    }
    return nh_put_part(out, row, text, start, position == 1 ? end : start);
}

static nh_status bind_split_part(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    int64_t position;
    if (nh_constant_int(binding, 2, &position) && position != 0)
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    return NH_OK;
}

static inline nh_status find_in_set_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_slice wanted = nh_arg_text(call, 0, row), list = nh_arg_text(call, 1, row);
    int32_t position = 1;
    for (size_t start = 0, end; start <= list.size; start = end + 1, position++) {
        end = part_end(list, start, nh_slice_of(","));
        if (end - start == wanted.size && nh_text_has(list, start, wanted))
            return nh_put_int32(out, row, position);
    }
    return nh_put_int32(out, row, 0);
}

static inline nh_status elt_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    if (nh_arg_is_null(call, 0, row))
        return nh_put_null(call, out, row, err);
    int32_t position = NH_ARG(int32_t, call, 0, row);
    if (position < 1 || (size_t)position >= call->binding->arg_count)
        return nh_fail(err, "INVALID_ARRAY_INDEX", "elt has %zu values, and none at position %d",
                       call->binding->arg_count - 1, position);
    return nh_arg_is_null(call, position, row) ? nh_put_null(call, out, row, err)
                                               : NH_PUT(nh_string, out, row, *nh_arg_string(call, position, row));
}
NH_BIND_RULE(bind_elt, nh_want_text(binding, 1, binding->arg_count, err))
NH_ROW_KERNEL(substring_index_kernel, substring_index_row)
NH_ROW_KERNEL(split_part_kernel, split_part_row)
NH_ROW_KERNEL(find_in_set_kernel, find_in_set_row)
NH_ROW_KERNEL(elt_kernel, elt_row)

#define PADS "col any, len int, 'pad any? -> text"
enum { STRICT = NH_KEEPS_NULLS | NH_MAY_FAIL };

static const nh_function functions[] = {
    {"lpad", NULL, PADS, "The string cut to a length, or filled up to it at the start.", .flags = STRICT,
     .kernel = lpad_kernel, .bind = bind_pad},
    {"rpad", NULL, PADS, "As lpad, filling at the end.", .flags = STRICT, .kernel = rpad_kernel, .bind = bind_pad},
    {"repeat", NULL, "col string, n int -> string", "The string so many times.", .flags = STRICT,
     .kernel = repeat_kernel},
    {"space", NULL, "n int -> string", "So many spaces.", .flags = STRICT, .kernel = space_kernel},
    {"overlay", NULL, "src any, replace any, pos int, len int? -> text",
     "Replaces characters from a position on; by default as many as are put in.", .flags = NH_KEEPS_NULLS,
     .kernel = overlay_kernel, .bind = bind_overlay},
    {"quote", NULL, "col string -> string", "The string in single quotes, with a backslash before its own.",
     .flags = NH_KEEPS_NULLS, .kernel = quote_kernel},
    {"substring_index", NULL, "str string, 'delim string, count int -> string",
     "What precedes the count-th delimiter; if the count is negative, what follows it, counting from the end.",
     .flags = NH_KEEPS_NULLS, .kernel = substring_index_kernel},
    {"split_part", NULL, "src string, delimiter string, partNum int -> string",
     "One of the parts between delimiters, counted from one or from the end; empty if there is no such part.",
     .flags = STRICT, .kernel = split_part_kernel, .bind = bind_split_part},
    {"find_in_set", NULL, "str string, str_array string -> int", "The position in a list with commas, or 0.",
     .flags = NH_KEEPS_NULLS, .kernel = find_in_set_kernel},
    {"elt", NULL, "n int, inputs any... -> text", "The n-th of the other arguments.", .flags = NH_MAY_FAIL,
     .form = NH_FORM_PICK, .kernel = elt_kernel, .bind = bind_elt},
};
NH_FAMILY(nh_piece_functions, "Pieces of strings", functions);
