/* reshape.c: what may follow a table: TABLESAMPLE, PIVOT, UNPIVOT and LATERAL VIEW. */
#include "base/system.h"
#include "data/parse.h"
#include "query/parse/grammar.h"

static nh_status parse_double(nh_parser *p, double *out) {
    if (p->token->kind != NH_TOKEN_NUMBER || !nh_parse_double(p->token->text, out))
        return nh_fail_syntax(p, "a number");
    p->token++;
    return NH_OK;
}

/* Makes the draft a sample, or a limit for so many ROWS. */
static nh_status parse_sample_size(nh_parser *p, nh_relation *draft) {
    double part, whole = 100;
    if (nh_accept(p, "bucket")) {
        NH_TRY(parse_double(p, &part));
        NH_TRY(nh_expect(p, "OUT"));
        NH_TRY(nh_expect(p, "OF"));
        NH_TRY(parse_double(p, &whole));
    } else if (nh_token_is(p->token + 1, "percent")) {
        NH_TRY(parse_double(p, &part));
        p->token++;
    } else {
        nh_term_list count = {0};
        NH_TRY(nh_parse_into(p, nh_parse_expression, &count));
        *draft = (nh_relation){.kind = NH_RELATION_LIMIT, .place = draft->place, .terms = nh_terms_of(count)};
        return nh_expect(p, "ROWS");
    }
    draft->sample.upper = part / whole;
    return NH_OK;
}

nh_status nh_parse_sample(nh_parser *p, const nh_relation **table) {
    nh_relation draft = {.kind = NH_RELATION_SAMPLE, .place = nh_here(p), .sample = {0}};
    if (!nh_accept_pair(p, "tablesample", "("))
        return NH_OK;
    NH_TRY(parse_sample_size(p, &draft));
    NH_TRY(nh_expect(p, ")"));
    int64_t seed;
    NH_TRY(nh_system_random(&seed, sizeof seed, p->err));
    bool is_repeatable = nh_accept_pair(p, "repeatable", "(");
    if (is_repeatable) {
        if (p->token->kind != NH_TOKEN_NUMBER || !nh_parse_int64(p->token->text, &seed))
            return nh_fail_syntax(p, "a whole number");
        p->token++;
        NH_TRY(nh_expect(p, ")"));
    }
    if (draft.kind == NH_RELATION_SAMPLE) {
        draft.sample.seed = seed;
        draft.sample.seed_is_drawn = !is_repeatable;
    }
    return nh_stack_relation(p, &draft, table);
}

static nh_status parse_in_list(nh_parser *p, nh_term_rule rule, nh_terms *out) {
    nh_term_list items = {0};
    NH_TRY(nh_expect(p, "IN"));
    NH_TRY(nh_expect(p, "("));
    NH_TRY(nh_parse_list(p, rule, &items));
    *out = nh_terms_of(items);
    NH_TRY(nh_expect(p, ")"));
    return nh_expect(p, ")");
}

static nh_status parse_aggregate(nh_parser *p, const nh_term **out) {
    const char *name;
    NH_TRY(nh_parse_expression(p, out));
    if (!nh_accept(p, "as") && (nh_at(p, "for") || !nh_token_is_name(p->token)))
        return NH_OK;
    NH_TRY(nh_parse_name(p, &name));
    return nh_term_alias(p->arena, *out, name, out, p->err);
}

/* PIVOT (aggregates FOR column IN (values)) */
static nh_status parse_pivot(nh_parser *p, nh_relation *draft) {
    nh_term_list aggregates = {0};
    draft->kind = NH_RELATION_PIVOT;
    draft->pivot.implicit_keys = true;
    NH_TRY(nh_parse_list(p, parse_aggregate, &aggregates));
    draft->terms = nh_terms_of(aggregates);
    NH_TRY(nh_expect(p, "FOR"));
    NH_TRY(nh_parse_value(p, &draft->pivot.column));
    return parse_in_list(p, nh_parse_named, &draft->pivot.values);
}

static nh_status parse_unpivoted(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_TUPLE, .place = nh_here(p)};
    nh_term_list columns = {0};
    if (!nh_accept(p, "("))
        return nh_parse_named(p, out);
    NH_TRY(nh_parse_list(p, nh_parse_value, &columns));
    NH_TRY(nh_expect(p, ")"));
    draft.args = nh_terms_of(columns);
    NH_TRY(nh_term_make(p->arena, &draft, out, p->err));
    return nh_parse_alias(p, out);
}

/* The first name, and then the others. */
static nh_status join_names(nh_parser *p, const char *first, nh_names others, nh_names *out) {
    const char **names;
    NH_TAKE(&p->scratch, names, 1 + others.count, p->err);
    names[0] = first;
    nh_copy(names + 1, others.items, others.count * sizeof *names);
    *out = (nh_names){names, 1 + others.count};
    return NH_OK;
}

/* UNPIVOT [INCLUDE NULLS] (values FOR name IN (columns)) */
static nh_status parse_unpivot(nh_parser *p, nh_relation *draft) {
    nh_names values;
    const char *name;
    draft->kind = NH_RELATION_UNPIVOT;
    draft->unpivot.implicit_keys = true;
    draft->unpivot.drops_nulls = nh_accept_pair(p, "exclude", "nulls") || !nh_accept_pair(p, "include", "nulls");
    NH_TRY(nh_expect(p, "("));
    bool has_several = nh_accept(p, "(");
    NH_TRY(nh_parse_names(p, ",", &values));
    if (has_several)
        NH_TRY(nh_expect(p, ")"));
    NH_TRY(nh_expect(p, "FOR"));
    NH_TRY(nh_parse_name(p, &name));
    NH_TRY(join_names(p, name, values, &draft->names));
    return parse_in_list(p, parse_unpivoted, &draft->terms);
}

/* LATERAL VIEW [OUTER] generator [qualifier] [[AS] names] */
static nh_status parse_lateral_view(nh_parser *p, nh_relation *draft) {
    nh_term_list call = {0};
    nh_names columns = {0};
    const char *qualifier = "";
    draft->kind = NH_RELATION_LATERAL_VIEW;
    draft->outer = nh_accept(p, "outer");
    NH_TRY(nh_parse_into(p, nh_parse_primary, &call));
    if (call.items[0]->kind != NH_TERM_CALL)
        return nh_fail_at(p->err, call.items[0]->place, "PARSE_SYNTAX_ERROR", "syntax error: expected a generator");
    draft->terms = nh_terms_of(call);
    if (!nh_at(p, "as"))
        NH_TRY(nh_parse_name(p, &qualifier));
    if (nh_accept(p, "as") || nh_at_bare_alias(p))
        NH_TRY(nh_parse_names(p, ",", &columns));
    return join_names(p, qualifier, columns, &draft->names);
}

static nh_status parse_result_alias(nh_parser *p, const nh_relation **table) {
    const char *alias;
    nh_relation draft = {.kind = NH_RELATION_ALIAS, .place = nh_here(p), .names = {&alias, 1}};
    if (!nh_accept(p, "as") && !nh_at_bare_alias(p))
        return NH_OK;
    NH_TRY(nh_parse_name(p, &alias));
    return nh_stack_relation(p, &draft, table);
}

nh_status nh_parse_reshaping(nh_parser *p, const nh_relation **table) {
    for (;;) {
        nh_relation draft = {.place = nh_here(p)};
        if (nh_accept_pair(p, "pivot", "("))
            NH_TRY(parse_pivot(p, &draft));
        else if (nh_accept(p, "unpivot"))
            NH_TRY(parse_unpivot(p, &draft));
        else if (nh_accept_pair(p, "lateral", "view"))
            NH_TRY(parse_lateral_view(p, &draft));
        else
            return NH_OK;
        NH_TRY(nh_stack_relation(p, &draft, table));
        if (draft.kind != NH_RELATION_LATERAL_VIEW)
            NH_TRY(parse_result_alias(p, table));
    }
}
