/* functions.h: a job's own C functions as steps. Each macro heads a function body and inlines it into a loop over a
 * batch of rows. Bodies run on many threads, perhaps in other processes and more than once for a row, so they must not
 * depend on variables that main sets.
 *
 * Inputs and outputs are lists of up to 12 declarations. An input is the column of the same name. The types are nh_str,
 * int64_t, double and bool, and a body never sees a row where one of those is null; the nh_maybe types take and give
 * nulls. */
#pragma once
#include "loops.h"

/* Emits one row for each row. If it emits none, its outputs are null.
 *     NH_MAP(with_tax, (double price), (double gross)) { nh_emit(price * 1.2); } */
#define NH_MAP(name, inputs, outputs) NH_DEFINE_EMITTER(name, NH_NATIVE_MAP, inputs, outputs)

/* Emits any number of rows for each row.
 *     NH_FLAT_MAP(count_down, (int64_t id), (int64_t n)) { while (id > 0) nh_emit(id--); } */
#define NH_FLAT_MAP(name, inputs, outputs) NH_DEFINE_EMITTER(name, NH_NATIVE_FLAT_MAP, inputs, outputs)

/* Returns whether to keep the row.
 *     NH_FILTER(is_long, (nh_str word)) { return word.size > 8; } */
#define NH_FILTER(name, inputs) NH_DEFINE_FILTER(name, inputs)

/* Emits the combination of two sets of values, `a` and `b`, where `a` comes first in the input; emitting nothing keeps
 * `a`. It must be associative, because runs of rows are combined before the shuffle.
 *     NH_REDUCE(add, (int64_t count)) { nh_emit(a.count + b.count); } */
#define NH_REDUCE(name, values) NH_DEFINE_REDUCER(name, values)

/* In a body: gives a value for each output. Part of an input string costs no copy; other strings are copied at once. */
#define nh_emit(...) nh_emitter(nh_this, __VA_ARGS__)

/* In a body: returns, and fails the job with a printf-style message. */
#define nh_raise(...)                                                                                                  \
    do {                                                                                                               \
        nh_this->batch->fail(nh_this->batch, __VA_ARGS__);                                                             \
        nh_this->failed = true;                                                                                        \
        return __extension__(__typeof__(nh_result_type())) 0;                                                          \
    } while (0)

/* In a body: an nh_str made as by printf, which lasts until the body returns. */
#define nh_sprintf(...)                                                                                                \
    nh_loop_printed(nh_this, nh_this->batch->print(nh_this->batch, nh_loop_first_print(nh_this), __VA_ARGS__))
