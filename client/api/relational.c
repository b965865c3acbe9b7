/* relational.c: the verbs that take no function of the user's. Each describes its relation; one builder parses the
 * text in that description and adds it. */
#include "api/step.h"
#include <inttypes.h>

/* The draft, and the parts of it that are still to be checked or parsed. Any of these may be missing. */
typedef struct {
    nh_relation draft;
    const char *terms, *keys, *order, *using_columns, *how;
    const nh_frame *other;
    int64_t count;
    bool needs_terms;
} request;

static nh_status parse_list(nh_arena *arena, const char *text, nh_terms *out, nh_error *err) {
    return text && *text ? nh_sql_select_list(arena, text, out, err) : NH_OK;
}

static nh_status parse_names(nh_arena *arena, const char *text, nh_names *out, nh_error *err) {
    nh_terms terms;
    const char **names;
    NH_TRY(nh_sql_select_list(arena, text, &terms, err));
    NH_TAKE(arena, names, terms.count, err);
    for (size_t i = 0; i < terms.count; i++) {
        if (terms.items[i]->kind != NH_TERM_COLUMN || terms.items[i]->names.count != 1)
            return nh_fail(err, "INVALID_ARGUMENT", "\"%s\" is not a list of column names", text);
        names[i] = terms.items[i]->names.items[0];
    }
    *out = (nh_names){names, terms.count};
    return NH_OK;
}

static nh_status check_request(const nh_verb *self, const request *given, nh_error *err) {
    if (given->count < 0)
        return nh_fail(err, "INVALID_ARGUMENT", "the count is negative: %" PRId64, given->count);
    for (size_t i = 0; i < given->draft.names.count; i++)
        NH_TRY(nh_need_text(given->draft.names.items[i], err));
    if (given->needs_terms)
        NH_TRY(nh_need_text(given->order ? given->order : given->terms, err));
    if (given->draft.kind < NH_RELATION_JOIN)
        return NH_OK;
    if (!given->other || !given->other->relation || given->other->session != self->session)
        return nh_fail(err, "INVALID_ARGUMENT", "the second frame failed, or is not of the first one's session");
    return given->draft.kind == NH_RELATION_JOIN ? nh_need_text(given->how, err) : NH_OK;
}

static nh_status build(nh_verb *self, nh_error *err) {
    const request *given = self->arguments;
    nh_relation draft = given->draft;
    NH_TRY(check_request(self, given, err));
    NH_TRY(parse_list(self->arena, given->terms, &draft.terms, err));
    NH_TRY(parse_list(self->arena, given->keys, &draft.keys, err));
    if (given->order)
        NH_TRY(nh_sql_sort_list(self->arena, given->order, &draft.terms, err));
    if (given->using_columns)
        NH_TRY(parse_names(self->arena, given->using_columns, &draft.names, err));
    if (given->how)
        NH_TRY(nh_join_kind_named(given->how, &draft.join.kind, err));
    if (given->how && draft.terms.count > 1)
        return nh_fail(err, "INVALID_ARGUMENT", "a join takes one condition; combine several with AND");
    draft.other = given->other ? given->other->relation : NULL;
    return nh_verb_add(self, draft, err);
}

static nh_frame *add(const char *at, const nh_frame *frame, request given) {
    return nh_verb_apply(at, frame, &given, build);
}

nh_frame *nh_frame_limit(const char *at, nh_frame *frame, int64_t count) {
    return add(at, frame, (request){.draft = {.kind = NH_RELATION_LIMIT, .limit = {0, count}}, .count = count});
}

nh_frame *nh_frame_offset(const char *at, nh_frame *frame, int64_t count) {
    return add(at, frame,
               (request){.draft = {.kind = NH_RELATION_LIMIT, .limit = {count, NH_NO_LIMIT}}, .count = count});
}

nh_frame *nh_frame_drop(const char *at, nh_frame *frame, const char *columns) {
    return add(at, frame, (request){.draft.kind = NH_RELATION_DROP, .terms = columns, .needs_terms = true});
}

nh_frame *nh_frame_distinct(const char *at, nh_frame *frame, const char *keys) {
    return add(at, frame,
               (request){.draft.kind = keys ? NH_RELATION_DEDUPLICATE : NH_RELATION_DISTINCT, .terms = keys});
}

nh_frame *nh_frame_sample(const char *at, nh_frame *frame, double fraction, int64_t seed) {
    return add(at, frame,
               (request){.draft = {.kind = NH_RELATION_SAMPLE, .sample = {.upper = fraction, .seed = seed}}});
}

nh_frame *nh_frame_unpivot(const char *at, nh_frame *frame, const char *kept, const char *columns, const char *name,
                           const char *value) {
    nh_relation draft = {.kind = NH_RELATION_UNPIVOT, .names = {(const char *[]){name, value}, 2}};
    return add(at, frame, (request){.draft = draft, .keys = kept, .terms = columns});
}

nh_frame *nh_frame_repartition(const char *at, nh_frame *frame, int64_t count, const char *keys, bool only_merges) {
    nh_relation draft = {.kind = NH_RELATION_REPARTITION, .repartition = {.count = count, .only_merges = only_merges}};
    return add(at, frame, (request){.draft = draft, .terms = keys, .count = count});
}

nh_frame *nh_frame_sort_within(const char *at, nh_frame *frame, const char *keys) {
    return add(at, frame, (request){.draft.kind = NH_RELATION_SORT_WITHIN, .order = keys, .needs_terms = true});
}

nh_frame *nh_frame_cache(const char *at, nh_frame *frame) {
    return add(at, frame, (request){.draft.kind = NH_RELATION_CACHE});
}

nh_frame *nh_frame_alias(const char *at, nh_frame *frame, const char *name) {
    return add(at, frame, (request){.draft = {.kind = NH_RELATION_ALIAS, .names = {&name, 1}}});
}

nh_frame *nh_frame_broadcast(const char *at, nh_frame *frame) {
    return add(at, frame, (request){.draft.kind = NH_RELATION_BROADCAST});
}

nh_frame *nh_frame_join(const char *at, nh_frame *left, nh_frame *right, const char *how, const char *condition,
                        const char *columns) {
    request given = {
        .draft.kind = NH_RELATION_JOIN, .other = right, .how = how, .terms = condition, .using_columns = columns};
    return add(at, left, given);
}

nh_frame *nh_frame_union(const char *at, nh_frame *first, nh_frame *second, bool by_name) {
    return add(
        at, first,
        (request){.draft = {.kind = NH_RELATION_UNION, .set = {.all = true, .by_name = by_name}}, .other = second});
}

nh_frame *nh_frame_intersect(const char *at, nh_frame *first, nh_frame *second, bool all) {
    return add(at, first, (request){.draft = {.kind = NH_RELATION_INTERSECT, .set.all = all}, .other = second});
}

nh_frame *nh_frame_except(const char *at, nh_frame *first, nh_frame *second, bool all) {
    return add(at, first, (request){.draft = {.kind = NH_RELATION_EXCEPT, .set.all = all}, .other = second});
}

static nh_status build_view(nh_verb *self, nh_error *err) {
    NH_TRY(nh_need_text(self->arguments, err));
    return nh_engine_create_view(self->session->engine, (nh_view_name){.name = self->arguments}, self->frame.relation,
                                 true, err);
}

nh_frame *nh_frame_view(const char *at, nh_frame *frame, const char *name) {
    return nh_verb_apply(at, frame, name, build_view);
}

static nh_status build_subtotals(nh_verb *self, nh_error *err) {
    nh_term draft = {.kind = *(const bool *)self->arguments ? NH_TERM_CUBE : NH_TERM_ROLLUP, .args = self->frame.keys};
    const nh_term **key;
    NH_TAKE(self->arena, key, 1, err);
    self->frame.keys = (nh_terms){key, 1};
    return nh_term_make(self->arena, &draft, key, err);
}

nh_groups *nh_frame_subtotals(const char *at, nh_frame *frame, const char *keys, bool cube) {
    return (nh_groups *)nh_verb_apply(at, (const nh_frame *)nh_frame_group(at, frame, keys), &cube, build_subtotals);
}

static nh_status build_pivot(nh_verb *self, nh_error *err) {
    const request *given = self->arguments;
    self->frame.pivot_values = (nh_terms){0};
    NH_TRY(nh_need_text(given->keys, err));
    NH_TRY(nh_sql_expression(self->arena, given->keys, &self->frame.pivot, err));
    return parse_list(self->arena, given->terms, &self->frame.pivot_values, err);
}

nh_groups *nh_groups_pivot(const char *at, nh_groups *groups, const char *column, const char *values) {
    return (nh_groups *)nh_verb_apply(at, (const nh_frame *)groups, &(request){.keys = column, .terms = values},
                                      build_pivot);
}
