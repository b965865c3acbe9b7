/* split_distinct.c: f(DISTINCT x) by k becomes f(x) by k over the groups of (k, x), so it shuffles and spills as any
 * aggregate does. The functions that share their arguments make one such branch, the plain ones another, and the
 * branches, which all have the same groups, are joined on their keys. */
#include "optimizer/rule.h"

typedef struct {
    nh_optimizer *optimizer;
    nh_plan node; /* Over the project, once every key and argument is a column or literal. */
    nh_output *computed;
    size_t computed_count;
} splitter;

static nh_status compute_once(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    splitter *self = context;
    if ((*expr)->kind == NH_EXPR_LITERAL)
        return NH_OK;
    size_t i = 0;
    while (i < self->computed_count && ((*expr)->flags & NH_VOLATILE || !nh_expr_equal(self->computed[i].expr, *expr)))
        i++;
    if (i == self->computed_count) {
        bool is_column = (*expr)->kind == NH_EXPR_COLUMN;
        nh_output output = {.expr = *expr,
                            .name = is_column ? (*expr)->column.name : "value",
                            .id = is_column ? (*expr)->column.id : nh_planner_new_id(planner)};
        NH_PUSH(&self->optimizer->scratch, self->computed, self->computed_count, output, err);
    }
    return nh_expr_column(planner, (nh_column){self->computed[i].id, self->computed[i].name, (*expr)->type}, expr, err);
}

static nh_status compute_operands(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    const nh_expr *call = *expr, **args;
    if (!nh_expr_is_aggregate(call))
        return compute_once(planner, context, expr, err);
    NH_TAKE(planner->arena, args, call->arg_count, err);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        NH_TRY(compute_once(planner, context, &args[i], err));
    }
    return nh_expr_with_args(planner, call, args, expr, err);
}

static nh_status rewrite_outputs(splitter *self, const nh_output **outputs, size_t count, nh_error *err) {
    nh_output *copies = nh_arena_copy(&self->optimizer->scratch, *outputs, count * sizeof *copies);
    NH_TRY(nh_check_allocated(copies, err));
    *outputs = copies;
    for (size_t i = 0; i < count; i++)
        NH_TRY(compute_operands(self->optimizer->planner, self, &copies[i].expr, err));
    return NH_OK;
}

static nh_status project_operands(splitter *self, nh_error *err) {
    nh_aggregate *aggregate = &self->node.aggregate;
    NH_TRY(rewrite_outputs(self, &aggregate->keys, aggregate->key_count, err));
    NH_TRY(rewrite_outputs(self, &aggregate->aggregates, aggregate->aggregate_count, err));
    bool only_passes_on = true;
    for (size_t i = 0; i < self->computed_count; i++)
        only_passes_on &= self->computed[i].expr->kind == NH_EXPR_COLUMN;
    nh_plan project = {
        .kind = NH_PLAN_PROJECT, .input = self->node.input, .project = {self->computed, self->computed_count}};
    return only_passes_on ? NH_OK : nh_plan_make(self->optimizer->planner, &project, &self->node.input, err);
}

static bool uses_columns_of(const nh_expr *call, const nh_expr *other) {
    for (size_t i = 0; i < other->arg_count; i++) {
        bool found = other->args[i]->kind != NH_EXPR_COLUMN;
        for (size_t j = 0; !found && j < call->arg_count; j++)
            found = nh_expr_equal(call->args[j], other->args[i]);
        if (!found)
            return false;
    }
    return true;
}

static bool share_branch(const nh_output *a, const nh_output *b) {
    return a->distinct == b->distinct &&
           (!a->distinct || (uses_columns_of(a->expr, b->expr) && uses_columns_of(b->expr, a->expr)));
}

/* The distinct combinations of the keys and the call's arguments. Columns keep their ids. */
static nh_status group_operands(splitter *self, const nh_expr *call, const nh_plan **out, nh_error *err) {
    const nh_aggregate *aggregate = &self->node.aggregate;
    nh_output *keys = NULL;
    size_t count = 0;
    for (size_t i = 0; i < aggregate->key_count + call->arg_count; i++) {
        nh_output key = {.expr = i < call->arg_count ? call->args[i] : aggregate->keys[i - call->arg_count].expr};
        NH_PUSH(&self->optimizer->scratch, keys, count, key, err);
    }
    nh_plan draft = {
        .kind = NH_PLAN_AGGREGATE, .input = self->node.input, .aggregate = {.keys = keys, .key_count = count}};
    return nh_plan_make(self->optimizer->planner, &draft, out, err);
}

/* The branch of the function at `first`, which takes the later ones that belong to it. Only the first branch gives the
 * keys their own ids. */
static nh_status make_branch(splitter *self, size_t first, bool *taken, const nh_plan **out, nh_error *err) {
    const nh_aggregate *all = &self->node.aggregate;
    nh_arena *scratch = &self->optimizer->scratch;
    nh_plan draft = self->node;
    nh_output *keys, *functions;
    NH_TAKE(scratch, keys, all->key_count, err);
    NH_TAKE(scratch, functions, all->aggregate_count, err);
    draft.aggregate = (nh_aggregate){.keys = keys, .key_count = all->key_count, .aggregates = functions};
    for (size_t i = 0; i < all->key_count; i++) {
        keys[i] = all->keys[i];
        keys[i].id = first == 0 ? keys[i].id : nh_planner_new_id(self->optimizer->planner);
    }
    for (size_t i = first; i < all->aggregate_count; i++) {
        if (taken[i] || !share_branch(&all->aggregates[first], &all->aggregates[i]))
            continue;
        taken[i] = true;
        functions[draft.aggregate.aggregate_count] = all->aggregates[i];
        functions[draft.aggregate.aggregate_count++].distinct = false;
    }
    if (all->aggregates[first].distinct)
        NH_TRY(group_operands(self, all->aggregates[first].expr, &draft.input, err));
    return nh_plan_make(self->optimizer->planner, &draft, out, err);
}

static nh_status join_branch(splitter *self, const nh_plan *branch, const nh_plan **joined, nh_error *err) {
    size_t count = self->node.aggregate.key_count;
    nh_join_key *keys;
    NH_TAKE(&self->optimizer->scratch, keys, count, err);
    for (size_t i = 0; i < count; i++)
        keys[i] = (nh_join_key){(*joined)->columns.items[i].id, branch->columns.items[i].id, .null_safe = true};
    nh_plan draft = {.kind = NH_PLAN_JOIN,
                     .inputs = (const nh_plan *[]){*joined, branch},
                     .input_count = 2,
                     .join = {.keys = keys, .key_count = count}};
    return nh_plan_make(self->optimizer->planner, &draft, joined, err);
}

static bool has_distinct(const nh_plan *node) {
    for (size_t i = 0; node->kind == NH_PLAN_AGGREGATE && i < node->aggregate.aggregate_count; i++)
        if (node->aggregate.aggregates[i].distinct)
            return true;
    return false;
}

static nh_status split(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                       const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    if (!has_distinct(node))
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    splitter self = {.optimizer = optimizer, .node = *node};
    self.node.input = inputs[0];
    NH_TRY(project_operands(&self, err));
    bool *taken;
    NH_NEW(&optimizer->scratch, taken, node->aggregate.aggregate_count, err);
    NH_TRY(make_branch(&self, 0, taken, out, err));
    for (size_t i = 1; i < node->aggregate.aggregate_count; i++) {
        const nh_plan *branch;
        if (taken[i])
            continue;
        NH_TRY(make_branch(&self, i, taken, &branch, err));
        NH_TRY(join_branch(&self, branch, out, err));
    }
    return nh_narrow(optimizer, node->columns, out, err);
}

const nh_pass nh_split_distinct = {.rewrite = split};
