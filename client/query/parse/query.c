/* query.c: SELECT and its clauses. Each clause stacks a relation on the one before it. */
#include "query/parse/grammar.h"

nh_status nh_stack_relation(nh_parser *p, nh_relation *draft, const nh_relation **relation) {
    draft->input = *relation;
    return nh_relation_make(p->arena, draft, relation, p->err);
}

nh_status nh_make_one_row(nh_parser *p, const nh_relation **out) {
    return nh_relation_make(p->arena, &(nh_relation){.kind = NH_RELATION_VALUES, .width = 0}, out, p->err);
}

static nh_status parse_condition(nh_parser *p, nh_relation_kind kind, const nh_relation **relation) {
    const nh_term *condition;
    nh_relation draft = {.kind = kind, .place = nh_here(p), .terms = {&condition, 1}};
    NH_TRY(nh_parse_expression(p, &condition));
    return nh_stack_relation(p, &draft, relation);
}

/* HAVING without GROUP BY makes one group of all rows. */
static nh_status parse_grouping(nh_parser *p, nh_relation *select, const nh_relation **relation) {
    nh_term_list keys = {0};
    if (nh_accept(p, "group")) {
        NH_TRY(nh_expect(p, "BY"));
        NH_TRY(nh_parse_group_keys(p, &keys));
    }
    select->kind = keys.count > 0 || nh_at(p, "having") ? NH_RELATION_GROUP_BY : NH_RELATION_SELECT;
    select->keys = nh_terms_of(keys);
    NH_TRY(nh_stack_relation(p, select, relation));
    return nh_accept(p, "having") ? parse_condition(p, NH_RELATION_HAVING, relation) : NH_OK;
}

static nh_status parse_select(nh_parser *p, const nh_relation **out) {
    nh_relation draft = {.place = nh_here(p)};
    nh_term_list items = {0};
    nh_names outer_hints = p->broadcast;
    p->token++;
    NH_TRY(nh_parse_hints(p));
    bool distinct = nh_accept(p, "distinct");
    if (!distinct && !nh_token_is_one_of(p->token + 1, ", from as"))
        nh_accept(p, "all");
    NH_TRY(nh_parse_list(p, nh_parse_named, &items));
    draft.terms = nh_terms_of(items);
    NH_TRY(nh_accept(p, "from") ? nh_parse_from(p, out) : nh_make_one_row(p, out));
    p->broadcast = outer_hints;
    if (nh_accept(p, "where"))
        NH_TRY(parse_condition(p, NH_RELATION_FILTER, out));
    NH_TRY(parse_grouping(p, &draft, out));
    NH_TRY(nh_parse_window_clause(p, draft.place));
    draft = (nh_relation){.kind = NH_RELATION_DISTINCT, .place = draft.place};
    return distinct ? nh_stack_relation(p, &draft, out) : NH_OK;
}

static nh_status parse_body(nh_parser *p, const nh_relation **out) {
    if (nh_at(p, "select"))
        return parse_select(p, out);
    if (nh_at(p, "("))
        return nh_parse_enclosed_query(p, out);
    if (nh_accept(p, "from") || nh_accept(p, "table") || nh_at(p, "values"))
        return nh_parse_from(p, out);
    return nh_fail_syntax(p, "SELECT");
}

/* INTERSECT binds tighter than UNION and EXCEPT. */
static nh_status parse_set_operations(nh_parser *p, bool only_intersect, const nh_relation **out) {
    NH_TRY(parse_body(p, out));
    while (nh_token_is_one_of(p->token, only_intersect ? "intersect" : "union intersect except minus")) {
        nh_relation draft = {.kind = nh_at(p, "union")       ? NH_RELATION_UNION
                                     : nh_at(p, "intersect") ? NH_RELATION_INTERSECT
                                                             : NH_RELATION_EXCEPT,
                             .place = nh_here(p)};
        p->token++;
        draft.set.all = !nh_accept(p, "distinct") && nh_accept(p, "all");
        NH_TRY(draft.kind == NH_RELATION_INTERSECT ? parse_body(p, &draft.other)
                                                   : parse_set_operations(p, true, &draft.other));
        NH_TRY(nh_stack_relation(p, &draft, out));
    }
    return NH_OK;
}

static nh_status parse_limit(nh_parser *p, const nh_relation **relation) {
    nh_relation draft = {.kind = NH_RELATION_LIMIT, .place = nh_here(p), .limit = {.count = NH_NO_LIMIT}};
    nh_term_list count = {0}, offset = {0};
    if (nh_accept(p, "limit") && !nh_accept(p, "all"))
        NH_TRY(nh_parse_into(p, nh_parse_expression, &count));
    if (nh_accept(p, "offset"))
        NH_TRY(nh_parse_into(p, nh_parse_expression, &offset));
    draft.terms = nh_terms_of(count);
    draft.keys = nh_terms_of(offset);
    return count.count + offset.count > 0 ? nh_stack_relation(p, &draft, relation) : NH_OK;
}

nh_status nh_parse_query(nh_parser *p, const nh_relation **out) {
    static const nh_missing_syntax missing[] = {
        {"|>", "pipe operators"},
        {0},
    };
    nh_place start = nh_here(p);
    nh_cte *outer_ctes = p->ctes;
    NH_TRY(nh_descend(p));
    NH_TRY(nh_parse_with(p));
    NH_TRY(parse_set_operations(p, false, out));
    NH_TRY(nh_refuse(p, missing));
    NH_TRY(nh_parse_arrangement(p, out));
    NH_TRY(nh_parse_window_clause(p, start));
    NH_TRY(parse_limit(p, out));
    p->ctes = outer_ctes;
    p->nesting--;
    return NH_OK;
}

nh_status nh_parse_enclosed_query(nh_parser *p, const nh_relation **out) {
    NH_TRY(nh_expect(p, "("));
    NH_TRY(nh_parse_query(p, out));
    return nh_expect(p, ")");
}
