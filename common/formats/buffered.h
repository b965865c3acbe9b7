/* buffered.h: what the writers of line-based formats share: a buffer in front of the sink. */
#pragma once
#include "formats/format.h"

/* The first member of such a writer, which nh_buffered_writer_new allocates and its `close` frees. */
typedef struct {
    nh_writer writer; /* All but `write` are filled in. */
    nh_sink *sink;
    const nh_zone *zone;
    nh_bytes bytes;
} nh_buffered_writer;

NH_MUST_USE nh_status nh_buffered_writer_new(const nh_write_request *request, size_t size, nh_buffered_writer **out,
                                             nh_error *err);
NH_MUST_USE nh_status nh_buffered_make_room(nh_buffered_writer *writer, size_t size, nh_error *err);

/* Makes sure that `size` bytes fit at *cursor, a pointer into the bytes that a loop keeps in place of their size. */
static NH_ALWAYS_INLINE nh_status nh_buffered_reserve(nh_buffered_writer *writer, char **cursor, size_t size,
                                                      nh_error *err) {
    size_t used = (size_t)(*cursor - writer->bytes.data);
    if (NH_LIKELY(used + size <= writer->bytes.capacity))
        return NH_OK;
    writer->bytes.size = used;
    NH_TRY(nh_buffered_make_room(writer, size, err));
    *cursor = writer->bytes.data;
    return NH_OK;
}
static inline char *nh_buffered_cursor(const nh_buffered_writer *writer) {
    return writer->bytes.data + writer->bytes.size;
}
static inline void nh_buffered_advance(nh_buffered_writer *writer, const char *cursor) {
    writer->bytes.size = (size_t)(cursor - writer->bytes.data);
}
