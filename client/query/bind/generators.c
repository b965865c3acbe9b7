/* generators.c: calls that give rows, and LATERAL VIEW. stack and json_tuple inline an array of structs. */
#include "query/bind/resolver.h"

nh_status nh_make_rows(nh_binder *b, nh_place place, nh_items cells, size_t row_count, const nh_expr **out) {
    size_t width = cells.count / row_count;
    const nh_expr **rows;
    NH_TAKE(&b->scratch, rows, row_count, b->err);
    for (size_t i = 0; i < row_count; i++)
        NH_TRY(nh_make_struct(b, place, (nh_items){cells.items + i * width, width}, &rows[i]));
    return nh_call_of(b, place, "array", (nh_exprs){rows, row_count}, out);
}

static nh_status add_cell(nh_binder *b, nh_items *cells, const char *prefix, size_t column, const nh_expr *value) {
    const char *name = nh_arena_printf(&b->scratch, "%s%zu", prefix, column);
    NH_TRY(nh_check_allocated(name, b->err));
    return nh_items_add(b, cells, (nh_item){.expr = value, .name = name});
}

static nh_status count_stacked_rows(nh_binder *b, nh_place place, const nh_expr *count, size_t *out) {
    if (count->type->kind != NH_INT32)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                          "stack counts its rows with an int, not %s", nh_type_label(count->type).text);
    if (!nh_is_constant(count))
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                          "stack counts its rows with a constant");
    NH_TRY(nh_fold_constant(b, place, count->type, &count));
    int32_t rows = *(const int32_t *)count->literal.values;
    if (nh_vector_is_null(&count->literal, 0) || rows < 1)
        return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "stack needs at least one row");
    *out = (size_t)rows;
    return nh_check_term_size(*out, place, b->err);
}

/* stack(n, values...) deals the values into n rows, and fills the rest with nulls. */
static nh_status stack(nh_binder *b, nh_place place, nh_items args, const nh_expr **out) {
    size_t rows, count = args.count - 1;
    const nh_item *values = args.items + 1;
    NH_TRY(count_stacked_rows(b, place, args.items[0].expr, &rows));
    size_t width = (count + rows - 1) / rows;
    const nh_type **types;
    NH_TAKE(&b->scratch, types, width, b->err);
    for (size_t i = 0; i < count; i++) {
        const nh_type *type = values[i].expr->type, **column = &types[i % width];
        if (i < width || (*column)->kind == NH_NULL)
            *column = type;
        if (type != *column && type->kind != NH_NULL)
            return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                              "column %zu of stack has both %s and %s", i % width, nh_type_label(*column).text,
                              nh_type_label(type).text);
    }
    nh_items cells = {0};
    for (size_t i = 0; i < rows * width; i++) {
        const nh_expr *value = i < count ? values[i].expr : NULL;
        if (!value || value->type->kind == NH_NULL)
            NH_TRY(nh_expr_null(b->planner, types[i % width], &value, b->err));
        NH_TRY(add_cell(b, &cells, "col", i % width, value));
    }
    return nh_make_rows(b, place, cells, rows, out);
}

static nh_status json_tuple(nh_binder *b, nh_place place, nh_items args, const nh_expr **out) {
    nh_items cells = {0};
    for (size_t i = 0; i < args.count; i++) {
        const nh_expr *value = args.items[i].expr;
        if (value->type->kind != NH_STRING)
            return nh_fail_at(b->err, place, "DATATYPE_MISMATCH.NON_STRING_TYPE", "json_tuple takes strings, not %s",
                              nh_type_label(value->type).text);
        if (i == 0)
            continue;
        NH_TRY(nh_call_of(b, place, "json_field", NH_EXPRS(args.items[0].expr, value), &value));
        NH_TRY(add_cell(b, &cells, "c", i - 1, value));
    }
    return nh_make_rows(b, place, cells, 1, out);
}

nh_status nh_resolve_generator(nh_resolver *r, const nh_term *call, const nh_expr **out) {
    nh_binder *b = r->b;
    bool is_stack = strcasecmp(call->name, "stack") == 0;
    bool takes_several = is_stack || strcasecmp(call->name, "json_tuple") == 0;
    nh_items args = {0};
    NH_TRY(nh_resolve_arguments(r, call, &args));
    if (takes_several ? args.count < 2 : args.count != 1)
        return nh_fail_at(b->err, call->place, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes %s", call->name,
                          takes_several ? "2 or more arguments" : "1 argument");
    if (!takes_several && nh_generator_find(call->name)->inline_fields)
        NH_TRY(nh_require_all_fields(b));
    *out = args.items[0].expr;
    return takes_several ? (is_stack ? stack : json_tuple)(b, call->place, args, out) : NH_OK;
}

nh_status nh_generate_rows(nh_binder *b, nh_place place, const nh_generator *generator, const nh_expr *collection,
                           const nh_plan **plan, nh_items *items) {
    size_t kept = (*plan)->columns.count;
    nh_plan draft = {.kind = NH_PLAN_GENERATE,
                     .input = *plan,
                     .generate = {.collection = collection,
                                  .with_position = generator->with_position,
                                  .inline_fields = generator->inline_fields,
                                  .outer = generator->outer}};
    NH_TRY(nh_keep_all_columns(b, &draft));
    NH_TRY(nh_located(nh_plan_make(b->planner, &draft, plan, b->err), place, b->err));
    for (size_t i = kept; i < (*plan)->columns.count; i++) {
        nh_item item = {.name = (*plan)->columns.items[i].name};
        NH_TRY(nh_expr_column(b->planner, (*plan)->columns.items[i], &item.expr, b->err));
        NH_TRY(nh_items_add(b, items, item));
    }
    return NH_OK;
}

nh_status nh_name_generated(nh_binder *b, nh_place place, nh_names names, nh_items items, size_t first) {
    if (names.count > 0 && names.count != items.count - first)
        return nh_fail_at(b->err, place, "UDTF_ALIAS_NUMBER_MISMATCH", "there are %zu names for %zu columns",
                          names.count, items.count - first);
    for (size_t i = 0; i < names.count; i++)
        items.items[first + i].name = names.items[i];
    return NH_OK;
}

nh_status nh_bind_lateral_view(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_term *call = relation->terms.items[0];
    const nh_generator *known = nh_generator_find(call->name);
    if (!known)
        return nh_fail_at(b->err, call->place, "UNSUPPORTED_GENERATOR.NOT_GENERATOR",
                          "\"%s\" is no generator, such as explode", call->name);
    nh_generator generator = *known;
    generator.outer |= relation->outer;
    const nh_expr *collection;
    const nh_plan *plan = input->plan;
    nh_items items = {0};
    NH_TRY(nh_resolve_generator(&(nh_resolver){.b = b, .clause = NH_IN_SELECT, .scope = input}, call, &collection));
    NH_TRY(nh_items_add_scope(b, &items, input));
    NH_TRY(nh_generate_rows(b, call->place, &generator, collection, &plan, &items));
    nh_names names = {relation->names.items + 1, relation->names.count - 1};
    NH_TRY(nh_name_generated(b, call->place, names, items, input->count));
    nh_attribute like = {.qualifier = relation->names.items[0]};
    for (nh_item *item = items.items + input->count; item < items.items + items.count; item++) {
        like.name_hash = nh_name_hash(item->name);
        like.identity = item->expr->column.id;
        NH_TRY(nh_attribute_new(b, item->expr->column, &like, &item->source));
    }
    return nh_scope_project(b, plan, items, out);
}
