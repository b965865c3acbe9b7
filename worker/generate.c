/* generate.c: gives a row for each element of a list or map. When a batch's collections lie end to end in their
 * children, as those that functions build do, the elements are slices of the children and are never copied. */
#include "data/gather.h"
#include "worker/pipeline.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_consumer *out;
    const nh_plan *node;
    nh_program *collection;
    size_t slice_rows;
    size_t *kept_positions;
} generator;

/* How far the collections of one batch have been unrolled. */
typedef struct {
    const nh_batch *input;
    nh_vector collections; /* Flat. */
    bool contiguous;
    uint64_t rows_left;
    size_t next_element; /* If contiguous: in the children. */
    size_t row, position;
} unrolling;

static NH_ALWAYS_INLINE nh_span span_at(const nh_vector *collections, size_t row) {
    return nh_valid(collections->validity, row) ? ((const nh_span *)collections->values)[row] : (nh_span){0};
}

static void survey(unrolling *state, bool outer) {
    uint64_t elements = 0, empty_rows = 0, first = 0;
    bool contiguous = true;
    for (size_t row = 0; row < state->input->row_count; row++) {
        nh_span span = span_at(&state->collections, row);
        if (elements == 0)
            first = span.offset;
        contiguous &= span.length == 0 || span.offset == first + elements;
        elements += span.length;
        empty_rows += span.length == 0;
    }
    uint64_t null_rows = outer ? empty_rows : 0;
    state->contiguous = contiguous && null_rows == 0;
    state->rows_left = elements + null_rows;
    state->next_element = first;
}

/* Names the input row and the element, or NH_NO_ROW, of each of the next `count` output rows. */
static void locate(unrolling *state, bool outer, size_t count, uint32_t *parents, uint32_t *elements) {
    for (size_t filled = 0; filled < count;) {
        nh_span span = span_at(&state->collections, state->row);
        if (span.length == 0 && outer)
            span = (nh_span){NH_NO_ROW, 1};
        size_t taken = nh_min(span.length - state->position, count - filled);
        uint32_t parent = (uint32_t)state->row, first = span.offset + (uint32_t)state->position;
        for (size_t i = 0; i < taken; i++) {
            parents[filled + i] = parent;
            elements[filled + i] = first + (uint32_t)i;
        }
        filled += taken;
        state->position += taken;
        if (state->position == span.length) {
            state->row++;
            state->position = 0;
        }
    }
}

static nh_status make_positions(nh_arena *arena, const unrolling *state, const uint32_t *parents,
                                const uint32_t *elements, size_t count, nh_vector *out, nh_error *err) {
    NH_TRY(nh_vector_new(arena, nh_type_of(NH_INT32), count, out, err));
    const nh_span *spans = state->collections.values;
    uint32_t *positions = out->values;
    for (size_t i = 0; i < count; i++)
        positions[i] = elements[i] - spans[parents[i]].offset;
    if (state->contiguous)
        return NH_OK;
    NH_TRY(nh_vector_own_validity(arena, out, err));
    for (size_t i = 0; i < count; i++)
        if (elements[i] == NH_NO_ROW)
            nh_bit_clear(out->validity, i);
    return NH_OK;
}

/* The fields of a null struct are arbitrary, so they take on its nulls. */
static nh_status spread_fields(nh_arena *arena, const nh_vector *structs, nh_vector *out, nh_error *err) {
    for (size_t i = 0; i < structs->type->field_count; i++) {
        out[i] = structs->children[i];
        out[i].count = structs->count;
        if (!structs->validity)
            continue;
        NH_TRY(nh_vector_own_validity(arena, &out[i], err));
        for (size_t word = 0; word < nh_bitmap_words(structs->count); word++)
            out[i].validity[word] &= structs->validity[word];
    }
    return NH_OK;
}

static nh_status take_elements(nh_arena *arena, const unrolling *state, size_t child, const uint32_t *elements,
                               size_t count, nh_vector *out, nh_error *err) {
    const nh_vector *source = &state->collections.children[child];
    return state->contiguous ? nh_vector_slice(arena, source, state->next_element, count, out, err)
                             : nh_vector_gather_or_null(arena, source, elements, count, out, err);
}

static nh_status push_next(generator *self, unrolling *state, size_t count, nh_error *err) {
    const nh_generate *generate = &self->node->generate;
    nh_arena *scratch = &self->task->scratch;
    uint32_t *parents, *elements;
    NH_TAKE(scratch, parents, count, err);
    NH_TAKE(scratch, elements, count, err);
    if (!state->contiguous || generate->kept_count > 0 || generate->with_position)
        locate(state, generate->outer, count, parents, elements);

    nh_batch batch;
    NH_TRY(nh_batch_new(scratch, self->node->columns.count, count, &batch, err));
    nh_vector *column = batch.columns;
    for (size_t i = 0; i < generate->kept_count; i++)
        NH_TRY(
            nh_vector_gather(scratch, &state->input->columns[self->kept_positions[i]], parents, count, column++, err));
    if (generate->with_position)
        NH_TRY(make_positions(scratch, state, parents, elements, count, column++, err));
    if (generate->inline_fields) {
        nh_vector structs;
        NH_TRY(take_elements(scratch, state, 0, elements, count, &structs, err));
        NH_TRY(spread_fields(scratch, &structs, column, err));
    } else {
        for (size_t i = 0; i < state->collections.type->field_count; i++)
            NH_TRY(take_elements(scratch, state, i, elements, count, column++, err));
    }
    state->next_element += count;
    state->rows_left -= count;
    return nh_push(self->task, self->out, &batch, err);
}

static nh_status unroll(generator *self, const nh_batch *batch, nh_error *err) {
    nh_arena *scratch = &self->task->scratch;
    unrolling state = {.input = batch};
    nh_batch computed;
    NH_TRY(nh_program_run(self->collection, scratch, batch, &computed, err));
    NH_TRY(nh_vector_flatten(scratch, &computed.columns[0], &state.collections, err));
    survey(&state, self->node->generate.outer);
    size_t batch_rows = self->task->spec->batch_rows;
    size_t fitting = batch->row_count * (batch_rows - batch_rows / 8) / nh_max(state.rows_left, 1);
    self->slice_rows = nh_min(nh_max(fitting, 1), nh_min(2 * self->slice_rows, batch_rows));
    while (state.rows_left > 0 && !self->out->satisfied) {
        nh_arena_mark mark = nh_arena_here(scratch);
        NH_TRY(push_next(self, &state, nh_min(state.rows_left, batch_rows), err));
        nh_arena_rewind(scratch, mark);
    }
    return NH_OK;
}

/* Collections are computed a slice at a time, sized to give about one batch. Those of a whole batch would push the
 * tables of later steps out of the cache, and long ones would take unbounded memory. */
static nh_status generator_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    generator *self = (generator *)consumer;
    nh_arena *scratch = &self->task->scratch;
    for (size_t first = 0; first < batch->row_count && !consumer->satisfied;) {
        nh_arena_mark mark = nh_arena_here(scratch);
        nh_batch slice;
        NH_TRY(nh_batch_slice(scratch, batch, first, nh_min(self->slice_rows, batch->row_count - first), &slice, err));
        NH_TRY(unroll(self, &slice, err));
        nh_arena_rewind(scratch, mark);
        first += slice.row_count;
        consumer->satisfied = self->out->satisfied;
    }
    return NH_OK;
}

nh_status nh_run_generate(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    const nh_generate *generate = &node->generate;
    generator self = {.consumer.push = generator_push, .task = task, .out = out, .node = node, .slice_rows = 1};
    NH_TRY(nh_program_compile(&task->eval, node->input->columns, &generate->collection, 1, &self.collection, err));
    NH_TAKE(task->eval.arena, self.kept_positions, generate->kept_count, err);
    for (size_t i = 0; i < generate->kept_count; i++)
        self.kept_positions[i] = nh_columns_find(node->input->columns, generate->kept[i]);
    return nh_run_node(task, node->input, &self.consumer, err);
}
