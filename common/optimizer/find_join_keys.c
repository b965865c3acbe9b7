/* find_join_keys.c: equalities between the inputs of a join leave its condition and become its keys, computed by a
 * project on each input. A key is computed for every row, so one that may fail is taken only if there is no other. */
#include "optimizer/rule.h"
#include "plan/guests.h"

/* The outputs of the project on one input; none until a key has to be computed. */
typedef struct {
    const nh_plan *input;
    nh_output *outputs;
    size_t count;
} key_side;

static nh_status key_column(nh_optimizer *optimizer, key_side *side, const nh_expr *key, nh_column_id *out,
                            nh_error *err) {
    if (key->kind == NH_EXPR_COLUMN) {
        *out = key->column.id;
        return NH_OK;
    }
    for (size_t i = side->count; i < side->input->columns.count; i++) {
        nh_output passed = {0};
        NH_TRY(nh_expr_column(optimizer->planner, side->input->columns.items[i], &passed.expr, err));
        NH_PUSH(&optimizer->scratch, side->outputs, side->count, passed, err);
    }
    *out = nh_planner_new_id(optimizer->planner);
    NH_PUSH(&optimizer->scratch, side->outputs, side->count, ((nh_output){.expr = key, .name = "key", .id = *out}),
            err);
    return NH_OK;
}

static nh_status make_key(nh_optimizer *optimizer, const nh_plan *join, const nh_expr *equality, key_side sides[2],
                          nh_join_key *out, nh_error *err) {
    size_t left = nh_sides_used(join, equality->args[0]) == NH_LEFT_SIDE ? 0 : 1;
    out->null_safe = nh_expr_is_call(equality, "<=>");
    NH_TRY(key_column(optimizer, &sides[0], equality->args[left], &out->left, err));
    return key_column(optimizer, &sides[1], equality->args[1 - left], &out->right, err);
}

static bool can_be_key(const nh_plan *join, const nh_expr *conjunct, unsigned refused_flags) {
    return nh_is_equality_of_sides(join, conjunct) && nh_expr_is_repeatable(conjunct) &&
           !(conjunct->flags & refused_flags) && conjunct->args[0]->type == conjunct->args[1]->type &&
           nh_type_is_orderable(conjunct->args[0]->type);
}

static nh_status take_keys(nh_optimizer *optimizer, nh_plan *draft, key_side sides[2], nh_error *err) {
    nh_conjunction all = {0}, kept = {0};
    NH_TRY(nh_add_conjuncts(optimizer, &all, draft->join.condition, err));
    unsigned refused_flags = 0;
    for (size_t i = 0; i < all.count; i++)
        refused_flags |= can_be_key(draft, all.items[i], NH_MAY_FAIL) ? NH_MAY_FAIL : 0;
    nh_join_key *keys;
    NH_TAKE(&optimizer->scratch, keys, all.count, err);
    draft->join.keys = keys;
    for (size_t i = 0; i < all.count; i++) {
        if (can_be_key(draft, all.items[i], refused_flags))
            NH_TRY(make_key(optimizer, draft, all.items[i], sides, &keys[draft->join.key_count++], err));
        else
            NH_TRY(nh_add_conjuncts(optimizer, &kept, all.items[i], err));
    }
    return nh_conjoin(optimizer->planner, kept.items, kept.count, &draft->join.condition, err);
}

static nh_status find_keys(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                           const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    if (node->kind != NH_PLAN_JOIN || node->join.key_count > 0)
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    const nh_plan *keyed[] = {inputs[0], inputs[1]};
    key_side sides[] = {{.input = inputs[0]}, {.input = inputs[1]}};
    nh_plan draft = *node;
    draft.inputs = keyed;
    NH_TRY(take_keys(optimizer, &draft, sides, err));
    for (size_t i = 0; i < 2; i++) {
        nh_plan project = {.kind = NH_PLAN_PROJECT, .input = inputs[i], .project = {sides[i].outputs, sides[i].count}};
        if (sides[i].count > 0)
            NH_TRY(nh_plan_make(optimizer->planner, &project, &keyed[i], err));
    }
    return nh_plan_make(optimizer->planner, &draft, out, err);
}

const nh_pass nh_find_join_keys = {.rewrite = find_keys};
