/* items.c: lists of columns: those of a star, of several terms, or that nothing else uses. */
#include "query/bind/resolver.h"

static bool is_named(nh_item item, nh_names names) {
    nh_pattern qualifier;
    if (!nh_names_equal(item.name, names.items[names.count - 1]))
        return false;
    return names.count == 1 || (item.source && nh_pattern_of_qualifier(names.items, names.count - 1, &qualifier) &&
                                nh_attribute_has_qualifier(item.source, qualifier));
}

static nh_status leave_out(nh_resolver *r, const nh_term *column, nh_items items, bool *is_left_out) {
    size_t matches = 0;
    for (size_t i = 0; i < items.count; i++) {
        if (!is_named(items.items[i], column->names))
            continue;
        if (is_left_out[i])
            return nh_fail_at(r->b->err, column->place, "EXCEPT_OVERLAPPING_COLUMNS",
                              "the column \"%s\" is left out twice", items.items[i].name);
        is_left_out[i] = true;
        matches++;
    }
    if (matches == 1)
        return NH_OK;
    nh_found found;
    NH_TRY(nh_find_column(r, column, &found));
    if (found.used < column->names.count)
        return nh_fail_unsupported(r->b->err, column->place, "fields of structs in EXCEPT");
    return matches > 0 ? NH_OK
                       : nh_fail_at(r->b->err, column->place, "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                                    "the star has no column \"%s\"", nh_dotted_name(r->b, column->names));
}

nh_status nh_resolve_star(nh_resolver *r, const nh_term *star, nh_items *items) {
    if (star->args.count == 0)
        return nh_expand_star(r, star, items);
    nh_items all = {0};
    bool *is_left_out;
    NH_TRY(nh_expand_star(r, star, &all));
    NH_NEW(&r->b->scratch, is_left_out, all.count, r->b->err);
    for (size_t i = 0; i < star->args.count; i++)
        NH_TRY(leave_out(r, star->args.items[i], all, is_left_out));
    for (size_t i = 0; i < all.count; i++)
        if (!is_left_out[i])
            NH_TRY(nh_items_add(r->b, items, all.items[i]));
    return NH_OK;
}

nh_status nh_resolve_items(nh_resolver *r, nh_terms terms, nh_items *items) {
    for (size_t i = 0; i < terms.count; i++) {
        nh_item item;
        if (terms.items[i]->kind == NH_TERM_STAR) {
            NH_TRY(nh_resolve_star(r, terms.items[i], items));
        } else {
            NH_TRY(nh_resolve_item(r, terms.items[i], &item));
            NH_TRY(nh_items_add(r->b, items, item));
        }
    }
    return NH_OK;
}

nh_status nh_resolve_subset(nh_binder *b, nh_terms terms, const nh_scope *input, nh_items *items) {
    return terms.count == 0
               ? nh_items_add_scope(b, items, input)
               : nh_resolve_items(&(nh_resolver){.b = b, .clause = NH_IN_SELECT, .scope = input}, terms, items);
}

typedef struct {
    nh_binder *b;
    nh_map ids;
    nh_status status;
} uses;

static void note_use(void *context, const nh_expr *column) {
    uses *used = context;
    if (used->status == NH_OK)
        used->status = nh_map_put(&used->b->scratch, &used->ids, column->column.id, column, used->b->err);
}

nh_status nh_add_unused_columns(nh_binder *b, const nh_scope *scope, nh_items users, nh_items *items) {
    uses used = {.b = b};
    for (size_t i = 0; i < users.count; i++)
        nh_expr_visit_columns(users.items[i].expr, note_use, &used);
    NH_TRY(used.status);
    for (size_t i = 0; i < scope->count; i++)
        if (!nh_map_get(&used.ids, scope->items[i]->expr->column.id))
            NH_TRY(nh_items_add(b, items, nh_item_of(scope->items[i])));
    return NH_OK;
}
