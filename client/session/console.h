/* console.h: what front ends print. Results go through stdio, so that they keep their place among a job's own output.
 */
#pragma once
#include "session/engine.h"

/* Standard output. It is flushed by `finish`, and needs no closing. */
nh_sink *nh_console_sink(void);
/* Whether writing to this path means writing there. */
bool nh_names_console(const char *path);
/* Prints the rows as one file of a format. */
NH_MUST_USE nh_status nh_console_rows(nh_result *result, const nh_format *format, nh_options options,
                                      const nh_zone *zone, nh_error *err);
/* Prints the action's stages to standard output. */
NH_MUST_USE nh_status nh_console_explain(nh_engine *engine, const nh_action *action, nh_error *err);
/* To standard error, after the program's name; but nothing for OUTPUT_CLOSED, with which `| head` ends a job. */
void nh_console_report(const nh_error *err);
