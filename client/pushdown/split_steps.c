/* split_steps.c: a step that cannot go down may have parts that can, or stand beneath a step that can. Those move to
 * the floor: the nearest node below that can be one query.
 *
 * They may overtake a user's function, which the optimiser never does. A table's rows have no order, so the function
 * sees only what it might have seen first in any case. */
#include "pushdown/placer.h"

enum { LONGEST_PATH = 32 };

/* The local filters, projections and generators between a step and its floor, from the top. */
typedef struct {
    const nh_plan *steps[LONGEST_PATH];
    size_t count;
    bool drops_rows, adds_rows, counts_rows;
    const nh_site *floor; /* NULL if there is none. */
} path;

/* Whether it has a function, such as rand, whose value depends on the rows that came before. */
static bool counts_rows(const nh_expr *expr) {
    bool found = expr->kind == NH_EXPR_CALL && expr->binding.flags & NH_VOLATILE;
    for (size_t i = 0; !found && expr->flags & NH_VOLATILE && i < expr->arg_count; i++)
        found = counts_rows(expr->args[i]);
    return found;
}

static void note_counting(void *found, const nh_expr *expr) { *(bool *)found |= counts_rows(expr); }

static bool keeps_every_row(const nh_plan *step) {
    return step->kind == NH_PLAN_PROJECT || step->kind == NH_PLAN_UNION ||
           (step->kind == NH_PLAN_GENERATE && step->generate.outer);
}

static nh_status find_floor(nh_placer *placer, const nh_plan *node, path *out) {
    for (*out = (path){0};; node = node->input) {
        nh_site *site;
        NH_TRY(nh_site_of(placer, node, &site));
        out->floor = site->warehouse ? site : NULL;
        if (out->floor || !site->has_table || out->count == LONGEST_PATH || nh_is_shared(&placer->optimizer, node) ||
            (node->kind != NH_PLAN_FILTER && node->kind != NH_PLAN_PROJECT && node->kind != NH_PLAN_GENERATE))
            return NH_OK;
        out->steps[out->count++] = node;
        out->drops_rows |= !keeps_every_row(node);
        out->adds_rows |= nh_may_multiply(node);
        nh_visit_exprs(node, note_counting, &out->counts_rows);
    }
}

/* Puts the steps of the path on top of *node, which stands in for its floor. */
static nh_status rebuild(nh_placer *placer, const path *way, const nh_plan **node) {
    for (size_t i = way->count; i-- > 0;) {
        const nh_plan *input = *node;
        NH_TRY(nh_plan_with_inputs(placer->request->planner, way->steps[i], &input, node, placer->err));
    }
    return NH_OK;
}

/* The floor's column that the path hands on under this id; NULL if the path computes it. */
static const nh_column *column_on_floor(const path *way, nh_column_id id) {
    for (size_t i = 0; i < way->count; i++) {
        const nh_plan *step = way->steps[i];
        if (step->kind == NH_PLAN_GENERATE && nh_columns_find(step->columns, id) >= step->generate.kept_count)
            return NULL;
        if (step->kind != NH_PLAN_PROJECT)
            continue;
        const nh_expr *source = step->project.outputs[nh_columns_find(step->columns, id)].expr;
        if (source->kind != NH_EXPR_COLUMN)
            return NULL;
        id = source->column.id;
    }
    nh_columns columns = way->floor->plan->columns;
    return &columns.items[nh_columns_find(columns, id)];
}

typedef struct {
    const path *way;
    bool blocked;
} lowering;

static nh_status lower_column(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    lowering *self = context;
    if ((*expr)->kind != NH_EXPR_COLUMN)
        return NH_OK;
    const nh_column *column = column_on_floor(self->way, (*expr)->column.id);
    self->blocked |= !column;
    return column ? nh_expr_column(planner, *column, expr, err) : NH_OK;
}

/* *out is the conjunct as a filter on the floor has it, or NULL if there can be no such filter. */
static nh_status lower_conjunct(nh_placer *placer, const path *way, const nh_expr *conjunct, const nh_expr **out) {
    lowering columns = {way, false};
    const nh_plan *filter = NULL;
    NH_TRY(nh_expr_rewrite(placer->request->planner, &conjunct, lower_column, &columns, placer->err));
    if (!columns.blocked)
        NH_TRY(nh_make_if_pushable(
            placer, (nh_plan){.kind = NH_PLAN_FILTER, .input = way->floor->plan, .condition = conjunct}, &filter));
    *out = filter ? conjunct : NULL;
    return NH_OK;
}

static nh_status split_filter(nh_placer *placer, const path *way, const nh_plan **node) {
    nh_optimizer *optimizer = &placer->optimizer;
    nh_conjunction all = {0}, moved = {0}, kept = {0};
    if (way->counts_rows || (way->floor->is_sorted && counts_rows((*node)->condition)))
        return NH_OK;
    NH_TRY(nh_add_conjuncts(optimizer, &all, (*node)->condition, placer->err));
    bool is_blocked = false;
    for (size_t i = 0; i < all.count; i++) {
        const nh_expr *conjunct = all.items[i], *lowered = NULL;
        bool sees_more_rows = way->drops_rows || kept.count > 0;
        is_blocked |= counts_rows(conjunct);
        if (!is_blocked && !(sees_more_rows && conjunct->flags & NH_MAY_FAIL))
            NH_TRY(lower_conjunct(placer, way, conjunct, &lowered));
        NH_TRY(nh_add_conjuncts(optimizer, lowered ? &moved : &kept, lowered ? lowered : conjunct, placer->err));
    }
    if (moved.count == 0)
        return NH_OK;
    *node = way->floor->plan;
    NH_TRY(nh_filter_by(optimizer, moved, node, placer->err));
    NH_TRY(rebuild(placer, way, node));
    return nh_filter_by(optimizer, kept, node, placer->err);
}

static nh_status lower_top_n(nh_placer *placer, const path *way, const nh_plan **node) {
    nh_plan draft = **node;
    if (way->count == 0 || way->drops_rows || way->adds_rows || way->counts_rows || draft.sort.limit == NH_NO_LIMIT)
        return NH_OK;
    nh_sort_key *keys;
    NH_TAKE(placer->arena, keys, draft.sort.key_count, placer->err);
    for (size_t i = 0; i < draft.sort.key_count; i++) {
        const nh_column *column = column_on_floor(way, draft.sort.keys[i].column);
        if (!column)
            return NH_OK;
        keys[i] = draft.sort.keys[i];
        keys[i].column = column->id;
    }
    draft.sort.keys = keys;
    draft.input = way->floor->plan;
    const nh_plan *lowered;
    NH_TRY(nh_make_if_pushable(placer, draft, &lowered));
    if (!lowered)
        return NH_OK;
    *node = lowered;
    return rebuild(placer, way, node);
}

/* Limits the queries whose every row gives *node at least one. */
static nh_status limit_queries(nh_placer *placer, uint64_t count, unsigned depth, const nh_plan **node) {
    const nh_plan *step = *node, *limited, **inputs;
    nh_site *site;
    NH_TRY(nh_site_of(placer, step, &site));
    if (site->warehouse) {
        NH_TRY(nh_make_if_pushable(placer, (nh_plan){.kind = NH_PLAN_LIMIT, .input = step, .limit.count = count},
                                   &limited));
        *node = limited && !site->keeps_partitions ? limited : step;
        return NH_OK;
    }
    if (!site->has_table || depth == LONGEST_PATH || nh_is_shared(&placer->optimizer, step) || !keeps_every_row(step))
        return NH_OK;
    NH_TAKE(placer->arena, inputs, step->input_count, placer->err);
    for (size_t i = 0; i < step->input_count; i++) {
        inputs[i] = step->inputs[i];
        NH_TRY(limit_queries(placer, count, depth + 1, &inputs[i]));
    }
    return nh_plan_with_inputs(placer->request->planner, step, inputs, node, placer->err);
}

/* A limited query is one task, which is a poor place for work on many rows. A larger limit stops its tasks instead. */
static nh_status copy_limit(nh_placer *placer, const nh_plan **node) {
    const nh_plan *input = (*node)->input;
    uint64_t count = nh_limit_end((*node)->limit);
    if (count <= NH_FEW_ROWS)
        NH_TRY(limit_queries(placer, count, 0, &input));
    return nh_plan_with_inputs(placer->request->planner, *node, &input, node, placer->err);
}

/* The lower half hands on its whole input; what the upper does not use is pruned later. */
static nh_status split_project(nh_placer *placer, const nh_plan **node) {
    nh_planner *planner = placer->request->planner;
    nh_plan upper = **node;
    size_t passed = upper.input->columns.count, count = passed;
    nh_output *lower, *outputs;
    NH_NEW(placer->arena, lower, passed + upper.project.count, placer->err);
    NH_TAKE(placer->arena, outputs, upper.project.count, placer->err);
    for (size_t i = 0; i < upper.project.count; i++) {
        outputs[i] = upper.project.outputs[i];
        if (nh_is_trivial(outputs[i].expr))
            continue;
        const nh_plan *alone;
        lower[count] = (nh_output){.expr = outputs[i].expr, .name = outputs[i].name, .id = nh_planner_new_id(planner)};
        NH_TRY(nh_make_if_pushable(
            placer, (nh_plan){.kind = NH_PLAN_PROJECT, .input = upper.input, .project = {&lower[count], 1}}, &alone));
        if (alone)
            NH_TRY(nh_plan_column(planner, alone, 0, &outputs[i].expr, placer->err));
        count += alone != NULL;
    }
    if (count == passed)
        return NH_OK;
    for (size_t i = 0; i < passed; i++) {
        lower[i] = (nh_output){0};
        NH_TRY(nh_plan_column(planner, upper.input, i, &lower[i].expr, placer->err));
    }
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = upper.input, .project = {lower, count}};
    NH_TRY(nh_make_if_pushable(placer, draft, &upper.input));
    upper.project.outputs = outputs;
    return upper.input ? nh_plan_make(planner, &upper, node, placer->err) : NH_OK;
}

static nh_status split(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                       const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    nh_placer *placer = nh_placer_of(optimizer);
    nh_site *site;
    NH_TRY(nh_plan_with_inputs(optimizer->planner, node, inputs, out, err));
    NH_TRY(nh_site_of(placer, *out, &site));
    if (!site->obstacle || placer->reach == NH_PUSH_NO_STEP)
        return NH_OK;
    if (node->kind == NH_PLAN_LIMIT)
        return copy_limit(placer, out);
    path way;
    NH_TRY(find_floor(placer, inputs[0], &way));
    if (!way.floor)
        return NH_OK;
    switch (node->kind) {
    case NH_PLAN_FILTER: return split_filter(placer, &way, out);
    case NH_PLAN_SORT: return lower_top_n(placer, &way, out);
    case NH_PLAN_PROJECT: return way.count == 0 ? split_project(placer, out) : NH_OK;
    default: return NH_OK;
    }
}

const nh_pass nh_split_steps = {.rewrite = split};
