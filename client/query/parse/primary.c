/* primary.c: columns, calls, CASE, parentheses, and what may follow them: .field, [index] and ::type. */
#include "query/parse/grammar.h"

static nh_status make_cast(nh_parser *p, nh_place place, bool lenient, const nh_term **term) {
    nh_term draft = {.kind = NH_TERM_CAST, .place = place, .args = {term, 1}, .lenient = lenient};
    NH_TRY(nh_parse_type(p, &draft.type));
    return nh_term_make(p->arena, &draft, term, p->err);
}

/* A call whose arguments are being read. */
typedef struct {
    const char *name;
    nh_place place;
    nh_term_list args;
    bool distinct, ignore_nulls;
} open_call;

static nh_status parse_arg(nh_parser *p, open_call *call) { return nh_parse_into(p, nh_parse_expression, &call->args); }

static nh_status parse_more_args(nh_parser *p, open_call *call) {
    return nh_accept(p, ",") ? nh_parse_list(p, nh_parse_expression, &call->args) : NH_OK;
}

static nh_status parse_arg_after(nh_parser *p, const char *keyword, open_call *call) {
    return nh_accept(p, keyword) ? parse_arg(p, call) : NH_OK;
}

/* trim([BOTH | LEADING | TRAILING] [characters] FROM text) */
static nh_status parse_trim(nh_parser *p, open_call *call) {
    bool has_side = nh_token_is_one_of(p->token, "both leading trailing") && !nh_token_is_one_of(p->token + 1, ", )");
    if (has_side) {
        call->name = nh_at(p, "leading") ? "ltrim" : nh_at(p, "trailing") ? "rtrim" : "trim";
        p->token++;
    }
    if (!nh_at(p, "from"))
        NH_TRY(parse_arg(p, call));
    if (!has_side && !nh_at(p, "from"))
        return parse_more_args(p, call);
    NH_TRY(nh_expect(p, "FROM"));
    return parse_arg(p, call);
}

/* substring(text FROM start [FOR length]) */
static nh_status parse_substring(nh_parser *p, open_call *call) {
    NH_TRY(parse_arg(p, call));
    if (nh_at(p, "from"))
        call->name = "substring";
    NH_TRY(parse_arg_after(p, "from", call));
    NH_TRY(parse_more_args(p, call));
    return parse_arg_after(p, "for", call);
}

/* overlay(text PLACING part FROM start [FOR length]) */
static nh_status parse_overlay(nh_parser *p, open_call *call) {
    NH_TRY(parse_arg(p, call));
    if (!nh_accept(p, "placing"))
        return parse_more_args(p, call);
    NH_TRY(parse_arg(p, call));
    NH_TRY(nh_expect(p, "FROM"));
    NH_TRY(parse_arg(p, call));
    return parse_arg_after(p, "for", call);
}

/* position(part IN text) */
static nh_status parse_position(nh_parser *p, open_call *call) {
    NH_TRY(nh_parse_into(p, nh_parse_value, &call->args));
    if (!nh_accept(p, "in"))
        return parse_more_args(p, call);
    call->name = "locate";
    return parse_arg(p, call);
}

/* extract(field FROM value) */
static nh_status parse_extract(nh_parser *p, open_call *call) {
    if (p->token->kind != NH_TOKEN_WORD || !nh_token_is(p->token + 1, "from")) {
        NH_TRY(parse_arg(p, call));
        return nh_accept(p, "from") ? parse_arg(p, call) : parse_more_args(p, call);
    }
    const nh_term *field;
    NH_TRY(nh_make_string(p, nh_here(p), p->token->text, &field));
    NH_TRY(nh_add_term(p, &call->args, field));
    p->token += 2;
    return parse_arg(p, call);
}

static nh_status parse_struct(nh_parser *p, open_call *call) { return nh_parse_list(p, nh_parse_named, &call->args); }

static nh_status parse_plain_args(nh_parser *p, open_call *call) {
    call->distinct = !nh_token_is_one_of(p->token + 1, ", )") && nh_accept(p, "distinct");
    if (!call->distinct && (nh_token_is_name(p->token + 1) || p->token[1].kind == NH_TOKEN_NUMBER))
        nh_accept(p, "all");
    return nh_parse_list(p, nh_parse_expression, &call->args);
}

static nh_status parse_args(nh_parser *p, const nh_token *name, open_call *call) {
    static const struct {
        const char *names;
        nh_status (*parse)(nh_parser *p, open_call *call);
    } special_forms[] = {{"trim", parse_trim},       {"substring substr", parse_substring},
                         {"overlay", parse_overlay}, {"position", parse_position},
                         {"extract", parse_extract}, {"struct", parse_struct}};
    if (nh_at(p, ")") && nh_token_is(name, "count"))
        return nh_fail_at(p->err, call->place, "WRONG_NUM_ARGS.WITH_SUGGESTION", "to count rows, write count(*)");
    if (nh_at(p, ")"))
        return NH_OK;
    for (size_t i = 0; i < NH_COUNT_OF(special_forms); i++)
        if (nh_token_is_one_of(name, special_forms[i].names))
            return special_forms[i].parse(p, call);
    return parse_plain_args(p, call);
}

static void parse_null_treatment(nh_parser *p, open_call *call) {
    if (!nh_accept_pair(p, "respect", "nulls"))
        call->ignore_nulls |= nh_accept_pair(p, "ignore", "nulls");
}

/* Its sort keys follow the other arguments. */
static nh_status parse_within_group(nh_parser *p, open_call *call) {
    if (!nh_token_is(p->token + 2, "(") || !nh_accept_pair(p, "within", "group"))
        return NH_OK;
    p->token++;
    NH_TRY(nh_expect(p, "ORDER"));
    NH_TRY(nh_expect(p, "BY"));
    NH_TRY(nh_parse_plain_order(p, &call->args));
    return nh_expect(p, ")");
}

static nh_status parse_filter(nh_parser *p, const nh_term **condition) {
    *condition = NULL;
    if (!nh_accept_pair(p, "filter", "("))
        return NH_OK;
    NH_TRY(nh_expect(p, "WHERE"));
    NH_TRY(nh_parse_expression(p, condition));
    return nh_expect(p, ")");
}

/* OVER may also be an alias. */
static bool at_over(const nh_parser *p) {
    nh_parser next = {.token = p->token + 1};
    return nh_at(p, "over") && (nh_at(&next, "(") || nh_at_bare_alias(&next));
}

/* What may follow the arguments. */
static nh_status finish_call(nh_parser *p, open_call *call, const nh_term **out) {
    const nh_term *condition;
    NH_TRY(parse_within_group(p, call));
    NH_TRY(parse_filter(p, &condition));
    parse_null_treatment(p, call);
    nh_term draft = {.kind = NH_TERM_CALL,
                     .place = call->place,
                     .name = call->name,
                     .args = nh_terms_of(call->args),
                     .distinct = call->distinct,
                     .ignore_nulls = call->ignore_nulls};
    NH_TRY(nh_term_make(p->arena, &draft, out, p->err));
    if (condition)
        NH_TRY(nh_term_make(
            p->arena, &(nh_term){.kind = NH_TERM_FILTERED, .place = call->place, .args = NH_TERMS(*out, condition)},
            out, p->err));
    return at_over(p) && nh_accept(p, "over") ? nh_parse_over(p, out) : NH_OK;
}

static nh_status parse_routine_call(nh_parser *p, nh_term routine, open_call *call, const nh_term **out) {
    if (!nh_at(p, ")"))
        NH_TRY(parse_plain_args(p, call));
    if (call->distinct)
        return nh_fail_at(p->err, call->place, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                          "the function \"%s\" does not take DISTINCT", call->name);
    NH_TRY(nh_expect(p, ")"));
    routine.place = call->place;
    routine.args = nh_terms_of(call->args);
    return nh_term_make(p->arena, &routine, out, p->err);
}

static nh_status parse_call(nh_parser *p, const nh_term **out) {
    const nh_token *name = p->token;
    open_call call = {.place = nh_here(p)};
    NH_TRY(nh_parse_name(p, &call.name));
    if (nh_token_is(name, "exists") && nh_at_subquery(p))
        return nh_parse_subquery(p, NH_TERM_EXISTS, out);
    p->token++;
    const nh_term *routine = nh_routine_named(p->parameters.routines, call.name);
    if (routine)
        return parse_routine_call(p, *routine, &call, out);
    NH_TRY(parse_args(p, name, &call));
    NH_TRY(nh_take_time_unit(p, name, &call.name, &call.args));
    parse_null_treatment(p, &call);
    NH_TRY(nh_expect(p, ")"));
    return finish_call(p, &call, out);
}

static nh_status parse_cast(nh_parser *p, const nh_term **out) {
    nh_place place = nh_here(p);
    bool lenient = nh_at(p, "try_cast");
    p->token += 2;
    NH_TRY(nh_parse_expression(p, out));
    NH_TRY(nh_expect(p, "AS"));
    NH_TRY(make_cast(p, place, lenient, out));
    return nh_expect(p, ")");
}

static nh_status parse_case(nh_parser *p, const nh_term **out) {
    open_call call = {.place = nh_here(p)};
    const nh_term *subject = NULL, *test;
    p->token++;
    if (!nh_at(p, "when"))
        NH_TRY(nh_parse_expression(p, &subject));
    do {
        NH_TRY(nh_expect(p, "WHEN"));
        NH_TRY(nh_parse_expression(p, &test));
        if (subject)
            NH_TRY(nh_make_call(p, test->place, "=", NH_TERMS(subject, test), &test));
        NH_TRY(nh_add_term(p, &call.args, test));
        NH_TRY(nh_expect(p, "THEN"));
        NH_TRY(parse_arg(p, &call));
    } while (nh_at(p, "when"));
    NH_TRY(parse_arg_after(p, "else", &call));
    NH_TRY(nh_expect(p, "END"));
    return nh_make_call(p, call.place, "case", nh_terms_of(call.args), out);
}

/* (a, b AS c) is a struct. */
static nh_status parse_parentheses(nh_parser *p, const nh_term **out) {
    nh_place place = nh_here(p);
    nh_term_list items = {0};
    if (nh_at_subquery(p))
        return nh_parse_subquery(p, NH_TERM_SCALAR_QUERY, out);
    p->token++;
    NH_TRY(nh_parse_list(p, nh_parse_named, &items));
    if (items.count == 1 && items.items[0]->kind == NH_TERM_ALIAS) {
        p->token--;
        return nh_fail_syntax(p, "\")\"");
    }
    NH_TRY(nh_expect(p, ")"));
    *out = items.items[0];
    return items.count == 1 ? NH_OK : nh_make_call(p, place, "struct", nh_terms_of(items), out);
}

static nh_status parse_column(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_COLUMN, .place = nh_here(p)};
    NH_TRY(nh_parse_names(p, ".", &draft.names));
    return nh_term_make(p->arena, &draft, out, p->err);
}

static nh_status parse_column_or_star(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_STAR, .place = nh_here(p)};
    if (!nh_accept(p, "*")) {
        NH_TRY(nh_parse_names(p, ".", &draft.names));
        draft.kind = nh_accept_pair(p, ".", "*") ? NH_TERM_STAR : NH_TERM_COLUMN;
    }
    nh_term_list left_out = {0};
    if (draft.kind == NH_TERM_STAR && nh_accept_pair(p, "except", "(")) {
        NH_TRY(nh_parse_list(p, parse_column, &left_out));
        NH_TRY(nh_expect(p, ")"));
    }
    draft.args = nh_terms_of(left_out);
    return nh_term_make(p->arena, &draft, out, p->err);
}

/* Any keyword can name a column, but these are far more often the sign of a missing expression. */
static bool at_misplaced_keyword(const nh_parser *p) {
    const nh_token *next = p->token + 1;
    if (nh_token_is_one_of(p->token, "group order"))
        return nh_token_is(next, "by");
    bool continues = (next->kind == NH_TOKEN_SYMBOL && !nh_token_is_one_of(next, "( *")) ||
                     next->kind == NH_TOKEN_END || nh_token_is_one_of(next, "from as is in like between asc desc");
    return !continues && nh_token_is_one_of(p->token, "from select where having when then else and or");
}

static nh_status parse_atom(nh_parser *p, const nh_term **out) {
    const nh_token *next = p->token + 1;
    if (nh_at_literal(p))
        return nh_parse_literal(p, out);
    if (nh_at(p, "("))
        return parse_parentheses(p, out);
    if (nh_at(p, "case") && next->kind != NH_TOKEN_END && !nh_token_is_one_of(next, ", ) = from as"))
        return parse_case(p, out);
    if (nh_at_interval(p))
        return nh_parse_interval(p, out);
    if (nh_token_is_one_of(p->token, ": ?"))
        return nh_parse_parameter(p, out);
    if (!nh_at(p, "*") && (!nh_token_is_name(p->token) || at_misplaced_keyword(p)))
        return nh_fail_syntax(p, "an expression");
    if (nh_at(p, "*") || !nh_token_is(next, "("))
        return parse_column_or_star(p, out);
    return nh_token_is_one_of(p->token, "cast try_cast") ? parse_cast(p, out) : parse_call(p, out);
}

/* A field's name is also kept as `name`, since only that spelling gives its name to the column. */
static nh_status parse_access(nh_parser *p, const nh_term **term) {
    const nh_term *args[2] = {*term};
    nh_term draft = {.kind = NH_TERM_EXTRACT, .place = nh_here(p), .args = {args, 2}};
    if (nh_token_is(p->token++, "[")) {
        NH_TRY(nh_parse_value(p, &args[1]));
        NH_TRY(nh_expect(p, "]"));
    } else {
        NH_TRY(nh_parse_name(p, &draft.name));
        NH_TRY(nh_make_string(p, draft.place, nh_slice_of(draft.name), &args[1]));
    }
    return nh_term_make(p->arena, &draft, term, p->err);
}

nh_status nh_parse_primary(nh_parser *p, const nh_term **out) {
    NH_TRY(parse_atom(p, out));
    while (nh_token_is_one_of(p->token, ". [ ::")) {
        nh_place place = nh_here(p);
        NH_TRY(nh_accept(p, "::") ? make_cast(p, place, false, out) : parse_access(p, out));
    }
    return NH_OK;
}
