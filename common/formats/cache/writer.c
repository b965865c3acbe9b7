/* writer.c: gathers batches into the blocks of a part, and ends it with their index; see part.h. */
#include "data/builder.h"
#include "data/gather.h"
#include "formats/cache/column.h"
#include "formats/cache/part.h"
#include <zstd.h>

/* Enough rows to pay for zstd's tables, and few enough that a block stays in cache while it is read. */
enum { BLOCK_ROWS = 8192, BLOCK_BYTES = 2 << 20 };

typedef struct {
    nh_writer writer;
    nh_write_request request;
    nh_compressor *compressor;
    nh_builder *pending;
    nh_arena scratch;
    nh_bytes block, entries;
    size_t block_count;
} part_writer;

static nh_status write_out(part_writer *self, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->block, err));
    size_t size = self->block.size;
    self->block.size = 0;
    return size > 0 ? self->request.sink->write(self->request.sink, self->block.data, size, err) : NH_OK;
}

static nh_status flush_block(part_writer *self, nh_error *err) {
    const nh_batch *rows = nh_builder_batch(self->pending);
    if (rows->row_count == 0)
        return NH_OK;
    nh_cache_put_number(&self->entries, rows->row_count);
    for (size_t i = 0; i < rows->column_count; i++) {
        size_t start = self->block.size;
        NH_TRY(nh_column_encode(&rows->columns[i], self->compressor, &self->scratch, &self->block, err));
        nh_slice column = {self->block.data ? self->block.data + start : "", self->block.size - start};
        nh_cache_put_number(&self->entries, column.size);
        nh_cache_put_number(&self->entries, nh_cache_checksum(column));
    }
    self->block_count++;
    nh_builder_clear(self->pending);
    return write_out(self, err);
}

static nh_status write_rows(nh_writer *writer, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    part_writer *self = (part_writer *)writer;
    for (size_t first = 0, count; first < batch->row_count; first += count) {
        size_t room = BLOCK_ROWS - nh_builder_batch(self->pending)->row_count;
        nh_batch rows;
        count = nh_min(batch->row_count - first, nh_min(room, NH_BATCH_ROWS));
        NH_TRY(nh_batch_slice(scratch, batch, first, count, &rows, err));
        NH_TRY(nh_builder_append(self->pending, &rows, NULL, count, err));
        if (count == room || nh_builder_bytes(self->pending) >= BLOCK_BYTES)
            NH_TRY(flush_block(self, err));
    }
    return NH_OK;
}

static nh_status finish(nh_writer *writer, nh_error *err) {
    part_writer *self = (part_writer *)writer;
    NH_TRY(flush_block(self, err));
    NH_TRY(nh_bytes_check(&self->entries, err));
    nh_bytes *index = &self->block;
    nh_cache_put_type(index, self->request.schema);
    nh_cache_put_number(index, self->block_count);
    nh_bytes_append(index, self->entries.data, self->entries.size);
    NH_TRY(nh_bytes_check(index, err));
    uint64_t checksum = nh_cache_checksum((nh_slice){index->data, index->size});
    nh_cache_put_number(index, index->size);
    nh_cache_put_number(index, checksum);
    return write_out(self, err);
}

static void close_writer(nh_writer *writer) {
    part_writer *self = (part_writer *)writer;
    ZSTD_freeCCtx(self->compressor);
    nh_builder_free(self->pending);
    nh_arena_free(&self->scratch);
    nh_bytes_free(&self->block);
    nh_bytes_free(&self->entries);
    nh_free(self);
}

static nh_status start_writing(part_writer *self, nh_error *err) {
    enum { LEVEL = 1, SHORTEST_MATCH = 7 };
    const nh_type *schema = self->request.schema, **types;
    NH_TRY(nh_check_allocated(self->compressor = ZSTD_createCCtx(), err));
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, LEVEL);
    /* Short matches save little, and cost most of the time to expand a frame. */
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
    NH_TAKE(&self->scratch, types, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++)
        types[i] = schema->fields[i].type;
    return nh_builder_new(self->request.budget, types, schema->field_count, &self->pending, err);
}

nh_status nh_part_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    part_writer *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (part_writer){.writer = {write_rows, finish, close_writer},
                          .request = *request,
                          .scratch = nh_arena_empty(request->budget),
                          .block = {.budget = request->budget},
                          .entries = {.budget = request->budget}};
    if (start_writing(self, err) != NH_OK) {
        close_writer(&self->writer);
        return NH_FAILED;
    }
    *out = &self->writer;
    return NH_OK;
}
