/* drafts.h: makes the terms and relations of query/syntax.h from what the package describes. A Column must outlive any
 * session, so it holds a tree of nohassle.sql.terms.Term, which is copied into an engine when a relation uses it. */
#pragma once
#include "functions.h"

#include "base/map.h"
#include "session/engine.h"

typedef struct nh_py_engine nh_py_engine;

typedef struct {
    nh_py_engine *owner;
    nh_engine *engine;
    nh_py_functions *functions;
    nh_arena *arena; /* The engine's. */
    nh_arena *scratch;
    nh_error *err;
    nh_map made; /* The term of each Term, so that shared parts stay shared. */
    unsigned depth;
    bool is_correlated; /* The relation uses columns of a query that is yet to come, so it cannot be checked. */
} nh_py_drafter;

/* These take tuples, and their results may borrow from those and from the scratch arena. */
NH_MUST_USE nh_status nh_py_draft_terms(nh_py_drafter *drafter, PyObject *terms, nh_terms *out);
NH_MUST_USE nh_status nh_py_draft_names(nh_py_drafter *drafter, PyObject *names, nh_names *out);
/* Of (name, value) pairs. */
NH_MUST_USE nh_status nh_py_draft_options(nh_py_drafter *drafter, PyObject *pairs, nh_options *out);
/* From (a nohassle.shipping.Function, the description of its result). */
NH_MUST_USE nh_status nh_py_draft_function(nh_py_drafter *drafter, PyObject *detail, uint64_t *number,
                                           const nh_type **result);

/* From the arguments of Engine.relation. */
NH_MUST_USE nh_status nh_py_draft_relation(nh_py_drafter *drafter, PyObject *args, const nh_relation **out);

/* Python holds a relation as a capsule, which keeps the rows that it leads to. */
PyObject *nh_py_wrap_relation(const nh_py_drafter *drafter, const nh_relation *relation);
NH_MUST_USE nh_status nh_py_unwrap_relation(const nh_py_drafter *drafter, PyObject *capsule, const nh_relation **out);
