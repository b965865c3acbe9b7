/* prune_columns.c: a column that no user needs is not read, computed, copied or sorted. The keys of an aggregate
 * stay, since they decide its rows, and so do the columns of a survey, which its format fixes. */
#include "coordinator/optimizer/rule.h"

/* For each node of the DAG, a flag for each of its columns. */
typedef bool *column_flags;

/* From the ids of the columns of a node's input to their flags. */
typedef nh_map demand;

static void need(demand *input, nh_column_id column) { *(bool *)nh_map_get(input, column) = true; }
static void need_column(void *input, const nh_expr *column) { need(input, column->column.id); }
static void need_expr(demand *input, const nh_expr *expr) { nh_expr_visit_columns(expr, need_column, input); }

static void need_outputs(demand *input, const nh_output *outputs, size_t count, const bool *needed) {
    for (size_t i = 0; i < count; i++)
        if (needed[i])
            need_expr(input, outputs[i].expr);
}

static void need_passed(demand *input, const nh_plan *node, size_t count, const bool *needed) {
    for (size_t i = 0; i < count; i++)
        if (needed[i])
            need(input, node->columns.items[i].id);
}

static void need_all(column_flags needed, size_t count) { memset(needed, true, count); }

/* Marks what the node needs of its input, and what it must keep of its own whether or not that is used. */
static void pass_demand(const nh_plan *node, column_flags needed, demand *input) {
    switch (node->kind) {
    case NH_PLAN_PROJECT: need_outputs(input, node->project.outputs, node->project.count, needed); break;
    case NH_PLAN_AGGREGATE: {
        const nh_aggregate *aggregate = &node->aggregate;
        need_all(needed, aggregate->key_count);
        /* With no keys, one function stays, so that the rows of states have a column. */
        if (node->columns.count > 0 && !memchr(needed, true, node->columns.count))
            needed[0] = true;
        need_outputs(input, aggregate->keys, aggregate->key_count, needed);
        need_outputs(input, aggregate->aggregates, aggregate->aggregate_count, needed + aggregate->key_count);
        break;
    }
    case NH_PLAN_GENERATE:
        need_expr(input, node->generate.collection);
        need_passed(input, node, node->generate.kept_count, needed);
        break;
    case NH_PLAN_FILTER:
        need_expr(input, node->condition);
        need_passed(input, node, node->columns.count, needed);
        break;
    case NH_PLAN_SORT:
        for (size_t i = 0; i < node->sort.key_count; i++)
            needed[nh_columns_find(node->columns, node->sort.keys[i].column)] = true;
        need_passed(input, node, node->columns.count, needed);
        break;
    case NH_PLAN_LIMIT: need_passed(input, node, node->columns.count, needed); break;
    default:
        for (size_t i = 0; i < node->input->columns.count; i++)
            need(input, node->input->columns.items[i].id);
        break;
    }
}

static nh_status find_needed_columns(nh_arena *arena, const nh_dag *dag, const nh_plan *const *roots, size_t root_count,
                                     void **needs, nh_error *err) {
    column_flags *needed;
    NH_TAKE(arena, needed, dag->count, err);
    for (size_t i = 0; i < dag->count; i++)
        NH_NEW(arena, needed[i], dag->nodes[i]->plan->columns.count, err);
    for (size_t i = 0; i < root_count; i++)
        need_all(needed[nh_dag_position(dag, roots[i])], roots[i]->columns.count);
    for (size_t i = dag->count; i-- > 0;) {
        const nh_plan *node = dag->nodes[i]->plan;
        if (node->input_count == 0)
            continue;
        nh_arena_mark mark = nh_arena_here(arena);
        column_flags flags = needed[nh_dag_position(dag, node->input)];
        demand input = {0};
        for (size_t j = 0; j < node->input->columns.count; j++)
            NH_TRY(nh_map_put(arena, &input, node->input->columns.items[j].id, &flags[j], err));
        pass_demand(node, needed[i], &input);
        nh_arena_rewind(arena, mark);
    }
    *needs = needed;
    return NH_OK;
}

/* Replaces an array, whose pointer is at `items`, with a copy of its needed items. */
static nh_status keep_needed(nh_arena *scratch, const bool *needed, void *items, size_t *count, size_t item_size,
                             nh_error *err) {
    const char *all;
    memcpy(&all, items, sizeof all);
    char *kept;
    NH_TAKE(scratch, kept, *count * item_size, err);
    size_t kept_count = 0;
    for (size_t i = 0; i < *count; i++)
        if (needed[i])
            memcpy(kept + kept_count++ * item_size, all + i * item_size, item_size);
    memcpy(items, &kept, sizeof kept);
    *count = kept_count;
    return NH_OK;
}
#define KEEP_NEEDED(scratch, needed, items, count, err)                                                                \
    keep_needed(scratch, needed, &(items), &(count), sizeof *(items), err)

/* A sort or limit holds or sends its rows, so a project before it drops what only earlier steps needed. */
static nh_status narrow_input(nh_optimizer *optimizer, nh_plan *draft, const bool *needed, nh_error *err) {
    nh_columns kept = draft->columns;
    NH_TRY(KEEP_NEEDED(&optimizer->scratch, needed, kept.items, kept.count, err));
    if (kept.count == draft->input->columns.count)
        return NH_OK;
    nh_output *outputs;
    NH_NEW(&optimizer->scratch, outputs, kept.count, err);
    for (size_t i = 0; i < kept.count; i++)
        NH_TRY(nh_expr_column(optimizer->planner, kept.items[i], &outputs[i].expr, err));
    nh_plan project = {.kind = NH_PLAN_PROJECT, .input = draft->input, .project = {outputs, kept.count}};
    return nh_plan_make(optimizer->planner, &project, &draft->input, err);
}

static nh_status prune_draft(nh_optimizer *optimizer, nh_plan *draft, const bool *needed, nh_error *err) {
    nh_arena *scratch = &optimizer->scratch;
    switch (draft->kind) {
    case NH_PLAN_SCAN: {
        if (draft->scan.survey)
            return NH_OK;
        size_t count = draft->scan.columns.count;
        NH_TRY(KEEP_NEEDED(scratch, needed, draft->scan.positions, count, err));
        return KEEP_NEEDED(scratch, needed, draft->scan.columns.items, draft->scan.columns.count, err);
    }
    case NH_PLAN_PROJECT: return KEEP_NEEDED(scratch, needed, draft->project.outputs, draft->project.count, err);
    case NH_PLAN_GENERATE: return KEEP_NEEDED(scratch, needed, draft->generate.kept, draft->generate.kept_count, err);
    case NH_PLAN_AGGREGATE:
        return KEEP_NEEDED(scratch, needed + draft->aggregate.key_count, draft->aggregate.aggregates,
                           draft->aggregate.aggregate_count, err);
    case NH_PLAN_SORT:
    case NH_PLAN_LIMIT: return narrow_input(optimizer, draft, needed, err);
    default: return NH_OK;
    }
}

static nh_status prune_node(nh_optimizer *optimizer, const void *needs, size_t position, const nh_plan *node,
                            const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    const bool *needed = ((const column_flags *)needs)[position];
    if (!memchr(needed, false, node->columns.count))
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    nh_plan draft = *node;
    if (node->input_count > 0)
        draft.input = inputs[0];
    NH_TRY(prune_draft(optimizer, &draft, needed, err));
    return nh_plan_make(optimizer->planner, &draft, out, err);
}

const nh_pass nh_prune_columns = {find_needed_columns, prune_node};
