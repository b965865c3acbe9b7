/* udfs.c: see udfs.h. */
#include "udfs.h"

#include "query/udfs.h"

static nh_status sum_up(nh_py_turn *turn, nh_udf_note *all, nh_error *err) {
    nh_udf_notes notes;
    *all = (nh_udf_note){0};
    NH_TRY(nh_udfs_of_action(nh_engine_binder(turn->engine), turn->scratch, &notes, err));
    for (size_t i = 0; i < notes.count; i++) {
        all->was_compiled |= notes.items[i]->was_compiled;
        all->may_fail |= notes.items[i]->may_fail;
    }
    return NH_OK;
}

nh_status nh_py_udfs_may_fail(nh_py_turn *turn, bool *out) {
    nh_udf_note all;
    NH_TRY(sum_up(turn, &all, turn->err));
    *out = all.may_fail && !nh_udfs_are_interpreted(nh_engine_binder(turn->engine));
    return NH_OK;
}

static bool cpython_may_cure(nh_py_turn *turn) {
    nh_udf_note all;
    nh_error ignored;
    return !PyErr_Occurred() && nh_values_may_cause(turn->err) && !nh_error_is(turn->err, "NOT_PUSHABLE") &&
           sum_up(turn, &all, &ignored) == NH_OK && all.was_compiled;
}

nh_status nh_py_run_action(nh_status (*body)(nh_py_turn *turn), nh_py_turn *turn) {
    nh_binder *binder = nh_engine_binder(turn->engine);
    nh_udfs_begin_action(binder);
    if (nh_py_run_body(body, turn) == NH_OK)
        return NH_OK;
    if (!cpython_may_cure(turn))
        return NH_FAILED;
    Py_CLEAR(turn->result);
    nh_udfs_interpret(binder);
    return nh_py_run_body(body, turn);
}

nh_status nh_py_register_udf(nh_py_turn *turn) {
    nh_terms udfs;
    NH_TRY(nh_py_draft_terms(&turn->drafter, turn->args, &udfs));
    for (size_t i = 0; i < udfs.count; i++)
        NH_TRY(nh_engine_register(turn->engine, udfs.items[i], turn->err));
    return NH_OK;
}
