/* window.c: OVER and the WINDOW clause. */
#include "base/text.h"
#include "query/parse/grammar.h"

static nh_status parse_edge(nh_parser *p, const char *open_side, nh_window_edge *out) {
    nh_place place = nh_here(p);
    *out = (nh_window_edge){.kind = NH_CURRENT_ROW};
    if (nh_accept_pair(p, "current", "row"))
        return NH_OK;
    out->kind = nh_accept(p, "unbounded") ? NH_UNBOUNDED : NH_OFFSET;
    if (out->kind == NH_OFFSET)
        NH_TRY(nh_parse_value(p, &out->offset));
    if (!nh_token_is_one_of(p->token, "preceding following"))
        return nh_fail_syntax(p, "PRECEDING or FOLLOWING");
    if (out->kind == NH_UNBOUNDED && !nh_at(p, open_side))
        return nh_fail_at(p->err, place, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                          "this end of a frame can only be UNBOUNDED %s", open_side);
    out->preceding = nh_token_is(p->token++, "preceding");
    return NH_OK;
}

static nh_status parse_frame(nh_parser *p, nh_window_spec *spec) {
    spec->by_range = nh_accept(p, "range");
    spec->has_frame = spec->by_range || nh_accept(p, "rows");
    if (!spec->has_frame)
        return NH_OK;
    bool has_end = nh_accept(p, "between");
    NH_TRY(parse_edge(p, "PRECEDING", &spec->start));
    spec->end = (nh_window_edge){.kind = NH_CURRENT_ROW};
    if (!has_end)
        return NH_OK;
    NH_TRY(nh_expect(p, "AND"));
    return parse_edge(p, "FOLLOWING", &spec->end);
}

/* Here a number is just a constant. */
static nh_status parse_order_key(nh_parser *p, const nh_term **out) {
    NH_TRY(nh_parse_expression(p, out));
    return nh_parse_direction(p, out);
}

nh_status nh_parse_plain_order(nh_parser *p, nh_term_list *keys) { return nh_parse_list(p, parse_order_key, keys); }

/* Gives a spec, or else the name of one. */
static nh_status parse_spec(nh_parser *p, nh_window_spec *spec, const char **name) {
    *spec = (nh_window_spec){0};
    *name = NULL;
    if (!nh_accept(p, "("))
        return nh_parse_name(p, name);
    nh_term_list partition = {0}, order = {0};
    if (nh_token_is_name(p->token) && nh_token_is(p->token + 1, ")"))
        NH_TRY(nh_parse_name(p, name));
    if (nh_token_is_one_of(p->token, "partition distribute cluster") && nh_token_is(p->token + 1, "by")) {
        p->token += 2;
        NH_TRY(nh_parse_list(p, nh_parse_expression, &partition));
    }
    if (nh_accept_pair(p, "order", "by") || nh_accept_pair(p, "sort", "by"))
        NH_TRY(nh_parse_plain_order(p, &order));
    spec->partition = nh_terms_of(partition);
    spec->order = nh_terms_of(order);
    NH_TRY(parse_frame(p, spec));
    return nh_expect(p, ")");
}

nh_status nh_parse_over(nh_parser *p, const nh_term **function) {
    nh_window_spec spec;
    nh_term draft = {.kind = NH_TERM_WINDOW, .place = (*function)->place, .args = {function, 1}};
    NH_TRY(parse_spec(p, &spec, &draft.name));
    if (!draft.name)
        return nh_term_window(p->arena, *function, &spec, function, p->err);
    NH_TRY(nh_term_make(p->arena, &draft, function, p->err));
    nh_entry *use;
    NH_TAKE(&p->scratch, use, 1, p->err);
    *use = (nh_entry){(void *)*function, p->window_uses};
    p->window_uses = use;
    return NH_OK;
}

typedef struct {
    const char *name, *same_as;
    nh_window_spec spec;
} definition;

static const definition *find_definition(const nh_multimap *definitions, const char *name) {
    for (const nh_entry *entry = nh_multimap_find(definitions, nh_name_hash(name)); entry; entry = entry->next)
        if (nh_names_equal(((const definition *)entry->value)->name, name))
            return entry->value;
    return NULL;
}

static nh_status parse_definition(nh_parser *p, nh_multimap *definitions) {
    nh_place place = nh_here(p);
    definition *added;
    NH_TAKE(&p->scratch, added, 1, p->err);
    NH_TRY(nh_parse_name(p, &added->name));
    if (find_definition(definitions, added->name))
        return nh_fail_at(p->err, place, "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION",
                          "the window \"%s\" is defined twice", added->name);
    NH_TRY(nh_expect(p, "AS"));
    NH_TRY(parse_spec(p, &added->spec, &added->same_as));
    return nh_multimap_add(&p->scratch, definitions, nh_name_hash(added->name), added, p->err);
}

/* Nobody outside the parser has seen the term yet, so it can still be completed in place. */
static nh_status complete_use(nh_parser *p, const nh_multimap *definitions, nh_term *use) {
    const definition *found = use->window ? NULL : find_definition(definitions, use->name);
    if (!found)
        return NH_OK;
    if (found->same_as && (!(found = find_definition(definitions, found->same_as)) || found->same_as))
        return nh_fail_at(p->err, use->place, "INVALID_SQL_SYNTAX.UNRESOLVED_WINDOW_REFERENCE",
                          "the window \"%s\" does not name one that is spelt out", use->name);
    const nh_term *whole;
    NH_TRY(nh_term_window(p->arena, use->args.items[0], &found->spec, &whole, p->err));
    *use = *whole;
    return NH_OK;
}

nh_status nh_parse_window_clause(nh_parser *p, nh_place query) {
    const nh_entry *uses = p->window_uses;
    nh_multimap definitions = {0};
    if (!nh_accept(p, "window"))
        return NH_OK;
    do
        NH_TRY(parse_definition(p, &definitions));
    while (nh_accept(p, ","));
    for (; uses && ((const nh_term *)uses->value)->place.offset >= query.offset; uses = uses->next)
        NH_TRY(complete_use(p, &definitions, uses->value));
    return NH_OK;
}
