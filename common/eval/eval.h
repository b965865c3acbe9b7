/* eval.h: runs expressions on batches. Compiling flattens them into steps, with each kernel and column position
 * resolved and equal parts computed once. A branch that is not taken never raises. One thread uses a program. */
#pragma once
#include "plan/plan.h"

typedef struct {
    nh_arena *arena; /* Holds the program and its kernels' state. */
    const nh_settings *settings;
    const nh_user_code *user_code; /* NULL if there is none. */
    size_t partition;
} nh_eval_context;

typedef struct nh_program nh_program;

/* `input` lists the columns of the batches to come. */
NH_MUST_USE nh_status nh_program_compile(const nh_eval_context *context, nh_columns input, const nh_expr *const *exprs,
                                         size_t count, nh_program **out, nh_error *err);
/* Gives a column for each expression, for a batch of at least one row. They live in `scratch` or point into the
 * input, and are flat or constant, except that an expression which is just a column keeps its encoding. */
NH_MUST_USE nh_status nh_program_run(nh_program *program, nh_arena *scratch, const nh_batch *input, nh_batch *out,
                                     nh_error *err);

/* Readies the call at the root of an expression, such as an aggregate: binds user code and runs `prepare`. */
NH_MUST_USE nh_status nh_call_open(const nh_eval_context *context, const nh_expr *expr, nh_call *out, nh_error *err);

/* Computes an expression that uses no column and no user code, and gives its value as a literal. */
NH_MUST_USE nh_status nh_eval_constant(nh_planner *planner, const nh_settings *settings, const nh_expr *expr,
                                       const nh_expr **out, nh_error *err);
