/* table.h: rows as a table, laid out as by Spark's show(truncate=False). */
#pragma once
#include "session/runner.h"

/* Writes nothing until it has read the rows that it shows. If the result has more than `row_limit`, it says so. */
NH_MUST_USE nh_status nh_write_table(nh_result *result, uint64_t row_limit, nh_sink *sink, nh_error *err);
