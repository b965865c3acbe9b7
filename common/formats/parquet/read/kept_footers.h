/* kept_footers.h: a process keeps the last few large footers. Every task needs its file's, and both the number of
 * tasks and the size of the footer grow with the file. Any thread may call this. */
#pragma once
#include "formats/parquet/read/footer.h"

/* As nh_pq_footer_read, for a source that is this version of a file. The footer must not be changed. */
NH_MUST_USE nh_status nh_pq_footer_get(nh_arena *arena, const nh_file *file, nh_source *source, nh_pq_footer *out,
                                       nh_error *err);
/* A source that is no local file is known only by the address of its nh_file, so call this before freeing those. */
void nh_pq_footers_forget_remote(void);
/* Lowers how much is kept from now on. No other thread may be reading. */
void nh_pq_footers_limit(size_t bytes);
