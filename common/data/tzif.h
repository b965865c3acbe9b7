/* tzif.h: reads the offsets of one region from a file of tzdata (RFC 8536). */
#pragma once
#include "base/bytes.h"

/* From this time on, until the next period, the clocks are `offset` ahead of UTC. All are in seconds. */
typedef struct {
    int64_t start;
    int64_t local_start; /* The first wall-clock time that is read with this offset. */
    int32_t offset;
} nh_zone_period;

typedef struct {
    nh_zone_period *periods; /* In order; the first has no start. */
    size_t count;
    int64_t cycle_start; /* From here the periods repeat every 400 years, and one such cycle is listed. */
} nh_zone_history;

/* Fails with INVALID_TIMEZONE. */
NH_MUST_USE nh_status nh_tzif_read(nh_arena *arena, nh_slice file, nh_zone_history *out, nh_error *err);
