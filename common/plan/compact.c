/* compact.c: within a run, each computed column is replaced by its definition. The evaluator computes equal parts of
 * one projection once, so such copies cost no work, except where it may skip them. Where a copy would be wrong, dear
 * or large, the projection so far is made and the next starts on it. */
#include "plan/compact.h"
#include "plan/dag.h"

/* Shorter runs are left to the optimiser, which copies nothing. */
enum { SHORTEST_RUN = 32, MOST_COPIED_PARTS = 64 };

typedef struct {
    nh_planner *planner;
    nh_arena *scratch;
    nh_error *err;
    const nh_plan *base;
    nh_map definitions; /* From the id of each column computed since `base`, to its expression over that. */
} merger;

static bool passes_on(const nh_output *output) {
    return output->expr->kind == NH_EXPR_COLUMN && output->expr->column.id == output->id;
}

static bool is_fixed_width(const nh_expr *expr) {
    bool fixed = expr->type->layout < NH_LAYOUT_STRING;
    for (size_t i = 0; fixed && i < expr->arg_count; i++)
        fixed = is_fixed_width(expr->args[i]);
    return fixed;
}

/* `room` is how many more parts may be copied. */
static bool can_inline(const merger *self, const nh_expr *expr, bool may_be_skipped, uint64_t *room) {
    const nh_expr *definition = expr->kind == NH_EXPR_COLUMN ? nh_map_get(&self->definitions, expr->column.id) : NULL;
    if (definition) {
        if (definition->flags & NH_VOLATILE || definition->size - 1 > *room)
            return false;
        *room -= definition->size - 1;
        return definition->size == 1 || !may_be_skipped || is_fixed_width(definition);
    }
    bool skips = expr->kind == NH_EXPR_CALL && expr->binding.function->form != NH_EAGER;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!can_inline(self, expr->args[i], may_be_skipped || (skips && i > 0) || expr->kind == NH_EXPR_LAMBDA, room))
            return false;
    return true;
}

static nh_status inline_column(NH_UNUSED nh_planner *planner, void *definitions, const nh_expr **expr,
                               NH_UNUSED nh_error *err) {
    const nh_expr *definition = (*expr)->kind == NH_EXPR_COLUMN ? nh_map_get(definitions, (*expr)->column.id) : NULL;
    if (definition)
        *expr = definition;
    return NH_OK;
}

/* Takes in the next projection, unless *fits comes back false. A function may refuse a literal where it took a column,
 * which is no fault of the plan. */
static nh_status absorb(merger *self, nh_project step, bool *fits) {
    nh_output *computed = NULL;
    size_t count = 0;
    *fits = false;
    for (size_t i = 0; i < step.count; i++) {
        nh_output output = step.outputs[i];
        if (passes_on(&output))
            continue;
        if (!can_inline(self, output.expr, false, &(uint64_t){MOST_COPIED_PARTS}))
            return NH_OK;
        if (nh_expr_rewrite(self->planner, &output.expr, inline_column, &self->definitions, self->err) != NH_OK)
            return nh_error_is(self->err, "OUT_OF_MEMORY") ? NH_FAILED : NH_OK;
        NH_PUSH(self->scratch, computed, count, output, self->err);
    }
    for (size_t i = 0; i < count; i++)
        NH_TRY(nh_map_put(self->scratch, &self->definitions, computed[i].id, computed[i].expr, self->err));
    *fits = true;
    return NH_OK;
}

/* Makes the last projection that was taken in, on the base, and starts again from there. */
static nh_status flush(merger *self, nh_project last) {
    nh_output *outputs;
    NH_TAKE(self->scratch, outputs, last.count, self->err);
    for (size_t i = 0; i < last.count; i++) {
        const nh_expr *definition = nh_map_get(&self->definitions, last.outputs[i].id);
        outputs[i] = last.outputs[i];
        if (definition)
            outputs[i].expr = definition;
    }
    self->definitions = (nh_map){0};
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = self->base, .project = {outputs, last.count}};
    return nh_plan_make(self->planner, &draft, &self->base, self->err);
}

/* The run ends at `top`, and starts on the base. */
static nh_status merge_run(merger *self, const nh_plan *top, size_t length) {
    const nh_plan **steps;
    NH_TAKE(self->scratch, steps, length, self->err);
    for (size_t i = length; i-- > 0; top = top->input)
        steps[i] = top;
    for (size_t i = 0; i < length;) {
        bool fits;
        NH_TRY(absorb(self, steps[i]->project, &fits));
        assert(fits || self->definitions.count > 0);
        if (fits)
            i++;
        else
            NH_TRY(flush(self, steps[i - 1]->project));
    }
    return flush(self, steps[length - 1]->project);
}

typedef struct {
    const nh_plan *made;
    size_t run_length;  /* Of the projections that end here, if it is one. */
    size_t run_base;    /* The position of the node below them. */
    bool run_continues; /* Into its only user, which will make it. */
} node_state;

static void find_runs(const nh_dag *dag, node_state *states) {
    for (size_t i = 0; i < dag->count; i++) {
        const nh_plan *node = dag->nodes[i]->plan;
        if (node->kind != NH_PLAN_PROJECT)
            continue;
        size_t below = nh_dag_position(dag, node->input);
        bool joins = states[below].run_length > 0 && dag->nodes[below]->use_count == 1;
        states[below].run_continues = joins;
        states[i].run_length = 1 + (joins ? states[below].run_length : 0);
        states[i].run_base = joins ? states[below].run_base : below;
    }
}

/* A short run is made step by step after all. */
static void release_short_runs(const nh_dag *dag, node_state *states) {
    for (size_t i = dag->count; i-- > 0;)
        if (states[i].run_length > 1 && states[i].run_length < SHORTEST_RUN && !states[i].run_continues)
            states[nh_dag_position(dag, dag->nodes[i]->plan->input)].run_continues = false;
}

static nh_status compact(nh_planner *planner, nh_arena *scratch, const nh_plan **root, nh_error *err) {
    nh_dag dag;
    node_state *states;
    NH_TRY(nh_dag_list(scratch, root, 1, &dag, err));
    NH_NEW(scratch, states, dag.count, err);
    find_runs(&dag, states);
    release_short_runs(&dag, states);
    for (size_t i = 0; i < dag.count; i++) {
        const nh_plan *node = dag.nodes[i]->plan, **inputs;
        if (states[i].run_continues)
            continue;
        if (states[i].run_length >= SHORTEST_RUN) {
            merger self = {planner, scratch, err, .base = states[states[i].run_base].made};
            NH_TRY(merge_run(&self, node, states[i].run_length));
            states[i].made = self.base;
            continue;
        }
        NH_TAKE(scratch, inputs, node->input_count, err);
        for (size_t j = 0; j < node->input_count; j++)
            inputs[j] = states[nh_dag_position(&dag, node->inputs[j])].made;
        NH_TRY(nh_plan_with_inputs(planner, node, inputs, &states[i].made, err));
    }
    *root = states[dag.count - 1].made;
    return NH_OK;
}

nh_status nh_plan_compact(nh_planner *planner, const nh_plan **root, nh_error *err) {
    if ((*root)->depth <= SHORTEST_RUN)
        return NH_OK;
    nh_arena scratch = nh_arena_empty(NULL);
    nh_status status = compact(planner, &scratch, root, err);
    nh_arena_free(&scratch);
    return status;
}
