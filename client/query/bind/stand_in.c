/* stand_in.c: calls that hold a place in a plan until it is complete; see subquery.h. Caches and recursions are filters
 * on such a call, which the session replaces with rows. */
#include "query/bind/subquery.h"

static nh_status refuse_to_run(NH_UNUSED nh_call *call, NH_UNUSED nh_vector *out, nh_error *err) {
    return nh_fail(err, "NON_FOLDABLE_ARGUMENT", "a subquery or an outer column cannot stand for a constant");
}

static nh_status bind_stand_in(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    binding->result = ((const nh_stand_in *)binding->function)->type;
    return NH_OK;
}

nh_status nh_call_stand_in(nh_binder *b, nh_stand_in *stand_in, nh_exprs args, const nh_expr **out) {
    stand_in->function = (nh_function){.name = "subquery",
                                       .signature = args.count > 0 ? "values any... -> any" : "-> any",
                                       .kernel = refuse_to_run,
                                       .bind = bind_stand_in};
    return nh_expr_call(b->planner, &stand_in->function, args.items, args.count, out, b->err);
}

const nh_stand_in *nh_stand_in_of(const nh_expr *expr, nh_stand_in_role role) {
    if (expr->kind != NH_EXPR_CALL || expr->binding.function->bind != bind_stand_in)
        return NULL;
    const nh_stand_in *stand_in = (const nh_stand_in *)expr->binding.function;
    return stand_in->role == role ? stand_in : NULL;
}

bool nh_holds_stand_in(const nh_expr *expr, nh_stand_in_role role) {
    for (size_t i = 0; i < expr->arg_count; i++)
        if (nh_holds_stand_in(expr->args[i], role))
            return true;
    return nh_stand_in_of(expr, role) != NULL;
}

nh_status nh_stand_for(nh_binder *b, const nh_relation *relation, const nh_plan **plan) {
    nh_stand_in *stand_in;
    const nh_expr *call;
    NH_TAKE(b->planner->arena, stand_in, 1, b->err);
    *stand_in = (nh_stand_in){.role = NH_FOR_RELATION, .type = nh_type_of(NH_BOOLEAN), .subject = relation};
    NH_TRY(nh_call_stand_in(b, stand_in, (nh_exprs){0}, &call));
    return nh_filter_onto(b, NH_EXPRS(call), plan);
}

const nh_relation *nh_plan_stands_for(const nh_plan *node) {
    const nh_stand_in *stand_in =
        node->kind == NH_PLAN_FILTER ? nh_stand_in_of(node->condition, NH_FOR_RELATION) : NULL;
    return stand_in ? stand_in->subject : NULL;
}

nh_status nh_bind_cache(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_plan *plan = input->plan;
    nh_items items = {0};
    NH_TRY(nh_stand_for(b, relation, &plan));
    NH_TRY(nh_items_add_scope(b, &items, input));
    return nh_scope_project(b, plan, items, out);
}

nh_status nh_bind_last_level(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    nh_plan draft = {.kind = NH_PLAN_VALUES};
    NH_TRY(nh_columns_schema(input->plan->columns, &draft.values.schema, b->err));
    NH_TRY(nh_scope_of_leaf(b, &draft, out));
    return nh_stand_for(b, relation, &out->plan);
}

static nh_status fit_to_anchor(nh_binder *b, const nh_relation *relation, const nh_scope *anchor, const nh_scope *step,
                               const nh_plan **out) {
    nh_exprs values = {0};
    if (step->count != anchor->count)
        return nh_fail_at(b->err, relation->place, "NUM_COLUMNS_MISMATCH",
                          "the recursion starts with %zu columns, but goes on with %zu", anchor->count, step->count);
    for (size_t i = 0; i < step->count; i++) {
        const nh_expr *value = step->items[i]->expr;
        const nh_type *type = anchor->items[i]->expr->type, *common;
        NH_TRY(nh_common_type(type, value->type, &common, b->err));
        if (common != type)
            return nh_fail_at(b->err, relation->place, "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
                              "the column \"%s\" starts as %s, but goes on as %s; cast its first value",
                              nh_attribute_name(anchor->items[i]), nh_type_label(type).text,
                              nh_type_label(value->type).text);
        NH_TRY(nh_expr_cast(b->planner, value, type, &value, b->err));
        NH_TRY(nh_exprs_add(b, &values, value));
    }
    *out = step->plan;
    return nh_project_onto(b, values, false, out);
}

nh_status nh_bind_recursion(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_scope *step;
    const nh_plan *inputs[2] = {input->plan};
    NH_TRY(nh_need(b, relation->other, b->outer, &step));
    NH_TRY(fit_to_anchor(b, relation, input, step, &inputs[1]));
    NH_TRY(nh_scope_of_leaf(b, &(nh_plan){.kind = NH_PLAN_UNION, .inputs = inputs, .input_count = 2}, out));
    return nh_stand_for(b, relation, &out->plan);
}
