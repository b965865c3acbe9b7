/* place.h: decides which steps of a plan run in a warehouse. README.md has the rules. */
#pragma once
#include "pushdown/warehouses.h"
#include "wire/job.h"

typedef enum { NH_PUSH_AUTO, NH_PUSH_ALWAYS, NH_PUSH_NEVER } nh_pushdown;

/* What a placed plan needs while it runs: a snapshot of each warehouse, and the logins for its workers. */
typedef struct nh_placement nh_placement;

typedef struct {
    nh_planner *planner;
    const nh_settings *settings;
    nh_tuning tuning;
    nh_pushdown mode;
    bool cautious; /* Pushes no step that may raise, as after WAREHOUSE_RAISED. */
    /* Computes the small local side of a join, as a binder's host does. Without it, nothing is computed. */
    nh_status (*run)(void *context, const nh_plan *plan, uint64_t most_rows, nh_chunk_list *rows, nh_error *err);
    void *context;
    nh_bytes *explanation; /* If given, no snapshot is taken, and this gets why each step runs where it does. */
} nh_place_request;

/* Replaces every table under *root, with the steps that go down with it, by a query. *out is NULL if there is no table,
 * and the plan is then untouched. */
NH_MUST_USE nh_status nh_place_plan(const nh_place_request *request, const nh_plan **root, nh_placement **out,
                                    nh_error *err);
/* For the job. They last as long as the placement. Accepts NULL. */
nh_logins nh_placement_logins(const nh_placement *placement);
/* Once no task can run again. Accepts NULL. */
void nh_placement_close(nh_placement *placement);

/* The whole plan as one query, as df.sql() gives it or, with `to_run`, for a statement that holds it. Connects to
 * nothing. Fails with NOT_PUSHABLE and names the step. *warehouse is that of its tables; NULL if they have none. */
NH_MUST_USE nh_status nh_plan_as_sql(nh_planner *planner, const nh_settings *settings, const nh_sql_dialect *dialect,
                                     const nh_plan *root, nh_sql_options options, nh_written_sql *out,
                                     nh_warehouse **warehouse, nh_error *err);
