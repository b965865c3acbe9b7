/* missing.c: fillna, dropna and replace. To the first two, NaN is missing too. */
#include "query/bind/resolver.h"

static nh_status test_one(nh_binder *b, nh_place place, const nh_expr *value, bool nan_is_missing,
                          const nh_expr **out) {
    const nh_expr *is_number;
    NH_TRY(nh_call_of(b, place, "isnotnull", NH_EXPRS(value), out));
    if (!nan_is_missing || !nh_type_is_float(value->type))
        return NH_OK;
    NH_TRY(nh_call_of(b, place, "isnan", NH_EXPRS(value), &is_number));
    NH_TRY(nh_call_of(b, place, "not", NH_EXPRS(is_number), &is_number));
    return nh_call_of(b, place, "and", NH_EXPRS(*out, is_number), out);
}

/* By halves, so that a wide table gives no deep expression. */
static nh_status count_true(nh_binder *b, nh_place place, nh_exprs tests, const nh_expr **out) {
    if (tests.count == 1)
        return nh_expr_cast(b->planner, tests.items[0], nh_type_of(NH_INT32), out, b->err);
    const nh_expr *rest;
    size_t half = tests.count / 2;
    NH_TRY(count_true(b, place, (nh_exprs){tests.items, half}, out));
    NH_TRY(count_true(b, place, (nh_exprs){tests.items + half, tests.count - half}, &rest));
    return nh_call_of(b, place, "+", NH_EXPRS(*out, rest), out);
}

nh_status nh_test_present(nh_binder *b, nh_place place, nh_items values, size_t fewest, bool nan_is_missing,
                          const nh_expr **out) {
    if (fewest == 0 || fewest > values.count)
        return nh_expr_scalar(b->planner, nh_type_of(NH_BOOLEAN), &(int8_t){fewest == 0 ? 1 : 0}, out, b->err);
    nh_exprs tests = {0};
    for (size_t i = 0; i < values.count; i++) {
        NH_TRY(test_one(b, place, values.items[i].expr, nan_is_missing, out));
        NH_TRY(nh_exprs_add(b, &tests, *out));
    }
    if (fewest == 1 || fewest == tests.count)
        return tests.count == 1 ? NH_OK : nh_call_of(b, place, fewest == 1 ? "or" : "and", tests, out);
    const nh_expr *threshold;
    NH_TRY(count_true(b, place, tests, out));
    NH_TRY(nh_expr_scalar(b->planner, (*out)->type, &(int32_t){(int32_t)fewest}, &threshold, b->err));
    return nh_call_of(b, place, ">=", NH_EXPRS(*out, threshold), out);
}

nh_status nh_bind_drop_nulls(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = input->plan};
    nh_items values = {0};
    NH_TRY(nh_resolve_subset(b, relation->keys, input, &values));
    size_t fewest = relation->min_present == SIZE_MAX ? values.count : relation->min_present;
    NH_TRY(nh_test_present(b, relation->place, values, fewest, true, &draft.condition));
    return nh_keep_scope(b, relation, input, &draft, out);
}

/* Whether a literal is meant for a column: a number for any numeric one, else only for its own type. */
static bool suits(const nh_expr *literal, const nh_expr *column) {
    return literal->type == column->type || (nh_type_is_numeric(literal->type) && nh_type_is_numeric(column->type));
}

/* May replace *value, the column at `position` in the subset. */
typedef nh_status (*column_change)(nh_binder *b, const nh_relation *relation, nh_exprs literals, size_t position,
                                   const nh_expr **value);

/* The sides of a self-join share identities, so the route counts too. */
static const nh_item *find_chosen(const nh_multimap *by_identity, const nh_attribute *column) {
    for (const nh_entry *entry = nh_multimap_find(by_identity, column->identity); entry; entry = entry->next) {
        const nh_item *item = entry->value;
        if (item->source->route == column->route)
            return item;
    }
    return NULL;
}

static nh_status change_columns(nh_binder *b, const nh_relation *relation, const nh_scope *input, column_change change,
                                nh_scope *out) {
    nh_items subset = {0}, items = {0};
    nh_exprs literals = {0};
    nh_multimap by_identity = {0}; /* The items of the subset. */
    for (size_t i = 0; i < relation->terms.count; i++) {
        const nh_expr *literal;
        NH_TRY(nh_resolve_constant(b, relation->terms.items[i], &literal));
        NH_TRY(nh_exprs_add(b, &literals, literal));
    }
    NH_TRY(nh_resolve_subset(b, relation->keys, input, &subset));
    for (const nh_item *item = subset.items; item < subset.items + subset.count; item++) {
        if (item->source)
            NH_TRY(nh_multimap_add(&b->scratch, &by_identity, item->source->identity, item, b->err));
        else if (relation->kind == NH_RELATION_REPLACE)
            return nh_fail(b->err, "UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN",
                           "cannot replace values in \"%s\", which is a field", item->name);
    }
    NH_TRY(nh_items_add_scope(b, &items, input));
    for (nh_item *item = items.items; item < items.items + items.count; item++) {
        const nh_item *chosen = find_chosen(&by_identity, item->source);
        if (chosen && literals.count > 0)
            NH_TRY(change(b, relation, literals, (size_t)(chosen - subset.items), &item->expr));
        if (item->expr != item->source->expr)
            item->source = NULL;
    }
    NH_TRY(nh_scope_project(b, input->plan, items, out));
    out->hidden = input;
    return NH_OK;
}

static nh_status fill(nh_binder *b, const nh_relation *relation, nh_exprs literals, size_t position,
                      const nh_expr **value) {
    bool is_own = relation->by_column || literals.count > 1;
    if (is_own && literals.count != relation->keys.count)
        return nh_fail(b->err, "LENGTH_SHOULD_BE_THE_SAME", "there are %zu values for %zu columns", literals.count,
                       relation->keys.count);
    const nh_expr *filler = literals.items[is_own ? nh_min(position, literals.count - 1) : 0], *present;
    if (!is_own && !suits(filler, *value))
        return NH_OK;
    NH_TRY(nh_expr_cast(b->planner, filler, (*value)->type, &filler, b->err));
    if (!nh_type_is_float(filler->type))
        return nh_call_of(b, relation->place, "coalesce", NH_EXPRS(*value, filler), value);
    NH_TRY(test_one(b, relation->place, *value, true, &present));
    return nh_call_of(b, relation->place, "case", NH_EXPRS(present, *value, filler), value);
}

nh_status nh_bind_fill_nulls(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    return change_columns(b, relation, input, fill, out);
}

static nh_status replace(nh_binder *b, const nh_relation *relation, nh_exprs literals, NH_UNUSED size_t position,
                         const nh_expr **value) {
    nh_exprs branches = {0};
    for (size_t i = 0; i + 1 < literals.count; i += 2) {
        const nh_expr *test, *replacement;
        if (!suits(literals.items[i], *value))
            continue;
        NH_TRY(nh_call_of(b, relation->place, "=", NH_EXPRS(*value, literals.items[i]), &test));
        NH_TRY(nh_expr_cast(b->planner, literals.items[i + 1], (*value)->type, &replacement, b->err));
        NH_TRY(nh_exprs_add(b, &branches, test));
        NH_TRY(nh_exprs_add(b, &branches, replacement));
    }
    NH_TRY(nh_exprs_add(b, &branches, *value));
    return branches.count == 1 ? NH_OK : nh_call_of(b, relation->place, "case", branches, value);
}

nh_status nh_bind_replace(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    return change_columns(b, relation, input, replace, out);
}
