/* zone.h: the time zone in which timestamps are read and shown. Zones are never freed; any thread may use one. */
#pragma once
#include "base/error.h"

/* NULL is UTC. */
typedef struct nh_zone nh_zone;

NH_MUST_USE nh_status nh_zone_find(const char *name, const nh_zone **out, nh_error *err);
const char *nh_zone_name(const nh_zone *zone);
/* Between instants and wall-clock times, in microseconds. */
int64_t nh_zone_to_local(const nh_zone *zone, int64_t instant);
int64_t nh_zone_to_instant(const nh_zone *zone, int64_t local);
