/* spares.h: keeps a few large buffers from one reader for the next, since faulting in a buffer takes about as long as
 * expanding a page into it. Any thread may call these. */
#pragma once
#include "base/bytes.h"

/* Empties the buffer and gives it room for so many bytes. */
NH_MUST_USE nh_status nh_pq_buffer_fit(nh_bytes *buffer, size_t size, nh_error *err);
/* In place of nh_bytes_free. */
void nh_pq_buffer_release(nh_bytes *buffer);
