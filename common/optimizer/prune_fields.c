/* prune_fields.c: where a project or aggregate only takes fields from a struct in a Parquet file, the scan's schema
 * gets a gap for each of the other fields, which is then not read. Gaps keep the positions, so expressions keep their
 * form. */
#include "base/text.h"
#include "formats/parquet/parquet.h"
#include "optimizer/scan_filters.h"

enum { MOST_STEPS = 16 };

/* What is used of a column, or of a field in it. An array of structs stands for its elements. */
typedef struct usage {
    const nh_type *type;
    struct usage **fields; /* NULL until one is used; then NULL for each that is not. */
    bool is_whole;
} usage;

typedef struct {
    nh_arena *scratch;
    nh_map columns; /* From the id of a column that may get gaps to its usage. */
} pruning;

static const nh_type *struct_in(const nh_type *type) { return type->kind == NH_LIST ? type->fields[0].type : type; }
static bool takes_field(const nh_expr *expr) { return nh_expr_is_call(expr, "get_field"); }

static size_t position_taken(const nh_expr *call) {
    return (size_t)nh_int_load(call->args[1]->type->layout, call->args[1]->literal.values, 0);
}

/* NULL unless the expression is such a column or a field in one, and lies in nothing that is used whole. */
static usage *usage_of(const pruning *self, const nh_expr *expr) {
    if (expr->kind == NH_EXPR_COLUMN)
        return nh_map_get(&self->columns, expr->column.id);
    const usage *parent = takes_field(expr) ? usage_of(self, expr->args[0]) : NULL;
    return parent && !parent->is_whole && parent->fields ? parent->fields[position_taken(expr)] : NULL;
}

static void use_whole(const pruning *self, const nh_expr *expr) {
    usage *used = usage_of(self, expr);
    if (used)
        used->is_whole = true;
}

static nh_status note_call(NH_UNUSED nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    pruning *self = context;
    if (!takes_field(*expr) || (*expr)->args[1]->kind != NH_EXPR_LITERAL) {
        for (size_t i = 0; i < (*expr)->arg_count; i++)
            use_whole(self, (*expr)->args[i]);
        return NH_OK;
    }
    usage *parent = usage_of(self, (*expr)->args[0]);
    if (!parent)
        return NH_OK;
    const nh_type *type = struct_in(parent->type);
    size_t position = position_taken(*expr);
    if (!parent->fields)
        NH_NEW(self->scratch, parent->fields, type->field_count, err);
    if (!parent->fields[position])
        NH_NEW(self->scratch, parent->fields[position], 1, err);
    parent->fields[position]->type = type->fields[position].type;
    return NH_OK;
}

static nh_status note_root(nh_planner *planner, void *self, const nh_expr **expr, nh_error *err) {
    NH_TRY(nh_expr_rewrite(planner, expr, note_call, self, err));
    use_whole(self, *expr);
    return NH_OK;
}

/* Fields are matched with a file's by name, so a struct in which two names are alike needs all its fields. */
static nh_status make_gaps(nh_arena *scratch, usage *used, nh_error *err) {
    if (used->is_whole || !used->fields)
        return NH_OK;
    const nh_type *type = struct_in(used->type);
    nh_map names = {0};
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(nh_map_put(scratch, &names, nh_name_hash(type->fields[i].name), type, err));
    used->is_whole = names.count < type->field_count;
    if (used->is_whole)
        return NH_OK;
    nh_field *fields;
    NH_TAKE(scratch, fields, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++) {
        if (used->fields[i])
            NH_TRY(make_gaps(scratch, used->fields[i], err));
        fields[i] = used->fields[i] ? (nh_field){type->fields[i].name, used->fields[i]->type} : nh_pq_gap();
    }
    bool is_list = used->type->kind == NH_LIST;
    NH_TRY(nh_type_struct(fields, type->field_count, &used->type, err));
    return is_list ? nh_type_list(used->type, &used->type, err) : NH_OK;
}

static nh_status retype(nh_planner *planner, const pruning *self, const nh_expr **expr, nh_error *err) {
    const nh_expr *old = *expr;
    if (old->kind == NH_EXPR_COLUMN)
        return nh_expr_column(planner, (nh_column){old->column.id, old->column.name, usage_of(self, old)->type}, expr,
                              err);
    const nh_expr *args[] = {old->args[0], old->args[1]};
    NH_TRY(retype(planner, self, &args[0], err));
    return nh_expr_call(planner, old->binding.function, args, NH_COUNT_OF(args), expr, err);
}

/* What is used whole keeps its type, and so can be replaced. */
static nh_status retype_if_whole(nh_planner *planner, void *self, const nh_expr **expr, nh_error *err) {
    const usage *used = usage_of(self, *expr);
    return used && used->is_whole ? retype(planner, self, expr, err) : NH_OK;
}

static nh_status retype_outputs(nh_planner *planner, pruning *self, const nh_output **outputs, size_t count,
                                nh_error *err) {
    nh_output *copies;
    NH_TAKE(self->scratch, copies, count, err);
    nh_copy(copies, *outputs, count * sizeof *copies);
    *outputs = copies;
    for (size_t i = 0; i < count; i++)
        NH_TRY(nh_expr_rewrite(planner, &copies[i].expr, retype_if_whole, self, err));
    return NH_OK;
}

static nh_status retype_schema(pruning *self, nh_scan *scan, nh_error *err) {
    const nh_type *schema = scan->dataset.schema;
    nh_field *fields = nh_arena_copy(self->scratch, schema->fields, schema->field_count * sizeof *fields);
    NH_TRY(nh_check_allocated(fields, err));
    for (size_t i = 0; i < scan->columns.count; i++) {
        usage *used = nh_map_get(&self->columns, scan->columns.items[i].id);
        if (!used)
            continue;
        NH_TRY(make_gaps(self->scratch, used, err));
        fields[scan->positions[i]].type = used->type;
    }
    return nh_type_struct(fields, schema->field_count, &scan->dataset.schema, err);
}

/* Notes the steps on the way down to the scan, and builds them again on the way up if its schema has changed. */
static nh_status rebuild(nh_planner *planner, pruning *self, const nh_plan **node, nh_error *err) {
    nh_plan draft = **node;
    if (draft.kind == NH_PLAN_SCAN) {
        NH_TRY(retype_schema(self, &draft.scan, err));
        return draft.scan.dataset.schema == (*node)->scan.dataset.schema ? NH_OK
                                                                         : nh_plan_make(planner, &draft, node, err);
    }
    NH_TRY(nh_plan_map_exprs(planner, *node, note_root, self, node, err));
    NH_TRY(rebuild(planner, self, &draft.input, err));
    if (draft.input == (*node)->input)
        return NH_OK;
    if (draft.kind == NH_PLAN_FILTER)
        NH_TRY(nh_expr_rewrite(planner, &draft.condition, retype_if_whole, self, err));
    if (draft.kind == NH_PLAN_PROJECT)
        NH_TRY(retype_outputs(planner, self, &draft.project.outputs, draft.project.count, err));
    if (draft.kind == NH_PLAN_AGGREGATE) {
        NH_TRY(retype_outputs(planner, self, &draft.aggregate.keys, draft.aggregate.key_count, err));
        NH_TRY(retype_outputs(planner, self, &draft.aggregate.aggregates, draft.aggregate.aggregate_count, err));
    }
    return nh_plan_make(planner, &draft, node, err);
}

/* The Parquet scan that only this node uses, through filters and limits alone; or NULL. */
static const nh_scan *own_scan(const nh_optimizer *optimizer, const nh_plan *node) {
    for (size_t i = 0; i < MOST_STEPS && !nh_is_shared(optimizer, node = node->input); i++) {
        if (node->kind == NH_PLAN_SCAN)
            return node->scan.dataset.format == &nh_format_parquet ? &node->scan : NULL;
        if (node->kind != NH_PLAN_FILTER && node->kind != NH_PLAN_LIMIT)
            break;
    }
    return NULL;
}

static nh_status prune(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                       const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    NH_TRY(nh_plan_with_inputs(optimizer->planner, node, inputs, out, err));
    const nh_scan *scan =
        node->kind == NH_PLAN_PROJECT || node->kind == NH_PLAN_AGGREGATE ? own_scan(optimizer, *out) : NULL;
    pruning self = {.scratch = &optimizer->scratch};
    for (size_t i = 0; scan && i < scan->columns.count; i++) {
        nh_column column = scan->columns.items[i];
        if (struct_in(column.type)->kind != NH_STRUCT)
            continue;
        usage *used;
        NH_NEW(self.scratch, used, 1, err);
        used->type = column.type;
        NH_TRY(nh_map_put(self.scratch, &self.columns, column.id, used, err));
    }
    return self.columns.count > 0 ? rebuild(optimizer->planner, &self, out, err) : NH_OK;
}

const nh_pass nh_prune_fields = {.rewrite = prune};
