/* nohassle.h: MapReduce and dataframe jobs in C. A job is an ordinary program; run it with `nhctl submit job.c`.
 *
 * Steps describe frames (tables) and run nothing; actions run them. No call needs checking: the session keeps the first
 * error, later calls do nothing, and nh_close prints it. The session owns all memory and copies all text that it is
 * given. One thread at a time may use a session and what came from it.
 *
 * A `step` is SQL text, or a function defined with NH_MAP, NH_FLAT_MAP, NH_FILTER or NH_REDUCE (nohassle/functions.h).
 * Options are strings such as "sep=;". The verbs are macros so that an error can name its line. */
#pragma once
#include "nohassle/functions.h"

typedef struct nh_session nh_session;
typedef struct nh_frame nh_frame;
typedef struct nh_groups nh_groups;
typedef struct nh_rows nh_rows;

#pragma GCC visibility push(default)

/* Sessions */

/* Takes its settings from nhctl's options and the NH_* variables. Starts nothing before the first action. */
nh_session *nh_open(void);
/* Stops and frees everything. Returns an exit status: 0, or 1 after printing the session's error. */
int nh_close(nh_session *session);
/* The first error, or NULL. The condition is a name such as "PATH_NOT_FOUND". */
const char *nh_error_message(const nh_session *session);
const char *nh_error_condition(const nh_session *session);
/* Goes on after an error that the job has dealt with. Frames made before it are still good. */
void nh_clear_error(nh_session *session);

/* Sources. A path is a file, a folder or a glob. */

/* (session, path, options...): a row for each line, in the column "value". */
#define nh_read_text(session, ...) nh_session_read(NH_AT("nh_read_text"), session, "text", NH_TEXTS(__VA_ARGS__))
/* (session, path, options...): by default with a header and inferred types; "schema=id int, ..." declares them. */
#define nh_read_csv(session, ...) nh_session_read(NH_AT("nh_read_csv"), session, "csv", NH_TEXTS(__VA_ARGS__))
#define nh_sql(session, query) nh_session_sql(NH_AT("nh_sql"), session, query)
/* The column "id", from start up to but not including end. */
#define nh_range(session, start, end) nh_session_range(NH_AT("nh_range"), session, start, end)

/* MapReduce steps. All but the reductions keep the order of rows. */

/* Replaces each row: "lower(word) AS word, 1 AS count", or an NH_MAP. */
#define nh_map(frame, step) nh_frame_select(NH_AT("nh_map"), frame, NH_STEP(step))
/* Replaces each row by any number: an array such as "words(value) AS word", or an NH_FLAT_MAP. */
#define nh_flat_map(frame, step) nh_frame_flat_map(NH_AT("nh_flat_map"), frame, NH_STEP(step))
/* Keeps some rows: "count > 1", or an NH_FILTER. */
#define nh_filter(frame, step) nh_frame_filter(NH_AT("nh_filter"), frame, NH_STEP(step))
/* A row for each key, such as "word": the key and then "sum(count) AS count", or the values of an NH_REDUCE. */
#define nh_reduce_by_key(frame, keys, step)                                                                            \
    nh_groups_aggregate(NH_AT("nh_reduce_by_key"), nh_frame_group(NH_AT("nh_reduce_by_key"), frame, keys),             \
                        NH_STEP(step))
/* One row for the whole frame. */
#define nh_reduce(frame, step)                                                                                         \
    nh_groups_aggregate(NH_AT("nh_reduce"), nh_frame_group(NH_AT("nh_reduce"), frame, NULL), NH_STEP(step))
/* A stable sort: "count DESC, word". */
#define nh_sort(frame, keys) nh_frame_sort(NH_AT("nh_sort"), frame, keys)

/* Dataframe steps */

#define nh_select(frame, step) nh_frame_select(NH_AT("nh_select"), frame, NH_STEP(step))
/* Adds a column, or replaces the one of that name. The step is an expression, or an NH_MAP with one output. */
#define nh_with_column(frame, name, step) nh_frame_with(NH_AT("nh_with_column"), frame, name, NH_STEP(step))
/* The same for several: "a + b AS sum, a - b AS gap", or the outputs of an NH_MAP or NH_FLAT_MAP. */
#define nh_with_columns(frame, step) nh_frame_with(NH_AT("nh_with_columns"), frame, NULL, NH_STEP(step))
#define nh_where(frame, step) nh_frame_filter(NH_AT("nh_where"), frame, NH_STEP(step))
#define nh_group_by(frame, keys) nh_frame_group(NH_AT("nh_group_by"), frame, keys)
#define nh_aggregate(groups, step) nh_groups_aggregate(NH_AT("nh_aggregate"), groups, NH_STEP(step))
#define nh_order_by(frame, keys) nh_frame_sort(NH_AT("nh_order_by"), frame, keys)
#define nh_limit(frame, count) nh_frame_limit(NH_AT("nh_limit"), frame, count)

/* Actions. They return false if the session has an error. Output is a new folder of parts, which appears whole. */

/* (frame, path, options...): a line for each row, with tabs between the columns and nothing for a null. */
#define nh_persist(frame, ...) nh_frame_save(NH_AT("nh_persist"), frame, "text", NH_TEXTS(__VA_ARGS__))
#define nh_write_text(frame, ...) nh_frame_save(NH_AT("nh_write_text"), frame, "text", NH_TEXTS(__VA_ARGS__))
/* (frame, path, options...): by default with a header in each part. */
#define nh_write_csv(frame, ...) nh_frame_save(NH_AT("nh_write_csv"), frame, "csv", NH_TEXTS(__VA_ARGS__))
/* Prints the first rows as a table. */
#define nh_show(frame, count) nh_frame_show(NH_AT("nh_show"), frame, count)
/* The number of rows, or -1. */
#define nh_count(frame) nh_frame_count(NH_AT("nh_count"), frame)
/* The columns, like "struct<id:int,name:string>", or "". It reads the whole input if the types are inferred. */
#define nh_schema(frame) nh_frame_schema(NH_AT("nh_schema"), frame)
/* Streams the rows: nh_rows *rows = nh_collect(frame); while (nh_next(rows)) ... */
#define nh_collect(frame) nh_frame_collect(NH_AT("nh_collect"), frame)

/* Rows. Columns count from 0. A null reads as 0 or ""; so does a column of the wrong type, which is an error. */

/* Moves to the next row. False at the end and after an error. */
bool nh_next(nh_rows *rows);
/* Gives up the rest of the rows. */
void nh_stop(nh_rows *rows);
size_t nh_column_count(const nh_rows *rows);
const char *nh_column_name(nh_rows *rows, size_t column);
bool nh_is_null(nh_rows *rows, size_t column);
bool nh_get_bool(nh_rows *rows, size_t column);
int64_t nh_get_int64(nh_rows *rows, size_t column); /* Any integer. */
double nh_get_double(nh_rows *rows, size_t column); /* Any number. */
/* Any value, as text that also ends in NUL. It lasts until nh_next. */
nh_str nh_get_str(nh_rows *rows, size_t column);

/* What the verbs expand to. `at` names the call in messages; of `sql` and `function`, one is NULL. */

#define NH_QUOTE(text) #text
#define NH_QUOTE_VALUE(macro) NH_QUOTE(macro)
#define NH_AT(verb) __FILE__ ":" NH_QUOTE_VALUE(__LINE__) ": " verb
#define NH_TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NH_STEP(step)                                                                                                  \
    _Generic(step, const nh_native * : NULL, default : step), _Generic(step, const nh_native * : step, default : NULL)

nh_frame *nh_session_read(const char *at, nh_session *session, const char *format, const char *const *path_and_options);
nh_frame *nh_session_sql(const char *at, nh_session *session, const char *query);
nh_frame *nh_session_range(const char *at, nh_session *session, int64_t start, int64_t end);
nh_frame *nh_frame_select(const char *at, nh_frame *frame, const char *sql, const nh_native *function);
nh_frame *nh_frame_flat_map(const char *at, nh_frame *frame, const char *sql, const nh_native *function);
nh_frame *nh_frame_with(const char *at, nh_frame *frame, const char *name, const char *sql, const nh_native *function);
nh_frame *nh_frame_filter(const char *at, nh_frame *frame, const char *sql, const nh_native *function);
nh_groups *nh_frame_group(const char *at, nh_frame *frame, const char *keys);
nh_frame *nh_groups_aggregate(const char *at, nh_groups *groups, const char *sql, const nh_native *function);
nh_frame *nh_frame_sort(const char *at, nh_frame *frame, const char *keys);
nh_frame *nh_frame_limit(const char *at, nh_frame *frame, int64_t count);
bool nh_frame_save(const char *at, nh_frame *frame, const char *format, const char *const *path_and_options);
bool nh_frame_show(const char *at, nh_frame *frame, int64_t count);
int64_t nh_frame_count(const char *at, nh_frame *frame);
const char *nh_frame_schema(const char *at, nh_frame *frame);
nh_rows *nh_frame_collect(const char *at, nh_frame *frame);

#pragma GCC visibility pop
