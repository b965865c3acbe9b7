/* grouping_sets.c: ROLLUP, CUBE and GROUPING SETS, with grouping() and grouping_id().
 *
 * A generator repeats each row once for each set, with the set's id: a bit for each key, set if the key is left out.
 * The aggregate then groups by that id and by each key, made null where it is left out. So, as in Spark, an empty
 * input gives no row even for the empty set. */
#include "query/bind/resolver.h"

enum { MOST_KEYS = 64, MOST_SETS = 1 << 16 };

/* Bit i of a set says that it has key i. */
typedef struct {
    uint64_t *items;
    size_t count;
} set_list;

typedef struct {
    nh_binder *b;
    nh_place place;
    nh_key_adder add_key;
    void *context;
} expansion;

static nh_status add_set(const expansion *e, set_list *sets, uint64_t set) {
    if (sets->count == MOST_SETS)
        return nh_fail_at(e->b->err, e->place, "NESTING_TOO_DEEP", "there are more than %d grouping sets", MOST_SETS);
    NH_PUSH(&e->b->scratch, sets->items, sets->count, set, e->b->err);
    return NH_OK;
}

/* Each of *sets, joined with each of the others. */
static nh_status combine(const expansion *e, set_list *sets, set_list others) {
    set_list all = {0};
    for (size_t i = 0; i < sets->count && others.count == 1; i++)
        sets->items[i] |= others.items[0];
    if (others.count == 1)
        return NH_OK;
    for (size_t i = 0; i < sets->count; i++)
        for (size_t j = 0; j < others.count; j++)
            NH_TRY(add_set(e, &all, sets->items[i] | others.items[j]));
    *sets = all;
    return NH_OK;
}

/* Adds a key, or those of a tuple, to *set. */
static nh_status read_keys(const expansion *e, const nh_term *term, uint64_t *set) {
    if (term->kind != NH_TERM_TUPLE)
        return e->add_key(e->context, term, set);
    for (size_t i = 0; i < term->args.count; i++)
        NH_TRY(read_keys(e, term->args.items[i], set));
    return NH_OK;
}

static bool gives_sets(const nh_term *term) {
    return term->kind == NH_TERM_ROLLUP || term->kind == NH_TERM_CUBE || term->kind == NH_TERM_GROUPING_SETS;
}

/* Adds the term's sets to the list. */
static nh_status expand(const expansion *e, const nh_term *term, set_list *sets) {
    uint64_t set = 0;
    if (!gives_sets(term)) {
        NH_TRY(read_keys(e, term, &set));
        return add_set(e, sets, set);
    }
    size_t first = sets->count;
    if (term->kind != NH_TERM_GROUPING_SETS)
        NH_TRY(add_set(e, sets, 0));
    for (size_t i = 0; i < term->args.count; i++) {
        if (term->kind == NH_TERM_GROUPING_SETS) {
            NH_TRY(i < term->declared_keys ? read_keys(e, term->args.items[i], &set)
                                           : expand(e, term->args.items[i], sets));
            continue;
        }
        set = 0;
        NH_TRY(read_keys(e, term->args.items[i], &set));
        for (size_t end = sets->count, j = term->kind == NH_TERM_CUBE ? first : end - 1; j < end; j++)
            NH_TRY(add_set(e, sets, sets->items[j] | set));
    }
    return NH_OK;
}

bool nh_has_grouping_sets(nh_terms keys) {
    for (size_t i = 0; i < keys.count; i++)
        if (gives_sets(keys.items[i]))
            return true;
    return false;
}

static nh_status make_ids(nh_binder *b, set_list sets, size_t key_count, nh_grouping_sets *out) {
    const nh_type *type;
    nh_vector list;
    nh_map seen = {0};
    NH_TRY(nh_type_list(nh_type_of(NH_INT64), &type, b->err));
    NH_TRY(nh_vector_new(&b->scratch, type, 1, &list, b->err));
    NH_TRY(nh_vector_new(&b->scratch, nh_type_of(NH_INT64), sets.count, list.children, b->err));
    *(nh_span *)list.values = (nh_span){0, (uint32_t)sets.count};
    for (size_t i = 0; i < sets.count; i++) {
        uint64_t id = 0;
        for (size_t key = 0; key < key_count; key++)
            id = id << 1 | (~sets.items[i] >> key & 1);
        ((uint64_t *)list.children->values)[i] = id;
        NH_TRY(nh_map_put(&b->scratch, &seen, id, b, b->err));
    }
    out->repeats = seen.count < sets.count;
    return nh_expr_literal(b->planner, &list, &out->ids, b->err);
}

/* Even a key that is just a column differs from it above the aggregate. */
static nh_status renew_keys(nh_binder *b, nh_computed *keys, nh_grouping_sets *sets) {
    nh_computed renewed = {0};
    nh_output *kept;
    NH_TAKE(b->planner->arena, kept, keys->count, b->err);
    for (size_t i = 0; i < keys->count; i++) {
        const nh_expr *column;
        kept[i] = keys->outputs[i];
        kept[i].id = nh_planner_new_id(b->planner);
        NH_TRY(nh_computed_add(b, &renewed, kept[i], &column));
    }
    *keys = renewed;
    sets->keys = kept;
    sets->key_count = keys->count;
    return NH_OK;
}

nh_status nh_group_by_sets(nh_binder *b, nh_terms keys, nh_key_adder add_key, void *context, nh_grouping *grouping) {
    expansion e = {b, keys.items[0]->place, add_key, context};
    set_list all = {0};
    NH_TRY(add_set(&e, &all, 0));
    for (size_t i = 0; i < keys.count; i++) {
        set_list more = {0};
        NH_TRY(expand(&e, keys.items[i], &more));
        NH_TRY(combine(&e, &all, more));
    }
    if (grouping->keys.count > MOST_KEYS)
        return nh_fail_at(b->err, e.place, "GROUPING_SIZE_LIMIT_EXCEEDED", "grouping sets have at most %d keys",
                          MOST_KEYS);
    nh_grouping_sets *sets;
    NH_TAKE(b->planner->arena, sets, 1, b->err);
    NH_TRY(make_ids(b, all, grouping->keys.count, sets));
    NH_TRY(nh_new_column(b, "grouping_id", nh_type_of(NH_INT64), &sets->id));
    grouping->sets = sets;
    return renew_keys(b, &grouping->keys, sets);
}

/* Whether the set has the key at this position. */
static nh_status test_key(nh_binder *b, nh_place place, const nh_grouping_sets *sets, size_t position,
                          const nh_expr **out) {
    const nh_expr *bit, *zero;
    uint64_t mask = 1ULL << (sets->key_count - 1 - position);
    NH_TRY(nh_expr_scalar(b->planner, sets->id->type, &mask, &bit, b->err));
    NH_TRY(nh_expr_scalar(b->planner, sets->id->type, &(int64_t){0}, &zero, b->err));
    NH_TRY(nh_call_of(b, place, "&", NH_EXPRS(sets->id, bit), out));
    return nh_call_of(b, place, "=", NH_EXPRS(*out, zero), out);
}

nh_status nh_repeat_for_sets(nh_binder *b, nh_place place, const nh_grouping_sets *sets, nh_plan *aggregate) {
    nh_output *keys;
    size_t count = sets->key_count;
    NH_NEW(&b->scratch, keys, count + 2, b->err);
    for (size_t i = 0; i < count; i++) {
        const nh_expr *present;
        keys[i] = sets->keys[i];
        if (keys[i].expr->flags & NH_VOLATILE)
            NH_TRY(nh_compute_first(b, NULL, &keys[i].expr, &aggregate->input));
        NH_TRY(test_key(b, place, sets, i, &present));
        NH_TRY(nh_call_of(b, place, "case", NH_EXPRS(present, keys[i].expr), &keys[i].expr));
    }
    /* A set that is given twice gives its groups twice, so then its position is a key too. */
    const nh_expr *position;
    NH_TRY(nh_new_column(b, "grouping_set", nh_type_of(NH_INT32), &position));
    keys[count].expr = sets->id;
    keys[count + 1].expr = position;
    aggregate->aggregate.keys = keys;
    aggregate->aggregate.key_count = count + 1 + sets->repeats;
    nh_column generated[] = {position->column, sets->id->column};
    nh_plan draft = {.kind = NH_PLAN_GENERATE,
                     .input = aggregate->input,
                     .generate = {.collection = sets->ids,
                                  .with_position = sets->repeats,
                                  .generated = {generated + !sets->repeats, 1 + sets->repeats}}};
    NH_TRY(nh_keep_all_columns(b, &draft));
    return nh_plan_make(b->planner, &draft, &aggregate->input, b->err);
}

/* The select list is resolved before the keys, so such a call stays a column of its own until it is lifted. */
typedef struct {
    nh_items args;
    bool is_id;
} grouping_call;

bool nh_is_grouping_call(const nh_term *call) {
    return strcasecmp(call->name, "grouping") == 0 || strcasecmp(call->name, "grouping_id") == 0;
}

static nh_status fail_without_sets(nh_binder *b, nh_place place) {
    return nh_fail_at(b->err, place, "UNSUPPORTED_GROUPING_EXPRESSION",
                      "grouping and grouping_id describe the groups of ROLLUP, CUBE or GROUPING SETS");
}

nh_status nh_resolve_grouping_call(nh_resolver *r, const nh_term *term, const nh_expr **out) {
    nh_binder *b = r->b;
    if (!r->grouping || r->in_aggregate || r->clause == NH_IN_GROUP_KEY)
        return fail_without_sets(b, term->place);
    grouping_call *call;
    NH_NEW(&b->scratch, call, 1, b->err);
    call->is_id = strcasecmp(term->name, "grouping_id") == 0;
    r->in_aggregate = true;
    NH_TRY(nh_resolve_arguments(r, term, &call->args));
    r->in_aggregate = false;
    r->saw_aggregate = true;
    if (!call->is_id && call->args.count != 1)
        return nh_fail_at(b->err, term->place, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "grouping takes 1 argument");
    NH_TRY(nh_new_column(b, term->name, nh_type_of(call->is_id ? NH_INT64 : NH_INT8), out));
    return nh_map_put(&b->scratch, &r->grouping->calls, (*out)->column.id, call, b->err);
}

nh_status nh_lift_grouping_call(nh_resolver *r, nh_place place, const nh_expr **column) {
    nh_binder *b = r->b;
    const grouping_call *call = nh_map_get(&r->grouping->calls, (*column)->column.id);
    const nh_grouping_sets *sets = r->grouping->sets;
    if (!call)
        return NH_OK;
    if (!sets)
        return fail_without_sets(b, place);
    if (call->is_id) {
        bool agrees = call->args.count == 0 || call->args.count == sets->key_count;
        for (size_t i = 0; agrees && i < call->args.count; i++)
            agrees = nh_computed_position(&r->grouping->keys, call->args.items[i].expr) == i;
        *column = sets->id;
        return agrees ? NH_OK
                      : nh_fail_at(b->err, place, "GROUPING_ID_COLUMN_MISMATCH",
                                   "grouping_id takes no arguments, or all the keys in order");
    }
    size_t position = nh_computed_position(&r->grouping->keys, call->args.items[0].expr);
    if (position == NH_NOT_FOUND)
        return nh_fail_at(b->err, place, "GROUPING_COLUMN_MISMATCH", "the argument of grouping must be a key");
    NH_TRY(test_key(b, place, sets, position, column));
    NH_TRY(nh_call_of(b, place, "not", NH_EXPRS(*column), column));
    return nh_expr_cast(b->planner, *column, nh_type_of(NH_INT8), column, b->err);
}
