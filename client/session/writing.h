/* writing.h: what the files that change a table share. table_writes.c holds the transaction; save.c and merge.c turn
 * what was asked into a relation and a load; assignment.c fits values to columns. */
#pragma once
#include "session/engine_state.h"
#include "warehouse/writes.h"

/* One attempt at a write. */
typedef struct {
    nh_engine *engine;
    const nh_table_write *write;
    nh_warehouse *warehouse;
    nh_connection *connection;
    nh_pushed_job pushed_job; /* Begun only if no other job shows how the write went. */
    bool is_fed;              /* By a job that has not failed. */
    nh_arena *arena;          /* For the attempt. Terms and relations go in the engine's. */
    nh_table_name name;
    const nh_table *table; /* NULL if there is none yet. */
    const nh_column_traits *traits;
    int64_t reading_since_ms; /* When it began to wait for its own readers, under its lock; zero while it does not. */

    nh_load load;
    nh_load_column *columns; /* Of the load, and a term for each; both built by nh_add_load_column. */
    const nh_term **terms;
    bool narrows;            /* An assignment may overflow. */
    const nh_relation *rows; /* What the terms are computed from. NULL if there are no rows. */
    nh_error *err;
} nh_writing;

/* Each fills in `load`, `rows` and the columns. */
NH_MUST_USE nh_status nh_plan_save(nh_writing *self);
NH_MUST_USE nh_status nh_plan_merge(nh_writing *self);
/* Replaces the source of the load, if its rows can be had without a job. */
NH_MUST_USE nh_status nh_prefer_given_source(nh_writing *self);

static inline const char *nh_written_name(const nh_writing *self) { return self->name.parts[self->name.count - 1]; }

/* The table's column of this name, exactly or else ignoring case; NH_NOT_FOUND if there is none. */
NH_MUST_USE nh_status nh_find_target(const nh_writing *self, const char *name, size_t *out);
NH_MUST_USE nh_status nh_add_load_column(nh_writing *self, nh_load_column column, const nh_term *value);
/* Adds a value of this type for a column of the table, cast by Spark's ANSI rules of store assignment. */
NH_MUST_USE nh_status nh_assign(nh_writing *self, size_t target, size_t step, const nh_term *value,
                                const nh_type *type);

typedef enum {
    NH_FIT_NONE,
    NH_FIT_ROUNDED, /* It can be assigned, but may come back as another value. */
    NH_FIT_CHECKED, /* Each value is kept, or else the write fails. */
    NH_FIT_ALWAYS,
} nh_fit;
nh_fit nh_fit_of(const nh_type *type, const nh_table_column *column);
