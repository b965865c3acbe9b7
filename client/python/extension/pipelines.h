/* pipelines.h: what the planner of MapReduce pipelines asks of the engine. _nohassle.pyi says what each takes and
 * gives. */
#pragma once
#include "engine.h"

NH_MUST_USE nh_status nh_py_trace_columns(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_write_outputs(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_explain_outputs(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_empty_cache(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_substitute(nh_py_turn *turn);
NH_MUST_USE nh_status nh_py_last_passed(nh_py_turn *turn);
/* Tells the function given to watch_progress, if any. Its exception is left pending. Accepts NULL. */
void nh_py_show_progress(const nh_progress *progress);
/* Runs the body in a turn that has no engine, and gives its result or raises its error. */
PyObject *nh_py_call_without_engine(nh_status (*body)(nh_py_turn *turn), PyObject *argument);
/* Those that need no engine. */
extern PyMethodDef nh_py_pipeline_functions[];
