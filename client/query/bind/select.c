/* select.c: select lists, with or without grouping. The plan, from the bottom: the aggregate, if there is one; a step
 * for each generator, and for each value that several columns share; the windows; and the projection. */
#include "query/bind/times.h"
#include "query/bind/windows.h"
#include <inttypes.h>

/* A term of the list, or a column of a star. A generator or spread gives its columns only once the plan is made. */
typedef struct {
    nh_item item;
    nh_place place;
    const nh_generator *generator;
    bool spreads;
    nh_names names; /* Given to the columns of a generator or spread. */
    nh_alias *alias;
    bool has_aggregate, has_window, uses_alias;
} entry;

typedef struct {
    nh_resolver resolver;
    nh_grouping grouping;
    nh_windows windows;
    entry *entries;
    size_t count;
    uint64_t added_keys; /* By position, for the grouping set that is being read. */
    bool lists_sets;     /* Then a key that several of them share is selected once. */
} selection;

/* Stars can double the width at each level, so it has a limit. */
static nh_status add_entry(selection *s, entry added) {
    enum { MOST_COLUMNS = 100000 };
    if (s->count == MOST_COLUMNS)
        return nh_fail_at(s->resolver.b->err, added.place, "NESTING_TOO_DEEP", "a select list has more than %d columns",
                          MOST_COLUMNS);
    NH_PUSH(&s->resolver.b->scratch, s->entries, s->count, added, s->resolver.b->err);
    return NH_OK;
}

static nh_status add_star(selection *s, const nh_term *star) {
    nh_items items = {0};
    NH_TRY(nh_resolve_star(&s->resolver, star, &items));
    for (size_t i = 0; i < items.count; i++)
        if (!s->resolver.time_window || items.items[i].expr != s->resolver.time_window->column)
            NH_TRY(add_entry(
                s, (entry){.item = items.items[i], .place = star->place, .uses_alias = s->resolver.saw_alias}));
    return NH_OK;
}

static nh_status offer_alias(nh_resolver *r, entry *named) {
    NH_TAKE(&r->b->scratch, named->alias, 1, r->b->err);
    *named->alias = (nh_alias){named->item.name, named->item.expr, NULL, named->has_aggregate, named->uses_alias};
    return nh_multimap_add(&r->b->scratch, &r->aliases, nh_name_hash(named->item.name), named->alias, r->b->err);
}

static nh_status add_term(selection *s, const nh_term *term) {
    nh_resolver *r = &s->resolver;
    r->saw_aggregate = r->saw_alias = false;
    if (term->kind == NH_TERM_STAR)
        return add_star(s, term);
    const nh_term *value = term;
    while (value->kind == NH_TERM_ALIAS)
        value = value->args.items[0];
    entry added = {.place = term->place,
                   .generator = value->kind == NH_TERM_CALL ? nh_generator_find(value->name) : NULL,
                   .spreads = value->kind == NH_TERM_SPREAD};
    bool is_single = !added.generator && !added.spreads;
    size_t window_count = s->windows.count;
    if (is_single)
        NH_TRY(nh_resolve_item(r, term, &added.item));
    else if (added.generator)
        NH_TRY(nh_resolve_generator(r, value, &added.item.expr));
    else
        NH_TRY(nh_resolve(r, value->args.items[0], &added.item.expr));
    if (!is_single)
        added.names = term->names;
    added.has_window = s->windows.count > window_count;
    added.has_aggregate = r->saw_aggregate;
    added.uses_alias = r->saw_alias;
    if (is_single && term->kind == NH_TERM_ALIAS)
        NH_TRY(offer_alias(r, &added));
    return add_entry(s, added);
}

static nh_status add_terms(selection *s, nh_terms terms) {
    for (size_t i = 0; i < terms.count; i++)
        NH_TRY(add_term(s, terms.items[i]));
    return NH_OK;
}

static nh_status add_key(selection *s, nh_item key) {
    const nh_expr *column;
    NH_TRY(nh_computed_add(s->resolver.b, &s->grouping.keys, (nh_output){.expr = key.expr, .name = key.name}, &column));
    s->added_keys |= 1ULL << nh_computed_position(&s->grouping.keys, key.expr) % 64;
    return NH_OK;
}

static nh_status group_by_entry(selection *s, nh_place place, const entry *key, const char *aggregate_condition) {
    nh_error *err = s->resolver.b->err;
    if (key->has_aggregate)
        return nh_fail_at(err, place, aggregate_condition, "cannot group by an aggregate");
    if (key->has_window)
        return nh_fail_at(err, place, "UNSUPPORTED_EXPR_FOR_OPERATOR", "cannot group by a window function");
    if (key->uses_alias)
        return nh_fail_at(err, place, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY",
                          "cannot group by a column that uses an alias");
    if (key->generator || key->spreads)
        return nh_fail_at(err, place, "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
                          "cannot group by a generator; select its columns first");
    return add_key(s, key->item);
}

static nh_status group_by_all(selection *s) {
    s->grouping.by_all = true;
    for (const entry *key = s->entries; key < s->entries + s->count; key++)
        if (!key->has_aggregate && !key->has_window && !key->uses_alias)
            NH_TRY(group_by_entry(s, key->place, key, "GROUP_BY_AGGREGATE"));
    return NH_OK;
}

static nh_status group_by_term(selection *s, const nh_term *term) {
    nh_resolver *r = &s->resolver;
    NH_TRY(nh_prefer_column_named_all(r, &term));
    if (term->kind == NH_TERM_ALL)
        return group_by_all(s);
    if (term->kind != NH_TERM_ORDINAL) {
        nh_item key;
        NH_TRY(nh_resolve_item(r, term, &key));
        return add_key(s, key);
    }
    if (term->position < 1 || (uint64_t)term->position > s->count)
        return nh_fail_at(r->b->err, term->place, "GROUP_BY_POS_OUT_OF_RANGE",
                          "there is no column %" PRId64 " among the %zu selected", term->position, s->count);
    return group_by_entry(s, term->place, &s->entries[term->position - 1], "GROUP_BY_POS_AGGREGATE");
}

static nh_status add_sql_key(void *context, const nh_term *key, uint64_t *set) {
    selection *s = context;
    s->added_keys = *set;
    NH_TRY(group_by_term(s, key));
    *set = s->added_keys;
    return NH_OK;
}

/* The keys of a dataframe's grouping are also its first columns. */
static nh_status select_key(selection *s, const nh_term *key) {
    size_t first = s->count;
    NH_TRY(add_term(s, key));
    for (size_t i = first; i < s->count; i++)
        NH_TRY(group_by_entry(s, key->place, &s->entries[i], "GROUP_BY_AGGREGATE"));
    return NH_OK;
}

static nh_status add_frame_key(void *context, const nh_term *key, uint64_t *set) {
    selection *s = context;
    size_t column_count = s->count, key_count = s->grouping.keys.count;
    s->added_keys = *set;
    NH_TRY(select_key(s, key));
    *set = s->added_keys;
    if (s->lists_sets && s->grouping.keys.count == key_count)
        s->count = column_count;
    return NH_OK;
}

static nh_status add_keys(selection *s, nh_terms keys, bool in_sql) {
    s->lists_sets = keys.count > 0 && keys.items[0]->kind == NH_TERM_GROUPING_SETS;
    if (nh_has_grouping_sets(keys))
        return nh_group_by_sets(s->resolver.b, keys, in_sql ? add_sql_key : add_frame_key, s, &s->grouping);
    for (size_t i = 0; i < keys.count; i++)
        NH_TRY((in_sql ? group_by_term : select_key)(s, keys.items[i]));
    return NH_OK;
}

static nh_status resolve_selection(selection *s, const nh_relation *relation) {
    if (relation->kind == NH_RELATION_GROUP) {
        NH_TRY(add_keys(s, relation->keys, false));
        return add_terms(s, relation->terms);
    }
    NH_TRY(add_terms(s, relation->terms));
    s->resolver.clause = NH_IN_GROUP_KEY;
    NH_TRY(add_keys(s, relation->keys, true));
    s->resolver.clause = NH_IN_SELECT;
    return NH_OK;
}

static nh_status lift_operand(void *resolver, nh_place place, const nh_expr **operand) {
    return nh_lift(resolver, place, operand);
}

static nh_status make_aggregate(selection *s, nh_place place, const nh_plan **plan) {
    for (entry *lifted = s->entries; lifted < s->entries + s->count; lifted++) {
        /* Grouping sets make even a constant key null. */
        const nh_expr *key = s->grouping.sets ? nh_computed_find(&s->grouping.keys, lifted->item.expr) : NULL;
        if (key)
            lifted->item.expr = key;
        NH_TRY(nh_lift(&s->resolver, lifted->place, &lifted->item.expr));
    }
    NH_TRY(nh_windows_visit(&s->windows, 0, lift_operand, &s->resolver));
    return nh_make_groups(s->resolver.b, place, &s->grouping, plan);
}

/* HAVING comes before the windows, so it sees only the selected columns that need no more than the groups. */
static nh_status filter_groups(selection *s, const nh_relation *having, const nh_plan **plan) {
    nh_binder *b = s->resolver.b;
    nh_items items = {0};
    for (size_t i = 0; i < (*plan)->columns.count; i++) {
        nh_column column = (*plan)->columns.items[i];
        const nh_attribute *nameless;
        NH_TRY(nh_attribute_new(b, (nh_column){column.id, "", column.type}, NULL, &nameless));
        NH_TRY(nh_items_add(b, &items, nh_item_of(nameless)));
    }
    for (const entry *seen = s->entries; seen < s->entries + s->count; seen++)
        if (!seen->has_window && !seen->uses_alias && !seen->generator && !seen->spreads)
            NH_TRY(nh_items_add(b, &items, seen->item));
    nh_scope groups, kept;
    NH_TRY(nh_scope_project(b, *plan, items, &groups));
    groups.grouped = s->grouping.input;
    groups.sets = s->grouping.sets;
    NH_TRY(nh_bind_filter(b, having, &groups, &kept));
    *plan = kept.plan;
    return NH_OK;
}

static nh_status add_columns(selection *s, entry *source, const nh_plan **plan, nh_items *items) {
    nh_binder *b = s->resolver.b;
    const nh_expr **value = &source->item.expr, *shared = source->alias ? source->alias->column : NULL;
    bool is_single = !source->generator && !source->spreads;
    if (source->has_window && (shared || !is_single))
        NH_TRY(nh_windows_place(b, &s->windows, plan));
    if (shared || (source->spreads && (*value)->kind != NH_EXPR_COLUMN))
        NH_TRY(nh_compute_first(b, shared, value, plan));
    if (is_single)
        return nh_items_add(b, items, source->item);
    size_t first = items->count;
    NH_TRY(source->spreads ? nh_add_fields(b, source->place, *value, items)
                           : nh_generate_rows(b, source->place, source->generator, *value, plan, items));
    return nh_name_generated(b, source->place, source->names, *items, first);
}

static const nh_item *find_item(const nh_multimap *by_name, const char *name, uint64_t name_hash) {
    for (const nh_entry *found = nh_multimap_find(by_name, name_hash); found; found = found->next)
        if (nh_names_equal(((const nh_item *)found->value)->name, name))
            return found->value;
    return NULL;
}

/* Each of *items replaces the input's columns of its name, or follows them. */
static nh_status merge_with_input(nh_binder *b, const nh_scope *input, nh_items *items) {
    nh_multimap by_name = {0};
    nh_items merged = {0};
    bool *replaces;
    NH_NEW(&b->scratch, replaces, items->count, b->err);
    for (const nh_item *item = items->items; item < items->items + items->count; item++) {
        if (find_item(&by_name, item->name, nh_name_hash(item->name)))
            return nh_fail(b->err, "COLUMN_ALREADY_EXISTS", "the column \"%s\" is given twice", item->name);
        NH_TRY(nh_multimap_add(&b->scratch, &by_name, nh_name_hash(item->name), item, b->err));
    }
    for (size_t i = 0; i < input->count; i++) {
        const nh_item *item = find_item(&by_name, nh_attribute_name(input->items[i]), input->items[i]->name_hash);
        if (item)
            replaces[item - items->items] = true;
        NH_TRY(nh_items_add(b, &merged, item ? *item : nh_item_of(input->items[i])));
    }
    for (size_t i = 0; i < items->count; i++)
        if (!replaces[i])
            NH_TRY(nh_items_add(b, &merged, items->items[i]));
    *items = merged;
    return NH_OK;
}

static nh_status bind_selection(nh_binder *b, const nh_relation *relation, const nh_relation *having,
                                const nh_scope *given, nh_scope *out) {
    const nh_time_window *time_window;
    NH_TRY(nh_find_time_window(b, relation, given, &time_window));
    const nh_scope *input = time_window ? &time_window->scope : given;
    selection s = {.resolver = {.b = b, .clause = NH_IN_SELECT, .scope = input, .time_window = time_window},
                   .grouping = nh_grouping_of(input)};
    s.resolver.grouping = &s.grouping;
    s.resolver.windows = &s.windows;
    NH_TRY(resolve_selection(&s, relation));
    bool keeps_input = relation->kind == NH_RELATION_WITH_COLUMNS;
    bool groups = s.grouping.aggregates.count + s.grouping.calls.count > 0 ||
                  (relation->kind != NH_RELATION_SELECT && !keeps_input);
    if (groups && keeps_input)
        return nh_fail_at(b->err, relation->terms.items[0]->place, "MISSING_GROUP_BY",
                          "an aggregate cannot be added to rows that are not grouped");
    const nh_plan *plan = input->plan;
    nh_items items = {0};
    if (groups)
        NH_TRY(make_aggregate(&s, relation->place, &plan));
    if (having)
        NH_TRY(filter_groups(&s, having, &plan));
    for (size_t i = 0; i < s.count; i++)
        NH_TRY(add_columns(&s, &s.entries[i], &plan, &items));
    NH_TRY(nh_windows_place(b, &s.windows, &plan));
    if (keeps_input)
        NH_TRY(merge_with_input(b, given, &items));
    NH_TRY(nh_scope_project(b, plan, items, out));
    *(groups ? &out->grouped : &out->hidden) = input;
    out->sets = s.grouping.sets;
    return NH_OK;
}

nh_status nh_bind_select(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    return bind_selection(b, relation, NULL, input, out);
}

nh_status nh_bind_having(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    for (const nh_plan *node = input->plan; node->kind != NH_PLAN_AGGREGATE; node = node->input)
        if (node->kind == NH_PLAN_WINDOW)
            return bind_selection(b, relation->input, relation, input->grouped, out);
    return nh_bind_filter(b, relation, input, out);
}
