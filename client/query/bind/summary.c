/* summary.c: describe and summary: one aggregate for all statistics of all columns, then a row for each statistic.
 * As in Spark, only numeric and string columns take part, and every result is a string. */
#include "data/parse.h"
#include "query/bind/resolver.h"

typedef struct {
    const char *name, *function;
    bool needs_number, distinct;
} statistic;

static const statistic *find_statistic(const char *name) {
    static const statistic statistics[] = {
        {"count", .function = "count"},
        {"count_distinct", "count", .distinct = true},
        {"approx_count_distinct", .function = "approx_count_distinct"},
        {"mean", "avg", .needs_number = true},
        {"stddev", "stddev_samp", .needs_number = true},
        {"min", .function = "min"},
        {"max", .function = "max"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(statistics); i++)
        if (strcasecmp(name, statistics[i].name) == 0)
            return &statistics[i];
    return NULL;
}

/* Gives those among the names as one array, so that each column is sorted once; NULL if there is none. */
static nh_status read_percentages(nh_binder *b, nh_names names, const nh_expr **out) {
    nh_exprs fractions = {0};
    *out = NULL;
    for (size_t i = 0; i < names.count; i++) {
        nh_slice name = nh_slice_of(names.items[i]);
        double percentage;
        if (find_statistic(name.data))
            continue;
        if (name.size == 0 || name.data[--name.size] != '%' || !nh_parse_double(name, &percentage) ||
            !(percentage >= 0 && percentage <= 100))
            return nh_fail(b->err, "UNRECOGNIZED_STATISTIC",
                           "\"%s\" is no statistic, such as mean, or percentage from 0%% to 100%%", name.data);
        NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_DOUBLE), &(double){percentage / 100}, out, b->err));
        NH_TRY(nh_exprs_add(b, &fractions, *out));
    }
    if (fractions.count == 0)
        return NH_OK;
    NH_TRY(nh_call_of(b, (nh_place){0}, "array", fractions, out));
    return nh_fold_constant(b, (nh_place){0}, (*out)->type, out);
}

typedef struct {
    nh_binder *b;
    nh_grouping grouping;
    const nh_expr *fractions;
    int32_t next_fraction;
    nh_items cells;
} summary;

/* `kind` is NULL for the next percentile. */
static nh_status add_cell(summary *s, const statistic *kind, const nh_expr *column) {
    nh_binder *b = s->b;
    nh_place nowhere = {0};
    nh_output output = {.name = "statistic", .distinct = kind && kind->distinct};
    const nh_expr *value, *index;
    if (column->type->kind == NH_STRING && (!kind || kind->needs_number))
        NH_TRY(nh_expr_try_cast(b->planner, column, nh_type_of(NH_DOUBLE), &column, b->err));
    NH_TRY(kind ? nh_call_of(b, nowhere, kind->function, NH_EXPRS(column), &output.expr)
                : nh_call_of(b, nowhere, "percentile_approx", NH_EXPRS(column, s->fractions), &output.expr));
    NH_TRY(nh_computed_add(b, &s->grouping.aggregates, output, &value));
    if (!kind) {
        NH_TRY(nh_expr_scalar(b->planner, nh_type_of(NH_INT32), &s->next_fraction, &index, b->err));
        NH_TRY(nh_call_of(b, nowhere, "get_item", NH_EXPRS(value, index), &value));
    }
    NH_TRY(nh_expr_cast(b->planner, value, nh_type_of(NH_STRING), &value, b->err));
    return nh_items_add(b, &s->cells, (nh_item){.expr = value});
}

static nh_status add_row(summary *s, const char *name, nh_items columns) {
    const statistic *kind = find_statistic(name);
    nh_item label = {0};
    NH_TRY(nh_expr_text(s->b->planner, nh_slice_of(name), &label.expr, s->b->err));
    NH_TRY(nh_items_add(s->b, &s->cells, label));
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(add_cell(s, kind, columns.items[i].expr));
    s->next_fraction += !kind;
    return NH_OK;
}

nh_status nh_bind_summary(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    static const char *const usual[] = {"count", "mean", "stddev", "min", "25%", "50%", "75%", "max"};
    nh_names names = relation->names.count > 0 ? relation->names : (nh_names){usual, NH_COUNT_OF(usual)};
    summary s = {.b = b};
    nh_items chosen = {0}, columns = {0}, items = {0};
    NH_TRY(read_percentages(b, names, &s.fractions));
    NH_TRY(nh_resolve_subset(b, relation->keys, input, &chosen));
    for (size_t i = 0; i < chosen.count; i++)
        if (nh_type_is_numeric(chosen.items[i].expr->type) || chosen.items[i].expr->type->kind == NH_STRING)
            NH_TRY(nh_items_add(b, &columns, chosen.items[i]));
    for (size_t i = 0; i < names.count; i++)
        NH_TRY(add_row(&s, names.items[i], columns));
    const nh_plan *plan = input->plan;
    const nh_expr *rows;
    NH_TRY(nh_make_groups(b, relation->place, &s.grouping, &plan));
    NH_TRY(nh_make_rows(b, relation->place, s.cells, names.count, &rows));
    NH_TRY(nh_generate_rows(b, relation->place, nh_generator_find("inline"), rows, &plan, &items));
    items.items[0].name = "summary";
    for (size_t i = 0; i < columns.count; i++)
        items.items[1 + i].name = columns.items[i].name;
    return nh_scope_project(b, plan, items, out);
}
