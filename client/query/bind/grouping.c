/* grouping.c: the keys and aggregates of a grouping, and lifting expressions above it. */
#include "plan/guests.h"
#include "query/bind/resolver.h"

typedef struct {
    const nh_expr *value, *column;
    size_t position;
} computed_value;

nh_grouping nh_grouping_of(const nh_scope *input) {
    nh_grouping grouping = {.input = input};
    for (const nh_scope *part = input; part; part = part->concealed)
        for (size_t i = 0; i < part->count; i++)
            grouping.last_input_id = nh_max(grouping.last_input_id, part->items[i]->expr->column.id);
    return grouping;
}

/* Two calls of a random function are two values, however alike they look. */
static const computed_value *find_value(const nh_computed *computed, const nh_expr *expr, bool distinct) {
    for (const nh_entry *entry = nh_multimap_find(&computed->by_hash, expr->hash); entry; entry = entry->next) {
        const computed_value *known = entry->value;
        if (computed->outputs[known->position].distinct == distinct &&
            (known->value == expr || (nh_expr_equal(known->value, expr) && nh_expr_is_repeatable(expr))))
            return known;
    }
    return NULL;
}

const nh_expr *nh_computed_find(const nh_computed *computed, const nh_expr *expr) {
    const computed_value *known = find_value(computed, expr, false);
    return known ? known->column : NULL;
}

size_t nh_computed_position(const nh_computed *computed, const nh_expr *expr) {
    const computed_value *known = find_value(computed, expr, false);
    return known ? known->position : NH_NOT_FOUND;
}

nh_status nh_computed_add(nh_binder *b, nh_computed *computed, nh_output output, const nh_expr **column) {
    const computed_value *known = find_value(computed, output.expr, output.distinct);
    if (known) {
        *column = known->column;
        return NH_OK;
    }
    if (output.expr->kind == NH_EXPR_COLUMN && (!output.id || output.id == output.expr->column.id))
        *column = output.expr;
    else if (output.id)
        NH_TRY(nh_expr_column(b->planner, (nh_column){output.id, output.name, output.expr->type}, column, b->err));
    else
        NH_TRY(nh_new_column(b, output.name, output.expr->type, column));
    computed_value *value;
    NH_TAKE(&b->scratch, value, 1, b->err);
    *value = (computed_value){output.expr, *column, computed->count};
    output = (nh_output){
        .expr = output.expr, .name = (*column)->column.name, .id = (*column)->column.id, .distinct = output.distinct};
    NH_PUSH(&b->scratch, computed->outputs, computed->count, output, b->err);
    computed->depth = nh_max(computed->depth, output.expr->depth);
    return nh_multimap_add(&b->scratch, &computed->by_hash, output.expr->hash, value, b->err);
}

nh_status nh_compute_first(nh_binder *b, const nh_expr *column, const nh_expr **value, const nh_plan **plan) {
    if (!column)
        NH_TRY(nh_new_column(b, "value", (*value)->type, &column));
    nh_output output = {.expr = *value, .name = column->column.name, .id = column->column.id};
    *value = column;
    return nh_add_columns(b, &output, 1, plan);
}

nh_status nh_make_groups(nh_binder *b, nh_place place, const nh_grouping *grouping, const nh_plan **plan) {
    const nh_computed *keys = &grouping->keys, *aggregates = &grouping->aggregates;
    nh_plan draft = {
        .kind = NH_PLAN_AGGREGATE,
        .input = *plan,
        .aggregate = {NH_AGGREGATE_COMPLETE, keys->outputs, keys->count, aggregates->outputs, aggregates->count}};
    if (grouping->sets)
        NH_TRY(nh_repeat_for_sets(b, place, grouping->sets, &draft));
    NH_TRY(nh_replace_map_keys(b, &draft));
    return nh_located(nh_plan_make(b->planner, &draft, plan, b->err), place, b->err);
}

static nh_status fail_ungrouped(const nh_resolver *r, nh_place place, const char *name) {
    const char *condition = r->clause != NH_IN_SELECT     ? "UNRESOLVED_COLUMN.WITH_SUGGESTION"
                            : r->grouping->keys.count > 0 ? "MISSING_AGGREGATION"
                            : r->grouping->by_all         ? "UNRESOLVED_ALL_IN_GROUP_BY"
                                                          : "MISSING_GROUP_BY";
    return nh_fail_at(r->b->err, place, condition,
                      "the column \"%s\" has many values in a group; group by it, or put it in an aggregate", name);
}

/* Once the groups are made, an aggregate stands for each key that holds a map. */
static bool is_map_key(const nh_grouping *grouping, const nh_expr *column) {
    for (size_t i = 0; i < grouping->aggregates.count; i++)
        if (grouping->aggregates.outputs[i].id == column->column.id)
            return true;
    return false;
}

nh_status nh_lift(nh_resolver *r, nh_place place, const nh_expr **expr) {
    const nh_expr *old = *expr;
    if (old->kind == NH_EXPR_LITERAL) /* Some functions need theirs, even if it is also a key. */
        return NH_OK;
    const nh_expr *key = nh_computed_find(&r->grouping->keys, old);
    if (key) {
        *expr = key;
        return NH_OK;
    }
    if (old->kind == NH_EXPR_COLUMN && old->column.id > r->grouping->last_input_id)
        return nh_lift_grouping_call(r, place, expr);
    if (old->kind == NH_EXPR_COLUMN)
        return is_map_key(r->grouping, old) ? NH_OK : fail_ungrouped(r, place, old->column.name);
    const nh_expr **args;
    NH_TAKE(&r->b->scratch, args, old->arg_count, r->b->err);
    for (size_t i = 0; i < old->arg_count; i++) {
        args[i] = old->args[i];
        NH_TRY(nh_lift(r, place, &args[i]));
    }
    return nh_expr_with_args(r->b->planner, old, args, expr, r->b->err);
}
