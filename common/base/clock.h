/* clock.h: the time of day. It can jump, so waits and deadlines use nh_now_ms. */
#pragma once
#include <stdint.h>
#include <time.h>

/* Microseconds since 1970. */
static inline int64_t nh_timestamp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}
