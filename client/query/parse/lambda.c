/* lambda.c: x -> body and (x, y) -> body. */
#include "query/parse/grammar.h"

bool nh_at_lambda(const nh_parser *p) {
    const nh_token *token = p->token;
    if (!nh_token_is(token, "("))
        return nh_token_is_name(token) && nh_token_is(token + 1, "->");
    while (nh_token_is_name(token + 1) && nh_token_is(token + 2, ","))
        token += 2;
    return nh_token_is_name(token + 1) && nh_token_is(token + 2, ")") && nh_token_is(token + 3, "->");
}

nh_status nh_parse_lambda(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_LAMBDA, .place = nh_here(p), .args = {out, 1}};
    bool has_parentheses = nh_accept(p, "(");
    NH_TRY(nh_parse_names(p, ",", &draft.names));
    p->token += has_parentheses + 1;
    NH_TRY(nh_descend(p));
    NH_TRY(nh_parse_expression(p, out));
    p->nesting--;
    return nh_term_make(p->arena, &draft, out, p->err);
}
