/* json_read.h: from a tape to columns, by Spark's rules. It takes many values at once and works down their type a
 * column at a time. */
#pragma once
#include "data/json_scan.h"
#include "data/text_style.h"

typedef struct {
    nh_arena *arena;
    const nh_json_tape *tape;
    const nh_text_style *style;
    bool keeps_spelling; /* Other values that are read as strings stay as they are written. */
    size_t most_cells;   /* The limit on a struct's rows times its fields; zero is none. */
} nh_json_source;

/* How a value fitted its type. */
typedef enum {
    NH_JSON_FITS,
    NH_JSON_FITS_PARTLY, /* Some field in it did not, and is null. */
    NH_JSON_MISFIT,      /* It is null. */
} nh_json_fit;

/* Fails unless JSON can be read as this type. */
NH_MUST_USE nh_status nh_json_check_type(const nh_type *type, nh_error *err);
/* A flat row, and an nh_json_fit, for each token, which may be NH_JSON_ABSENT. Strings may point into the text. */
NH_MUST_USE nh_status nh_json_convert(const nh_json_source *source, const uint32_t *tokens, size_t count,
                                      const nh_type *type, nh_vector *out, uint8_t *fits, nh_error *err);
