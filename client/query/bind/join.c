/* join.c: joins, their USING columns, and keeping apart the two copies of a column in a self-join. */
#include "query/bind/subquery.h"

/* One input as the join sees it. */
typedef struct {
    nh_scope scope; /* With the plan that has its concealed columns too. */
    nh_items shown, concealed;
} side;

static const nh_attribute *attribute_at(const nh_scope *scope, size_t position) {
    return position < scope->count ? scope->items[position] : scope->concealed->items[position - scope->count];
}

static nh_status index_attributes(nh_binder *b, const nh_scope *scope, nh_map *ids, nh_map *identities) {
    for (size_t i = 0; i < scope->plan->columns.count; i++) {
        const nh_attribute *attribute = attribute_at(scope, i);
        NH_TRY(nh_map_put(&b->scratch, ids, attribute->expr->column.id, attribute, b->err));
        NH_TRY(nh_map_put(&b->scratch, identities, attribute->identity, attribute, b->err));
    }
    return NH_OK;
}

static nh_status add_turn(nh_binder *b, nh_turn turn, const nh_attribute **attribute) {
    nh_attribute *copy = nh_arena_copy(b->planner->arena, *attribute, sizeof *copy);
    NH_TRY(nh_check_allocated(copy, b->err));
    turn.earlier = copy->route;
    copy->route = nh_arena_copy(b->planner->arena, &turn, sizeof turn);
    *attribute = copy;
    return nh_check_allocated(copy->route, b->err);
}

static nh_status scope_of_items(nh_binder *b, nh_items items, nh_scope *out) {
    const nh_attribute **attributes;
    NH_TAKE(&b->scratch, attributes, items.count, b->err);
    for (size_t i = 0; i < items.count; i++)
        attributes[i] = items.items[i].source;
    *out = (nh_scope){.items = attributes, .count = items.count};
    NH_NEW(&b->scratch, out->index, 1, b->err);
    return NH_OK;
}

/* Gives the side's columns the ids that they have in `plan`, and a turn for each that the other side has too. */
static nh_status take_side(nh_binder *b, const nh_scope *scope, const nh_plan *plan, const nh_map *other_identities,
                           nh_turn turn, side *out) {
    *out = (side){0};
    for (size_t i = 0; i < plan->columns.count; i++) {
        const nh_attribute *attribute = attribute_at(scope, i);
        if (plan != scope->plan)
            NH_TRY(nh_attribute_new(b, plan->columns.items[i], attribute, &attribute));
        if (nh_map_get(other_identities, attribute->identity))
            NH_TRY(add_turn(b, turn, &attribute));
        NH_TRY(nh_items_add(b, i < scope->count ? &out->shown : &out->concealed, nh_item_of(attribute)));
    }
    NH_TRY(scope_of_items(b, out->shown, &out->scope));
    out->scope.plan = plan;
    return NH_OK;
}

static nh_status take_sides(nh_binder *b, const nh_relation *join, const nh_scope *left, const nh_scope *right,
                            side sides[2]) {
    nh_map left_ids = {0}, right_ids = {0}, left_identities = {0}, right_identities = {0};
    NH_TRY(index_attributes(b, left, &left_ids, &left_identities));
    NH_TRY(index_attributes(b, right, &right_ids, &right_identities));
    const nh_plan *plan = right->plan;
    bool shares_id = join->join.lateral;
    for (size_t i = 0; i < plan->columns.count; i++)
        shares_id |= nh_map_get(&left_ids, plan->columns.items[i].id) != NULL;
    if (shares_id)
        NH_TRY(nh_renumber_columns(b, &plan));
    NH_TRY(take_side(b, left, left->plan, &right_identities, (nh_turn){join->input, join->other, NULL}, &sides[0]));
    return take_side(b, right, plan, &left_identities, (nh_turn){join->other, join->input, NULL}, &sides[1]);
}

static nh_status append_items(nh_binder *b, nh_items *items, nh_items more) {
    for (size_t i = 0; i < more.count; i++)
        NH_TRY(nh_items_add(b, items, more.items[i]));
    return NH_OK;
}

typedef struct {
    nh_binder *b;
    const nh_relation *relation;
    side sides[2];
    nh_items shown, concealed; /* The join's. */
    const nh_expr *condition;
} joining;

/* USING */

static nh_status find_natural_names(joining *j, nh_names *out) {
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < j->sides[0].shown.count; i++) {
        const char *name = j->sides[0].shown.items[i].name;
        nh_match match;
        NH_TRY(nh_scope_find(j->b, &j->sides[1].scope, (nh_pattern){.name = name}, &match));
        if (match.attribute && strcmp(nh_attribute_name(match.attribute), name) == 0) /* Case counts, as in Spark. */
            NH_PUSH(&j->b->scratch, names, count, name, j->b->err);
    }
    *out = (nh_names){names, count};
    return NH_OK;
}

static nh_status find_key(joining *j, size_t which, const char *name, const nh_attribute **out) {
    const char *where = which == 0 ? "left" : "right";
    nh_match match;
    NH_TRY(nh_scope_find(j->b, &j->sides[which].scope, (nh_pattern){.name = name}, &match));
    if (!match.attribute)
        return nh_fail_at(j->b->err, j->relation->place, "UNRESOLVED_USING_COLUMN_FOR_JOIN",
                          "the %s side of the join has no column \"%s\"", where, name);
    if (match.ambiguous)
        return nh_fail_at(j->b->err, j->relation->place, "AMBIGUOUS_REFERENCE",
                          "the %s side of the join has more than one column called \"%s\"", where, name);
    *out = match.attribute;
    return NH_OK;
}

/* Shows one column for a pair of keys, and conceals the rest. */
static nh_status merge_keys(joining *j, const nh_attribute *const keys[2]) {
    nh_join_kind kind = j->relation->join.kind;
    nh_item shown = nh_item_of(keys[kind == NH_JOIN_RIGHT]);
    if (kind == NH_JOIN_FULL) {
        shown.source = NULL;
        NH_TRY(nh_call_on(j->b, "coalesce", NH_EXPRS(keys[0]->expr, keys[1]->expr), &shown.expr));
    }
    for (size_t i = 0; i < 2 && nh_join_gives_right(kind); i++)
        if (keys[i] != shown.source)
            NH_TRY(nh_items_add(j->b, &j->concealed, nh_item_of(keys[i])));
    return nh_items_add(j->b, &j->shown, shown);
}

static nh_status join_using(joining *j, nh_names names, nh_map *used) {
    nh_exprs equalities = {0};
    for (size_t i = 0; i < names.count; i++) {
        const nh_attribute *keys[2];
        const nh_expr *equal;
        for (size_t which = 0; which < 2; which++) {
            NH_TRY(find_key(j, which, names.items[i], &keys[which]));
            NH_TRY(nh_map_put(&j->b->scratch, used, keys[which]->expr->column.id, keys[which], j->b->err));
        }
        NH_TRY(nh_call_of(j->b, j->relation->place, "=", NH_EXPRS(keys[0]->expr, keys[1]->expr), &equal));
        NH_TRY(nh_exprs_add(j->b, &equalities, equal));
        NH_TRY(merge_keys(j, keys));
    }
    return nh_conjoin(j->b->planner, equalities.items, equalities.count, &j->condition, j->b->err);
}

/* Equal for the copies of a column that have the same qualifier. */
static uint64_t copy_key(const nh_attribute *attribute) {
    return attribute->identity * UINT64_C(0x9E3779B97F4A7C15) + (uintptr_t)attribute->qualifier;
}

/* A column that both sides conceal under one qualifier cannot be told from its copy. Both go, or else their number
 * would double each time that a loop joins a frame with itself. */
static nh_status pass_on_concealed(joining *j, nh_items own, nh_items others) {
    nh_map copies = {0};
    for (size_t i = 0; i < others.count; i++)
        NH_TRY(
            nh_map_put(&j->b->scratch, &copies, copy_key(others.items[i].source), others.items[i].source, j->b->err));
    for (size_t i = 0; i < own.count; i++) {
        const nh_attribute *column = own.items[i].source, *copy = nh_map_get(&copies, copy_key(column));
        if (!copy || copy->identity != column->identity)
            NH_TRY(nh_items_add(j->b, &j->concealed, own.items[i]));
    }
    return NH_OK;
}

static nh_status choose_columns(joining *j) {
    nh_names names = j->relation->names;
    nh_map keys = {0};
    if (j->relation->join.natural)
        NH_TRY(find_natural_names(j, &names));
    NH_TRY(join_using(j, names, &keys));
    bool gives_right = nh_join_gives_right(j->relation->join.kind);
    for (const side *from = j->sides; from <= j->sides + gives_right; from++) {
        for (size_t i = 0; i < from->shown.count; i++)
            if (!nh_map_get(&keys, from->shown.items[i].expr->column.id))
                NH_TRY(nh_items_add(j->b, &j->shown, from->shown.items[i]));
        NH_TRY(
            pass_on_concealed(j, from->concealed, gives_right ? j->sides[from == j->sides].concealed : (nh_items){0}));
    }
    return NH_OK;
}

/* ON */

/* The position of a frame's column in the scope, or NH_NOT_FOUND unless exactly one column there can be meant. */
static nh_status locate(nh_binder *b, const nh_scope *scope, const nh_term *column, size_t *out) {
    nh_found found;
    *out = NH_NOT_FOUND;
    if (nh_look_up(&(nh_resolver){.b = b, .clause = NH_IN_CONSTANT, .scope = scope}, column, &found) != NH_OK)
        return !b->wanted && nh_error_is(b->err, "AMBIGUOUS_COLUMN_REFERENCE") ? NH_OK : NH_FAILED;
    for (size_t i = 0; found.used == column->names.count && i < scope->count; i++)
        if (scope->items[i] == found.attribute)
            *out = i;
    return NH_OK;
}

/* In a.id == b.id, where the frames do not tell the sides apart, one of each side is meant, as in Spark. */
static nh_status split_equality(joining *j, const nh_scope *both, const nh_term **args) {
    size_t at[2], left_count = j->sides[0].scope.count;
    NH_TRY(locate(j->b, both, args[0], &at[0]));
    NH_TRY(locate(j->b, both, args[1], &at[1]));
    if (at[0] != at[1] && at[0] != NH_NOT_FOUND && at[1] != NH_NOT_FOUND)
        return NH_OK;
    size_t right = at[0] != NH_NOT_FOUND ? at[0] < left_count : at[1] == NH_NOT_FOUND || at[1] >= left_count;
    NH_TRY(locate(j->b, &j->sides[0].scope, args[!right], &at[0]));
    NH_TRY(locate(j->b, &j->sides[1].scope, args[right], &at[1]));
    if (at[0] == NH_NOT_FOUND || at[1] == NH_NOT_FOUND ||
        both->items[at[0]]->identity != both->items[left_count + at[1]]->identity)
        return NH_OK;
    NH_TRY(nh_term_position(&j->b->scratch, at[0], &args[0], j->b->err));
    return nh_term_position(&j->b->scratch, left_count + at[1], &args[1], j->b->err);
}

static bool is_frame_column(const nh_term *term) { return term->kind == NH_TERM_COLUMN && term->origin; }

static nh_status split_equalities(joining *j, const nh_scope *both, const nh_term **term) {
    nh_terms old = (*term)->args;
    if ((*term)->kind != NH_TERM_CALL)
        return NH_OK;
    const nh_term **args = nh_arena_copy(&j->b->scratch, old.items, old.count * sizeof *args);
    NH_TRY(nh_check_allocated(args, j->b->err));
    bool equates = old.count == 2 && (strcmp((*term)->name, "=") == 0 || strcmp((*term)->name, "<=>") == 0);
    if (equates && is_frame_column(args[0]) && is_frame_column(args[1]))
        NH_TRY(split_equality(j, both, args));
    for (size_t i = 0; i < old.count; i++)
        NH_TRY(split_equalities(j, both, &args[i]));
    if (old.count == 0 || memcmp(args, old.items, old.count * sizeof *args) == 0)
        return NH_OK;
    nh_term *copy = nh_arena_copy(&j->b->scratch, *term, sizeof *copy);
    NH_TRY(nh_check_allocated(copy, j->b->err));
    copy->args.items = args;
    *term = copy;
    return NH_OK;
}

static nh_status resolve_condition(joining *j) {
    nh_items shown = {0}, concealed = {0};
    for (size_t i = 0; i < 2; i++) {
        NH_TRY(append_items(j->b, &shown, j->sides[i].shown));
        NH_TRY(append_items(j->b, &concealed, j->sides[i].concealed));
    }
    nh_scope both, rest;
    NH_TRY(scope_of_items(j->b, shown, &both));
    NH_TRY(scope_of_items(j->b, concealed, &rest));
    both.concealed = &rest;
    const nh_term *term = j->relation->terms.items[0];
    NH_TRY(split_equalities(j, &both, &term));
    nh_status status =
        nh_resolve(&(nh_resolver){.b = j->b, .clause = NH_IN_FILTER, .scope = &both}, term, &j->condition);
    if (status != NH_OK && !j->b->wanted && nh_error_is(j->b->err, "INVALID_WHERE_CONDITION"))
        return nh_fail_at(j->b->err, term->place, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                          "a join condition cannot hold an aggregate");
    return status;
}

static nh_status bind_right(nh_binder *b, const nh_relation *relation, const nh_scope *left, nh_correlation *lateral,
                            const nh_scope **out) {
    if (!relation->join.lateral)
        return nh_need(b, relation->other, b->outer, out);
    if (relation->join.kind != NH_JOIN_INNER && relation->join.kind != NH_JOIN_LEFT)
        return nh_fail_at(b->err, relation->place, "INVALID_LATERAL_JOIN_TYPE", "a lateral join is inner or left");
    NH_TRY(nh_bind_subquery(&(nh_resolver){.b = b, .clause = NH_IN_FILTER, .scope = left}, relation->other, lateral));
    *out = lateral->query->scope;
    return NH_OK;
}

nh_status nh_bind_join(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    joining j = {.b = b, .relation = relation};
    nh_correlation lateral = {0};
    const nh_scope *other;
    NH_TRY(bind_right(b, relation, input, &lateral, &other));
    nh_scope right = nh_scope_revealed(other);
    NH_TRY(take_sides(b, relation, input, &right, j.sides));
    NH_TRY(choose_columns(&j));
    if (relation->terms.count > 0)
        NH_TRY(resolve_condition(&j));
    nh_join join = {.kind = relation->join.kind,
                    .condition = j.condition,
                    .broadcast = other->broadcast   ? NH_RIGHT_SIDE
                                 : input->broadcast ? NH_LEFT_SIDE
                                                    : NH_NO_SIDE};
    const nh_plan *plan = input->plan, *second = j.sides[1].scope.plan;
    nh_status status =
        lateral.query ? nh_join_lateral(b, &lateral, join, second, &plan) : nh_join_onto(b, join, second, &plan);
    NH_TRY(nh_located(status, relation->place, b->err));
    return nh_scope_conceal(b, plan, j.shown, j.concealed, out);
}

nh_status nh_bind_broadcast(NH_UNUSED nh_binder *b, NH_UNUSED const nh_relation *relation, const nh_scope *input,
                            nh_scope *out) {
    *out = *input;
    out->broadcast = true;
    return NH_OK;
}
