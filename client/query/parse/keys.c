/* keys.c: the keys of GROUP BY, ORDER BY and their kin. */
#include "query/parse/grammar.h"

static nh_status make_term(nh_parser *p, nh_term_kind kind, nh_place place, nh_term_list args, const nh_term **out) {
    return nh_term_make(p->arena, &(nh_term){.kind = kind, .place = place, .args = nh_terms_of(args)}, out, p->err);
}

/* A whole number alone stands for a selected column. */
static nh_status read_ordinal(nh_parser *p, const nh_term **key) {
    if ((*key)->kind != NH_TERM_LITERAL || (*key)->literal.type->kind != NH_INT32)
        return NH_OK;
    nh_term draft = {
        .kind = NH_TERM_ORDINAL, .place = (*key)->place, .position = *(const int32_t *)(*key)->literal.values};
    return nh_term_make(p->arena, &draft, key, p->err);
}

static nh_status parse_key(nh_parser *p, const nh_term **out) {
    bool starts_with_all = nh_at(p, "all");
    NH_TRY(nh_parse_expression(p, out));
    if (starts_with_all && (*out)->kind == NH_TERM_COLUMN && (*out)->names.count == 1)
        return make_term(p, NH_TERM_ALL, (*out)->place, (nh_term_list){0}, out);
    return read_ordinal(p, out);
}

nh_status nh_parse_direction(nh_parser *p, const nh_term **key) {
    nh_term draft = {.kind = NH_TERM_ORDER, .place = (*key)->place, .args = {key, 1}};
    draft.descending = !nh_accept(p, "asc") && nh_accept(p, "desc");
    draft.nulls_first = !draft.descending;
    if (nh_accept(p, "nulls")) {
        draft.nulls_first = nh_accept(p, "first");
        if (!draft.nulls_first && !nh_accept(p, "last"))
            return nh_fail_syntax(p, "FIRST or LAST");
    }
    return nh_term_make(p->arena, &draft, key, p->err);
}

static nh_status parse_sort_key(nh_parser *p, const nh_term **out) {
    NH_TRY(parse_key(p, out));
    return nh_parse_direction(p, out);
}

nh_status nh_parse_sort_keys(nh_parser *p, nh_term_list *keys) { return nh_parse_list(p, parse_sort_key, keys); }

/* What reads as a struct in parentheses is a tuple of keys here. */
static nh_status parse_key_or_tuple(nh_parser *p, const nh_term **out) {
    nh_place place = nh_here(p);
    nh_term_list keys = {0};
    if (nh_accept_pair(p, "(", ")"))
        return make_term(p, NH_TERM_TUPLE, place, keys, out);
    bool opens = nh_at(p, "(");
    NH_TRY(parse_key(p, out));
    const nh_term *tuple = *out;
    if (!opens || tuple->kind != NH_TERM_CALL || tuple->place.offset != place.offset)
        return NH_OK;
    for (size_t i = 0; i < tuple->args.count; i++) {
        NH_TRY(nh_add_term(p, &keys, tuple->args.items[i]));
        NH_TRY(read_ordinal(p, &keys.items[i]));
    }
    return make_term(p, NH_TERM_TUPLE, place, keys, out);
}

static bool at_grouping_sets(const nh_parser *p) { return nh_at(p, "grouping") && nh_token_is(p->token + 1, "sets"); }

static nh_status parse_set(nh_parser *p, const nh_term **out);

/* `declared` holds the keys that are written before GROUPING SETS. */
static nh_status parse_sets(nh_parser *p, nh_term_rule plain, nh_term_list declared, const nh_term **out) {
    nh_term draft = {.place = nh_here(p), .declared_keys = declared.count};
    if (at_grouping_sets(p))
        draft.kind = NH_TERM_GROUPING_SETS;
    else if (nh_token_is_one_of(p->token, "rollup cube") && nh_token_is(p->token + 1, "("))
        draft.kind = nh_at(p, "cube") ? NH_TERM_CUBE : NH_TERM_ROLLUP;
    else
        return plain(p, out);
    bool nests = draft.kind == NH_TERM_GROUPING_SETS;
    p->token += 1 + nests;
    NH_TRY(nh_expect(p, "("));
    NH_TRY(nh_descend(p));
    NH_TRY(nh_parse_list(p, nests ? parse_set : parse_key_or_tuple, &declared));
    p->nesting--;
    draft.args = nh_terms_of(declared);
    NH_TRY(nh_term_make(p->arena, &draft, out, p->err));
    return nh_expect(p, ")");
}

static nh_status parse_set(nh_parser *p, const nh_term **out) {
    return parse_sets(p, parse_key_or_tuple, (nh_term_list){0}, out);
}

static nh_status parse_group_key(nh_parser *p, const nh_term **out) {
    return parse_sets(p, parse_key, (nh_term_list){0}, out);
}

nh_status nh_parse_group_keys(nh_parser *p, nh_term_list *keys) {
    nh_place place = nh_here(p);
    const nh_term *whole;
    NH_TRY(nh_parse_list(p, parse_group_key, keys));
    if (at_grouping_sets(p))
        NH_TRY(parse_sets(p, parse_key, *keys, &whole));
    else if (nh_accept_pair(p, "with", "rollup"))
        NH_TRY(make_term(p, NH_TERM_ROLLUP, place, *keys, &whole));
    else if (nh_accept_pair(p, "with", "cube"))
        NH_TRY(make_term(p, NH_TERM_CUBE, place, *keys, &whole));
    else
        return NH_OK;
    *keys = (nh_term_list){0};
    return nh_add_term(p, keys, whole);
}

static nh_status parse_keyed(nh_parser *p, nh_relation_kind kind, nh_term_rule key, const nh_relation **relation) {
    nh_relation draft = {.kind = kind, .place = nh_here(p)};
    nh_term_list keys = {0};
    NH_TRY(nh_expect(p, "BY"));
    NH_TRY(nh_parse_list(p, key, &keys));
    draft.terms = nh_terms_of(keys);
    return nh_stack_relation(p, &draft, relation);
}

nh_status nh_parse_arrangement(nh_parser *p, const nh_relation **relation) {
    if (nh_accept(p, "order"))
        return parse_keyed(p, NH_RELATION_SORT, parse_sort_key, relation);
    bool clusters = nh_accept(p, "cluster");
    if (clusters || nh_accept(p, "distribute"))
        NH_TRY(parse_keyed(p, NH_RELATION_REPARTITION, nh_parse_expression, relation));
    if (!clusters)
        return nh_accept(p, "sort") ? parse_keyed(p, NH_RELATION_SORT_WITHIN, parse_sort_key, relation) : NH_OK;
    nh_relation draft = {.kind = NH_RELATION_SORT_WITHIN, .place = (*relation)->place, .terms = (*relation)->terms};
    return nh_stack_relation(p, &draft, relation);
}
