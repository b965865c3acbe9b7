/* subsets.c: relations that keep some rows with no condition to go by: one for each key, a sample, or the last. */
#include "query/bind/resolver.h"
#include <math.h>

nh_status nh_bind_deduplicate(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    if (relation->terms.count == 0)
        return nh_keep_scope(b, relation, input,
                             &(nh_plan){.kind = NH_PLAN_LIMIT, .input = input->plan, .limit = {.count = 1}}, out);
    bool *is_key;
    nh_grouping grouping = {0};
    nh_items items = {0};
    NH_TRY(nh_mark_named_columns(b, input, relation->terms, &is_key));
    NH_TRY(nh_items_add_scope(b, &items, input));
    for (size_t i = 0; i < items.count; i++) {
        nh_output output = {.expr = items.items[i].expr, .name = items.items[i].name};
        NH_TRY(is_key[i] ? nh_check_distinguishable(b, relation->place, output.expr)
                         : nh_call_of(b, relation->place, "first", NH_EXPRS(output.expr), &output.expr));
        NH_TRY(nh_computed_add(b, is_key[i] ? &grouping.keys : &grouping.aggregates, output, &items.items[i].expr));
    }
    const nh_plan *plan = input->plan;
    NH_TRY(nh_make_groups(b, relation->place, &grouping, &plan));
    return nh_scope_project(b, plan, items, out);
}

static nh_status compare_with(nh_binder *b, const nh_expr *draw, const char *comparison, double limit,
                              const nh_expr **out) {
    NH_TRY(nh_expr_scalar(b->planner, draw->type, &limit, out, b->err));
    return nh_call_of(b, (nh_place){0}, comparison, NH_EXPRS(draw, *out), out);
}

/* Turns a uniform draw into one of Poisson's distribution. Counts too unlikely for a double to tell are left out. */
static nh_status count_copies(nh_binder *b, const nh_expr *draw, double mean, const nh_expr **out) {
    double reach = 9 * sqrt(mean) + 12, chance = 0;
    nh_exprs branches = {0};
    int sign;
    for (int32_t count = (int32_t)fmax(0, mean - reach); count <= mean + reach; count++) {
        chance += exp(count * log(mean) - mean - lgamma_r(count + 1, &sign));
        NH_TRY(compare_with(b, draw, "<", chance, out));
        NH_TRY(nh_exprs_add(b, &branches, *out));
        NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT32), &count, out, b->err));
        NH_TRY(nh_exprs_add(b, &branches, *out));
    }
    NH_TRY(nh_exprs_add(b, &branches, *out));
    return nh_call_of(b, (nh_place){0}, "case", branches, out);
}

nh_status nh_bind_sample(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    enum { MOST_COPIES = 100000 };
    static const double rounding = 1e-6; /* Weights that were scaled may add up to a little over 1. */
    double fraction = relation->sample.upper - relation->sample.lower;
    int most = relation->sample.with_replacement ? MOST_COPIES : 1;
    if (!(fraction >= -rounding && fraction <= most + rounding))
        return nh_fail_at(b->err, relation->place, "VALUE_NOT_BETWEEN",
                          "the fraction of a sample must be from 0 to %d, not %g", most, fraction);
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = input->plan};
    const nh_expr *draw, *low, *high;
    NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT64), &relation->sample.seed, &draw, b->err));
    NH_TRY(nh_call_of(b, relation->place, "rand", NH_EXPRS(draw), &draw));
    NH_TRY(nh_compute_first(b, NULL, &draw, &draft.input));
    if (relation->sample.with_replacement && fraction > 0) {
        const nh_expr *copies;
        draft.kind = NH_PLAN_GENERATE;
        NH_TRY(count_copies(b, draw, fraction, &copies));
        NH_TRY(nh_call_of(b, relation->place, "array_repeat", NH_EXPRS(draw, copies), &draft.generate.collection));
        NH_TRY(nh_keep_all_columns(b, &draft));
    } else {
        NH_TRY(compare_with(b, draw, ">=", relation->sample.lower, &low));
        NH_TRY(compare_with(b, draw, "<", relation->sample.upper, &high));
        NH_TRY(nh_call_of(b, relation->place, "and", NH_EXPRS(low, high), &draft.condition));
    }
    return nh_keep_scope(b, relation, input, &draft, out);
}

/* The rows with the greatest numbers, sorted back. It needs one pass, and memory only for the result. */
nh_status nh_bind_tail(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_plan *plan = input->plan;
    const nh_expr *number;
    NH_TRY(nh_call_of(b, relation->place, "monotonically_increasing_id", (nh_exprs){0}, &number));
    NH_TRY(nh_compute_first(b, NULL, &number, &plan));
    nh_sort_key key = {.column = number->column.id, .descending = true};
    nh_plan sort = {.kind = NH_PLAN_SORT, .input = plan, .sort = {&key, 1, NH_NO_LIMIT}};
    nh_plan limit = {.kind = NH_PLAN_LIMIT, .limit = {.count = relation->limit.count}};
    NH_TRY(nh_plan_make(b->planner, &sort, &limit.input, b->err));
    NH_TRY(nh_plan_make(b->planner, &limit, &sort.input, b->err));
    key.descending = false;
    return nh_keep_scope(b, relation, input, &sort, out);
}
