/* closure.c: runs the body of a lambda on the elements of a whole batch at once. */
#include "data/gather.h"
#include "eval/program.h"

static nh_status run_body(const nh_lambda *lambda, nh_arena *arena, const nh_vector *parameters, const uint32_t *rows,
                          size_t count, nh_vector *out, nh_error *err) {
    const nh_closure *closure = (const nh_closure *)lambda;
    if (count == 0)
        return nh_vector_new(arena, lambda->result, 0, out, err);
    nh_batch input, result;
    NH_TRY(nh_batch_new(arena, lambda->parameter_count + closure->capture_count, count, &input, err));
    memcpy(input.columns, parameters, lambda->parameter_count * sizeof *parameters);
    for (size_t i = 0; i < closure->capture_count; i++)
        NH_TRY(nh_vector_gather(arena, &closure->registers[closure->captures[i]], rows, count,
                                &input.columns[lambda->parameter_count + i], err));
    NH_TRY(nh_program_run(closure->body, arena, &input, &result, err));
    return nh_vector_flatten(arena, result.columns, out, err);
}

nh_status nh_run_closure(nh_step *step, const nh_frame *frame, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_closure *closure = step->closure;
    closure->lambda.result = step->expr->type;
    closure->lambda.run = run_body;
    closure->registers = frame->registers;
    bool is_constant = !(step->expr->flags & NH_VOLATILE);
    for (size_t i = 0; i < closure->capture_count; i++)
        is_constant &= frame->registers[closure->captures[i]].encoding == NH_CONSTANT;
    *out = (nh_vector){.type = step->expr->type,
                       .encoding = is_constant ? NH_CONSTANT : NH_FLAT,
                       .count = frame->input->row_count,
                       .values = &closure->lambda};
    return NH_OK;
}
