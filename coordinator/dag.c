/* dag.c: a depth-first walk that enters each node once. */
#include "coordinator/dag.h"

static nh_status use_node(nh_dag *dag, const nh_plan *node, nh_error *err) {
    size_t position = nh_dag_position(dag, node);
    if (position != NH_NOT_FOUND) {
        dag->nodes[position].use_count++;
        return NH_OK;
    }
    for (size_t i = 0; i < node->input_count; i++)
        NH_TRY(use_node(dag, node->inputs[i], err));
    NH_TRY(nh_lookup_add(&dag->positions, (uintptr_t)node, dag->count, err));
    NH_PUSH(dag->positions.arena, dag->nodes, dag->count, ((nh_dag_node){node, 1}), err);
    return NH_OK;
}

nh_status nh_dag_list(nh_arena *arena, const nh_plan *const *roots, size_t root_count, nh_dag *out, nh_error *err) {
    *out = (nh_dag){.positions = {.arena = arena}};
    for (size_t i = 0; i < root_count; i++)
        NH_TRY(use_node(out, roots[i], err));
    return NH_OK;
}
