/* dag.h: the nodes under some roots, listed once each, so that a pass is a loop however much the plan shares. */
#pragma once
#include "base/map.h"
#include "plan/plan.h"

typedef struct {
    const nh_plan *plan;
    size_t position;
    size_t use_count; /* As an input or as a root. */
} nh_dag_node;

typedef struct {
    nh_dag_node **nodes; /* Inputs come before their consumers. */
    size_t count;
    nh_map by_plan;
} nh_dag;

NH_MUST_USE nh_status nh_dag_list(nh_arena *arena, const nh_plan *const *roots, size_t root_count, nh_dag *out,
                                  nh_error *err);

static inline size_t nh_dag_position(const nh_dag *dag, const nh_plan *node) {
    return ((const nh_dag_node *)nh_map_get(&dag->by_plan, (uintptr_t)node))->position;
}
