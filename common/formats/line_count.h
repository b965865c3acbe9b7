/* line_count.h: counts the line breaks of text that comes in pieces, for messages. */
#pragma once
#include "base/file.h"

/* Start as {0}. */
typedef struct {
    uint64_t breaks;
    char last;
} nh_line_count;

static inline bool nh_starts_break(char before, char byte) {
    return (byte == '\r') | ((byte == '\n') & (before != '\r'));
}

static inline void nh_line_count_add(nh_line_count *count, nh_slice text) {
    if (text.size == 0)
        return;
    count->breaks += nh_starts_break(count->last, text.data[0]);
    for (size_t i = 1; i < text.size;) {
        uint16_t breaks = 0; /* Narrow, so that a vector holds many. */
        for (size_t end = nh_min(text.size, i + UINT16_MAX); i < end; i++)
            breaks += nh_starts_break(text.data[i - 1], text.data[i]);
        count->breaks += breaks;
    }
    count->last = text.data[text.size - 1];
}

/* Puts the name of a source, and the line of one of its bytes, in front of the error. That takes a pass up to there. */
void nh_place_error_at(nh_source *source, uint64_t offset, nh_error *err);
