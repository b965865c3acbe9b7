/* writes.c: see writes.h. */
#include "writes.h"

#include "session/jdbc.h"

static nh_status carry_out(nh_py_turn *turn, const nh_table_write *write) {
    uint64_t changed;
    NH_TRY_WITHOUT_GIL(nh_engine_write_table(turn->engine, write, &changed, turn->err));
    return nh_py_give(turn, PyLong_FromUnsignedLongLong(changed));
}

nh_status nh_py_save_table(nh_py_turn *turn) {
    static const char *const modes[] = {[NH_SAVE_FAIL] = "error",
                                        [NH_SAVE_IGNORE] = "ignore",
                                        [NH_SAVE_APPEND] = "append",
                                        [NH_SAVE_OVERWRITE] = "overwrite",
                                        [NH_SAVE_REPLACE] = "replace"};
    static const char *const matchings[] = {[NH_MATCH_NAMES] = "names", [NH_MATCH_POSITIONS] = "positions"};
    PyObject *rows, *name;
    const char *mode_name, *matching_name;
    int mode, matching, must_exist;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "OOssp", &rows, &name, &mode_name, &matching_name, &must_exist),
                       turn->err));
    NH_TRY(nh_py_choose(mode_name, modes, NH_COUNT_OF(modes), &mode, turn->err));
    NH_TRY(nh_py_choose(matching_name, matchings, NH_COUNT_OF(matchings), &matching, turn->err));
    nh_table_write write = {.kind = NH_SAVE_ROWS,
                            .mode = (nh_save_mode)mode,
                            .matching = (nh_column_matching)matching,
                            .must_exist = must_exist};
    NH_TRY(nh_py_unwrap_relation(&turn->drafter, rows, &write.rows));
    NH_TRY(nh_py_draft_names(&turn->drafter, name, &write.name));
    return carry_out(turn, &write);
}

nh_status nh_py_save_jdbc(nh_py_turn *turn) {
    PyObject *rows, *pairs;
    const char *mode;
    nh_options options;
    nh_table_write write = {.kind = NH_SAVE_ROWS};
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "OsO", &rows, &mode, &pairs), turn->err));
    NH_TRY(nh_py_unwrap_relation(&turn->drafter, rows, &write.rows));
    NH_TRY(nh_choose_save_mode(mode, &write.mode, turn->err));
    NH_TRY(nh_py_draft_options(&turn->drafter, pairs, &options));
    NH_TRY(nh_jdbc_write(nh_engine_tables(turn->engine), turn->scratch, options, &write, turn->err));
    return carry_out(turn, &write);
}

/* From a tuple of one term or none. */
static nh_status read_optional_term(nh_py_turn *turn, PyObject *tuple, const nh_term **out) {
    nh_terms terms;
    NH_TRY(nh_py_draft_terms(&turn->drafter, tuple, &terms));
    *out = terms.count > 0 ? terms.items[0] : NULL;
    return NH_OK;
}

static nh_status read_clause(nh_py_turn *turn, PyObject *tuple, nh_merge_clause *out) {
    static const char *const cases[] = {[NH_WHEN_MATCHED] = "matched",
                                        [NH_WHEN_NOT_MATCHED] = "not_matched",
                                        [NH_WHEN_NOT_MATCHED_BY_SOURCE] = "not_matched_by_source"};
    static const char *const verbs[] = {
        [NH_ROW_UPDATE] = "update", [NH_ROW_DELETE] = "delete", [NH_ROW_INSERT] = "insert"};
    const char *case_name, *verb_name;
    PyObject *condition, *columns, *values;
    int when, verb;
    NH_TRY(nh_py_check(PyArg_ParseTuple(tuple, "ssOOO", &case_name, &verb_name, &condition, &columns, &values),
                       turn->err));
    NH_TRY(nh_py_choose(case_name, cases, NH_COUNT_OF(cases), &when, turn->err));
    NH_TRY(nh_py_choose(verb_name, verbs, NH_COUNT_OF(verbs), &verb, turn->err));
    *out = (nh_merge_clause){.when = (nh_merge_case)when, .verb = (nh_row_verb)verb};
    NH_TRY(read_optional_term(turn, condition, &out->condition));
    NH_TRY(nh_py_draft_terms(&turn->drafter, columns, &out->columns));
    return nh_py_draft_terms(&turn->drafter, values, &out->values);
}

nh_status nh_py_merge_rows(nh_py_turn *turn) {
    PyObject *target, *tuples, *source = NULL, *condition = NULL;
    nh_table_write write = {.kind = NH_MERGE_ROWS};
    nh_merge_clause *clauses;
    NH_TRY(nh_py_check(
        PyArg_ParseTuple(turn->args, "OzO!|OO", &target, &write.alias, &PyTuple_Type, &tuples, &source, &condition),
        turn->err));
    NH_TRY(nh_py_unwrap_relation(&turn->drafter, target, &write.frame));
    if (condition) {
        NH_TRY(nh_py_unwrap_relation(&turn->drafter, source, &write.rows));
        NH_TRY(read_optional_term(turn, condition, &write.condition));
    }
    write.clause_count = (size_t)PyTuple_Size(tuples);
    NH_TAKE(turn->scratch, clauses, write.clause_count, turn->err);
    for (size_t i = 0; i < write.clause_count; i++)
        NH_TRY(read_clause(turn, PyTuple_GetItem(tuples, (Py_ssize_t)i), &clauses[i]));
    write.clauses = clauses;
    return carry_out(turn, &write);
}

nh_status nh_py_only_explain_writes(nh_py_turn *turn) {
    nh_engine_only_explain_writes(turn->engine);
    return NH_OK;
}
