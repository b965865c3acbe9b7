/* refresh.c: see refresh.h. */
#include "session/refresh.h"
#include "base/text.h"
#include "plan/dag.h"
#include "session/tables.h"
#include "warehouse/writes.h"

static const char *label_of(const nh_table *table) {
    return table->query ? "(query)" : table->name.parts[table->name.count - 1];
}

/* Only a query can have one name twice, and its columns keep their places. */
static const nh_table_column *find_column(const nh_table *now, const nh_table *old, size_t position) {
    const char *name = old->columns[position].name;
    if (position < now->column_count && strcmp(now->columns[position].name, name) == 0)
        return &now->columns[position];
    const nh_table_column *similar = NULL;
    for (const nh_table_column *column = now->columns; column < now->columns + now->column_count; column++) {
        if (strcmp(column->name, name) == 0)
            return column;
        if (old->declared && nh_names_equal(column->name, name))
            similar = column;
    }
    return similar;
}

/* A merge reads these too, though no description lists them. */
static bool is_row_identity(const nh_table *table, const nh_table_column *column) {
    const nh_table_writes *writes = nh_warehouse_driver(table->warehouse)->writes;
    for (size_t i = 0; i < writes->row_identity_count; i++)
        if (column->name == writes->row_identity[i].name)
            return true;
    return false;
}

static nh_status match_column(const nh_table *now, const nh_table *old, size_t position, nh_table_column *out,
                              nh_error *err) {
    const nh_table_column *wanted = &old->columns[position];
    const nh_table_column *found = is_row_identity(old, wanted) ? wanted : find_column(now, old, position);
    const char *advice = old->declared ? "its declaration must match it" : "it has been altered, so name it again";
    if (!found)
        return nh_fail(err, "TABLE_CHANGED", "the table \"%s\" has no column \"%s\"; %s", label_of(old), wanted->name,
                       advice);
    *out = *found;
    /* Settling may have given it another type than a description does. */
    if (found->reading_may_raise && wanted->stored_type && strcmp(wanted->stored_type, found->stored_type) == 0) {
        *out = *wanted;
        out->never_null = found->never_null;
    }
    if (out->type != wanted->type)
        return nh_fail(err, "TABLE_CHANGED", "the column \"%s\" of the table \"%s\" is %s, not %s; %s", wanted->name,
                       label_of(old), nh_type_label(out->type).text, nh_type_label(wanted->type).text, advice);
    return NH_OK;
}

static nh_status describe_again(nh_arena *arena, const nh_table *old, nh_table **out, nh_error *err) {
    NH_TRY(old->query ? nh_table_describe_query(old->warehouse, arena, old->query, out, err)
                      : nh_table_describe(old->warehouse, arena, old->name, out, err));
    if (!*out)
        return nh_fail(err, "TABLE_OR_VIEW_NOT_FOUND", "the warehouse has no table \"%s\"", label_of(old));
    nh_table_column *columns;
    NH_TAKE(arena, columns, old->column_count, err);
    for (size_t i = 0; i < old->column_count; i++)
        NH_TRY(match_column(*out, old, i, &columns[i], err));
    (*out)->columns = columns;
    (*out)->column_count = old->column_count;
    (*out)->why_only_read = old->why_only_read ? old->why_only_read : (*out)->why_only_read;
    return NH_OK;
}

nh_status nh_refresh_table(nh_planner *planner, nh_map *fresh, const nh_plan **node, nh_error *err) {
    nh_plan draft = **node;
    const nh_table *old = draft.table.table;
    if (!old->warehouse)
        return NH_OK;
    nh_table *now = nh_map_get(fresh, (uintptr_t)old);
    if (!now) {
        NH_TRY(describe_again(planner->arena, old, &now, err));
        NH_TRY(nh_map_put(planner->arena, fresh, (uintptr_t)old, now, err));
    }
    draft.table.table = now;
    return nh_plan_make(planner, &draft, node, err);
}

nh_status nh_refresh_tables(nh_planner *planner, const nh_plan **root, nh_error *err) {
    nh_dag dag;
    nh_map fresh = {0};
    const nh_plan **made, **inputs;
    NH_TRY(nh_dag_list(planner->arena, root, 1, &dag, err));
    NH_TAKE(planner->arena, made, dag.count, err);
    for (size_t i = 0; i < dag.count; i++) {
        const nh_plan *node = made[i] = dag.nodes[i]->plan;
        NH_TAKE(planner->arena, inputs, node->input_count, err);
        for (size_t j = 0; j < node->input_count; j++)
            inputs[j] = made[nh_dag_position(&dag, node->inputs[j])];
        NH_TRY(node->kind == NH_PLAN_TABLE ? nh_refresh_table(planner, &fresh, &made[i], err)
                                           : nh_plan_with_inputs(planner, node, inputs, &made[i], err));
    }
    *root = made[nh_dag_position(&dag, *root)];
    return NH_OK;
}
