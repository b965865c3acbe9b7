/* index.h: finds the separators and line breaks in a block of delimited text, 64 bytes at a time. */
#pragma once
#include "base/bytes.h"

/* Equals no byte. */
enum { NH_NO_BYTE = 256 };

/* Each is an ASCII character or NH_NO_BYTE. An escape is for quotes that are not written twice. */
typedef struct {
    int separator, quote, escape;
} nh_dialect;

#define NH_PLAIN_LINES ((nh_dialect){NH_NO_BYTE, NH_NO_BYTE, NH_NO_BYTE})

typedef struct {
    bool non_ascii, carriage_returns, quotes;
    bool escapes;      /* Some quoted field may need more than its outer quotes removed. */
    bool stray_quotes; /* Inside unquoted fields, where they are text. */
    size_t bad_quote;  /* The position of the first text that follows a closing quote, or SIZE_MAX. */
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
void nh_index_free(nh_index *index);
