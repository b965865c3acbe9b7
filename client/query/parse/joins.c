/* joins.c: the joins of a FROM clause, and the hints that name their small sides. As in Spark, a comma is one more
 * join in the chain, so a later ON may use any table before it. */
#include "base/text.h"
#include "query/parse/grammar.h"

/* Other hints only tune Spark. */
static nh_status read_hints(nh_parser *p, const nh_token *token, nh_names *out) {
    const char **names = NULL, *name;
    size_t count = 0;
    for (bool is_broadcast = false; token->kind != NH_TOKEN_END; token++) {
        if (nh_token_is(token + 1, "(")) {
            is_broadcast = nh_token_is_one_of(token, "broadcast broadcastjoin mapjoin");
        } else if (is_broadcast && nh_token_is_name(token) && nh_token_is_one_of(token + 1, ", )")) {
            nh_bytes text = {0};
            nh_token_decode(token, &text);
            NH_TRY(nh_bytes_finish(&text, &p->scratch, &name, p->err));
            NH_PUSH(&p->scratch, names, count, name, p->err);
        }
    }
    *out = (nh_names){names, count};
    return NH_OK;
}

nh_status nh_parse_hints(nh_parser *p) {
    const char *start = p->token[-1].text.data + p->token[-1].text.size;
    start += strspn(start, " \t\r\n");
    p->broadcast = (nh_names){0};
    if (strncmp(start, "/*+", 3) != 0)
        return NH_OK;
    const char *text = nh_arena_text(&p->scratch, start + 3, strstr(start, "*/") - start - 3);
    nh_token *tokens;
    NH_TRY(nh_check_allocated(text, p->err));
    NH_TRY(nh_sql_lex(&p->scratch, text, &tokens, p->err));
    return read_hints(p, tokens, &p->broadcast);
}

static nh_status apply_hints(nh_parser *p, const nh_relation **table) {
    if ((*table)->kind != NH_RELATION_TABLE && (*table)->kind != NH_RELATION_ALIAS)
        return NH_OK;
    const char *name = (*table)->names.items[(*table)->names.count - 1];
    for (size_t i = 0; i < p->broadcast.count; i++)
        if (nh_names_equal(name, p->broadcast.items[i]))
            return nh_stack_relation(p, &(nh_relation){.kind = NH_RELATION_BROADCAST}, table);
    return NH_OK;
}

static nh_status parse_side(nh_parser *p, bool *lateral, const nh_relation **out) {
    *lateral = nh_accept(p, "lateral");
    p->subquery_level += *lateral;
    NH_TRY(nh_parse_table(p, out));
    p->subquery_level -= *lateral;
    return apply_hints(p, out);
}

static nh_join_kind parse_kind(nh_parser *p) {
    bool is_left = nh_accept(p, "left");
    if (nh_accept(p, "semi"))
        return NH_JOIN_SEMI;
    if (nh_accept(p, "anti"))
        return NH_JOIN_ANTI;
    nh_join_kind kind = is_left                 ? NH_JOIN_LEFT
                        : nh_accept(p, "right") ? NH_JOIN_RIGHT
                        : nh_accept(p, "full")  ? NH_JOIN_FULL
                                                : NH_JOIN_INNER;
    p->token += nh_token_is_one_of(p->token, kind == NH_JOIN_INNER ? "inner cross" : "outer");
    return kind;
}

static nh_status parse_criteria(nh_parser *p, nh_relation *join) {
    nh_term_list condition = {0};
    if (nh_accept(p, "on")) {
        NH_TRY(nh_parse_into(p, nh_parse_expression, &condition));
        join->terms = nh_terms_of(condition);
    } else if (nh_accept(p, "using")) {
        NH_TRY(nh_at(p, "(") ? nh_parse_column_names(p, &join->names) : nh_expect(p, "("));
    }
    return NH_OK;
}

static nh_status parse_join(nh_parser *p, const nh_relation **left) {
    nh_relation draft = {.kind = NH_RELATION_JOIN, .place = nh_here(p)};
    draft.join.natural = nh_accept(p, "natural");
    if (draft.join.natural && nh_at(p, "cross"))
        return nh_fail_at(p->err, draft.place, "INCOMPATIBLE_JOIN_TYPES", "a cross join cannot be natural");
    draft.join.kind = parse_kind(p);
    NH_TRY(nh_expect(p, "JOIN"));
    NH_TRY(parse_side(p, &draft.join.lateral, &draft.other));
    if (!draft.join.natural)
        NH_TRY(parse_criteria(p, &draft));
    return nh_stack_relation(p, &draft, left);
}

static nh_status parse_joins(nh_parser *p, const nh_relation **left) {
    for (;;) {
        NH_TRY(nh_parse_reshaping(p, left));
        if (!nh_token_is_one_of(p->token, "join inner left right full cross natural semi anti"))
            return NH_OK;
        NH_TRY(parse_join(p, left));
    }
}

nh_status nh_parse_from(nh_parser *p, const nh_relation **out) {
    bool lateral;
    nh_accept(p, "lateral");
    NH_TRY(parse_side(p, &lateral, out));
    NH_TRY(parse_joins(p, out));
    while (nh_at(p, ",")) {
        nh_relation draft = {.kind = NH_RELATION_JOIN, .place = nh_here(p)};
        p->token++;
        NH_TRY(parse_side(p, &draft.join.lateral, &draft.other));
        NH_TRY(nh_stack_relation(p, &draft, out));
        NH_TRY(parse_joins(p, out));
    }
    return NH_OK;
}
