/* fold.c: aggregate(array, start, merge, finish). Round n merges the nth element of every array that has one, so the
 * lambda runs as often as the longest array is long. */
#include "functions/collection.h"
#include "functions/lambda.h"

typedef struct {
    nh_call *call;
    nh_arena work, spare; /* Each round leaves garbage, so the accumulators move from one to the other now and then. */
    size_t work_limit_bytes;
    nh_vector accumulators; /* Of the rows that are still open. */
    uint32_t *rows;
    nh_vector *results; /* The accumulators that each round closed, in the call's scratch. */
    size_t result_count;
    nh_pick *picks; /* Where each row's is. */
} folding;

static nh_status add_result(folding *self, const nh_vector *values, nh_error *err) {
    nh_vector kept;
    NH_TRY(nh_vector_copy(self->call->scratch, values, &kept, err));
    NH_PUSH(self->call->scratch, self->results, self->result_count, kept, err);
    return NH_OK;
}

static nh_status close_rows(folding *self, const uint32_t *places, size_t count, nh_error *err) {
    const nh_call *call = self->call;
    nh_vector closed;
    uint32_t *rows;
    NH_TAKE(&self->work, rows, count, err);
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = self->rows[places[i]];
        self->picks[rows[i]] = (nh_pick){(uint32_t)self->result_count, i};
    }
    NH_TRY(nh_vector_gather(&self->work, &self->accumulators, places, count, &closed, err));
    if (call->binding->arg_count == 3)
        return add_result(self, &closed, err);
    const nh_lambda *finish = nh_arg_lambda(call, 3);
    nh_vector finished;
    NH_TRY(finish->run(finish, &self->work, &closed, rows, count, &finished, err));
    return add_result(self, &finished, err);
}

/* Closes the rows whose arrays end before the position. */
static nh_status close_ended(folding *self, size_t position, nh_error *err) {
    size_t count = self->accumulators.count, open_count = 0, ended_count = 0;
    uint32_t *open, *ended;
    NH_TAKE(&self->work, open, count, err);
    NH_TAKE(&self->work, ended, count, err);
    for (uint32_t i = 0; i < count; i++) {
        bool goes_on = position < NH_ARG(nh_span, self->call, 0, self->rows[i]).length;
        *(goes_on ? &open[open_count++] : &ended[ended_count++]) = i;
    }
    if (ended_count == 0)
        return NH_OK;
    NH_TRY(close_rows(self, ended, ended_count, err));
    for (size_t i = 0; i < open_count; i++)
        self->rows[i] = self->rows[open[i]];
    return nh_vector_gather(&self->work, &self->accumulators, open, open_count, &self->accumulators, err);
}

static nh_status merge_position(folding *self, size_t position, nh_error *err) {
    const nh_call *call = self->call;
    const nh_lambda *merge = nh_arg_lambda(call, 2);
    nh_vector parameters[2] = {self->accumulators};
    size_t count = parameters->count;
    uint32_t *items;
    NH_TAKE(&self->work, items, count, err);
    for (size_t i = 0; i < count; i++)
        items[i] = NH_ARG(nh_span, call, 0, self->rows[i]).offset + (uint32_t)position;
    NH_TRY(nh_vector_gather(&self->work, call->args->children, items, count, &parameters[1], err));
    return merge->run(merge, &self->work, parameters, self->rows, count, &self->accumulators, err);
}

static nh_status collect_garbage(folding *self, nh_error *err) {
    if (self->work.held_bytes <= self->work_limit_bytes)
        return NH_OK;
    NH_TRY(nh_vector_copy(&self->spare, &self->accumulators, &self->accumulators, err));
    nh_arena_free(&self->work);
    self->work = self->spare;
    self->spare = nh_arena_empty(self->work.budget);
    self->work_limit_bytes = nh_max(self->work_limit_bytes, 4 * self->work.held_bytes);
    return NH_OK;
}

static nh_status fold(folding *self, nh_vector *out, nh_error *err) {
    nh_call *call = self->call;
    nh_vector null;
    NH_TAKE(call->scratch, self->rows, call->count, err);
    NH_NEW(call->scratch, self->picks, call->count, err);
    NH_TRY(nh_vector_null(call->scratch, out->type, &null, err));
    NH_TRY(add_result(self, &null, err));
    size_t count = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        self->rows[count] = row;
        count += !nh_arg_is_null(call, 0, row);
    }
    NH_TRY(nh_vector_gather(call->scratch, &call->args[1], self->rows, count, &self->accumulators, err));
    NH_TRY(nh_vector_flatten(call->scratch, &self->accumulators, &self->accumulators, err));
    for (size_t position = 0; self->accumulators.count > 0; position++) {
        NH_TRY(close_ended(self, position, err));
        NH_TRY(merge_position(self, position, err));
        NH_TRY(collect_garbage(self, err));
    }
    return nh_vector_interleave(call->scratch, self->results, self->result_count, self->picks, call->count, out, err);
}

static nh_status fold_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    enum { FIRST_LIMIT_BYTES = 2 << 20 };
    nh_arena empty = nh_arena_empty(call->scratch->budget);
    folding self = {.call = call, .work = empty, .spare = empty, .work_limit_bytes = FIRST_LIMIT_BYTES};
    nh_status status = fold(&self, out, err);
    nh_arena_free(&self.work);
    nh_arena_free(&self.spare);
    return status;
}

static nh_status bind_fold(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *accumulator = binding->arg_types[1], *merged = binding->arg_types[2];
    if (merged->kind != NH_NULL && !nh_have_same_shape(accumulator, merged))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                               "the lambda must give %s, as the initial value is; cast one of them",
                               nh_type_label(accumulator).text);
    binding->arg_types[2] = accumulator;
    binding->result = binding->arg_types[binding->arg_count - 1];
    NH_TRY(nh_want_lambda(arena, binding, 2, (nh_parameters){2, 2, {accumulator, nh_element_type(binding, 0)}}, err));
    return nh_want_lambda(arena, binding, 3, (nh_parameters){1, 1, {accumulator}}, err);
}

static const nh_function functions[] = {
    {"aggregate", "reduce", "col array, initialValue any, merge function, finish function? -> any",
     "Folds the elements from the left with (accumulator, x) -> ..., and then applies accumulator -> ....",
     .kernel = fold_kernel, .bind = bind_fold},
};
NH_FAMILY(nh_fold_functions, "Folding arrays", functions);
