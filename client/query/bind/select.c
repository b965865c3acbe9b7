/* select.c: select lists, with or without grouping. The plan, from the bottom: the aggregate, if there is one; a step
 * for each generator, and for each value that several columns share; and the projection. */
#include "query/bind/resolver.h"
#include <inttypes.h>

/* A term of the list, or a column of a star. A generator or spread gives its columns only once the plan is made. */
typedef struct {
    nh_item item;
    nh_place place;
    const nh_generator *generator;
    bool spreads;
    nh_names names; /* Given to the columns of a generator or spread. */
    nh_alias *alias;
    bool has_aggregate, uses_alias;
} entry;

typedef struct {
    nh_resolver resolver;
    nh_grouping grouping;
    entry *entries;
    size_t count;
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
    NH_TRY(nh_expand_star(&s->resolver, star, &items));
    for (size_t i = 0; i < items.count; i++)
        NH_TRY(
            add_entry(s, (entry){.item = items.items[i], .place = star->place, .uses_alias = s->resolver.saw_alias}));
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
    if (is_single) {
        NH_TRY(nh_resolve_item(r, term, &added.item));
    } else if (value->args.count == 1) {
        NH_TRY(nh_resolve(r, value->args.items[0], &added.item.expr));
        added.names = term->names;
    } else {
        return nh_fail_at(r->b->err, term->place, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "a generator takes 1 argument");
    }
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
    return nh_computed_add(s->resolver.b, &s->grouping.keys, (nh_output){.expr = key.expr, .name = key.name}, &column);
}

static nh_status group_by_entry(selection *s, nh_place place, const entry *key, const char *aggregate_condition) {
    nh_error *err = s->resolver.b->err;
    if (key->has_aggregate)
        return nh_fail_at(err, place, aggregate_condition, "cannot group by an aggregate");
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
        if (!key->has_aggregate && !key->uses_alias)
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

static nh_status resolve_selection(selection *s, const nh_relation *relation) {
    if (relation->kind == NH_RELATION_GROUP) {
        NH_TRY(add_terms(s, relation->keys));
        for (const entry *key = s->entries; key < s->entries + s->count; key++)
            NH_TRY(group_by_entry(s, key->place, key, "GROUP_BY_AGGREGATE"));
        return add_terms(s, relation->terms);
    }
    NH_TRY(add_terms(s, relation->terms));
    s->resolver.clause = NH_IN_GROUP_KEY;
    for (size_t i = 0; i < relation->keys.count; i++)
        NH_TRY(group_by_term(s, relation->keys.items[i]));
    s->resolver.clause = NH_IN_SELECT;
    return NH_OK;
}

static nh_status make_aggregate(selection *s, nh_place place, const nh_plan **plan) {
    for (entry *lifted = s->entries; lifted < s->entries + s->count; lifted++)
        NH_TRY(nh_lift(&s->resolver, lifted->place, &lifted->item.expr));
    const nh_computed *keys = &s->grouping.keys, *aggregates = &s->grouping.aggregates;
    nh_plan draft = {
        .kind = NH_PLAN_AGGREGATE,
        .input = *plan,
        .aggregate = {NH_AGGREGATE_COMPLETE, keys->outputs, keys->count, aggregates->outputs, aggregates->count}};
    nh_binder *b = s->resolver.b;
    return nh_located(nh_plan_make(b->planner, &draft, plan, b->err), place, b->err);
}

/* Computes *value into the column, which takes its place. */
static nh_status compute_first(nh_binder *b, const nh_expr *column, const nh_expr **value, const nh_plan **plan) {
    nh_output output = {.expr = *value, .name = column->column.name, .id = column->column.id};
    *value = column;
    return nh_add_columns(b, &output, 1, plan);
}

static nh_status spread(nh_binder *b, const entry *source, const nh_plan **plan, nh_items *items) {
    const nh_expr *value = source->item.expr, *column;
    if (value->kind != NH_EXPR_COLUMN) {
        NH_TRY(nh_new_column(b, "spread", value->type, &column));
        NH_TRY(compute_first(b, column, &value, plan));
    }
    return nh_add_fields(b, source->place, value, items);
}

static nh_status generate(nh_binder *b, const entry *source, const nh_plan **plan, nh_items *items) {
    nh_columns input = (*plan)->columns;
    nh_plan draft = {.kind = NH_PLAN_GENERATE,
                     .input = *plan,
                     .generate = {.collection = source->item.expr,
                                  .with_position = source->generator->with_position,
                                  .inline_fields = source->generator->inline_fields,
                                  .outer = source->generator->outer}};
    NH_TRY(nh_keep_all_columns(b, &draft));
    NH_TRY(nh_located(nh_plan_make(b->planner, &draft, plan, b->err), source->place, b->err));
    for (size_t i = input.count; i < (*plan)->columns.count; i++) {
        nh_item item = {.name = (*plan)->columns.items[i].name};
        NH_TRY(nh_expr_column(b->planner, (*plan)->columns.items[i], &item.expr, b->err));
        NH_TRY(nh_items_add(b, items, item));
    }
    return NH_OK;
}

static nh_status add_columns(nh_binder *b, entry *source, const nh_plan **plan, nh_items *items) {
    if (!source->generator && !source->spreads) {
        if (source->alias && source->alias->column)
            NH_TRY(compute_first(b, source->alias->column, &source->item.expr, plan));
        return nh_items_add(b, items, source->item);
    }
    size_t first = items->count;
    NH_TRY((source->generator ? generate : spread)(b, source, plan, items));
    if (source->names.count > 0 && source->names.count != items->count - first)
        return nh_fail_at(b->err, source->place, "UDTF_ALIAS_NUMBER_MISMATCH", "there are %zu names for %zu columns",
                          source->names.count, items->count - first);
    for (size_t i = 0; i < source->names.count; i++)
        items->items[first + i].name = source->names.items[i];
    return NH_OK;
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

nh_status nh_bind_select(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    selection s = {.resolver = {.b = b, .clause = NH_IN_SELECT, .scope = input}, .grouping = nh_grouping_of(input)};
    s.resolver.grouping = &s.grouping;
    NH_TRY(resolve_selection(&s, relation));
    bool keeps_input = relation->kind == NH_RELATION_WITH_COLUMNS;
    bool groups = s.grouping.aggregates.count > 0 || (relation->kind != NH_RELATION_SELECT && !keeps_input);
    if (groups && keeps_input)
        return nh_fail_at(b->err, relation->terms.items[0]->place, "MISSING_GROUP_BY",
                          "an aggregate cannot be added to rows that are not grouped");
    const nh_plan *plan = input->plan;
    nh_items items = {0};
    if (groups)
        NH_TRY(make_aggregate(&s, relation->place, &plan));
    for (size_t i = 0; i < s.count; i++)
        NH_TRY(add_columns(b, &s.entries[i], &plan, &items));
    if (keeps_input)
        NH_TRY(merge_with_input(b, input, &items));
    NH_TRY(nh_scope_project(b, plan, items, out));
    *(groups ? &out->grouped : &out->hidden) = input;
    return NH_OK;
}
