/* jdbc.h: reads the options of Spark's JDBC source, for PostgreSQL. No message quotes the URL or a property's value. */
#pragma once
#include "formats/options.h"
#include "query/table_write.h"
#include "session/tables.h"

/* The warehouse of the option "url" and the connection's properties. Options that only tune Spark's JDBC source are
 * passed over; every other one must have a slot, as for nh_options_match. */
NH_MUST_USE nh_status nh_jdbc_warehouse(nh_tables *tables, nh_arena *scratch, nh_options options,
                                        const nh_option_slot *slots, size_t slot_count, const char *action,
                                        nh_warehouse **out, nh_error *err);
/* "dbtable" is the warehouse's own SQL: a name is in lower case unless it is in double quotes. *out has no parts if
 * the text is no plain name. */
NH_MUST_USE nh_status nh_jdbc_table_name(nh_arena *arena, const char *text, nh_table_name *out, nh_error *err);

/* The relation of a read. With predicates, it has the rows of each in turn. */
NH_MUST_USE nh_status nh_jdbc_read(nh_tables *tables, nh_arena *scratch, nh_options options, nh_names predicates,
                                   const nh_relation **out, nh_error *err);
/* Completes a save that has its rows and mode. What it is given lives in `scratch`. */
NH_MUST_USE nh_status nh_jdbc_write(nh_tables *tables, nh_arena *scratch, nh_options options, nh_table_write *write,
                                    nh_error *err);
