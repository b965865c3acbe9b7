/* cursor.h: walks the records of a split through one reused block. A record is a value at the top of the file or in an
 * array there. It begins at its own first byte, or in an array at the comma or bracket before it; so the byte at a seam
 * tells whether an array is open. */
#pragma once
#include "formats/json/options.h"

/* Start with the first two set, and the budget and leniency of the tape. */
typedef struct {
    nh_source *source; /* Borrowed. */
    const nh_json_reading *options;
    nh_json_tape tape;

    char *block;
    size_t capacity;
    uint64_t offset; /* Of the block in the source. */
    size_t held;     /* The source's bytes in the block, */
    size_t sound;    /* and how many of them are whole UTF-8. */
    size_t at;
    nh_split split;
    uint64_t first; /* Where the first record begins. */
    bool in_array, guessed, finished;
} nh_json_cursor;

typedef struct {
    nh_slice text; /* No data if there is no record. It lasts until the next call that may load. */
    uint32_t root; /* Only of a record that is scanned whole. */
    bool is_malformed;
} nh_json_record;

void nh_json_cursor_free(nh_json_cursor *cursor);
NH_MUST_USE nh_status nh_json_cursor_enter(nh_json_cursor *cursor, nh_split split, nh_error *err);
/* Scans the next record as a row of the keys or, if they are NULL, whole. While `holds_rows`, it gives no record where
 * it would have to load or fail. It gives a malformed one only if the mode allows them. */
NH_MUST_USE nh_status nh_json_cursor_next(nh_json_cursor *cursor, nh_json_keys *keys, size_t row, bool holds_rows,
                                          nh_json_record *out, nh_error *err);
static inline uint64_t nh_json_cursor_position(const nh_json_cursor *cursor) { return cursor->offset + cursor->at; }
/* Puts the file and the line of a byte of the block in front of the error. After a guess, it withdraws that instead, so
 * that the split is read again from a verified start; counting lines takes a pass, which a wrong guess must not cost.
 */
nh_status nh_json_place_error(nh_json_cursor *cursor, const char *byte, nh_error *err);

/* Adds the records that begin before `stop` to a shape. */
NH_MUST_USE nh_status nh_json_cursor_survey(nh_json_cursor *cursor, nh_json_inference *inference, nh_json_shape *shape,
                                            uint64_t stop, nh_error *err);

/* The start of some text, up to any line break, for messages. */
nh_label nh_json_excerpt(nh_slice text);
