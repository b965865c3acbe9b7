/* with.c: common table expressions. A name is resolved where it is read, so every use shares one relation. */
#include "base/text.h"
#include "query/parse/grammar.h"

struct nh_cte {
    const char *name;
    uint64_t name_hash;
    const nh_relation *definition;
    unsigned subquery_level;
    nh_place first_use; /* Without text until there is one. */
    nh_cte *earlier;
};

static nh_cte *find_cte(nh_cte *newest, const nh_cte *end, const char *name) {
    uint64_t hash = nh_name_hash(name);
    for (nh_cte *cte = newest; cte != end; cte = cte->earlier)
        if (cte->name_hash == hash && nh_names_equal(cte->name, name))
            return cte;
    return NULL;
}

void nh_refer_to_cte(nh_parser *p, nh_relation *table) {
    nh_cte *cte = table->names.count == 1 ? find_cte(p->ctes, NULL, table->names.items[0]) : NULL;
    if (!cte)
        return;
    table->cte.definition = cte->definition;
    table->cte.levels_up = p->subquery_level - cte->subquery_level;
    if (!cte->first_use.text)
        cte->first_use = table->place;
}

static nh_status parse_level_limit(nh_parser *p, uint32_t *out) {
    enum { SPARKS_LIMIT = 100 };
    *out = SPARKS_LIMIT;
    if (!nh_accept_pair(p, "max", "recursion"))
        return NH_OK;
    const nh_term *limit;
    NH_TRY(nh_expect(p, "LEVEL"));
    if (p->token->kind != NH_TOKEN_NUMBER)
        return nh_fail_syntax(p, "a number of levels");
    NH_TRY(nh_parse_literal(p, &limit));
    if (limit->literal.type->kind != NH_INT32)
        return nh_fail_at(p->err, limit->place, "PARSE_SYNTAX_ERROR", "a number of levels must be an int");
    *out = *(const uint32_t *)limit->literal.values;
    return NH_OK;
}

static nh_status check_recursion(nh_parser *p, const nh_cte *cte, const nh_relation *body) {
    if (body->kind != NH_RELATION_UNION || cte->first_use.offset < body->place.offset)
        return nh_fail_at(p->err, cte->first_use, "INVALID_RECURSIVE_CTE",
                          "\"%s\" may use itself only after the last UNION ALL of its query", cte->name);
    if (!body->set.all)
        return nh_fail_at(p->err, body->place, "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "a recursion needs UNION ALL");
    return NH_OK;
}

/* Fills in `previous`, at which the body's use of itself already points, now that the anchor is known. */
static nh_status make_recursion(nh_parser *p, nh_relation *draft, nh_relation *previous, const nh_relation **body) {
    const nh_relation *anchor = (*body)->input, *made;
    NH_TRY(nh_name_table_columns(p, draft->names, draft->place, &anchor));
    NH_TRY(nh_relation_make(p->arena, &(nh_relation){.kind = NH_RELATION_LAST_LEVEL, .input = anchor}, &made, p->err));
    *previous = *made;
    draft->input = anchor;
    draft->other = (*body)->other;
    draft->recursion.last_level = previous;
    return nh_relation_make(p->arena, draft, body, p->err);
}

static nh_status parse_definition(nh_parser *p, bool is_recursive, nh_cte *cte) {
    nh_relation recursion = {.kind = NH_RELATION_RECURSION, .place = nh_here(p)}, *previous = NULL;
    const nh_relation *body;
    if (!nh_at_subquery(p))
        NH_TRY(nh_parse_column_names(p, &recursion.names));
    NH_TRY(parse_level_limit(p, &recursion.recursion.most_levels));
    nh_accept(p, "as");
    if (is_recursive) {
        NH_NEW(p->arena, previous, 1, p->err);
        cte->definition = previous;
        p->ctes = cte;
    }
    NH_TRY(nh_parse_enclosed_query(p, &body));
    if (previous && cte->first_use.text) {
        NH_TRY(check_recursion(p, cte, body));
        NH_TRY(make_recursion(p, &recursion, previous, &body));
    } else {
        NH_TRY(nh_name_table_columns(p, recursion.names, recursion.place, &body));
    }
    cte->definition = body;
    p->ctes = cte;
    return NH_OK;
}

nh_status nh_parse_with(nh_parser *p) {
    if (!nh_accept(p, "with"))
        return NH_OK;
    const nh_cte *outside = p->ctes;
    bool is_recursive = !nh_token_is_one_of(p->token + 1, "as (") && nh_accept(p, "recursive");
    do {
        nh_place place = nh_here(p);
        nh_cte *cte;
        NH_NEW(&p->scratch, cte, 1, p->err);
        NH_TRY(nh_parse_name(p, &cte->name));
        const nh_cte *namesake = find_cte(p->ctes, outside, cte->name);
        if (namesake && strcmp(namesake->name, cte->name) == 0)
            return nh_fail_at(p->err, place, "DUPLICATED_CTE_NAMES", "\"%s\" is defined twice", cte->name);
        cte->name_hash = nh_name_hash(cte->name);
        cte->subquery_level = p->subquery_level;
        cte->earlier = p->ctes;
        NH_TRY(parse_definition(p, is_recursive, cte));
    } while (nh_accept(p, ","));
    return NH_OK;
}
