/* subquery.c: what stands in an expression but comes from outside it: subqueries and parameters. */
#include "query/parse/grammar.h"

static bool starts_query(const nh_token *token) {
    const nh_token *next = token + 1;
    if (nh_token_is(token, "select"))
        return !nh_token_is_one_of(next, ", )");
    bool has_operand = next->kind == NH_TOKEN_SYMBOL ? nh_token_is(next, "(")
                                                     : !nh_token_is_one_of(next, "and as between in is like not or");
    return nh_token_is_one_of(token, "with values table from") && has_operand;
}

/* In ((SELECT 1) + 1) and ((SELECT 1) t JOIN u), only the inner parentheses hold a query. */
bool nh_at_subquery(const nh_parser *p) {
    const nh_token *token = p->token;
    size_t open = 0;
    for (; nh_token_is(token, "("); token++)
        open++;
    if (open == 0 || !starts_query(token))
        return false;
    for (size_t depth = open; open > 1 && token->kind != NH_TOKEN_END; token++) {
        depth += nh_token_is(token, "(");
        depth -= nh_token_is(token, ")");
        if (depth < open && !nh_token_is_one_of(token + 1, ") union intersect except minus order limit offset"))
            return false;
        open = nh_min(open, depth);
    }
    return true;
}

nh_status nh_parse_subquery(nh_parser *p, nh_term_kind kind, const nh_term **term) {
    nh_term draft = {.kind = kind, .place = nh_here(p)};
    if (kind == NH_TERM_IN_QUERY) {
        bool is_row = (*term)->kind == NH_TERM_CALL && strcasecmp((*term)->name, "struct") == 0;
        draft.args = is_row ? (*term)->args : (nh_terms){term, 1};
    }
    p->subquery_level++;
    NH_TRY(nh_parse_enclosed_query(p, &draft.query));
    p->subquery_level--;
    return nh_term_make(p->arena, &draft, term, p->err);
}

static nh_status find_parameter(nh_parser *p, nh_place place, const nh_term **out) {
    const char *name;
    NH_TRY(nh_parse_name(p, &name));
    for (size_t i = 0; p->parameters.names && i < p->parameters.values.count; i++) {
        *out = p->parameters.values.items[i];
        if (strcmp(p->parameters.names[i], name) == 0)
            return NH_OK;
    }
    return nh_fail_at(p->err, place, "UNBOUND_SQL_PARAMETER", "no value was given for the parameter \"%s\"", name);
}

nh_status nh_parse_parameter(nh_parser *p, const nh_term **out) {
    nh_place place = nh_here(p);
    size_t position = p->parameters_used++;
    if (nh_token_is(p->token++, ":"))
        return find_parameter(p, place, out);
    if (p->parameters.names || position >= p->parameters.values.count)
        return nh_fail_at(p->err, place, "UNBOUND_SQL_PARAMETER", "no value was given for parameter %zu", position + 1);
    *out = p->parameters.values.items[position];
    return NH_OK;
}
