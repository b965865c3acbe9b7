/* cache_filler.h: fills a cache from rows that the submitter makes itself, staged and published like a job's output.
 * One thread at a time. */
#pragma once
#include "formats/format.h"

typedef struct nh_cache_filler nh_cache_filler;

/* The path is absolute. Fails at once if it cannot take a cache. */
NH_MUST_USE nh_status nh_cache_filler_open(const char *path, nh_cache_filler **out, nh_error *err);
/* The schema may differ from call to call. It must be called at least once, if only with no rows. */
NH_MUST_USE nh_status nh_cache_filler_add(nh_cache_filler *filler, const nh_type *schema, const nh_batch *rows,
                                          nh_error *err);
/* The options are those of nh_format_cache. */
NH_MUST_USE nh_status nh_cache_filler_commit(nh_cache_filler *filler, nh_options options, nh_error *err);
/* Removes whatever was not committed. Accepts NULL. */
void nh_cache_filler_close(nh_cache_filler *filler);

/* Removes what killed runs and replaced generations have left in and beside a cache, as far as it can. */
void nh_cache_tidy(const char *path);
