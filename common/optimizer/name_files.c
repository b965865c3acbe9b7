/* name_files.c: input_file_name() becomes a column that the scan gives and the steps between hand on, so it is right
 * wherever those run. Rows that come from no file, an aggregate or a transform, have the empty name. */
#include "formats/folder_keys.h"
#include "optimizer/rule.h"

#define FUNCTION "input_file_name"

static void find_call(void *found, const nh_expr *expr) {
    *(bool *)found |= nh_expr_is_call(expr, FUNCTION);
    for (size_t i = 0; expr->flags & NH_VOLATILE && i < expr->arg_count; i++)
        find_call(found, expr->args[i]);
}

static bool has_call(const nh_plan *node) {
    bool found = false;
    nh_visit_exprs(node, find_call, &found);
    return found;
}

static bool hands_on(const nh_plan *node, bool asked) {
    return asked && node->kind != NH_PLAN_AGGREGATE && node->kind != NH_PLAN_TRANSFORM;
}

static size_t inputs_with_rows(const nh_plan *node) {
    return node->kind == NH_PLAN_JOIN && !nh_join_gives_right(node->join.kind) ? 1 : node->input_count;
}

/* Which nodes are asked for the name. Those that have one give it after their columns. */
static nh_status find_asked(nh_arena *arena, const nh_dag *dag, NH_UNUSED const nh_plan *const *roots,
                            NH_UNUSED size_t root_count, void **needs, nh_error *err) {
    bool *asked;
    NH_NEW(arena, asked, dag->count, err);
    for (size_t i = dag->count; i-- > 0;) {
        const nh_plan *node = dag->nodes[i]->plan;
        size_t count = hands_on(node, asked[i]) || has_call(node) ? inputs_with_rows(node) : 0;
        for (size_t j = 0; j < count; j++)
            asked[nh_dag_position(dag, node->inputs[j])] = true;
    }
    *needs = asked;
    return NH_OK;
}

/* NULL if the rewritten node has gained no column. */
static const nh_column *name_column(const nh_plan *node, const nh_plan *rewritten) {
    return rewritten->columns.count > node->columns.count ? &rewritten->columns.items[node->columns.count] : NULL;
}

/* Points `items` at a copy that has one more, or returns NH_FAILED. */
#define APPEND(optimizer, items, count, item, err)                                                                     \
    do {                                                                                                               \
        __typeof__(item) *longer = nh_arena_take_array(&(optimizer)->scratch, (count) + 1, sizeof *longer, false);     \
        NH_TRY(nh_check_allocated(longer, err));                                                                       \
        nh_copy(longer, items, (count) * sizeof *longer);                                                              \
        longer[(count)++] = (item);                                                                                    \
        (items) = longer;                                                                                              \
    } while (0)

static nh_status name_scan(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    nh_plan draft = **node;
    nh_scan *scan = &draft.scan;
    size_t count = scan->columns.count, position = nh_file_name_position(&scan->dataset);
    APPEND(optimizer, scan->positions, count, position, err);
    APPEND(optimizer, scan->columns.items, scan->columns.count, (nh_column){.name = FUNCTION}, err);
    return nh_plan_make(optimizer->planner, &draft, node, err);
}

/* Gives the empty name to a branch of a union that has none. */
static nh_status name_branch(nh_optimizer *optimizer, const nh_plan **branch, nh_error *err) {
    nh_columns columns = (*branch)->columns;
    nh_output *outputs;
    NH_NEW(&optimizer->scratch, outputs, columns.count + 1, err);
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(nh_expr_column(optimizer->planner, columns.items[i], &outputs[i].expr, err));
    outputs[columns.count].name = FUNCTION;
    NH_TRY(nh_expr_text(optimizer->planner, nh_slice_of(""), &outputs[columns.count].expr, err));
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = *branch, .project = {outputs, columns.count + 1}};
    return nh_plan_make(optimizer->planner, &draft, branch, err);
}

/* Makes the draft keep the column. That of a union gets an id of its own. */
static nh_status keep_name(nh_optimizer *optimizer, nh_plan *draft, nh_column *name, nh_error *err) {
    nh_output output = {0};
    switch (draft->kind) {
    case NH_PLAN_PROJECT:
        NH_TRY(nh_expr_column(optimizer->planner, *name, &output.expr, err));
        APPEND(optimizer, draft->project.outputs, draft->project.count, output, err);
        break;
    case NH_PLAN_GENERATE: APPEND(optimizer, draft->generate.kept, draft->generate.kept_count, name->id, err); break;
    case NH_PLAN_JOIN: APPEND(optimizer, draft->join.kept, draft->join.kept_count, name->id, err); break;
    case NH_PLAN_UNION:
        name->id = nh_planner_new_id(optimizer->planner);
        APPEND(optimizer, draft->united.items, draft->united.count, *name, err);
        break;
    default: break;
    }
    return NH_OK;
}

static nh_status replace_call(nh_planner *planner, void *name, const nh_expr **expr, nh_error *err) {
    if (!nh_expr_is_call(*expr, FUNCTION))
        return NH_OK;
    return nh_expr_column(planner, *(const nh_column *)name, expr, err);
}
static nh_status replace_calls(nh_planner *planner, void *name, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, replace_call, name, err);
}

/* Of the rewritten inputs, the first `asked_count` keep the name or, in a union, get one. *name is zeroed if none has
 * it. */
static nh_status settle_inputs(nh_optimizer *optimizer, const nh_plan *node, size_t asked_count, const nh_plan **inputs,
                               nh_column *name, nh_error *err) {
    *name = (nh_column){0};
    for (size_t j = 0; j < node->input_count; j++) {
        const nh_column *found = name_column(node->inputs[j], inputs[j]);
        if (found && j >= asked_count)
            NH_TRY(nh_narrow(optimizer, node->inputs[j]->columns, &inputs[j], err));
        else if (found && name->id && node->kind == NH_PLAN_JOIN)
            return nh_fail(err, "MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION",
                           "both sides of a join read files; select " FUNCTION "() before the join");
        else if (found)
            *name = *found;
    }
    for (size_t j = 0; name->id && node->kind == NH_PLAN_UNION && j < node->input_count; j++)
        if (!name_column(node->inputs[j], inputs[j]))
            NH_TRY(name_branch(optimizer, &inputs[j], err));
    return NH_OK;
}

static nh_status rewrite(nh_optimizer *optimizer, const void *needs, size_t position, const nh_plan *node,
                         const nh_plan *const *rewritten, const nh_plan **out, nh_error *err) {
    bool gives = hands_on(node, ((const bool *)needs)[position]);
    *out = node;
    if (node->kind == NH_PLAN_SCAN)
        return gives ? name_scan(optimizer, out, err) : NH_OK;
    const nh_plan **inputs = nh_arena_copy(&optimizer->scratch, rewritten, node->input_count * sizeof *inputs);
    NH_TRY(nh_check_allocated(inputs, err));
    nh_column name;
    NH_TRY(settle_inputs(optimizer, node, gives || has_call(node) ? inputs_with_rows(node) : 0, inputs, &name, err));
    if (!name.id)
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    nh_plan draft = *node;
    nh_columns columns = node->columns;
    draft.inputs = inputs;
    draft.input = inputs[0];
    if (gives) {
        NH_TRY(keep_name(optimizer, &draft, &name, err));
        APPEND(optimizer, columns.items, columns.count, name, err);
    }
    NH_TRY(nh_plan_make(optimizer->planner, &draft, out, err));
    NH_TRY(nh_plan_map_exprs(optimizer->planner, *out, replace_calls, &name, out, err));
    return nh_narrow(optimizer, columns, out, err);
}

const nh_pass nh_name_files = {find_asked, rewrite};
