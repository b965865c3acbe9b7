/* parquet_sample.h: small Parquet files to damage. */
#pragma once
#include "files.h"

/* Of a random schema, in a few row groups and pages. It is in the arena. */
nh_slice parquet_sample(uint64_t *seed);
