/* expression.c: operators and predicates, from the loosest to the tightest. Chains are loops, not recursion. */
#include "query/parse/grammar.h"

typedef enum { COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT } precedence;

typedef struct {
    const char *spellings, *function;
    precedence level;
} binary_operator;

static const binary_operator *find_operator(const nh_token *token) {
    static const binary_operator operators[] = {
        {"= ==", "=", COMPARISON},
        {"!= <>", "!=", COMPARISON},
        {"<", "<", COMPARISON},
        {"<= !>", "<=", COMPARISON},
        {">", ">", COMPARISON},
        {">= !<", ">=", COMPARISON},
        {"<=>", "<=>", COMPARISON},
        {"|", "|", BIT_OR},
        {"^", "^", BIT_XOR},
        {"&", "&", BIT_AND},
        {"<<", "<<", SHIFT},
        {">>", ">>", SHIFT},
        {">>>", ">>>", SHIFT},
        {"+", "+", SUM},
        {"-", "-", SUM},
        {"||", "concat", SUM},
        {"*", "*", PRODUCT},
        {"/", "/", PRODUCT},
        {"%", "%", PRODUCT},
        {"div", "div", PRODUCT},
    };
    for (size_t i = 0; i < NH_COUNT_OF(operators); i++)
        if (nh_token_is_one_of(token, operators[i].spellings))
            return &operators[i];
    return NULL;
}

static nh_status parse_nested(nh_parser *p, nh_term_rule rule, const nh_term **out) {
    NH_TRY(nh_descend(p));
    NH_TRY(rule(p, out));
    p->nesting--;
    return NH_OK;
}

static nh_status parse_prefix(nh_parser *p, const char *function, nh_term_rule operand, const nh_term **out) {
    nh_place place = nh_here(p);
    p->token++;
    NH_TRY(parse_nested(p, operand, out));
    return nh_make_call(p, place, function, NH_TERMS(*out), out);
}

static nh_status parse_unary(nh_parser *p, const nh_term **out) {
    if (!nh_token_is_one_of(p->token, "- + ~") || nh_at_literal(p))
        return parse_nested(p, nh_parse_primary, out);
    return parse_prefix(p, nh_at(p, "-") ? "negative" : nh_at(p, "+") ? "positive" : "~", parse_unary, out);
}

static nh_status parse_binary(nh_parser *p, precedence loosest, const nh_term **out) {
    NH_TRY(parse_unary(p, out));
    for (const binary_operator *op; (op = find_operator(p->token)) && op->level >= loosest;) {
        nh_place place = nh_here(p);
        const nh_term *right;
        p->token++;
        NH_TRY(parse_binary(p, op->level + 1, &right));
        NH_TRY(nh_make_call(p, place, op->function, NH_TERMS(*out, right), out));
    }
    return NH_OK;
}

nh_status nh_parse_value(nh_parser *p, const nh_term **out) { return parse_binary(p, COMPARISON, out); }

/* The predicates replace *term, their left side, with the whole. */

static nh_status negate_if(nh_parser *p, bool negated, const nh_term **term) {
    return negated ? nh_make_call(p, (*term)->place, "not", NH_TERMS(*term), term) : NH_OK;
}

static nh_status parse_is(nh_parser *p, nh_place place, const nh_term **term) {
    bool negated = nh_accept(p, "not");
    if (nh_accept(p, "null") || nh_accept(p, "unknown"))
        return nh_make_call(p, place, negated ? "isnotnull" : "isnull", NH_TERMS(*term), term);
    const nh_term *other;
    if (nh_accept_pair(p, "distinct", "from")) {
        negated = !negated;
        NH_TRY(nh_parse_value(p, &other));
    } else if (nh_token_is_one_of(p->token, "true false")) {
        NH_TRY(nh_parse_literal(p, &other));
    } else {
        return nh_fail_syntax(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    }
    NH_TRY(nh_make_call(p, place, "<=>", NH_TERMS(*term, other), term));
    return negate_if(p, negated, term);
}

static nh_status parse_between(nh_parser *p, nh_place place, const nh_term **term) {
    const nh_term *low, *high;
    NH_TRY(nh_parse_value(p, &low));
    NH_TRY(nh_expect(p, "AND"));
    NH_TRY(nh_parse_value(p, &high));
    return nh_make_call(p, place, "between", NH_TERMS(*term, low, high), term);
}

static nh_status parse_choices(nh_parser *p, nh_term_list *choices) {
    NH_TRY(nh_expect(p, "("));
    NH_TRY(nh_descend(p));
    NH_TRY(nh_parse_list(p, nh_parse_expression, choices));
    p->nesting--;
    return nh_expect(p, ")");
}

static nh_status parse_in(nh_parser *p, nh_place place, const nh_term **term) {
    if (nh_at_subquery(p))
        return nh_parse_subquery(p, NH_TERM_IN_QUERY, term);
    nh_term_list args = {0};
    NH_TRY(nh_add_term(p, &args, *term));
    NH_TRY(parse_choices(p, &args));
    return nh_make_call(p, place, "in", nh_terms_of(args), term);
}

static nh_status join_terms(nh_parser *p, const char *function, nh_place place, nh_term_list terms,
                            const nh_term **out) {
    *out = terms.items[0];
    return terms.count == 1 ? NH_OK : nh_make_call(p, place, function, nh_terms_of(terms), out);
}

/* NOT applies to each pattern of LIKE ANY and LIKE ALL. */
static nh_status parse_like_many(nh_parser *p, nh_place place, const char *function, bool negated,
                                 const nh_term **term) {
    const char *joiner = nh_token_is(p->token++, "all") ? "and" : "or";
    nh_term_list tests = {0};
    NH_TRY(parse_choices(p, &tests));
    for (size_t i = 0; i < tests.count; i++) {
        NH_TRY(nh_make_call(p, place, function, NH_TERMS(*term, tests.items[i]), &tests.items[i]));
        NH_TRY(negate_if(p, negated, &tests.items[i]));
    }
    return join_terms(p, joiner, place, tests, term);
}

static nh_status parse_match(nh_parser *p, nh_place place, const char *function, const nh_term **term) {
    const nh_term *args[3] = {*term};
    NH_TRY(nh_parse_value(p, &args[1]));
    bool escapes = p->token[1].kind == NH_TOKEN_STRING && nh_accept(p, "escape");
    if (escapes)
        NH_TRY(nh_parse_literal(p, &args[2]));
    return nh_make_call(p, place, function, (nh_terms){args, 2 + escapes}, term);
}

static nh_status parse_predicate(nh_parser *p, const nh_term **out) {
    NH_TRY(nh_parse_value(p, out));
    nh_place place = nh_here(p);
    if (nh_accept(p, "is"))
        return parse_is(p, place, out);
    bool negated = nh_at(p, "not");
    const nh_token *word = p->token + negated;
    if (!nh_token_is_one_of(word, "between in like ilike rlike regexp"))
        return NH_OK;
    p->token += negated + 1;
    if (nh_token_is(word, "between")) {
        NH_TRY(parse_between(p, place, out));
    } else if (nh_token_is(word, "in")) {
        NH_TRY(parse_in(p, place, out));
    } else {
        const char *function = nh_token_is(word, "like") ? "like" : nh_token_is(word, "ilike") ? "ilike" : "rlike";
        if (nh_token_is_one_of(p->token, "any some all") && nh_token_is(p->token + 1, "("))
            return parse_like_many(p, place, function, negated, out);
        NH_TRY(parse_match(p, place, function, out));
    }
    return negate_if(p, negated, out);
}

static nh_status parse_not(nh_parser *p, const nh_term **out) {
    return nh_token_is_one_of(p->token, "not !") ? parse_prefix(p, "not", parse_not, out) : parse_predicate(p, out);
}

/* However long, a chain is one call. */
static nh_status parse_chain(nh_parser *p, const char *word, nh_term_rule operand, const nh_term **out) {
    NH_TRY(operand(p, out));
    if (!nh_at(p, word))
        return NH_OK;
    nh_place place = nh_here(p);
    nh_term_list operands = {0};
    NH_TRY(nh_add_term(p, &operands, *out));
    while (nh_accept(p, word))
        NH_TRY(nh_parse_into(p, operand, &operands));
    return join_terms(p, word, place, operands, out);
}

static nh_status parse_and(nh_parser *p, const nh_term **out) { return parse_chain(p, "and", parse_not, out); }

nh_status nh_parse_expression(nh_parser *p, const nh_term **out) {
    static const nh_missing_syntax missing[] = {{"=>", "named arguments"}, {0}};
    if (nh_at_lambda(p))
        return nh_parse_lambda(p, out);
    NH_TRY(parse_chain(p, "or", parse_and, out));
    return nh_refuse(p, missing);
}

nh_status nh_parse_alias(nh_parser *p, const nh_term **term) {
    if (!nh_accept(p, "as") && !nh_at_bare_alias(p))
        return NH_OK;
    nh_term draft = {.kind = NH_TERM_ALIAS, .place = (*term)->place, .args = {term, 1}};
    const char *name;
    if (nh_accept(p, "(")) {
        NH_TRY(nh_parse_names(p, ",", &draft.names));
        NH_TRY(nh_expect(p, ")"));
    } else {
        NH_TRY(nh_parse_name(p, &name));
        draft.names = (nh_names){&name, 1};
    }
    return nh_term_make(p->arena, &draft, term, p->err);
}

nh_status nh_parse_named(nh_parser *p, const nh_term **out) {
    NH_TRY(nh_parse_expression(p, out));
    return (*out)->kind == NH_TERM_STAR ? NH_OK : nh_parse_alias(p, out);
}
