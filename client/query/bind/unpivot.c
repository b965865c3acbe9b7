/* unpivot.c: a row for each of some columns, from a generator over an array of their names and values. */
#include "query/bind/resolver.h"

typedef struct {
    const nh_relation *relation;
    nh_resolver resolver;
    size_t width;   /* Of a generated row: the name and the values. */
    nh_items cells; /* Row after row. */
} unpivot;

/* A row without a name is named after its values. */
static nh_status add_row(unpivot *u, nh_place place, const char *name, nh_items values) {
    nh_binder *b = u->resolver.b;
    if (values.count != u->width - 1)
        return nh_fail_at(b->err, place, "UNPIVOT_VALUE_SIZE_MISMATCH", "there are %zu columns for %zu values",
                          values.count, u->width - 1);
    if (!name) {
        nh_bytes joined = {0};
        for (size_t i = 0; i < values.count; i++)
            nh_bytes_printf(&joined, "%s%s", i > 0 ? "_" : "", values.items[i].name);
        NH_TRY(nh_bytes_finish(&joined, &b->scratch, &name, b->err));
    }
    nh_item label = {0};
    NH_TRY(nh_expr_text(b->planner, nh_slice_of(name), &label.expr, b->err));
    NH_TRY(nh_items_add(b, &u->cells, label));
    for (size_t i = 0; i < values.count; i++)
        NH_TRY(nh_items_add(b, &u->cells, (nh_item){.expr = values.items[i].expr}));
    return NH_OK;
}

static nh_status add_single_rows(unpivot *u, nh_place place, nh_items values) {
    for (size_t i = 0; i < values.count; i++)
        NH_TRY(add_row(u, place, NULL, (nh_items){&values.items[i], 1}));
    return NH_OK;
}

static nh_status add_rows_of(unpivot *u, const nh_term *term) {
    bool is_named = term->kind == NH_TERM_ALIAS;
    const nh_term *tuple = is_named ? term->args.items[0] : term;
    nh_items values = {0};
    NH_TRY(nh_resolve_items(&u->resolver, tuple->kind == NH_TERM_TUPLE ? tuple->args : (nh_terms){&term, 1}, &values));
    return tuple->kind == NH_TERM_TUPLE ? add_row(u, term->place, is_named ? term->names.items[0] : NULL, values)
                                        : add_single_rows(u, term->place, values);
}

/* Unlike an operator, it does not read a string as another type. */
static nh_status unify_column(unpivot *u, size_t column) {
    nh_binder *b = u->resolver.b;
    const nh_type *common = nh_type_of(NH_NULL);
    for (size_t i = column; i < u->cells.count; i += u->width) {
        const nh_type *before = common, *type = u->cells.items[i].expr->type;
        NH_TRY(nh_common_type(before, type, &common, b->err));
        if (!common || ((before->kind == NH_STRING || type->kind == NH_STRING) && common->kind != NH_STRING))
            return nh_fail_at(b->err, u->relation->place, "UNPIVOT_VALUE_DATA_TYPE_MISMATCH",
                              "values of the types %s and %s cannot share a column", nh_type_label(before).text,
                              nh_type_label(type).text);
    }
    for (size_t i = column; i < u->cells.count; i += u->width)
        NH_TRY(nh_expr_cast(b->planner, u->cells.items[i].expr, common, &u->cells.items[i].expr, b->err));
    return NH_OK;
}

static nh_status drop_null_rows(nh_binder *b, nh_place place, nh_items values, const nh_plan **plan) {
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = *plan};
    NH_TRY(nh_test_present(b, place, values, 1, false, &draft.condition));
    return nh_plan_make(b->planner, &draft, plan, b->err);
}

nh_status nh_bind_unpivot(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    unpivot u = {relation, {.b = b, .clause = NH_IN_SELECT, .scope = input}, .width = relation->names.count};
    nh_items items = {0}, others = {0};
    NH_TRY(nh_resolve_items(&u.resolver, relation->keys, &items));
    for (size_t i = 0; i < relation->terms.count; i++)
        NH_TRY(add_rows_of(&u, relation->terms.items[i]));
    if (relation->terms.count == 0)
        NH_TRY(nh_add_unused_columns(b, input, items, &others));
    NH_TRY(add_single_rows(&u, relation->place, others));
    if (relation->unpivot.implicit_keys)
        NH_TRY(nh_add_unused_columns(b, input, u.cells, &items));
    if (u.cells.count == 0)
        return nh_fail(b->err, "UNPIVOT_REQUIRES_VALUE_COLUMNS", "there is no column to unpivot");
    for (size_t column = 1; column < u.width; column++)
        NH_TRY(unify_column(&u, column));

    const nh_plan *plan = input->plan;
    const nh_expr *rows;
    size_t first = items.count;
    NH_TRY(nh_make_rows(b, relation->place, u.cells, u.cells.count / u.width, &rows));
    NH_TRY(nh_generate_rows(b, relation->place, nh_generator_find("inline"), rows, &plan, &items));
    NH_TRY(nh_name_generated(b, relation->place, relation->names, items, first));
    if (relation->unpivot.drops_nulls)
        NH_TRY(drop_null_rows(b, relation->place, (nh_items){items.items + first + 1, u.width - 1}, &plan));
    return nh_scope_project(b, plan, items, out);
}
