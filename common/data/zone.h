/* zone.h: the time zone in which timestamps are read and shown. Zones are never freed; any thread may use one. */
#pragma once
#include "base/bytes.h"

/* NULL is UTC. */
typedef struct nh_zone nh_zone;

enum { NH_MAX_ZONE_NAME = 63 };

/* Takes a fixed offset, a region of tzdata such as Europe/Paris, or one of Java's short names such as PST. Fails with
 * INVALID_TIMEZONE. */
NH_MUST_USE nh_status nh_zone_find(const char *name, const nh_zone **out, nh_error *err);
const char *nh_zone_name(const nh_zone *zone);
/* Between instants and wall-clock times, in microseconds. As in Java, a time that the clocks skipped or repeated is
 * read with the offset from before the change. */
int64_t nh_zone_to_local(const nh_zone *zone, int64_t instant);
int64_t nh_zone_to_instant(const nh_zone *zone, int64_t local);
/* Seconds east of UTC, from Z, UTC, +1, -08:00, GMT+0530 and the like. */
bool nh_zone_parse_offset(nh_slice text, int32_t *seconds);
