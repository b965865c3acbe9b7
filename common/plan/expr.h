/* expr.h: typed expressions. They are immutable and live in the planner's arena. The constructors check types and add
 * casts, copy the arrays and names that they are given, and also rebuild what arrives over the wire. */
#pragma once
#include "functions/user.h"

/* Names one column throughout a plan, so that a rewrite never has to renumber. Never zero. */
typedef uint32_t nh_column_id;

typedef struct {
    nh_column_id id;
    const char *name;
    const nh_type *type;
} nh_column;

/* What building needs. Start as {.arena = arena}. One thread at a time. */
typedef struct {
    nh_arena *arena;
    nh_column_id last_id;
    bool unites_writes; /* A submitter's, which plans a job of several writes as their union and sends them apart. */
} nh_planner;

static inline nh_column_id nh_planner_new_id(nh_planner *planner) { return ++planner->last_id; }

/* Deeper plans, and deeper or larger expressions, are refused with NESTING_TOO_DEEP. So every walk may recurse, and may
 * treat an expression as a tree. */
enum { NH_MAX_EXPR_DEPTH = 2000, NH_MAX_EXPR_SIZE = 1 << 22, NH_MAX_PLAN_DEPTH = 5000 };

typedef enum {
    NH_EXPR_COLUMN,
    NH_EXPR_LITERAL,
    NH_EXPR_CALL,
    NH_EXPR_USER,
    NH_EXPR_LAMBDA,    /* Only as an argument of a call. Its arguments are its parameters and then its body. */
    NH_EXPR_PARAMETER, /* Of the nearest lambda around it that has one with this number. */
    NH_EXPR_KIND_COUNT
} nh_expr_kind;

enum { NH_MAX_PARAMETER_NUMBER = 63 };

typedef struct nh_expr {
    nh_expr_kind kind;
    const nh_type *type;
    unsigned flags; /* NH_MAY_FAIL and NH_VOLATILE, if any part has them. */
    unsigned depth;
    uint64_t size;            /* Nodes, with shared parts counted each time. */
    uint64_t hash;            /* Equal for equal expressions. */
    uint64_t free_parameters; /* A bit for the number of each parameter whose lambda is outside this expression. */
    const struct nh_expr *const *args;
    size_t arg_count;
    union {
        nh_column column;
        nh_vector literal;  /* Constant, one row. */
        nh_binding binding; /* A scalar or aggregate function of the catalog. */
        nh_user_function user;
        struct {
            unsigned number;
            const char *name;
        } parameter;
    };
} nh_expr;

NH_MUST_USE nh_status nh_expr_column(nh_planner *planner, nh_column column, const nh_expr **out, nh_error *err);
/* Copies the first row of the vector. */
NH_MUST_USE nh_status nh_expr_literal(nh_planner *planner, const nh_vector *value, const nh_expr **out, nh_error *err);
NH_MUST_USE nh_status nh_expr_null(nh_planner *planner, const nh_type *type, const nh_expr **out, nh_error *err);
/* `value` is as for nh_vector_scalar. */
NH_MUST_USE nh_status nh_expr_scalar(nh_planner *planner, const nh_type *type, const void *value, const nh_expr **out,
                                     nh_error *err);
NH_MUST_USE nh_status nh_expr_text(nh_planner *planner, nh_slice text, const nh_expr **out, nh_error *err);
NH_MUST_USE nh_status nh_expr_call(nh_planner *planner, const nh_function *function, const nh_expr *const *args,
                                   size_t count, const nh_expr **out, nh_error *err);
NH_MUST_USE nh_status nh_expr_call_named(nh_planner *planner, const char *name, const nh_expr *const *args,
                                         size_t count, const nh_expr **out, nh_error *err);
/* Their AND; NULL for none. */
NH_MUST_USE nh_status nh_conjoin(nh_planner *planner, const nh_expr *const *conjuncts, size_t count,
                                 const nh_expr **out, nh_error *err);
/* Both give back the value itself if it has the type already. */
NH_MUST_USE nh_status nh_expr_cast(nh_planner *planner, const nh_expr *value, const nh_type *type, const nh_expr **out,
                                   nh_error *err);
NH_MUST_USE nh_status nh_expr_try_cast(nh_planner *planner, const nh_expr *value, const nh_type *type,
                                       const nh_expr **out, nh_error *err);
/* The arguments have the types that the function declares. It counts as volatile and as able to fail. */
NH_MUST_USE nh_status nh_expr_user(nh_planner *planner, const nh_user_function *function, const nh_expr *const *args,
                                   size_t count, const nh_expr **out, nh_error *err);
NH_MUST_USE nh_status nh_expr_parameter(nh_planner *planner, unsigned number, const char *name, const nh_type *type,
                                        const nh_expr **out, nh_error *err);
/* `parts` are the parameters and then the body. */
NH_MUST_USE nh_status nh_expr_lambda(nh_planner *planner, const nh_expr *const *parts, size_t count,
                                     const nh_expr **out, nh_error *err);
/* What each lambda of a call will be given, or NULL if the function takes none. Untyped nulls stand in for them. */
NH_MUST_USE nh_status nh_expr_lambda_parameters(nh_planner *planner, const nh_function *function,
                                                const nh_expr *const *args, size_t count, const nh_parameters **out,
                                                nh_error *err);
/* The same call, with the same result type, on other arguments of the same types. */
NH_MUST_USE nh_status nh_expr_with_args(nh_planner *planner, const nh_expr *expr, const nh_expr *const *args,
                                        const nh_expr **out, nh_error *err);

bool nh_expr_equal(const nh_expr *a, const nh_expr *b);
bool nh_expr_is_call(const nh_expr *expr, const char *name);
bool nh_expr_is_aggregate(const nh_expr *expr); /* At its root. */
bool nh_expr_is_window_function(const nh_expr *expr);
/* Calls `visit` for each use of a column. */
void nh_expr_visit_columns(const nh_expr *expr, void (*visit)(void *context, const nh_expr *column), void *context);

/* May replace *expr with an expression of the same type. */
typedef nh_status (*nh_expr_rewriter)(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err);
/* Applies the rewriter to every node, arguments first. Unchanged parts keep their pointers. */
NH_MUST_USE nh_status nh_expr_rewrite(nh_planner *planner, const nh_expr **expr, nh_expr_rewriter rewriter,
                                      void *context, nh_error *err);
