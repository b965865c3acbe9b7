/* pipelines.h: what the planner of MapReduce pipelines asks of the engine. _nohassle.pyi says what each takes and
 * gives. */
#pragma once
#include "engine.h"

NH_MUST_USE nh_status nh_py_trace_columns(nh_py_turn *turn);
/* Those that need no engine. */
extern PyMethodDef nh_py_pipeline_functions[];
