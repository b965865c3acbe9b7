/* draft_terms.c: see drafts.h. */
#include "drafts.h"
#include "rows.h"
#include "shape.h"

#include "query/parser.h"

/* Kinds of our own, past those of syntax.h: the text of an expression, a mark on an outer column, and a call by a name
 * that may be registered. */
enum { TERM_SQL = 64, TERM_OUTER, TERM_ROUTINE };

static const char *const kind_names[] = {
    [NH_TERM_LITERAL] = "literal",
    [NH_TERM_COLUMN] = "column",
    [NH_TERM_POSITION] = "position",
    [NH_TERM_CALL] = "call",
    [NH_TERM_USER] = "user",
    [NH_TERM_CAST] = "cast",
    [NH_TERM_EXTRACT] = "extract",
    [NH_TERM_ALIAS] = "alias",
    [NH_TERM_STAR] = "star",
    [NH_TERM_ORDER] = "order",
    [NH_TERM_WINDOW] = "window",
    [NH_TERM_LAMBDA] = "lambda",
    [NH_TERM_SCALAR_QUERY] = "scalar_query",
    [NH_TERM_EXISTS] = "exists",
    [NH_TERM_IN_QUERY] = "in_query",
    [NH_TERM_ROLLUP] = "rollup",
    [NH_TERM_CUBE] = "cube",
    [NH_TERM_GROUPING_SETS] = "grouping_sets",
    [NH_TERM_TUPLE] = "tuple",
    [TERM_SQL] = "sql",
    [TERM_OUTER] = "outer",
    [TERM_ROUTINE] = "routine",
};

static nh_status draft_term(nh_py_drafter *d, PyObject *term, const nh_term **out);

static nh_status count_items(PyObject *tuple, size_t *out, nh_error *err) {
    Py_ssize_t count = PyTuple_Size(tuple);
    *out = (size_t)count;
    return nh_py_check(count >= 0, err);
}

nh_status nh_py_draft_terms(nh_py_drafter *drafter, PyObject *terms, nh_terms *out) {
    const nh_term **items;
    NH_TRY(count_items(terms, &out->count, drafter->err));
    NH_TAKE(drafter->scratch, items, out->count, drafter->err);
    for (size_t i = 0; i < out->count; i++)
        NH_TRY(draft_term(drafter, PyTuple_GetItem(terms, (Py_ssize_t)i), &items[i]));
    out->items = items;
    return NH_OK;
}

nh_status nh_py_draft_names(nh_py_drafter *drafter, PyObject *names, nh_names *out) {
    const char **items;
    NH_TRY(count_items(names, &out->count, drafter->err));
    NH_TAKE(drafter->scratch, items, out->count, drafter->err);
    for (size_t i = 0; i < out->count; i++)
        NH_TRY(nh_py_text(PyTuple_GetItem(names, (Py_ssize_t)i), &items[i], drafter->err));
    out->items = items;
    return NH_OK;
}

nh_status nh_py_draft_options(nh_py_drafter *drafter, PyObject *pairs, nh_options *out) {
    nh_option *items;
    NH_TRY(count_items(pairs, &out->count, drafter->err));
    NH_TAKE(drafter->scratch, items, out->count, drafter->err);
    for (size_t i = 0; i < out->count; i++) {
        PyObject *pair = PyTuple_GetItem(pairs, (Py_ssize_t)i);
        NH_TRY(nh_py_check(PyArg_Parse(pair, "(ss)", &items[i].name, &items[i].value), drafter->err));
    }
    out->items = items;
    return NH_OK;
}

nh_status nh_py_draft_function(nh_py_drafter *drafter, PyObject *detail, uint64_t *number, const nh_type **result) {
    PyObject *function, *description;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "OO", &function, &description), drafter->err));
    NH_TRY(nh_py_read_type(drafter->scratch, description, result, drafter->err));
    return nh_py_functions_add(drafter->functions, function, number, drafter->err);
}

/* (kind, offset or None, preceding) */
static nh_status read_edge(nh_py_drafter *d, PyObject *edge, nh_window_edge *out) {
    static const char *const names[] = {
        [NH_UNBOUNDED] = "unbounded", [NH_CURRENT_ROW] = "current", [NH_OFFSET] = "offset"};
    const char *name;
    PyObject *offset;
    int kind, preceding;
    NH_TRY(nh_py_check(PyArg_Parse(edge, "(sOp)", &name, &offset, &preceding), d->err));
    NH_TRY(nh_py_choose(name, names, NH_COUNT_OF(names), &kind, d->err));
    *out = (nh_window_edge){.kind = (nh_bound_kind)kind, .preceding = preceding};
    return kind == NH_OFFSET ? draft_term(d, offset, &out->offset) : NH_OK;
}

static NH_NOINLINE nh_status make_window(nh_py_drafter *d, const nh_term *function, PyObject *detail,
                                         const nh_term **out) {
    PyObject *partition, *order, *frame, *start, *end;
    nh_window_spec spec = {0};
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "OOO", &partition, &order, &frame), d->err));
    NH_TRY(nh_py_draft_terms(d, partition, &spec.partition));
    NH_TRY(nh_py_draft_terms(d, order, &spec.order));
    if (frame != Py_None) {
        int by_range;
        NH_TRY(nh_py_check(PyArg_Parse(frame, "(pOO)", &by_range, &start, &end), d->err));
        NH_TRY(read_edge(d, start, &spec.start));
        NH_TRY(read_edge(d, end, &spec.end));
        spec.has_frame = true;
        spec.by_range = by_range;
    }
    return nh_term_window(d->arena, function, &spec, out, d->err);
}

static nh_status read_flags(nh_py_drafter *d, PyObject *detail, bool *first, bool *second) {
    int flags[2] = {0};
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "|pp", &flags[0], &flags[1]), d->err));
    *first = flags[0];
    *second = flags[1];
    return NH_OK;
}

static nh_status read_relation(nh_py_drafter *d, PyObject *detail, const nh_relation **out) {
    PyObject *capsule = NULL;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "|O", &capsule), d->err));
    return capsule ? nh_py_unwrap_relation(d, capsule, out) : NH_OK;
}

static nh_status read_literal(nh_py_drafter *d, PyObject *detail, nh_term *draft) {
    nh_py_rows *value;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "O!", nh_py_rows_type, &value), d->err));
    draft->literal = nh_chunk_batch(value->chunks.items[0])->columns[0];
    return NH_OK;
}

static nh_status read_cast(nh_py_drafter *d, PyObject *detail, nh_term *draft) {
    PyObject *description;
    int lenient;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "Op", &description, &lenient), d->err));
    draft->lenient = lenient;
    return nh_py_read_type(d->scratch, description, &draft->type, d->err);
}

/* Calls and fields have a name in place of names. */
static void move_name(nh_term *draft) {
    draft->name = draft->names.count > 0 ? draft->names.items[0] : NULL;
    draft->names = (nh_names){0};
}

/* (function, result), and for a UDF also its bodies and the reason. */
static nh_status read_user_call(nh_py_drafter *d, PyObject *detail, nh_user_call *call) {
    PyObject *function, *result, *bodies = NULL, *both;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "OO|Os", &function, &result, &bodies, &call->reason), d->err));
    if (bodies)
        NH_TRY(nh_py_draft_terms(d, bodies, &call->bodies));
    NH_TRY(nh_py_hold(d->scratch, both = PyTuple_Pack(2, function, result), d->err));
    return nh_py_draft_function(d, both, &call->function.guest, &call->function.result);
}

static NH_NOINLINE nh_status make_routine_call(nh_py_drafter *d, nh_term *draft, const nh_term **out) {
    move_name(draft);
    const nh_term *routine = nh_routine_named(nh_engine_routines(d->engine), draft->name);
    draft->kind = routine ? NH_TERM_USER : NH_TERM_CALL;
    if (routine)
        draft->user = routine->user;
    return nh_term_make(d->arena, draft, out, d->err);
}

static NH_NOINLINE nh_status read_detail(nh_py_drafter *d, PyObject *detail, nh_term *draft) {
    switch (draft->kind) {
    case NH_TERM_LITERAL: return read_literal(d, detail, draft);
    case NH_TERM_GROUPING_SETS: return nh_py_check(PyArg_ParseTuple(detail, "n", &draft->declared_keys), d->err);
    case NH_TERM_STAR:
    case NH_TERM_COLUMN: return read_relation(d, detail, &draft->origin);
    case NH_TERM_POSITION: return nh_py_check(PyArg_ParseTuple(detail, "l", &draft->position), d->err);
    case NH_TERM_CALL: move_name(draft); return read_flags(d, detail, &draft->distinct, &draft->ignore_nulls);
    case NH_TERM_USER:
        move_name(draft);
        draft->user = (nh_user_call){.function.name = draft->name};
        return read_user_call(d, detail, &draft->user);
    case NH_TERM_EXTRACT: move_name(draft); return NH_OK;
    case NH_TERM_CAST: return read_cast(d, detail, draft);
    case NH_TERM_ORDER: return read_flags(d, detail, &draft->descending, &draft->nulls_first);
    case NH_TERM_SCALAR_QUERY:
    case NH_TERM_EXISTS:
    case NH_TERM_IN_QUERY: return read_relation(d, detail, &draft->query);
    default: return NH_OK;
    }
}

/* Borrowed from the term, whose attributes never change. */
static nh_status read_attribute(nh_py_drafter *d, PyObject *term, const char *name, PyObject **out) {
    *out = PyObject_GetAttrString(term, name);
    Py_XDECREF(*out);
    return nh_py_check(*out, d->err);
}

static nh_status make_term(nh_py_drafter *d, PyObject *term, const nh_term **out) {
    PyObject *kind_name, *args, *names, *detail;
    NH_TRY(read_attribute(d, term, "kind", &kind_name));
    NH_TRY(read_attribute(d, term, "args", &args));
    NH_TRY(read_attribute(d, term, "names", &names));
    NH_TRY(read_attribute(d, term, "detail", &detail));
    const char *name;
    int kind;
    nh_term draft = {0};
    NH_TRY(nh_py_text(kind_name, &name, d->err));
    NH_TRY(nh_py_choose(name, kind_names, NH_COUNT_OF(kind_names), &kind, d->err));
    NH_TRY(nh_py_draft_terms(d, args, &draft.args));
    NH_TRY(nh_py_draft_names(d, names, &draft.names));
    if (kind == TERM_SQL)
        return nh_sql_expression_with(d->arena, draft.names.items[0],
                                      (nh_sql_parameters){.routines = nh_engine_routines(d->engine)}, out, d->err);
    if (kind == TERM_ROUTINE)
        return make_routine_call(d, &draft, out);
    if (kind == TERM_OUTER) {
        d->is_correlated = true;
        *out = draft.args.items[0];
        return NH_OK;
    }
    if (kind == NH_TERM_WINDOW)
        return make_window(d, draft.args.items[0], detail, out);
    draft.kind = (nh_term_kind)kind;
    NH_TRY(read_detail(d, detail, &draft));
    return nh_term_make(d->arena, &draft, out, d->err);
}

static nh_status draft_term(nh_py_drafter *d, PyObject *term, const nh_term **out) {
    *out = nh_map_get(&d->made, (uintptr_t)term);
    if (*out)
        return NH_OK;
    if (++d->depth > NH_MAX_TERM_DEPTH)
        return nh_fail(d->err, "NESTING_TOO_DEEP", "an expression is more than %d operations deep", NH_MAX_TERM_DEPTH);
    NH_TRY(make_term(d, term, out));
    d->depth--;
    return nh_map_put(d->scratch, &d->made, (uintptr_t)term, *out, d->err);
}
