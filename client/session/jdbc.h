/* jdbc.h: reads the options of Spark's JDBC source, for PostgreSQL. No message quotes the URL or a property's value. */
#pragma once
#include "formats/options.h"
#include "query/table_write.h"
#include "session/tables.h"

/* The relation of a read. With predicates, it has the rows of each in turn. */
NH_MUST_USE nh_status nh_jdbc_read(nh_tables *tables, nh_arena *scratch, nh_options options, nh_names predicates,
                                   const nh_relation **out, nh_error *err);
/* Completes a save that has its rows and mode. What it is given lives in `scratch`. */
NH_MUST_USE nh_status nh_jdbc_write(nh_tables *tables, nh_arena *scratch, nh_options options, nh_table_write *write,
                                    nh_error *err);
