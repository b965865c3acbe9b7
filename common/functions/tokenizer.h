/* tokenizer.h: cuts every string of a batch at a class of bytes, 64 bytes at a time. */
#pragma once
#include "data/vector.h"

typedef struct {
    uint8_t ascii[16]; /* Bit h of entry l is set if the byte 16 * h + l belongs. */
    bool others;       /* Whether all bytes from 128 up do. */
    /* Optional, for UTF-8 that is cut at runs or into words: whether a character beyond ASCII belongs. */
    bool (*has_wide)(int32_t character);
} nh_byte_class;

static inline void nh_byte_class_add(nh_byte_class *class, uint8_t ascii) {
    class->ascii[ascii % 16] |= 1 << ascii / 16;
}

typedef enum {
    NH_CUT_AT_EACH,    /* Every separator ends a piece. */
    NH_CUT_AT_RUNS,    /* Separators in a row count as one. */
    NH_CUT_INTO_WORDS, /* No piece is empty. */
} nh_cut;

/* Fills the spans and the child of `out`, a flat list of strings, from a flat or constant vector of as many rows. The
 * pieces are in order in the child, and are views of the source. */
NH_MUST_USE nh_status nh_tokenize(nh_arena *arena, const nh_vector *strings, const nh_byte_class *separators,
                                  nh_cut cut, nh_vector *out, nh_error *err);
