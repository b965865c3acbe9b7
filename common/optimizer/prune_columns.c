/* prune_columns.c: a column that no user needs is not read, computed, copied or sorted. The keys of an aggregate
 * stay, since they decide its rows, and so do the columns of a survey, which its format fixes. */
#include "optimizer/rule.h"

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

static void need_keys(const nh_plan *node, const nh_sort_key *keys, size_t count, column_flags needed) {
    for (size_t i = 0; i < count; i++)
        needed[nh_columns_find(node->columns, keys[i].column)] = true;
}

static void pass_window_demand(const nh_plan *node, column_flags needed, demand *input) {
    const nh_window *window = &node->window;
    size_t passed = node->input->columns.count;
    need_keys(node, window->keys, window->key_count, needed);
    need_passed(input, node, passed, needed);
    need_outputs(input, window->functions, window->function_count, needed + passed);
    for (size_t i = 0; i < window->function_count; i++) {
        const nh_window_frame *frame = &window->frames[i];
        if (needed[passed + i] && frame->by_range && frame->start.kind == NH_OFFSET)
            need(input, frame->start.column);
        if (needed[passed + i] && frame->by_range && frame->end.kind == NH_OFFSET)
            need(input, frame->end.column);
    }
}

static void pass_join_demand(const nh_plan *node, const bool *needed, demand *input) {
    need_passed(input, node, node->join.kept_count, needed);
    if (node->join.condition)
        need_expr(input, node->join.condition);
    for (size_t i = 0; i < node->join.key_count; i++) {
        need(input, node->join.keys[i].left);
        need(input, node->join.keys[i].right);
    }
}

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
    case NH_PLAN_JOIN: pass_join_demand(node, needed, input); break;
    case NH_PLAN_WINDOW: pass_window_demand(node, needed, input); break;
    case NH_PLAN_REPARTITION:
        need_keys(node, node->repartition.keys, node->repartition.key_count, needed);
        need_passed(input, node, node->columns.count, needed);
        break;
    case NH_PLAN_LOCAL_SORT:
    case NH_PLAN_SORT:
        need_keys(node, node->sort.keys, node->sort.key_count, needed);
        need_passed(input, node, node->columns.count, needed);
        break;
    case NH_PLAN_LIMIT: need_passed(input, node, node->columns.count, needed); break;
    default:
        for (size_t i = 0; i < node->input->columns.count; i++)
            need(input, node->input->columns.items[i].id);
        break;
    }
}

/* Sets the flags of the columns that the node uses of each of its inputs. */
static nh_status mark_used(nh_arena *arena, const nh_plan *node, column_flags needed, const column_flags *used,
                           nh_error *err) {
    demand input = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        for (size_t j = 0; j < node->inputs[i]->columns.count; j++) {
            if (node->kind == NH_PLAN_UNION)
                used[i][j] = needed[j];
            else
                NH_TRY(nh_map_put(arena, &input, node->inputs[i]->columns.items[j].id, &used[i][j], err));
        }
    }
    if (node->input_count > 0 && node->kind != NH_PLAN_UNION)
        pass_demand(node, needed, &input);
    return NH_OK;
}

typedef struct {
    column_flags needed;
    column_flags *used; /* Of each input, by this node. */
} node_needs;

static nh_status pass_needs_down(nh_arena *arena, const nh_dag *dag, node_needs *all, size_t position, nh_error *err) {
    const nh_plan *node = dag->nodes[position]->plan;
    node_needs *own = &all[position];
    NH_TAKE(arena, own->used, node->input_count, err);
    for (size_t i = 0; i < node->input_count; i++)
        NH_NEW(arena, own->used[i], node->inputs[i]->columns.count, err);
    nh_arena_mark mark = nh_arena_here(arena);
    NH_TRY(mark_used(arena, node, own->needed, own->used, err));
    nh_arena_rewind(arena, mark);
    for (size_t i = 0; i < node->input_count; i++) {
        column_flags needed = all[nh_dag_position(dag, node->inputs[i])].needed;
        for (size_t j = 0; j < node->inputs[i]->columns.count; j++)
            needed[j] |= own->used[i][j];
    }
    return NH_OK;
}

static nh_status find_needed_columns(nh_arena *arena, const nh_dag *dag, const nh_plan *const *roots, size_t root_count,
                                     void **needs, nh_error *err) {
    node_needs *all;
    NH_TAKE(arena, all, dag->count, err);
    for (size_t i = 0; i < dag->count; i++)
        NH_NEW(arena, all[i].needed, dag->nodes[i]->plan->columns.count, err);
    for (size_t i = 0; i < root_count; i++)
        need_all(all[nh_dag_position(dag, roots[i])].needed, roots[i]->columns.count);
    for (size_t i = dag->count; i-- > 0;)
        NH_TRY(pass_needs_down(arena, dag, all, i, err));
    *needs = all;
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

static nh_status prune_window(nh_arena *scratch, nh_window *window, const bool *needed, nh_error *err) {
    size_t count = window->function_count;
    NH_TRY(KEEP_NEEDED(scratch, needed, window->frames, count, err));
    return KEEP_NEEDED(scratch, needed, window->functions, window->function_count, err);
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
    case NH_PLAN_TABLE: {
        size_t count = draft->table.columns.count;
        NH_TRY(KEEP_NEEDED(scratch, needed, draft->table.positions, count, err));
        return KEEP_NEEDED(scratch, needed, draft->table.columns.items, draft->table.columns.count, err);
    }
    case NH_PLAN_PROJECT: return KEEP_NEEDED(scratch, needed, draft->project.outputs, draft->project.count, err);
    case NH_PLAN_GENERATE: return KEEP_NEEDED(scratch, needed, draft->generate.kept, draft->generate.kept_count, err);
    case NH_PLAN_AGGREGATE:
        return KEEP_NEEDED(scratch, needed + draft->aggregate.key_count, draft->aggregate.aggregates,
                           draft->aggregate.aggregate_count, err);
    case NH_PLAN_JOIN: return KEEP_NEEDED(scratch, needed, draft->join.kept, draft->join.kept_count, err);
    case NH_PLAN_UNION: return KEEP_NEEDED(scratch, needed, draft->united.items, draft->united.count, err);
    case NH_PLAN_WINDOW:
        return prune_window(scratch, &draft->window, needed + draft->columns.count - draft->window.function_count, err);
    default: return NH_OK;
    }
}

/* A step that holds or sends its rows gets a project before it, to drop what only earlier steps or other users need. */
static bool holds_rows(const nh_plan *node) {
    return node->kind != NH_PLAN_PROJECT && node->kind != NH_PLAN_FILTER && node->kind != NH_PLAN_GENERATE &&
           node->kind != NH_PLAN_AGGREGATE;
}

static nh_status prune_node(nh_optimizer *optimizer, const void *needs, size_t position, const nh_plan *node,
                            const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    const node_needs *own = (const node_needs *)needs + position;
    const nh_plan **narrowed = nh_arena_copy(&optimizer->scratch, inputs, node->input_count * sizeof *inputs);
    NH_TRY(nh_check_allocated(narrowed, err));
    for (size_t i = 0; i < node->input_count && holds_rows(node); i++) {
        nh_columns used = node->inputs[i]->columns;
        NH_TRY(KEEP_NEEDED(&optimizer->scratch, own->used[i], used.items, used.count, err));
        NH_TRY(nh_narrow(optimizer, used, &narrowed[i], err));
    }
    if (!memchr(own->needed, false, node->columns.count))
        return nh_plan_with_inputs(optimizer->planner, node, narrowed, out, err);
    nh_plan draft = *node;
    draft.inputs = narrowed;
    draft.input = NULL;
    NH_TRY(prune_draft(optimizer, &draft, own->needed, err));
    return nh_plan_make(optimizer->planner, &draft, out, err);
}

const nh_pass nh_prune_columns = {find_needed_columns, prune_node};
