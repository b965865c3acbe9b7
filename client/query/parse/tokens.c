/* tokens.c: the parser's small steps: keywords, names, strings and lists. */
#include "query/parse/grammar.h"
#include <stdio.h>

bool nh_accept(nh_parser *p, const char *text) {
    bool found = nh_at(p, text);
    p->token += found;
    return found;
}

bool nh_accept_pair(nh_parser *p, const char *first, const char *second) {
    bool found = nh_at(p, first) && nh_token_is(p->token + 1, second);
    p->token += found ? 2 : 0;
    return found;
}

nh_status nh_expect(nh_parser *p, const char *text) {
    if (nh_accept(p, text))
        return NH_OK;
    char wanted[32];
    snprintf(wanted, sizeof wanted, "\"%s\"", text);
    return nh_fail_syntax(p, wanted);
}

void nh_set_syntax_error(nh_parser *p, const char *wanted) {
    enum { LONGEST_SHOWN = 40 };
    nh_slice found = p->token->text;
    if (p->token->kind == NH_TOKEN_END)
        nh_error_set(p->err, "PARSE_SYNTAX_ERROR", "syntax error at the end: expected %s", wanted);
    else if (p->token->kind == NH_TOKEN_STRING || found.size > LONGEST_SHOWN)
        nh_error_set(p->err, "PARSE_SYNTAX_ERROR", "syntax error: expected %s", wanted);
    else
        nh_error_set(p->err, "PARSE_SYNTAX_ERROR", "syntax error at \"%.*s\": expected %s", (int)found.size, found.data,
                     wanted);
    nh_error_locate(p->err, nh_here(p));
}

nh_status nh_refuse(nh_parser *p, const nh_missing_syntax *missing) {
    for (; missing->words; missing++)
        if (nh_token_is_one_of(p->token, missing->words))
            return nh_fail_unsupported(p->err, nh_here(p), missing->what);
    return NH_OK;
}

nh_status nh_descend(nh_parser *p) {
    if (++p->nesting > NH_MAX_SQL_NESTING)
        return nh_fail_at(p->err, nh_here(p), "NESTING_TOO_DEEP", "the SQL is nested more than %d deep",
                          NH_MAX_SQL_NESTING);
    return NH_OK;
}

nh_status nh_parse_name(nh_parser *p, const char **out) {
    if (!nh_token_is_name(p->token))
        return nh_fail_syntax(p, "a name");
    nh_bytes name = {0};
    nh_token_decode(p->token++, &name);
    return nh_bytes_finish(&name, &p->scratch, out, p->err);
}

nh_status nh_parse_names(nh_parser *p, const char *separator, nh_names *out) {
    const char **names = NULL, *name;
    size_t count = 0;
    do {
        NH_TRY(nh_parse_name(p, &name));
        NH_PUSH(&p->scratch, names, count, name, p->err);
    } while (!nh_token_is(p->token + 1, "*") && nh_accept(p, separator));
    *out = (nh_names){names, count};
    return NH_OK;
}

nh_status nh_parse_string(nh_parser *p, nh_slice *out) {
    if (p->token->kind != NH_TOKEN_STRING)
        return nh_fail_syntax(p, "a string");
    nh_bytes text = {0};
    while (p->token->kind == NH_TOKEN_STRING)
        nh_token_decode(p->token++, &text);
    out->size = text.size;
    return nh_bytes_finish(&text, &p->scratch, &out->data, p->err);
}

bool nh_at_bare_alias(const nh_parser *p) {
    static const char clauses[] = "anti cluster cross distribute except from full group having inner intersect join "
                                  "lateral left limit minus natural offset on order pivot right select semi sort "
                                  "tablesample union unpivot using where window";
    return nh_token_is_name(p->token) && (!nh_token_is_one_of(p->token, clauses) ||
                                          (!nh_at(p, "from") && nh_token_is_one_of(p->token + 1, ", from")));
}

nh_status nh_add_term(nh_parser *p, nh_term_list *list, const nh_term *term) {
    NH_PUSH(&p->scratch, list->items, list->count, term, p->err);
    return NH_OK;
}

nh_status nh_parse_into(nh_parser *p, nh_term_rule rule, nh_term_list *list) {
    const nh_term *term;
    NH_TRY(rule(p, &term));
    return nh_add_term(p, list, term);
}

nh_status nh_parse_list(nh_parser *p, nh_term_rule rule, nh_term_list *list) {
    do
        NH_TRY(nh_parse_into(p, rule, list));
    while (nh_accept(p, ","));
    return NH_OK;
}

nh_status nh_make_call(nh_parser *p, nh_place place, const char *name, nh_terms args, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_CALL, .place = place, .name = name, .args = args};
    return nh_term_make(p->arena, &draft, out, p->err);
}
