/* push_into_union.c: a filter on a union moves into each of its inputs. */
#include "optimizer/rule.h"

static nh_status filter_input(nh_optimizer *optimizer, const nh_plan *filter, const nh_plan **input, nh_error *err) {
    nh_columns united = filter->columns;
    nh_map definitions = {0};
    nh_output *outputs;
    NH_NEW(&optimizer->scratch, outputs, united.count, err);
    for (size_t i = 0; i < united.count; i++) {
        NH_TRY(nh_expr_column(optimizer->planner, (*input)->columns.items[i], &outputs[i].expr, err));
        NH_TRY(nh_map_put(&optimizer->scratch, &definitions, united.items[i].id, &outputs[i], err));
    }
    nh_plan draft = {.kind = NH_PLAN_FILTER, .input = *input, .condition = filter->condition};
    NH_TRY(nh_substitute(optimizer->planner, &definitions, &draft.condition, err));
    return nh_sink_node(optimizer, draft, input, err);
}

nh_status nh_push_into_union(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *filter = *node;
    const nh_plan *united = filter->kind == NH_PLAN_FILTER ? nh_own_input(optimizer, filter, NH_PLAN_UNION) : NULL;
    if (!united || nh_is_volatile(filter))
        return NH_OK;
    const nh_plan **inputs;
    NH_TAKE(&optimizer->scratch, inputs, united->input_count, err);
    for (size_t i = 0; i < united->input_count; i++) {
        inputs[i] = united->inputs[i];
        NH_TRY(filter_input(optimizer, filter, &inputs[i], err));
    }
    return nh_plan_with_inputs(optimizer->planner, united, inputs, node, err);
}
