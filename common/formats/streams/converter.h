/* converter.h: what turns one run of bytes into another a piece at a time, and the sources and sinks made of that. */
#pragma once
#include "base/file.h"

/* A step is given at least this much input unless less is left, and at least this much room. */
enum { NH_STEP_BYTES = 1024 };

typedef struct {
    const char *input;
    size_t input_size;
    bool is_last; /* No input follows this. */
    char *output;
    size_t room;
    bool is_done; /* Set by the step that gives the last output. */
} nh_flow;

static inline void nh_flow_advance(nh_flow *flow, size_t taken, size_t given) {
    flow->input += taken;
    flow->input_size -= taken;
    flow->output += given;
    flow->room -= given;
}

/* The first member of a converter's state, which starts as zeros. */
typedef struct {
    const char *name;     /* Of the file, for messages. */
    const char *encoding; /* For those of encoding.c. */
    nh_budget *budget;
} nh_converter;

typedef struct {
    size_t size; /* Of its state. */
    nh_status (*start)(nh_converter *self, nh_error *err);
    /* Takes some input, gives some output, is done, or fails. */
    nh_status (*step)(nh_converter *self, nh_flow *flow, nh_error *err);
    void (*stop)(nh_converter *self); /* Optional. Follows a start, even one that failed. */
} nh_conversion;

extern const nh_conversion nh_from_gzip, nh_to_gzip, nh_from_zstd, nh_to_zstd, nh_from_encoding, nh_to_encoding;

/* Fails unless iconv converts between this encoding and UTF-8. */
NH_MUST_USE nh_status nh_check_encoding(const char *encoding, nh_error *err);

/* Replaces *source with a stream that owns it; on failure, closes it. */
NH_MUST_USE nh_status nh_convert_source(const nh_conversion *conversion, const char *encoding, nh_budget *budget,
                                        nh_source **source, nh_error *err);
/* A sink in front of `target`, which it borrows and does not finish. */
NH_MUST_USE nh_status nh_convert_sink(const nh_conversion *conversion, nh_converter settings, nh_sink *target,
                                      nh_sink **out, nh_error *err);

/* For a compressed file whose last input has been taken in the middle of something. */
static inline nh_status nh_fail_cut_short(const nh_converter *self, const char *codec, nh_error *err) {
    return nh_fail(err, "CORRUPT_FILE", "\"%s\" is truncated: its %s data ends too soon", self->name, codec);
}

/* For bytes that are no member or frame: at the start of the file, or after a whole one. */
static inline nh_status nh_fail_foreign_bytes(const nh_converter *self, const char *codec, bool at_start,
                                              nh_error *err) {
    if (at_start)
        return nh_fail(err, "CORRUPT_FILE", "\"%s\" is not compressed with %s, as its name says", self->name, codec);
    return nh_fail(err, "CORRUPT_FILE", "\"%s\" is corrupt: other bytes follow its %s data", self->name, codec);
}
