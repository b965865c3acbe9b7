/* lookup.c: which column a name stands for, in each clause. */
#include "query/bind/times.h"
#include <inttypes.h>

static const char MISSING[] = "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT";

const char *nh_dotted_name(nh_binder *b, nh_names names) {
    nh_bytes text = {0};
    const char *result;
    for (size_t i = 0; i < names.count; i++)
        nh_bytes_printf(&text, "%s%s", i > 0 ? "." : "", names.items[i]);
    return nh_bytes_finish(&text, &b->scratch, &result, b->err) == NH_OK ? result : names.items[0];
}

static nh_status find_pattern(nh_binder *b, const nh_scope *scope, const nh_term *term, nh_pattern pattern,
                              nh_found *out) {
    nh_match match;
    NH_TRY(nh_scope_find(b, scope, pattern, &match));
    if (!match.attribute && pattern.qualifier && scope->concealed)
        NH_TRY(nh_scope_find(b, scope->concealed, pattern, &match));
    if (match.ambiguous)
        return nh_fail_at(b->err, term->place, "AMBIGUOUS_REFERENCE", "more than one column is called \"%s\"",
                          pattern.name);
    *out = (nh_found){match.attribute ? match.attribute->expr : NULL, match.attribute, 0};
    return NH_OK;
}

/* In a.b, a table "a" comes before a struct "a". */
static nh_status find_by_name(nh_binder *b, const nh_scope *scope, const nh_term *term, nh_found *out) {
    const char *const *names = term->names.items;
    *out = (nh_found){0};
    for (size_t used = term->names.count; used > 0 && !out->expr; used--) {
        nh_pattern pattern;
        if (!nh_pattern_of_qualifier(names, used - 1, &pattern))
            continue;
        pattern.name = names[used - 1];
        NH_TRY(find_pattern(b, scope, term, pattern, out));
        out->used = out->expr ? used : 1;
    }
    return NH_OK;
}

static nh_status find_in_scope(nh_binder *b, const nh_scope *scope, const nh_term *term, nh_found *out) {
    if (!term->origin)
        return find_by_name(b, scope, term, out);
    const nh_scope *origin = nh_scope_of(b, term->origin);
    if (!origin) {
        b->wanted = term->origin;
        b->wanted_in = NULL;
        return NH_FAILED;
    }
    NH_TRY(find_by_name(b, origin, term, out));
    if (!out->attribute)
        return NH_OK;
    nh_match match;
    NH_TRY(nh_scope_find_copy(b, scope, term->origin, out->attribute, &match));
    if (match.ambiguous)
        return nh_fail(b->err, "AMBIGUOUS_COLUMN_REFERENCE",
                       "both sides of a join have the column \"%s\" from the same frame; give each side an alias",
                       nh_dotted_name(b, term->names));
    *out = (nh_found){match.attribute ? match.attribute->expr : NULL, match.attribute, out->used};
    return NH_OK;
}

static nh_status check_alias_use(const nh_resolver *r, nh_place place, const nh_alias *alias) {
    if (r->in_aggregate)
        return nh_fail_at(r->b->err, place, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC",
                          "an aggregate cannot use the alias \"%s\" of its own select list", alias->name);
    if (r->clause == NH_IN_GROUP_KEY && alias->has_aggregate)
        return nh_fail_at(r->b->err, place, "GROUP_BY_AGGREGATE", "cannot group by the aggregate \"%s\"", alias->name);
    if (r->clause == NH_IN_GROUP_KEY && alias->uses_alias)
        return nh_fail_at(r->b->err, place, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY",
                          "cannot group by \"%s\", which uses another alias", alias->name);
    return NH_OK;
}

static nh_status find_alias(nh_resolver *r, const nh_term *term, nh_found *out) {
    const char *name = term->names.items[0];
    nh_alias *alias = NULL;
    for (const nh_entry *entry = nh_multimap_find(&r->aliases, nh_name_hash(name)); entry; entry = entry->next) {
        if (!nh_names_equal(((const nh_alias *)entry->value)->name, name))
            continue;
        if (alias)
            return nh_fail_at(r->b->err, term->place, "AMBIGUOUS_LATERAL_COLUMN_ALIAS",
                              "more than one alias is called \"%s\"", name);
        alias = entry->value;
    }
    if (!alias)
        return NH_OK;
    NH_TRY(check_alias_use(r, term->place, alias));
    if (r->clause == NH_IN_SELECT && !alias->column)
        NH_TRY(nh_new_column(r->b, alias->name, alias->value->type, &alias->column));
    r->saw_alias = true;
    r->saw_aggregate |= alias->has_aggregate;
    *out = (nh_found){.expr = r->clause == NH_IN_SELECT ? alias->column : alias->value, .used = 1};
    return NH_OK;
}

static nh_status find_hidden(nh_resolver *r, const nh_term *term, nh_found *out) {
    for (const nh_scope *scope = r->scope->hidden; scope && !out->expr; scope = scope->hidden)
        NH_TRY(find_in_scope(r->b, scope, term, out));
    if (!out->expr && r->grouping)
        NH_TRY(find_in_scope(r->b, r->grouping->input, term, out));
    r->saw_hidden |= out->expr != NULL;
    return NH_OK;
}

static nh_status find_position(const nh_resolver *r, const nh_term *term, nh_found *out) {
    const nh_scope *scope = nh_visible_scope(r);
    if (term->position < 0 || (uint64_t)term->position >= scope->count)
        return nh_fail(r->b->err, "COLUMN_ORDINAL_OUT_OF_BOUNDS", "there is no column at position %" PRId64 " of %zu",
                       term->position, scope->count);
    *out = (nh_found){scope->items[term->position]->expr, scope->items[term->position], 0};
    return NH_OK;
}

nh_status nh_look_up(nh_resolver *r, const nh_term *term, nh_found *out) {
    if (term->kind == NH_TERM_POSITION)
        return find_position(r, term, out);
    if (nh_lambda_of(r, term, &(size_t){0}))
        return nh_find_parameter(r, term, out);
    NH_TRY(find_in_scope(r->b, nh_visible_scope(r), term, out));
    if (out->expr)
        return NH_OK;
    if (r->clause == NH_IN_SELECT || r->clause == NH_IN_GROUP_KEY)
        NH_TRY(term->origin ? NH_OK : find_alias(r, term, out));
    else if (!r->in_aggregate)
        NH_TRY(find_hidden(r, term, out));
    return !out->expr && r->b->outer && r->clause != NH_IN_CONSTANT ? nh_look_up_outside(r->b, term, out) : NH_OK;
}

static const char *nearest_column(const nh_scope *scope, const char *name) {
    nh_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < scope->count; i++)
        nh_nearest_offer(&nearest, nh_attribute_name(scope->items[i]));
    return nearest.best;
}

static nh_status fail_unresolved(nh_binder *b, const nh_scope *scope, const nh_term *term) {
    enum { MOST_LISTED = 8 };
    const char *name = nh_dotted_name(b, term->names), *hint;
    const char *nearest = nearest_column(scope, term->names.items[term->names.count - 1]);
    if (scope->count == 0)
        return nh_fail_at(b->err, term->place, "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", "there is no column \"%s\"",
                          name);
    nh_bytes text = {0};
    if (nearest)
        nh_bytes_printf(&text, "did you mean \"%s\"?", nearest);
    for (size_t i = 0; !nearest && i < nh_min(scope->count, MOST_LISTED); i++)
        nh_bytes_printf(&text, "%s\"%s\"", i == 0 ? "the columns are " : ", ", nh_attribute_name(scope->items[i]));
    if (!nearest && scope->count > MOST_LISTED)
        nh_bytes_put(&text, ", ...");
    NH_TRY(nh_bytes_finish(&text, &b->scratch, &hint, b->err));
    return nh_fail_at(b->err, term->place, "UNRESOLVED_COLUMN.WITH_SUGGESTION", "there is no column \"%s\"; %s", name,
                      hint);
}

nh_status nh_find_column(nh_resolver *r, const nh_term *term, nh_found *out) {
    NH_TRY(nh_look_up(r, term, out));
    if (out->expr)
        return NH_OK;
    if (nh_names_the_present(term)) {
        *out = (nh_found){.used = 1};
        return nh_expr_call_named(r->b->planner, term->names.items[0], NULL, 0, &out->expr, r->b->err);
    }
    if (!term->origin)
        return fail_unresolved(r->b, nh_visible_scope(r), term);
    const nh_scope *origin = nh_scope_of(r->b, term->origin);
    NH_TRY(find_by_name(r->b, origin, term, out));
    if (!out->expr)
        return fail_unresolved(r->b, origin, term);
    nh_match namesake;
    NH_TRY(
        nh_scope_find(r->b, nh_visible_scope(r), (nh_pattern){.name = nh_attribute_name(out->attribute)}, &namesake));
    return nh_fail(
        r->b->err, namesake.attribute ? "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_APPEAR_IN_OPERATION" : MISSING,
        "the column \"%s\" belongs to another frame, or has been replaced", nh_dotted_name(r->b, term->names));
}

static nh_status add_qualified(nh_binder *b, const nh_scope *scope, nh_pattern qualifier, nh_items *items) {
    if (scope->concealed)
        NH_TRY(add_qualified(b, scope->concealed, qualifier, items));
    for (size_t i = 0; i < scope->count; i++)
        if (nh_attribute_has_qualifier(scope->items[i], qualifier))
            NH_TRY(nh_items_add(b, items, nh_item_of(scope->items[i])));
    return NH_OK;
}

static nh_status add_frame(nh_resolver *r, const nh_relation *frame, nh_items *items) {
    const nh_scope *origin;
    NH_TRY(nh_need(r->b, frame, NULL, &origin));
    for (size_t i = 0; i < origin->count; i++) {
        const char *name = nh_attribute_name(origin->items[i]);
        nh_match match;
        NH_TRY(nh_scope_find_copy(r->b, nh_visible_scope(r), frame, origin->items[i], &match));
        if (!match.attribute || match.ambiguous)
            return nh_fail(r->b->err, match.ambiguous ? "AMBIGUOUS_COLUMN_REFERENCE" : MISSING,
                           "the frame's column \"%s\" is here %s", name, match.ambiguous ? "twice" : "no longer");
        NH_TRY(nh_items_add(r->b, items, nh_item_of(match.attribute)));
    }
    return NH_OK;
}

nh_status nh_expand_star(nh_resolver *r, const nh_term *star, nh_items *items) {
    const nh_scope *scope = nh_visible_scope(r);
    if (star->origin && star->names.count == 0)
        return add_frame(r, star->origin, items);
    if (star->names.count == 0)
        return nh_items_add_scope(r->b, items, scope);
    size_t before = items->count;
    nh_pattern qualifier;
    if (nh_pattern_of_qualifier(star->names.items, star->names.count, &qualifier))
        NH_TRY(add_qualified(r->b, scope, qualifier, items));
    if (items->count > before)
        return NH_OK;

    nh_term column = {.kind = NH_TERM_COLUMN, .place = star->place, .names = star->names};
    nh_found found;
    NH_TRY(nh_look_up(r, &column, &found));
    if (!found.expr)
        return nh_fail_at(r->b->err, star->place, "CANNOT_RESOLVE_STAR_EXPAND", "there is no table or struct \"%s\"",
                          nh_dotted_name(r->b, star->names));
    NH_TRY(nh_resolve(r, &column, &found.expr));
    NH_TRY(nh_require_all_fields(r->b));
    return nh_add_fields(r->b, star->place, found.expr, items);
}

nh_status nh_prefer_column_named_all(nh_resolver *r, const nh_term **term) {
    nh_match match = {0};
    if ((*term)->kind == NH_TERM_ALL)
        NH_TRY(nh_scope_find(r->b, r->scope, (nh_pattern){.name = "all"}, &match));
    return match.attribute ? nh_term_column(&r->b->scratch, "all", term, r->b->err) : NH_OK;
}
