/* dag.c: a depth-first walk that enters each node once. */
#include "plan/dag.h"

static nh_status use_node(nh_arena *arena, nh_dag *dag, const nh_plan *plan, nh_error *err) {
    nh_dag_node *node = nh_map_get(&dag->by_plan, (uintptr_t)plan);
    if (node) {
        node->use_count++;
        return NH_OK;
    }
    for (size_t i = 0; i < plan->input_count; i++)
        NH_TRY(use_node(arena, dag, plan->inputs[i], err));
    NH_TAKE(arena, node, 1, err);
    *node = (nh_dag_node){.plan = plan, .position = dag->count, .use_count = 1};
    NH_PUSH(arena, dag->nodes, dag->count, node, err);
    return nh_map_put(arena, &dag->by_plan, (uintptr_t)plan, node, err);
}

nh_status nh_dag_list(nh_arena *arena, const nh_plan *const *roots, size_t root_count, nh_dag *out, nh_error *err) {
    *out = (nh_dag){0};
    for (size_t i = 0; i < root_count; i++)
        NH_TRY(use_node(arena, out, roots[i], err));
    return NH_OK;
}
