/* str_split.c: the methods of str and bytes that strip and split. Every piece is a view of its source. */
#include "functions/python/str.h"
#include "functions/tokenizer.h"

/* Stripping. */

static NH_ALWAYS_INLINE bool is_stripped(const nh_call *call, size_t row, nh_slice text, size_t start, size_t end) {
    if (call->binding->arg_count == 1)
        return nh_py_has_space(call, text, start);
    nh_slice listed = nh_arg_text(call, 1, row);
    if (end - start > 1)
        return nh_text_find(listed, 0, (nh_slice){text.data + start, end - start}) != NH_NO_MATCH;
    return memchr(listed.data, text.data[start], listed.size) != NULL;
}

static NH_ALWAYS_INLINE nh_status strip_row(bool left, bool right, nh_call *call, size_t row, nh_vector *out) {
    nh_slice text = nh_arg_text(call, 0, row);
    size_t start = 0, end = text.size;
    while (left && start < end && is_stripped(call, row, text, start, nh_py_next(call, text, start)))
        start = nh_py_next(call, text, start);
    while (right && start < end && is_stripped(call, row, text, nh_py_previous(call, text, end), end))
        end = nh_py_previous(call, text, end);
    return nh_put_part(out, row, text, start, end);
}

/* Whether it begins and ends with visible ASCII, or is empty. */
static NH_ALWAYS_INLINE bool is_bare(const nh_string *string) {
    uint32_t length = string->length;
    int8_t first = (int8_t)string->prefix[0], last = (int8_t)nh_string_data(string)[length - (length > 0)];
    return ((first > ' ') & (last > ' ')) | (length == 0);
}

/* Most strings have no white space to lose, and in most batches none has. */
static NH_ALWAYS_INLINE nh_status strip(bool left, bool right, nh_call *call, nh_vector *out) {
    const nh_string *strings = call->args->values;
    size_t row = 0, count = call->count;
    if (call->binding->arg_count == 1 && call->args->encoding == NH_FLAT) {
        while (row < count && is_bare(&strings[row]))
            row++;
        if (row == count)
            out->values = call->args->values;
        else
            memcpy(out->values, strings, row * sizeof *strings);
    }
    for (; row < count; row++)
        strip_row(left, right, call, row, out);
    return NH_OK;
}
NH_KERNEL(strip_kernel, strip(true, true, call, out))
NH_KERNEL(lstrip_kernel, strip(true, false, call, out))
NH_KERNEL(rstrip_kernel, strip(false, true, call, out))

/* Splitting. The second argument is the most cuts, negative for any number, and a third is the separator. */

static NH_ALWAYS_INLINE uint64_t most_cuts(const nh_call *call, size_t row) { return NH_ARG(int64_t, call, 1, row); }

static inline nh_status add_words(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t start = 0, cuts = 0, end;; start = end, cuts++) {
        while (start < text.size && nh_py_has_space(call, text, start))
            start = nh_py_next(call, text, start);
        if (start == text.size)
            return NH_OK;
        end = cuts == most_cuts(call, row) ? text.size : start;
        while (end < text.size && !nh_py_has_space(call, text, end))
            end = nh_py_next(call, text, end);
        NH_TRY(nh_py_add_part(call, pieces, text, start, end, err));
    }
}

static inline nh_status add_words_backwards(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t end = text.size, cuts = 0, start;; end = start, cuts++) {
        while (end > 0 && nh_py_has_space(call, text, nh_py_previous(call, text, end)))
            end = nh_py_previous(call, text, end);
        if (end == 0)
            return NH_OK;
        start = cuts == most_cuts(call, row) ? 0 : end;
        while (start > 0 && !nh_py_has_space(call, text, nh_py_previous(call, text, start)))
            start = nh_py_previous(call, text, start);
        NH_TRY(nh_py_add_part(call, pieces, text, start, end, err));
    }
}

static nh_status require_separator(const nh_call *call, nh_slice separator, nh_error *err) {
    return separator.size > 0 ? NH_OK : nh_py_leave(call, err);
}

static inline nh_status add_fields(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), separator = nh_arg_text(call, 2, row);
    NH_TRY(require_separator(call, separator, err));
    size_t start = 0;
    for (size_t cuts = 0, end;
         cuts < most_cuts(call, row) && (end = nh_text_find(text, start, separator)) != NH_NO_MATCH;
         cuts++, start = end + separator.size)
        NH_TRY(nh_py_add_part(call, pieces, text, start, end, err));
    return nh_py_add_part(call, pieces, text, start, text.size, err);
}

static inline nh_status add_fields_backwards(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), separator = nh_arg_text(call, 2, row);
    NH_TRY(require_separator(call, separator, err));
    for (size_t cuts = 0, found;
         cuts < most_cuts(call, row) && (found = nh_py_find_last(text, separator)) != NH_NO_MATCH;
         cuts++, text.size = found)
        NH_TRY(nh_py_add_part(call, pieces, text, found + separator.size, text.size, err));
    return nh_py_add_part(call, pieces, text, 0, text.size, err);
}

static inline nh_status add_from_start(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    return call->binding->arg_count > 2 ? add_fields(call, row, pieces, err) : add_words(call, row, pieces, err);
}

static inline nh_status add_from_end(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    size_t first = pieces->count;
    NH_TRY(call->binding->arg_count > 2 ? add_fields_backwards(call, row, pieces, err)
                                        : add_words_backwards(call, row, pieces, err));
    nh_string *views = pieces->values;
    for (size_t end = pieces->count; first + 1 < end; first++, end--) {
        nh_string held = views[first];
        views[first] = views[end - 1];
        views[end - 1] = held;
    }
    return NH_OK;
}
NH_PY_LIST_KERNEL(split_rows, add_from_start)
NH_PY_LIST_KERNEL(rsplit_rows, add_from_end)

/* Whether the call cuts at every byte of a class, from whichever end. */
static bool find_separators(const nh_call *call, nh_byte_class *class, nh_cut *cut) {
    if (call->args[1].encoding != NH_CONSTANT || NH_ARG(int64_t, call, 1, 0) >= 0)
        return false;
    if (call->binding->arg_count == 2) {
        *class = (nh_byte_class){.has_wide = nh_counts_bytes(call) ? NULL : nh_py_is_space};
        for (int byte = 0; byte <= ' '; byte++)
            if (nh_py_has_space(call, (nh_slice){&(char){(char)byte}, 1}, 0))
                nh_byte_class_add(class, byte);
        *cut = NH_CUT_INTO_WORDS;
        return true;
    }
    nh_slice separator = nh_arg_text(call, 2, 0);
    if (call->args[2].encoding != NH_CONSTANT || separator.size != 1 || separator.data[0] & 0x80)
        return false;
    *class = (nh_byte_class){0};
    nh_byte_class_add(class, separator.data[0]);
    *cut = NH_CUT_AT_EACH;
    return true;
}

static nh_status split(nh_kernel by_rows, nh_call *call, nh_vector *out, nh_error *err) {
    nh_byte_class separators;
    nh_cut cut;
    if (find_separators(call, &separators, &cut))
        return nh_tokenize(call->scratch, call->args, &separators, cut, out, err);
    return by_rows(call, out, err);
}
NH_KERNEL(split_kernel, split(split_rows, call, out, err))
NH_KERNEL(rsplit_kernel, split(rsplit_rows, call, out, err))

static NH_ALWAYS_INLINE bool ends_line(int32_t character) {
    return (character >= '\n' && character <= '\r') || (character >= 0x1c && character <= 0x1e) || character == 0x85 ||
           character == 0x2028 || character == 0x2029;
}

static inline nh_status add_lines(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t start = 0, next; start < text.size; start = next) {
        size_t end = start;
        while (end < text.size && !ends_line(nh_code_point(text, end)))
            end = nh_next_character(text, end);
        next = end < text.size ? nh_next_character(text, end) : end;
        next += next < text.size && text.data[end] == '\r' && text.data[next] == '\n';
        NH_TRY(nh_py_add_part(call, pieces, text, start, NH_ARG(bool, call, 1, row) ? next : end, err));
    }
    return NH_OK;
}
NH_PY_LIST_KERNEL(splitlines_kernel, add_lines)

static inline nh_status add_characters(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset))
        NH_TRY(nh_py_add_part(call, pieces, text, offset, nh_next_character(text, offset), err));
    return NH_OK;
}
NH_PY_LIST_KERNEL(characters_kernel, add_characters)

static NH_ALWAYS_INLINE nh_status partition(bool at_last, nh_call *call, nh_vector *out, nh_error *err) {
    for (size_t row = 0; row < call->count; row++) {
        nh_slice text = nh_arg_text(call, 0, row), separator = nh_arg_text(call, 1, row);
        if (nh_valid(out->validity, row))
            NH_TRY(require_separator(call, separator, err));
        size_t start = at_last ? nh_py_find_last(text, separator) : nh_text_find(text, 0, separator);
        size_t end = start + separator.size;
        if (start == NH_NO_MATCH)
            start = end = at_last ? 0 : text.size;
        nh_put_part(&out->children[0], row, text, 0, start);
        nh_put_part(&out->children[1], row, text, start, end);
        nh_put_part(&out->children[2], row, text, end, text.size);
    }
    return NH_OK;
}
NH_KERNEL(partition_kernel, partition(false, call, out, err))
NH_KERNEL(rpartition_kernel, partition(true, call, out, err))

static nh_status bind_split(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_vector *separator = binding->arg_count > 2 ? nh_constant_arg(binding, 2) : NULL;
    if (binding->arg_count == 2 || (separator && ((const nh_string *)separator->values)->length > 0))
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    NH_TRY(nh_py_bind_text(arena, binding, err));
    return nh_type_list(binding->arg_types[0], &binding->result, err);
}

static nh_status bind_partition(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_py_bind_text(arena, binding, err));
    const nh_type *text = binding->arg_types[0];
    return nh_type_struct((nh_field[]){{"0", text}, {"1", text}, {"2", text}}, 3, &binding->result, err);
}

#define STRIPS(method)                                                                                                 \
    {                                                                                                                  \
        "py_" #method, .signature = "self same any, chars same any? -> self", .flags = NH_PY_TOTAL,                    \
                       .kernel = method##_kernel, .bind = nh_py_bind_text                                              \
    }
#define SPLITS(method)                                                                                                 \
    {                                                                                                                  \
        "py_" #method, .signature = "self same any, maxsplit bigint, sep same any? -> list", .flags = NH_PY_PARTIAL,   \
                       .kernel = method##_kernel, .bind = bind_split                                                   \
    }
#define PARTITIONS(method)                                                                                             \
    {                                                                                                                  \
        "py_" #method, .signature = "self same any, sep same any -> tuple", .flags = NH_PY_PARTIAL,                    \
                       .kernel = method##_kernel, .bind = bind_partition                                               \
    }

static const nh_function functions[] = {
    STRIPS(strip),
    STRIPS(lstrip),
    STRIPS(rstrip),
    SPLITS(split),
    SPLITS(rsplit),
    PARTITIONS(partition),
    PARTITIONS(rpartition),
    {"py_splitlines", .signature = "self string, keepends boolean -> array<string>", .flags = NH_PY_TOTAL,
     .kernel = splitlines_kernel},
    {"py_characters", .signature = "self string -> array<string>", .flags = NH_PY_TOTAL, .kernel = characters_kernel},
};
NH_FAMILY(nh_py_split_functions, "Python's splitting", functions);
