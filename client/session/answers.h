/* answers.h: the statements that tell about plans, tables and databases. Each gives a relation of constant rows, with
 * Spark's columns. */
#pragma once
#include "session/engine.h"

/* For EXPLAIN, DESCRIBE and SHOW. */
NH_MUST_USE nh_status nh_answer_statement(nh_engine *engine, const nh_statement *statement, const nh_relation **out,
                                          nh_error *err);
