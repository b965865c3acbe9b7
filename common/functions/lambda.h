/* lambda.h: how a kernel runs an argument that is a lambda. The evaluator supplies it. */
#pragma once
#include "functions/function.h"

typedef struct nh_lambda nh_lambda;

/* `parameters` are flat and have `count` rows, which may be none. The ith of them belongs to row rows[i] of the call,
 * whose columns it sees. The result is flat, and lives in the arena or points into what the lambda was given. */
typedef nh_status nh_lambda_runner(const nh_lambda *lambda, nh_arena *arena, const nh_vector *parameters,
                                   const uint32_t *rows, size_t count, nh_vector *out, nh_error *err);

struct nh_lambda {
    size_t parameter_count;
    const nh_type *result;
    nh_lambda_runner *run;
};

/* Among a call's arguments, a lambda is a vector that is never null and has this in place of values. It is constant if
 * it is the same function for every row. */
static inline const nh_lambda *nh_arg_lambda(const nh_call *call, size_t arg) { return call->args[arg].values; }
