/* sets.c: UNION, INTERSECT and EXCEPT. The last two are semi and anti joins on all columns, where nulls are equal; with
 * ALL, each copy of a row is first numbered, so that the nth on one side meets the nth on the other. */
#include "query/bind/build.h"

/* The values of a row, or the fields of a struct, on each side. */
typedef struct {
    nh_items left, right;
} pairing;

typedef struct {
    bool allow_missing;
    unsigned depth; /* Of the structs and arrays around what is being matched. */
} matching;

static nh_status pair_by_name(nh_binder *b, matching how, pairing *pair);
static nh_status align_values(nh_binder *b, matching how, const nh_expr **left, const nh_expr **right);

static nh_status rebuild_struct(nh_binder *b, nh_items fields, const nh_expr **value) {
    nh_exprs args = {0};
    const nh_expr *name, *rebuilt, *null;
    for (size_t i = 0; i < fields.count; i++) {
        NH_TRY(nh_expr_text(b->planner, nh_slice_of(fields.items[i].name), &name, b->err));
        NH_TRY(nh_exprs_add(b, &args, name));
        NH_TRY(nh_exprs_add(b, &args, fields.items[i].expr));
    }
    NH_TRY(nh_call_on(b, "named_struct", args, &rebuilt));
    if (rebuilt->type == (*value)->type)
        return NH_OK;
    NH_TRY(nh_expr_null(b->planner, rebuilt->type, &null, b->err));
    return nh_call_on(b, "nvl2", NH_EXPRS(*value, rebuilt, null), value);
}

static nh_status align_fields(nh_binder *b, matching how, const nh_expr **left, const nh_expr **right) {
    pairing fields = {0};
    NH_TRY(nh_add_fields(b, (nh_place){0}, *left, &fields.left));
    NH_TRY(nh_add_fields(b, (nh_place){0}, *right, &fields.right));
    NH_TRY(pair_by_name(b, how, &fields));
    NH_TRY(rebuild_struct(b, fields.left, left));
    return rebuild_struct(b, fields.right, right);
}

static nh_status align_elements(nh_binder *b, matching how, const nh_expr **left, const nh_expr **right) {
    const nh_expr **arrays[2] = {left, right}, *lambdas[2][2], *lambda; /* Each a parameter and a body. */
    for (size_t i = 0; i < 2; i++) {
        NH_TRY(nh_expr_parameter(b->planner, how.depth, "element", (*arrays[i])->type->fields[0].type, lambdas[i],
                                 b->err));
        lambdas[i][1] = lambdas[i][0];
    }
    NH_TRY(align_values(b, how, &lambdas[0][1], &lambdas[1][1]));
    for (size_t i = 0; i < 2; i++) {
        if (lambdas[i][1] == lambdas[i][0])
            continue;
        NH_TRY(nh_expr_lambda(b->planner, lambdas[i], 2, &lambda, b->err));
        NH_TRY(nh_call_on(b, "transform", NH_EXPRS(*arrays[i], lambda), arrays[i]));
    }
    return NH_OK;
}

/* Puts the fields of structs, however deep, in the same order. */
static nh_status align_values(nh_binder *b, matching how, const nh_expr **left, const nh_expr **right) {
    nh_kind kind = (*left)->type->kind;
    how.depth++;
    if ((*left)->type == (*right)->type || kind != (*right)->type->kind)
        return NH_OK;
    return kind == NH_STRUCT ? align_fields(b, how, left, right)
           : kind == NH_LIST ? align_elements(b, how, left, right)
                             : NH_OK;
}

static const nh_item *item_called(const nh_multimap *by_name, const char *name) {
    for (const nh_entry *entry = nh_multimap_find(by_name, nh_name_hash(name)); entry; entry = entry->next)
        if (nh_names_equal(((const nh_item *)entry->value)->name, name))
            return entry->value;
    return NULL;
}

static nh_status index_by_name(nh_binder *b, nh_items items, nh_multimap *out) {
    for (const nh_item *item = items.items; item < items.items + items.count; item++) {
        if (item_called(out, item->name))
            return nh_fail(b->err, "COLUMN_ALREADY_EXISTS", "a union by name has two columns called \"%s\"",
                           item->name);
        NH_TRY(nh_multimap_add(&b->scratch, out, nh_name_hash(item->name), item, b->err));
    }
    return NH_OK;
}

/* One of the two may be NULL, and is then filled with nulls. */
static nh_status add_pair(nh_binder *b, matching how, const nh_item *left, const nh_item *right, pairing *out) {
    const nh_item *present = left ? left : right;
    nh_item pair[2] = {*present, right ? *right : *present};
    if (!left || !right) {
        if (!how.allow_missing)
            return nh_fail(b->err,
                           how.depth > 0 ? "FIELD_NOT_FOUND"
                           : left        ? "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES"
                                         : "NUM_COLUMNS_MISMATCH",
                           "the %s side of a union by name has no \"%s\"", left ? "second" : "first", present->name);
        pair[!right].source = NULL;
        NH_TRY(nh_expr_null(b->planner, present->expr->type, &pair[!right].expr, b->err));
    }
    NH_TRY(align_values(b, how, &pair[0].expr, &pair[1].expr));
    NH_TRY(nh_items_add(b, &out->left, pair[0]));
    return nh_items_add(b, &out->right, pair[1]);
}

static nh_status pair_by_name(nh_binder *b, matching how, pairing *pair) {
    pairing given = *pair;
    nh_multimap left = {0}, right = {0};
    NH_TRY(index_by_name(b, given.left, &left));
    NH_TRY(index_by_name(b, given.right, &right));
    *pair = (pairing){0};
    for (const nh_item *item = given.left.items; item < given.left.items + given.left.count; item++)
        NH_TRY(add_pair(b, how, item, item_called(&right, item->name), pair));
    for (const nh_item *item = given.right.items; item < given.right.items + given.right.count; item++)
        if (!item_called(&left, item->name))
            NH_TRY(add_pair(b, how, NULL, item, pair));
    return NH_OK;
}

/* Fields are matched by position, so *type takes the names of `like` wherever their shapes agree. */
static nh_status name_fields_like(nh_binder *b, const nh_type *like, const nh_type **type) {
    const nh_type *old = *type;
    if (old == like || old->kind != like->kind || !nh_type_is_nested(old) || old->field_count != like->field_count)
        return NH_OK;
    nh_field *fields;
    NH_TAKE(&b->scratch, fields, old->field_count, b->err);
    for (size_t i = 0; i < old->field_count; i++) {
        fields[i] = (nh_field){like->fields[i].name, old->fields[i].type};
        NH_TRY(name_fields_like(b, like->fields[i].type, &fields[i].type));
    }
    return old->kind == NH_LIST  ? nh_type_list(fields[0].type, type, b->err)
           : old->kind == NH_MAP ? nh_type_map(fields[0].type, fields[1].type, type, b->err)
                                 : nh_type_struct(fields, old->field_count, type, b->err);
}

static nh_status widen_pairs(nh_binder *b, const nh_relation *relation, pairing *pair) {
    if (pair->left.count != pair->right.count)
        return nh_fail_at(b->err, relation->place, "NUM_COLUMNS_MISMATCH",
                          "the first side has %zu columns, but the second has %zu", pair->left.count,
                          pair->right.count);
    for (size_t i = 0; i < pair->left.count; i++) {
        nh_item *left = &pair->left.items[i], *right = &pair->right.items[i];
        const nh_type *common = right->expr->type;
        if (!relation->set.by_name)
            NH_TRY(name_fields_like(b, left->expr->type, &common));
        NH_TRY(nh_common_type(left->expr->type, common, &common, b->err));
        if (!common)
            return nh_fail_at(b->err, relation->place, "INCOMPATIBLE_COLUMN_TYPE",
                              "the column \"%s\" is %s on the first side, but %s on the second", left->name,
                              nh_type_label(left->expr->type).text, nh_type_label(right->expr->type).text);
        if (!nh_type_is_orderable(common) && !(relation->kind == NH_RELATION_UNION && relation->set.all))
            return nh_fail_at(b->err, relation->place, "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
                              "cannot tell equal values of the column \"%s\", a %s", left->name,
                              nh_type_label(common).text);
        NH_TRY(nh_expr_cast(b->planner, left->expr, common, &left->expr, b->err));
        NH_TRY(nh_expr_cast(b->planner, right->expr, common, &right->expr, b->err));
    }
    return NH_OK;
}

/* Gives both inputs the same columns and types. */
static nh_status align_sides(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope sides[2]) {
    const nh_scope *other;
    pairing pair = {0};
    NH_TRY(nh_need(b, relation->other, b->outer, &other));
    NH_TRY(nh_items_add_scope(b, &pair.left, input));
    NH_TRY(nh_items_add_scope(b, &pair.right, other));
    if (relation->set.by_name)
        NH_TRY(pair_by_name(b, (matching){.allow_missing = relation->set.allow_missing}, &pair));
    NH_TRY(widen_pairs(b, relation, &pair));
    NH_TRY(nh_scope_project(b, input->plan, pair.left, &sides[0]));
    return nh_scope_project(b, other->plan, pair.right, &sides[1]);
}

/* A union takes over the inputs of one before it, up to a number that keeps the binding of a long chain linear. */
static nh_status unite(nh_binder *b, const nh_plan *second, const nh_plan **plan) {
    enum { MOST_INPUTS = 64 };
    const nh_plan *inputs[MOST_INPUTS] = {*plan};
    size_t count = 1;
    if ((*plan)->kind == NH_PLAN_UNION && (*plan)->input_count < MOST_INPUTS) {
        count = (*plan)->input_count;
        memcpy(inputs, (*plan)->inputs, count * sizeof *inputs);
    }
    inputs[count++] = second;
    return nh_plan_make(b->planner, &(nh_plan){.kind = NH_PLAN_UNION, .inputs = inputs, .input_count = count}, plan,
                        b->err);
}

static nh_status number_copies(nh_binder *b, const nh_plan **plan) {
    nh_exprs columns;
    const nh_expr *number;
    NH_TRY(nh_list_columns(b, (*plan)->columns, &columns));
    return nh_number_rows(b, columns, (nh_sort){0}, plan, &number);
}

static nh_status match_rows(nh_binder *b, const nh_relation *relation, const nh_plan *second, const nh_plan **plan) {
    nh_exprs columns, left, right, equalities = {0};
    NH_TRY(nh_list_columns(b, (*plan)->columns, &columns));
    NH_TRY(nh_renumber_columns(b, &second));
    if (relation->set.all) {
        NH_TRY(number_copies(b, plan));
        NH_TRY(number_copies(b, &second));
    }
    NH_TRY(nh_list_columns(b, (*plan)->columns, &left));
    NH_TRY(nh_list_columns(b, second->columns, &right));
    NH_TRY(nh_compare_lists(b, "<=>", left, right, &equalities));
    nh_join join = {.kind = relation->kind == NH_RELATION_INTERSECT ? NH_JOIN_SEMI : NH_JOIN_ANTI};
    NH_TRY(nh_conjoin(b->planner, equalities.items, equalities.count, &join.condition, b->err));
    NH_TRY(nh_join_onto(b, join, second, plan));
    return relation->set.all ? nh_project_onto(b, columns, false, plan) : NH_OK;
}

nh_status nh_bind_set(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    nh_scope sides[2], combined;
    NH_TRY(align_sides(b, relation, input, sides));
    const nh_plan *plan = sides[0].plan;
    if (relation->kind != NH_RELATION_UNION) {
        NH_TRY(match_rows(b, relation, sides[1].plan, &plan));
    } else {
        /* In a chain, the last removal of duplicates does for all. */
        if (!relation->set.all && relation->input->kind == NH_RELATION_UNION && plan->kind == NH_PLAN_AGGREGATE)
            plan = plan->input;
        NH_TRY(unite(b, sides[1].plan, &plan));
    }
    NH_TRY(nh_scope_like(b, &sides[0], plan, relation->set.all ? out : &combined));
    return relation->set.all ? NH_OK : nh_bind_distinct(b, relation, &combined, out);
}
