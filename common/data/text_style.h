/* text_style.h: columns to and from the text of formats, such as JSON, that let users choose how times are written. */
#pragma once
#include "data/time_pattern.h"
#include "data/vector.h"

/* Where a pattern is NULL, values are spelt as casts spell them. */
typedef struct {
    const nh_zone *zone;
    const nh_time_pattern *date, *timestamp, *timestamp_ntz;
} nh_text_style;

/* Of spaces and control characters, at either end or both. */
static inline nh_slice nh_trim_space(nh_slice text, bool start, bool end) {
    while (start && text.size > 0 && (uint8_t)text.data[0] <= ' ')
        text = (nh_slice){text.data + 1, text.size - 1};
    while (end && text.size > 0 && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* As nh_print_vector. */
NH_MUST_USE nh_status nh_print_styled(nh_arena *arena, const nh_text_style *style, const nh_vector *values,
                                      nh_vector *out, nh_error *err);

/* Whether nh_parse_styled can give the type. */
bool nh_is_parsable(const nh_type *type);
/* A flat vector that is null where the text has no data or is not such a value. Strings point into the texts, which
 * are followed by padding. */
NH_MUST_USE nh_status nh_parse_styled(nh_arena *arena, const nh_text_style *style, const nh_slice *texts, size_t count,
                                      const nh_type *type, nh_vector *out, nh_error *err);
