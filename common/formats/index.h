/* index.h: finds the separators and line breaks in a block of delimited text, 64 bytes at a time. */
#pragma once
#include "base/bytes.h"

/* Equals no byte. */
enum { NH_NO_BYTE = 256 };

typedef struct {
    /* Each is a byte or NH_NO_BYTE. An escape is for quotes that are not written twice. */
    int separator, quote, escape;
    bool forgives_quotes; /* Text may follow a closing quote, and makes the whole field plain text. */

    /* The rest are rare, and are read a byte at a time. */
    nh_slice long_separator;     /* Empty, unless it has more bytes than the one above. */
    nh_slice line_end;           /* Empty for LF, CRLF and CR. */
    char comment;                /* Starts a line of one field, whatever it holds; or NUL. */
    bool trims_start, trims_end; /* White space there is no part of a field, and may stand around its quotes. */
    bool is_one_line;
} nh_dialect;

#define NH_PLAIN_LINES ((nh_dialect){.separator = NH_NO_BYTE, .quote = NH_NO_BYTE, .escape = NH_NO_BYTE})

static inline bool nh_dialect_is_rare(const nh_dialect *dialect) {
    return dialect->long_separator.size > 0 || dialect->line_end.size > 0 || dialect->comment || dialect->trims_start ||
           dialect->trims_end || dialect->is_one_line;
}

/* The same lines, without fields or quotes. */
static inline nh_dialect nh_dialect_lines(const nh_dialect *dialect) {
    nh_dialect lines = NH_PLAIN_LINES;
    lines.line_end = dialect->line_end;
    return lines;
}

/* The bytes between the mark before a field and its text. */
static inline uint32_t nh_dialect_gap(const nh_dialect *dialect, size_t field) {
    return field > 0 && dialect->long_separator.size > 0 ? (uint32_t)dialect->long_separator.size - 1 : 0;
}

typedef struct {
    bool non_ascii, quotes;
    bool carriage_returns; /* Some line break may have two marks. */
    bool paired_breaks;    /* Every one has, on its first and its last byte. */
    bool escapes;          /* Some quoted field may need more than its outer quotes removed. */
    bool stray_quotes;     /* Inside unquoted fields, where they are text. */
    size_t bad_quote;      /* The position of the first text that follows a closing quote, or SIZE_MAX. */
} nh_findings;

/* Start as {.budget = ...}; its arrays are reused from block to block. */
typedef struct {
    /* The position of every separator, CR and LF outside quotes, after a first entry of -1. So a field lies between
     * two neighbouring entries. */
    uint32_t *marks;
    /* For each whole line, the entry of `marks` that ends its last field. */
    uint32_t *lines;
    size_t mark_count, line_count;
    size_t mark_capacity, line_capacity;
    nh_findings found;
    nh_budget *budget;
} nh_index;

/* The text starts a line, which may be one inside quotes, and is followed by 64 zero bytes. */
NH_MUST_USE nh_status nh_index_build(nh_index *index, nh_dialect dialect, nh_slice text, bool inside_quotes,
                                     nh_error *err);
/* The same for a rare dialect. If the text is the last of its source, its last line needs no ending. */
NH_MUST_USE nh_status nh_index_build_rare(nh_index *index, const nh_dialect *dialect, nh_slice text, bool inside_quotes,
                                          bool is_last, nh_error *err);
void nh_index_free(nh_index *index);
