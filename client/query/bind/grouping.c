/* grouping.c: the keys and aggregates of a grouping, and lifting expressions above it. */
#include "query/bind/resolver.h"

typedef struct {
    const nh_expr *value, *column;
} computed_value;

nh_grouping nh_grouping_of(const nh_scope *input) {
    nh_grouping grouping = {.input = input};
    for (size_t i = 0; i < input->count; i++)
        grouping.last_input_id = nh_max(grouping.last_input_id, input->items[i]->expr->column.id);
    return grouping;
}

/* Two calls of a volatile function are two values, however alike they look. */
const nh_expr *nh_computed_find(const nh_computed *computed, const nh_expr *expr) {
    for (const nh_entry *entry = nh_multimap_find(&computed->by_hash, expr->hash); entry; entry = entry->next) {
        const computed_value *known = entry->value;
        if (known->value == expr || (!(expr->flags & NH_VOLATILE) && nh_expr_equal(known->value, expr)))
            return known->column;
    }
    return NULL;
}

nh_status nh_computed_add(nh_binder *b, nh_computed *computed, nh_output output, const nh_expr **column) {
    if ((*column = nh_computed_find(computed, output.expr)))
        return NH_OK;
    if (output.expr->kind == NH_EXPR_COLUMN)
        *column = output.expr;
    else if (output.id)
        NH_TRY(nh_expr_column(b->planner, (nh_column){output.id, output.name, output.expr->type}, column, b->err));
    else
        NH_TRY(nh_new_column(b, output.name, output.expr->type, column));
    computed_value *value;
    NH_TAKE(&b->scratch, value, 1, b->err);
    *value = (computed_value){output.expr, *column};
    output = (nh_output){
        .expr = output.expr, .name = (*column)->column.name, .id = (*column)->column.id, .distinct = output.distinct};
    NH_PUSH(&b->scratch, computed->outputs, computed->count, output, b->err);
    computed->depth = nh_max(computed->depth, output.expr->depth);
    return nh_multimap_add(&b->scratch, &computed->by_hash, output.expr->hash, value, b->err);
}

static nh_status fail_ungrouped(const nh_resolver *r, nh_place place, const char *name) {
    const char *condition = r->clause != NH_IN_SELECT     ? "UNRESOLVED_COLUMN.WITH_SUGGESTION"
                            : r->grouping->keys.count > 0 ? "MISSING_AGGREGATION"
                            : r->grouping->by_all         ? "UNRESOLVED_ALL_IN_GROUP_BY"
                                                          : "MISSING_GROUP_BY";
    return nh_fail_at(r->b->err, place, condition,
                      "the column \"%s\" has many values in a group; group by it, or put it in an aggregate", name);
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
    if (old->kind == NH_EXPR_COLUMN)
        return old->column.id > r->grouping->last_input_id ? NH_OK : fail_ungrouped(r, place, old->column.name);
    const nh_expr **args;
    NH_TAKE(&r->b->scratch, args, old->arg_count, r->b->err);
    for (size_t i = 0; i < old->arg_count; i++) {
        args[i] = old->args[i];
        NH_TRY(nh_lift(r, place, &args[i]));
    }
    return nh_expr_with_args(r->b->planner, old, args, expr, r->b->err);
}
