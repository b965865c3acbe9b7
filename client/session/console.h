/* console.h: what front ends print. Results go through stdio, so that they keep their place among a job's own output.
 */
#pragma once
#include "session/engine.h"

/* Standard output. It is flushed by `finish`, and needs no closing. */
nh_sink *nh_console_sink(void);
/* Prints the action's stages to standard output. */
NH_MUST_USE nh_status nh_console_explain(nh_engine *engine, const nh_action *action, nh_error *err);
/* To standard error, after the program's name. */
void nh_console_report(const nh_error *err);
