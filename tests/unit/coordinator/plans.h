/* plans.h: terse builders of plans for the coordinator's tests. They all use one planner. */
#pragma once
#include "support/test.h"
#include "wire/job.h"

extern nh_planner planner;
/* Frees every plan; also serves as a cmocka teardown. */
int reset_planner(void **state);
/* Zeroed items that last until then. */
void *take(size_t count, size_t item_size);
#define LIST(type, ...) (type[]){__VA_ARGS__}, NH_COUNT_OF(((type[]){__VA_ARGS__}))

/* Guesses where its records start, and writes anything. */
extern const nh_format test_format;

const nh_expr *column(const nh_plan *node, const char *name);
const nh_expr *number(int64_t value);
const nh_expr *call_with(const char *name, const nh_expr *const *args, size_t count);
#define call(name, ...) call_with(name, LIST(const nh_expr *, __VA_ARGS__))
/* A user's function, which is volatile. */
const nh_expr *user_call(nh_function_kind kind, const nh_expr *arg);

const nh_plan *make(nh_plan draft);
/* Of files with these sizes and a column for each letter: a bigint, or a list of them for `l` and a double for `d`. */
const nh_plan *scan_files(const char *letters, const uint64_t *sizes, size_t count, bool provisional);
const nh_plan *scan(const char *letters);
const nh_plan *filter(const nh_plan *input, const nh_expr *condition);
const nh_plan *project_outputs(const nh_plan *input, const nh_output *outputs, size_t count);
#define project(input, ...) project_outputs(input, LIST(nh_output, __VA_ARGS__))
/* With no key, or no aggregate, if that is NULL. The aggregate is named "r". */
const nh_plan *aggregate(const nh_plan *input, const char *key, const nh_expr *function);
const nh_plan *sort(const nh_plan *input, const char *key);
const nh_plan *limit(const nh_plan *input, uint64_t offset, uint64_t count);
/* On the first column of each side, or on no keys. It keeps the left's first column. */
const nh_plan *join_first(nh_join_kind kind, const nh_plan *left, const nh_plan *right, bool has_key);
const nh_plan *unite(const nh_plan *first, const nh_plan *second);
const nh_plan *repartition(const nh_plan *input, size_t count, bool only_merges);
const nh_plan *write_to(const nh_plan *input, const char *path);

/* The kinds of the nodes from the root down, such as "sort filter scan". It lasts until the next call. */
const char *shape(const nh_plan *node);
