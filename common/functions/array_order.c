/* array_order.c: sorts, reverses and shuffles arrays. Each orders the positions of the elements and gathers once. */
#include "functions/characters.h"
#include "functions/coerce.h"
#include "functions/collection.h"
#include "functions/lambda.h"

/* Reorders `order`, which starts as 0, 1, 2 and so on, within each span of the compact array. */
typedef nh_status arranger(nh_call *call, const nh_vector *compact, uint32_t *order, nh_error *err);

static nh_status rearrange(arranger *arrange, nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(nh_compact(call, call->args, out->validity, out, err));
    size_t count = nh_element_count(out);
    uint32_t *order;
    NH_TAKE(call->scratch, order, count, err);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    NH_TRY(arrange(call, out, order, err));
    return nh_vector_gather(call->scratch, out->children, order, count, out->children, err);
}

/* Sorting by value. */

typedef struct {
    const nh_vector *items;
    bool descending, nulls_first;
} sorting;

static NH_ALWAYS_INLINE bool precedes(nh_layout layout, sorting by, uint32_t a, uint32_t b) {
    return nh_items_relate(NH_LESS, layout, by.items, by.descending ? b : a, by.items, by.descending ? a : b);
}

static NH_ALWAYS_INLINE void merge_sort(nh_layout layout, sorting by, uint32_t *order, size_t count, uint32_t *spare) {
    enum { RUN = 8 };
    for (size_t i = 1; i < count; i++) {
        uint32_t item = order[i];
        size_t place = i;
        for (; place % RUN > 0 && precedes(layout, by, item, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = item;
    }
    for (size_t width = RUN; width < count; width *= 2)
        for (size_t start = 0; start + width < count; start += 2 * width) {
            memcpy(spare, order + start, width * sizeof *order);
            size_t left = 0, right = start + width, end = nh_min(count, right + width), next = start;
            while (left < width && right < end) {
                bool takes_right = precedes(layout, by, order[right], spare[left]);
                order[next++] = takes_right ? order[right] : spare[left];
                right += takes_right;
                left += !takes_right;
            }
            memcpy(order + next, spare + left, (width - left) * sizeof *order);
        }
}

/* Moves the nulls to their end, and gives what is left to sort. */
static nh_span set_nulls_aside(sorting by, nh_span span, uint32_t *order) {
    uint32_t nulls = 0, end = span.offset + span.length;
    for (uint32_t i = span.offset; i < end; i++)
        nulls += !nh_bit(by.items->validity, i);
    nh_span rest = {span.offset + (by.nulls_first ? nulls : 0), span.length - nulls};
    uint32_t next_value = rest.offset, next_null = by.nulls_first ? span.offset : end - nulls;
    for (uint32_t i = span.offset; i < end; i++)
        order[nh_bit(by.items->validity, i) ? next_value++ : next_null++] = i;
    return rest;
}

static NH_ALWAYS_INLINE void sort_spans(nh_layout layout, sorting by, const nh_vector *compact, uint32_t *order,
                                        uint32_t *spare) {
    for (size_t row = 0; row < compact->count; row++) {
        nh_span span = nh_spans(compact)[row];
        if (by.items->validity)
            span = set_nulls_aside(by, span, order);
        merge_sort(layout, by, order + span.offset, span.length, spare);
    }
}

static nh_status sort_by(nh_call *call, sorting by, const nh_vector *compact, uint32_t *order, nh_error *err) {
    uint32_t *spare;
    NH_TAKE(call->scratch, spare, by.items->count, err);
    NH_WITH_LAYOUT(by.items->type->layout, sort_spans, by, compact, order, spare);
    return NH_OK;
}

static nh_status sort_nulls_last(nh_call *call, const nh_vector *compact, uint32_t *order, nh_error *err) {
    return sort_by(call, (sorting){compact->children, false, false}, compact, order, err);
}

static nh_status sort_nulls_lowest(nh_call *call, const nh_vector *compact, uint32_t *order, nh_error *err) {
    bool ascending = call->binding->arg_count == 1 || NH_ARG(bool, call, 1, 0);
    return sort_by(call, (sorting){compact->children, !ascending, ascending}, compact, order, err);
}

/* Sorting by a comparator: a merge sort in which all merges of one width, in all rows, take each step together. */

typedef struct {
    uint32_t row, left, middle, right, end;
} merge;

typedef struct {
    nh_call *call;
    const nh_vector *items;
    const uint32_t *from;
    uint32_t *to;
    merge *merges; /* Those that have yet to finish. */
    size_t count;
} merge_pass;

/* How the head of each merge's right run compares with that of its left. */
static nh_status compare_heads(const merge_pass *pass, nh_vector *out, nh_error *err) {
    nh_arena *scratch = pass->call->scratch;
    uint32_t *picked;
    nh_vector heads[2];
    NH_TAKE(scratch, picked, pass->count, err);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < pass->count; i++)
            picked[i] = pass->from[side == 0 ? pass->merges[i].right : pass->merges[i].left];
        NH_TRY(nh_vector_gather(scratch, pass->items, picked, pass->count, &heads[side], err));
    }
    for (size_t i = 0; i < pass->count; i++)
        picked[i] = pass->merges[i].row;
    const nh_lambda *comparator = nh_arg_lambda(pass->call, 1);
    NH_TRY(comparator->run(comparator, scratch, heads, picked, pass->count, out, err));
    if (nh_vector_has_nulls(out))
        return nh_fail(err, "COMPARATOR_RETURNS_NULL", "the comparator of array_sort gave null instead of a number");
    return NH_OK;
}

static void advance_merges(merge_pass *pass, const int32_t *orders) {
    size_t open = 0;
    for (size_t i = 0; i < pass->count; i++) {
        merge step = pass->merges[i];
        uint32_t *next = pass->to + step.left + (step.right - step.middle);
        *next = pass->from[orders[i] < 0 ? step.right++ : step.left++];
        if (step.left < step.middle && step.right < step.end)
            pass->merges[open++] = step;
        else /* What is left of a right run is in place already. */
            memcpy(next + 1, pass->from + step.left, (step.middle - step.left) * sizeof *next);
    }
    pass->count = open;
}

static void start_merges(merge_pass *pass, const nh_vector *compact, uint32_t width) {
    for (uint32_t row = 0; row < compact->count; row++) {
        uint32_t start = nh_spans(compact)[row].offset, end = start + nh_spans(compact)[row].length;
        for (; start + width < end; start += 2 * width)
            pass->merges[pass->count++] =
                (merge){row, start, start + width, start + width, nh_min(end, start + 2 * width)};
    }
}

static nh_status sort_by_comparator(nh_call *call, const nh_vector *compact, uint32_t *order, nh_error *err) {
    size_t count = nh_element_count(compact);
    uint32_t *before;
    NH_TAKE(call->scratch, before, count, err);
    merge_pass pass = {.call = call, .items = compact->children, .from = before, .to = order};
    NH_TAKE(call->scratch, pass.merges, count / 2, err);
    nh_arena_mark mark = nh_arena_here(call->scratch);
    for (uint32_t width = 1; start_merges(&pass, compact, width), pass.count > 0; width *= 2) {
        memcpy(before, order, count * sizeof *order);
        while (pass.count > 0) {
            nh_vector orders;
            NH_TRY(compare_heads(&pass, &orders, err));
            advance_merges(&pass, orders.values);
            nh_arena_rewind(call->scratch, mark);
        }
    }
    return NH_OK;
}

NH_KERNEL(array_sort_kernel,
          rearrange(call->binding->arg_count == 1 ? sort_nulls_last : sort_by_comparator, call, out, err))
NH_KERNEL(sort_array_kernel, rearrange(sort_nulls_lowest, call, out, err))

static nh_status bind_array_sort(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *element = nh_element_type(binding, 0);
    if (binding->arg_count == 1)
        return nh_require_orderable(binding, element, err);
    if (binding->arg_types[1]->kind != NH_INT32 && binding->arg_types[1]->kind != NH_NULL)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE", "a comparator gives an int");
    binding->arg_types[1] = nh_type_of(NH_INT32);
    binding->flags |= NH_MAY_FAIL;
    return nh_want_lambda(arena, binding, 1, (nh_parameters){2, 2, {element, element}}, err);
}

static nh_status bind_sort_array(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_count > 1 && !binding->constants[1])
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the direction is a constant");
    return nh_require_orderable(binding, nh_element_type(binding, 0), err);
}

/* Other orders. */

static nh_status reverse_spans(NH_UNUSED nh_call *call, const nh_vector *compact, uint32_t *order,
                               NH_UNUSED nh_error *err) {
    for (size_t row = 0; row < compact->count; row++) {
        nh_span span = nh_spans(compact)[row];
        for (uint32_t i = 0; i < span.length; i++)
            order[span.offset + i] = span.offset + span.length - 1 - i;
    }
    return NH_OK;
}
NH_KERNEL(reverse_array_kernel, rearrange(reverse_spans, call, out, err))

static inline nh_status reverse_text_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    char *reversed;
    NH_TAKE(call->scratch, reversed, text.size, err);
    for (size_t start = 0; start < text.size;) {
        size_t end = nh_next_character(text, start);
        for (char *target = reversed + text.size - end; start < end; start++)
            *target++ = text.data[start];
    }
    return NH_PUT(nh_string, out, row, nh_string_view(reversed, text.size));
}
NH_ROW_KERNEL(reverse_text_kernel, reverse_text_row)

static nh_status bind_reverse(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->result->kind == NH_LIST)
        return NH_OK;
    if (!nh_casts_implicitly(binding->result, nh_type_of(NH_STRING)))
        return nh_fail_arg_type(binding, 0, "a string or an array", err);
    binding->result = binding->arg_types[0] = nh_type_of(NH_STRING);
    binding->kernel = reverse_text_kernel;
    return NH_OK;
}

static nh_status shuffle_spans(nh_call *call, const nh_vector *compact, uint32_t *order, NH_UNUSED nh_error *err) {
    for (size_t row = 0; row < compact->count; row++) {
        nh_span span = nh_spans(compact)[row];
        for (uint32_t i = 1; i < span.length; i++) {
            uint32_t *other = order + span.offset + nh_random_next(call->state) % (i + 1);
            order[span.offset + i] = *other;
            *other = span.offset + i;
        }
    }
    return NH_OK;
}
NH_KERNEL(shuffle_kernel, rearrange(shuffle_spans, call, out, err))

static nh_status seed_shuffle(nh_call *call, nh_arena *arena, nh_error *err) {
    int64_t seed = 0; /* The binder chooses one if the user gave none. */
    if (call->binding->arg_count > 1)
        nh_constant_int(call->binding, 1, &seed);
    call->state = nh_arena_copy(arena, &(uint64_t){nh_hash_pair((uint64_t)seed, call->partition)}, sizeof(uint64_t));
    return nh_check_allocated(call->state, err);
}

static nh_status bind_shuffle(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (binding->arg_count > 1 && !nh_constant_int(binding, 1, &(int64_t){0}))
        return nh_fail_binding(binding, err, "SEED_EXPRESSION_IS_UNFOLDABLE", "the seed is a constant integer");
    binding->prepare = seed_shuffle;
    return NH_OK;
}

static const nh_function functions[] = {
    {"array_sort", NULL, "col array, comparator function? -> col",
     "Ascending with nulls last, or by (a, b) -> an int that is negative if a comes first.", .flags = NH_KEEPS_NULLS,
     .kernel = array_sort_kernel, .bind = bind_array_sort},
    {"sort_array", NULL, "col array, asc boolean? -> col", "Ascending or descending, with null as the lowest value.",
     .flags = NH_KEEPS_NULLS, .kernel = sort_array_kernel, .bind = bind_sort_array},
    {"reverse", NULL, "col any -> col", "An array's elements or a string's characters, last first.",
     .flags = NH_KEEPS_NULLS, .kernel = reverse_array_kernel, .bind = bind_reverse},
    {"shuffle", NULL, "col array, seed integral? -> col", "The elements in a random order.",
     .flags = NH_KEEPS_NULLS | NH_VOLATILE, .kernel = shuffle_kernel, .bind = bind_shuffle},
};
NH_FAMILY(nh_array_order_functions, "Ordering arrays", functions);
