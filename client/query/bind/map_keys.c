/* map_keys.c: grouping by values that hold maps.
 *
 * Operators compare no maps, so the key becomes a value with an array of sorted entries in place of each map. An
 * aggregate then gives the key's column, in which, as in Spark, the entries stay sorted. */
#include "query/bind/build.h"

typedef struct {
    nh_binder *b;
    bool to_maps; /* Else to sorted entries. */
    unsigned lambda_depth;
} conversion;

/* `type` is the one with maps, whichever way the conversion goes. */
static nh_status convert(conversion c, const nh_type *type, const nh_expr **value);

static nh_status convert_elements(conversion c, const nh_type *element, const nh_expr **array) {
    nh_binder *b = c.b;
    const nh_expr *parts[2], *lambda;
    if (nh_type_is_orderable(element))
        return NH_OK;
    NH_TRY(nh_expr_parameter(b->planner, c.lambda_depth++, "element", (*array)->type->fields[0].type, parts, b->err));
    parts[1] = parts[0];
    NH_TRY(convert(c, element, &parts[1]));
    NH_TRY(nh_expr_lambda(b->planner, parts, 2, &lambda, b->err));
    return nh_call_on(b, "transform", NH_EXPRS(*array, lambda), array);
}

static nh_status convert_fields(conversion c, const nh_type *type, const nh_expr **value) {
    nh_items fields = {0};
    const nh_expr *present, *converted;
    for (size_t i = 0; i < type->field_count; i++) {
        nh_item field = {.expr = *value, .name = type->fields[i].name};
        NH_TRY(nh_get_field(c.b, (nh_place){0}, i, &field.expr));
        NH_TRY(convert(c, type->fields[i].type, &field.expr));
        NH_TRY(nh_items_add(c.b, &fields, field));
    }
    NH_TRY(nh_make_struct(c.b, (nh_place){0}, fields, &converted));
    NH_TRY(nh_call_on(c.b, "isnotnull", NH_EXPRS(*value), &present));
    return nh_call_on(c.b, "case", NH_EXPRS(present, converted), value);
}

static nh_status convert_map(conversion c, const nh_type *type, const nh_expr **value) {
    const nh_expr *entries = *value;
    if (c.to_maps)
        NH_TRY(nh_expr_null(c.b->planner, type, &entries, c.b->err)); /* Only for the type of an entry. */
    NH_TRY(nh_call_on(c.b, "map_entries", NH_EXPRS(entries), &entries));
    if (!c.to_maps)
        *value = entries;
    NH_TRY(convert_elements(c, entries->type->fields[0].type, value));
    return nh_call_on(c.b, c.to_maps ? "map_from_entries" : "sort_array", NH_EXPRS(*value), value);
}

static nh_status convert(conversion c, const nh_type *type, const nh_expr **value) {
    if (nh_type_is_orderable(type))
        return NH_OK;
    if (type->kind == NH_LIST)
        return convert_elements(c, type->fields[0].type, value);
    return (type->kind == NH_STRUCT ? convert_fields : convert_map)(c, type, value);
}

nh_status nh_make_comparable(nh_binder *b, const nh_expr **value) {
    return convert((conversion){.b = b}, (*value)->type, value);
}

static nh_status replace_key(nh_binder *b, nh_output *key, nh_output *shown, const nh_plan **input) {
    const nh_type *type = key->expr->type;
    const nh_expr *entries = key->expr, *column;
    *shown = *key;
    NH_TRY(nh_compute_first(b, NULL, &entries, input));
    NH_TRY(nh_make_comparable(b, &entries));
    NH_TRY(nh_new_column(b, "entries", entries->type, &column));
    *key = (nh_output){.expr = entries, .name = column->column.name, .id = column->column.id};
    NH_TRY(convert((conversion){.b = b, .to_maps = true}, type, &entries));
    return nh_call_on(b, "first", NH_EXPRS(entries), &shown->expr);
}

nh_status nh_replace_map_keys(nh_binder *b, nh_plan *draft) {
    nh_aggregate given = draft->aggregate;
    nh_output *keys, *aggregates;
    NH_TAKE(&b->scratch, keys, given.key_count, b->err);
    NH_TAKE(&b->scratch, aggregates, given.aggregate_count + given.key_count, b->err);
    nh_copy(keys, given.keys, given.key_count * sizeof *keys);
    nh_copy(aggregates, given.aggregates, given.aggregate_count * sizeof *aggregates);
    for (nh_output *key = keys; key < keys + given.key_count; key++)
        if (!nh_type_is_orderable(key->expr->type))
            NH_TRY(replace_key(b, key, &aggregates[draft->aggregate.aggregate_count++], &draft->input));
    draft->aggregate.keys = keys;
    draft->aggregate.aggregates = aggregates;
    return NH_OK;
}
