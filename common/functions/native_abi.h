/* native_abi.h: the contract between the engine and a job's compiled C functions. It is installed beside nohassle.h,
 * whose macros write the job's side; functions/native.c is the engine's side. Any change needs a new version. */
#ifndef NH_NATIVE_ABI_H /* Not #pragma once: our own sources reach both this file and its installed copy. */
#define NH_NATIVE_ABI_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NH_NATIVE_VERSION = 1, NH_NATIVE_MAX_FIELDS = 12, NH_NATIVE_INLINE_BYTES = 12 };

/* UTF-8 text that does not end in NUL. */
typedef struct {
    const char *data;
    size_t size;
} nh_str;

/* A string in a column: a 32-bit length, then either the bytes, padded with zeros, or four of them and a pointer.
 * Both the view and the bytes that it points at are followed by at least 16 readable bytes. */
typedef struct {
    uint64_t head, tail;
} nh_native_view;

/* Where a reducer's state keeps a string. The two buffers take turns, so the old value outlives the making of the new.
 */
typedef struct {
    char *current, *spare;
    uint32_t current_bytes, spare_bytes;
} nh_native_room;

typedef enum { NH_NATIVE_STR, NH_NATIVE_INT64, NH_NATIVE_DOUBLE, NH_NATIVE_BOOL } nh_native_type;

typedef struct {
    const char *name;
    nh_native_type type;
    bool nullable;
} nh_native_field;

/* One call of a function's loop. The callbacks that return false have recorded why. */
typedef struct nh_native_batch {
    size_t count;
    const uint64_t *wanted; /* A bit for each row, clear if the function must not see it; NULL if it sees all. */
    const void *inputs[NH_NATIVE_MAX_FIELDS];
    const uint64_t *input_validity[NH_NATIVE_MAX_FIELDS]; /* NULL if no row is null. */

    size_t capacity; /* Of the outputs, in rows. */
    void *outputs[NH_NATIVE_MAX_FIELDS];
    bool *output_present[NH_NATIVE_MAX_FIELDS]; /* Nullable outputs only. */
    uint32_t *spans;                            /* Map and flat map: each row's first output and their number. */
    bool *answers;                              /* Filter: whether to keep the row. Save: whether it has a value. */

    /* Reduce and save: the state of row i is at states + groups[i] * stride. */
    char *states;
    size_t stride;
    const uint32_t *groups;

    /* Enlarges the outputs, which are full. */
    bool (*grow)(struct nh_native_batch *batch);
    /* These two check that the text is UTF-8, and copy it: for an output, or into a state. */
    bool (*copy)(struct nh_native_batch *batch, nh_str text, nh_native_view *out);
    bool (*keep)(struct nh_native_batch *batch, nh_str text, nh_native_room *room);
    /* Gives NULL data on failure. `first` says that what was printed before is no longer needed. */
    nh_str (*print)(struct nh_native_batch *batch, bool first, const char *format, ...)
        __attribute__((format(printf, 3, 4)));
    void (*fail)(struct nh_native_batch *batch, const char *format, ...) __attribute__((format(printf, 2, 3)));
} nh_native_batch;

typedef enum { NH_NATIVE_MAP, NH_NATIVE_FLAT_MAP, NH_NATIVE_FILTER, NH_NATIVE_REDUCE } nh_native_kind;

/* A shared object exports each of its functions as one of these, named nh_native_function_NAME. */
typedef struct {
    unsigned version;
    nh_native_kind kind;
    const char *name;
    const nh_native_field *inputs, *outputs;
    size_t input_count, output_count;
    /* Both return false on failure. */
    bool (*run)(nh_native_batch *batch);
    bool (*save)(nh_native_batch *batch); /* Reduce only: writes each row's state to the outputs. */
    size_t state_bytes;
} nh_native;

#endif
