/* buffered.c: see buffered.h. */
#include "formats/buffered.h"

enum { BUFFER_BYTES = 128 << 10 };

static nh_status flush(nh_writer *base, nh_error *err) {
    nh_buffered_writer *writer = (nh_buffered_writer *)base;
    size_t size = writer->bytes.size;
    writer->bytes.size = 0;
    return size > 0 ? writer->sink->write(writer->sink, writer->bytes.data, size, err) : NH_OK;
}

static void close_writer(nh_writer *base) {
    nh_bytes_free(&((nh_buffered_writer *)base)->bytes);
    nh_free(base);
}

nh_status nh_buffered_make_room(nh_buffered_writer *writer, size_t size, nh_error *err) {
    NH_TRY(flush(&writer->writer, err));
    return nh_check_allocated(nh_bytes_reserve(&writer->bytes, size), err);
}

nh_status nh_buffered_writer_new(const nh_write_request *request, size_t size, nh_buffered_writer **out,
                                 nh_error *err) {
    nh_buffered_writer *writer = nh_allocate_zeroed(request->budget, size);
    NH_TRY(nh_check_allocated(writer, err));
    *writer = (nh_buffered_writer){.writer = {.finish = flush, .close = close_writer},
                                   .sink = request->sink,
                                   .zone = request->zone,
                                   .bytes = {.budget = request->budget}};
    if (nh_buffered_make_room(writer, BUFFER_BYTES, err) != NH_OK) {
        close_writer(&writer->writer);
        return NH_FAILED;
    }
    *out = writer;
    return NH_OK;
}
