#include "base/map.h"
#include "data/gather.h"
#include "eval/program.h"
#include "functions/membership.h"

static nh_status run_column(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    *out = frame->input->columns[step->position];
    return out->encoding == NH_DICTIONARY ? nh_vector_flatten(frame->scratch, out, out, err) : NH_OK;
}

/* The register was filled before the program started. */
static nh_status run_lent(NH_UNUSED nh_step *step, NH_UNUSED const nh_frame *frame, NH_UNUSED nh_vector *out,
                          NH_UNUSED nh_error *err) {
    return NH_OK;
}

static nh_status run_literal(nh_step *step, const nh_frame *frame, nh_vector *out, NH_UNUSED nh_error *err) {
    *out = step->expr->literal;
    out->count = frame->input->row_count;
    return NH_OK;
}

/* Where every argument is present. None is a null constant. */
static nh_status combine_validity(const nh_call *call, nh_vector *out, nh_error *err) {
    for (size_t i = 0; i < call->binding->arg_count; i++) {
        uint64_t *bits = call->args[i].encoding == NH_FLAT ? call->args[i].validity : NULL, *so_far = out->validity;
        if (!bits || bits == so_far)
            continue;
        out->validity = bits;
        if (!so_far)
            continue;
        NH_TAKE(call->scratch, out->validity, nh_bitmap_words(call->count), err);
        for (size_t word = 0; word < nh_bitmap_words(call->count); word++)
            out->validity[word] = so_far[word] & bits[word];
    }
    return NH_OK;
}

static nh_status run_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const nh_binding *binding = call->binding;
    bool keeps_nulls = binding->flags & NH_KEEPS_NULLS;
    for (size_t i = 0; keeps_nulls && i < binding->arg_count; i++) {
        if (call->args[i].encoding == NH_CONSTANT && !nh_valid(call->args[i].validity, 0))
            return nh_vector_null(call->scratch, binding->result, out, err);
    }
    NH_TRY(nh_vector_new(call->scratch, binding->result, call->count, out, err));
    if (keeps_nulls)
        NH_TRY(combine_validity(call, out, err));
    NH_TRY(binding->kernel(call, out, err));
    assert(out->type == binding->result && out->encoding != NH_DICTIONARY);
    return NH_OK;
}

/* A long list of literals would otherwise cost each batch more than its rows do. */
static size_t count_evaluated_args(const nh_expr *call) {
    return call->kind == NH_EXPR_CALL && nh_has_hashed_items(&call->binding) ? 1 : call->arg_count;
}

nh_status nh_run_on_args(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    size_t arg_count = count_evaluated_args(step->expr);
    bool is_constant = step->expr->kind == NH_EXPR_CALL && !(step->call.binding->flags & NH_VOLATILE);
    for (size_t i = 0; i < arg_count; i++)
        is_constant &= step->args[i].encoding == NH_CONSTANT;
    for (size_t i = 0; is_constant && i < arg_count; i++)
        step->args[i].count = 1;
    step->call.scratch = frame->scratch;
    step->call.count = is_constant ? 1 : frame->input->row_count;
    step->call.args = step->args;
    NH_TRY(run_kernel(&step->call, out, err));
    if (is_constant)
        out->encoding = NH_CONSTANT;
    out->count = frame->input->row_count;
    return NH_OK;
}

static nh_status run_call(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    for (size_t i = 0, count = count_evaluated_args(step->expr); i < count; i++)
        step->args[i] = frame->registers[step->operands[i].source];
    return nh_run_on_args(step, frame, out, err);
}

nh_status nh_program_run(nh_program *program, nh_arena *scratch, const nh_batch *input, nh_batch *out, nh_error *err) {
    nh_frame frame = {scratch, input, program->registers};
    for (size_t i = 0; i < program->step_count; i++)
        NH_TRY(program->steps[i].run(&program->steps[i], &frame, &program->registers[i], err));
    NH_TRY(nh_batch_new(scratch, program->output_count, input->row_count, out, err));
    for (size_t i = 0; i < program->output_count; i++) {
        nh_program_output output = program->outputs[i];
        assert(!output.is_input || output.source < input->column_count);
        out->columns[i] = (output.is_input ? input->columns : program->registers)[output.source];
    }
    return NH_OK;
}

static nh_status bind_user_function(const nh_eval_context *context, const nh_expr *expr, const nh_binding **out,
                                    nh_error *err) {
    if (!context->user_code)
        return nh_fail(err, "UNRESOLVED_ROUTINE", "the code of function \"%s\" is not here", expr->user.name);
    nh_binding *binding;
    const nh_vector **constants;
    NH_NEW(context->arena, binding, 1, err);
    NH_NEW(context->arena, constants, expr->arg_count, err);
    NH_TAKE(context->arena, binding->arg_types, expr->arg_count, err);
    for (size_t i = 0; i < expr->arg_count; i++)
        binding->arg_types[i] = expr->args[i]->type;
    binding->arg_count = expr->arg_count;
    binding->constants = constants;
    binding->result = expr->type;
    binding->aggregator.saved_type = expr->user.saved_type;
    *out = binding;
    return context->user_code->bind(context->user_code, &expr->user, context->arena, binding, err);
}

nh_status nh_call_open(const nh_eval_context *context, const nh_expr *expr, nh_call *out, nh_error *err) {
    *out = (nh_call){.binding = &expr->binding, .settings = context->settings, .partition = context->partition};
    if (expr->kind == NH_EXPR_USER)
        NH_TRY(bind_user_function(context, expr, &out->binding, err));
    return out->binding->prepare ? out->binding->prepare(out, context->arena, err) : NH_OK;
}

typedef struct compiler compiler;

/* The lambda whose body is being compiled. */
typedef struct {
    const nh_expr *expr;
    uint64_t parameters; /* A bit for the number of each. */
    nh_closure *closure;
    compiler *outer;
} enclosure;

struct compiler {
    const nh_eval_context *context;
    nh_columns input;
    const nh_map *columns; /* From an id to the column in `input`. */
    nh_program *program;
    nh_map computed;         /* From an expression's hash to its register, plus one. */
    const enclosure *within; /* Or NULL. */
    compiler *lender;        /* Of the program that this one is an operand in, or NULL. */
};

/* The register that has the expression's value, or NH_NOT_FOUND. */
static size_t find_computed(const compiler *self, const nh_expr *expr) {
    uintptr_t known = (uintptr_t)nh_map_get(&self->computed, expr->hash);
    bool is_same = known && !(expr->flags & NH_VOLATILE) && nh_expr_equal(self->program->steps[known - 1].expr, expr);
    return is_same ? known - 1 : NH_NOT_FOUND;
}

/* Whether this program, or one around it, has computed the expression already. */
static bool is_computed(const compiler *self, const nh_expr *expr) {
    if (find_computed(self, expr) != NH_NOT_FOUND)
        return true;
    if (self->lender)
        return is_computed(self->lender, expr);
    return self->within && !(expr->free_parameters & self->within->parameters) &&
           is_computed(self->within->outer, expr);
}

static nh_status compile_expr(compiler *self, const nh_expr *expr, size_t *out, nh_error *err);
static nh_status compile_program(compiler *self, const nh_expr *const *exprs, size_t count, nh_error *err);

static nh_status add_step(compiler *self, const nh_step *step, size_t *out, nh_error *err) {
    *out = self->program->step_count;
    NH_PUSH(self->context->arena, self->program->steps, self->program->step_count, *step, err);
    return NH_OK;
}

static nh_status note_use(compiler *self, size_t position, nh_error *err) {
    NH_PUSH(self->context->arena, self->program->used_columns, self->program->used_count, position, err);
    return NH_OK;
}

static nh_status compile_column(compiler *self, nh_step *step, nh_error *err) {
    const nh_column *column = nh_map_get(self->columns, step->expr->column.id);
    if (!column)
        return nh_fail(err, "INVALID_PLAN", "column \"%s\" is not in the input", step->expr->column.name);
    step->position = (size_t)(column - self->input.items);
    return note_use(self, step->position, err);
}

/* Whether a part of a lambda's body can be computed outside it, once a row instead of once an element. */
static bool is_captured(const compiler *self, const nh_expr *expr) {
    return self->within && expr->kind != NH_EXPR_LITERAL && expr->kind != NH_EXPR_LAMBDA &&
           !(expr->free_parameters & self->within->parameters) &&
           (!(expr->flags & (NH_MAY_FAIL | NH_VOLATILE)) || is_computed(self->within->outer, expr));
}

static nh_status compile_loan(compiler *self, nh_step *step, nh_error *err) {
    nh_loan loan = {.target = self->program->step_count};
    step->run = run_lent;
    NH_TRY(compile_expr(self->lender, step->expr, &loan.source, err));
    NH_PUSH(self->context->arena, self->program->loans, self->program->loan_count, loan, err);
    return NH_OK;
}

static nh_status compile_capture(compiler *self, nh_step *step, nh_error *err) {
    nh_closure *closure = self->within->closure;
    size_t source;
    NH_TRY(compile_expr(self->within->outer, step->expr, &source, err));
    step->position = closure->lambda.parameter_count + closure->capture_count;
    NH_PUSH(self->context->arena, closure->captures, closure->capture_count, source, err);
    return note_use(self, step->position, err);
}

static nh_status compile_parameter(compiler *self, nh_step *step, nh_error *err) {
    for (; self->within && step->position + 1 < self->within->expr->arg_count; step->position++)
        if (nh_expr_equal(self->within->expr->args[step->position], step->expr))
            return note_use(self, step->position, err);
    return nh_fail(err, "INVALID_PLAN", "parameter \"%s\" is outside its lambda", step->expr->parameter.name);
}

static nh_status compile_lambda(compiler *self, nh_step *step, nh_error *err) {
    size_t count = step->expr->arg_count - 1;
    NH_NEW(self->context->arena, step->closure, 1, err);
    step->closure->lambda.parameter_count = count;
    step->run = nh_run_closure;
    enclosure within = {.expr = step->expr, .closure = step->closure, .outer = self};
    for (size_t i = 0; i < count; i++)
        within.parameters |= step->expr->args[i]->free_parameters;
    compiler inner = {.context = self->context, .within = &within};
    NH_TRY(compile_program(&inner, &step->expr->args[count], 1, err));
    step->closure->body = inner.program;
    return NH_OK;
}

/* Whether it works on fixed-width values alone, or compares strings. */
static bool is_cheap(const nh_expr *expr) {
    if (expr->arg_count > 0 && expr->type->layout >= NH_LAYOUT_STRING)
        return false;
    for (size_t i = 0; i < expr->arg_count; i++) {
        const nh_expr *arg = expr->args[i];
        if (!is_cheap(arg) || (arg->type->layout >= NH_LAYOUT_STRING && !nh_expr_is_call(expr, "=")))
            return false;
    }
    return true;
}

static nh_status compile_operand(compiler *self, const nh_expr *expr, bool may_be_skipped, nh_operand *out,
                                 nh_error *err) {
    enum { LARGEST_CHEAP_SIZE = 32 };
    out->type = expr->type;
    out->is_cheap =
        may_be_skipped && !(expr->flags & NH_VOLATILE) && expr->size <= LARGEST_CHEAP_SIZE && is_cheap(expr);
    if (!may_be_skipped || find_computed(self, expr) != NH_NOT_FOUND || (out->is_cheap && !(expr->flags & NH_MAY_FAIL)))
        return compile_expr(self, expr, &out->source, err);
    compiler inner = {.context = self->context,
                      .input = self->input,
                      .columns = self->columns,
                      .within = self->within,
                      .lender = self};
    NH_TRY(compile_program(&inner, &expr, 1, err));
    out->program = inner.program;
    for (size_t i = 0; i < inner.program->used_count; i++)
        NH_TRY(note_use(self, inner.program->used_columns[i], err));
    return NH_OK;
}

static nh_status compile_call(compiler *self, nh_step *step, nh_error *err) {
    const nh_expr *expr = step->expr;
    if (nh_expr_is_aggregate(expr))
        return nh_fail(err, "MISSING_GROUP_BY", "an aggregate function cannot be used here");
    nh_form form = expr->kind == NH_EXPR_CALL ? expr->binding.function->form : NH_EAGER;
    size_t arg_count = count_evaluated_args(expr);
    NH_NEW(self->context->arena, step->operands, arg_count, err);
    /* Helpers of kernels go through all the arguments of a binding, so those that are not evaluated stay empty. */
    NH_NEW(self->context->arena, step->args, expr->arg_count + 1, err);
    for (size_t i = 0; i < arg_count; i++)
        NH_TRY(compile_operand(self, expr->args[i], form != NH_EAGER && i > 0, &step->operands[i], err));
    step->run = form == NH_EAGER ? run_call : nh_form_runner(form);
    return form == NH_EAGER || expr->binding.kernel ? nh_call_open(self->context, expr, &step->call, err) : NH_OK;
}

static nh_status compile_step(compiler *self, nh_step *step, nh_error *err) {
    step->run = step->expr->kind == NH_EXPR_LITERAL ? run_literal : run_column;
    if (step->expr->kind == NH_EXPR_CALL && self->lender && is_computed(self->lender, step->expr))
        return compile_loan(self, step, err);
    if (is_captured(self, step->expr))
        return compile_capture(self, step, err);
    switch (step->expr->kind) {
    case NH_EXPR_LITERAL: return NH_OK;
    case NH_EXPR_COLUMN: return compile_column(self, step, err);
    case NH_EXPR_PARAMETER: return compile_parameter(self, step, err);
    case NH_EXPR_LAMBDA: return compile_lambda(self, step, err);
    default: return compile_call(self, step, err);
    }
}

static nh_status compile_expr(compiler *self, const nh_expr *expr, size_t *out, nh_error *err) {
    *out = find_computed(self, expr);
    if (*out != NH_NOT_FOUND)
        return NH_OK;
    nh_step step = {.expr = expr};
    NH_TRY(compile_step(self, &step, err));
    NH_TRY(add_step(self, &step, out, err));
    return nh_map_put(self->context->arena, &self->computed, expr->hash, (void *)(*out + 1), err);
}

static nh_status compile_output(compiler *self, const nh_expr *expr, nh_program_output *out, nh_error *err) {
    nh_step step = {.expr = expr};
    out->is_input = expr->kind == NH_EXPR_COLUMN && !self->within;
    NH_TRY(out->is_input ? compile_column(self, &step, err) : compile_expr(self, expr, &step.position, err));
    out->source = (uint32_t)step.position;
    return NH_OK;
}

static nh_status compile_program(compiler *self, const nh_expr *const *exprs, size_t count, nh_error *err) {
    nh_arena *arena = self->context->arena;
    NH_NEW(arena, self->program, 1, err);
    nh_program *program = self->program;
    NH_TAKE(arena, program->outputs, count, err);
    program->output_count = count;
    for (size_t i = 0; i < count; i++)
        NH_TRY(compile_output(self, exprs[i], &program->outputs[i], err));
    NH_TAKE(arena, program->registers, program->step_count, err);
    return NH_OK;
}

nh_status nh_program_compile(const nh_eval_context *context, nh_columns input, const nh_expr *const *exprs,
                             size_t count, nh_program **out, nh_error *err) {
    nh_map columns = {0};
    NH_TRY(nh_map_reserve(context->arena, &columns, input.count, err));
    for (size_t i = 0; i < input.count; i++)
        NH_TRY(nh_map_put(context->arena, &columns, input.items[i].id, &input.items[i], err));
    compiler self = {.context = context, .input = input, .columns = &columns};
    NH_TRY(compile_program(&self, exprs, count, err));
    *out = self.program;
    return NH_OK;
}

static nh_status fold(nh_planner *planner, const nh_eval_context *context, const nh_expr *expr, const nh_expr **out,
                      nh_error *err) {
    nh_program *program;
    nh_batch result;
    NH_TRY(nh_program_compile(context, (nh_columns){0}, &expr, 1, &program, err));
    NH_TRY(nh_program_run(program, context->arena, &(nh_batch){.row_count = 1}, &result, err));
    return nh_expr_literal(planner, result.columns, out, err);
}

nh_status nh_eval_constant(nh_planner *planner, const nh_settings *settings, const nh_expr *expr, const nh_expr **out,
                           nh_error *err) {
    if (expr->kind == NH_EXPR_LITERAL) {
        *out = expr;
        return NH_OK;
    }
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = fold(planner, &(nh_eval_context){.arena = &arena, .settings = settings}, expr, out, err);
    nh_arena_free(&arena);
    return status;
}
