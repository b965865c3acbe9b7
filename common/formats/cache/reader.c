/* reader.c: reads the index of a part, and the wanted columns of the blocks that start in a split; see part.h. */
#include "data/gather.h"
#include "formats/cache/column.h"
#include "formats/cache/part.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

enum { NUMBER_BYTES = sizeof(uint64_t) };

nh_status nh_part_read_column(nh_source *source, nh_part_column column, nh_arena *arena, nh_slice *out, nh_error *err) {
    char *bytes;
    NH_TAKE(arena, bytes, column.size, err);
    NH_TRY(source->read(source, column.offset, bytes, column.size, err));
    *out = (nh_slice){bytes, column.size};
    return nh_cache_checksum(*out) == column.checksum ? NH_OK
                                                      : nh_fail_damaged(err, source->name, "fails its checksum");
}

/* The blocks must fill the file up to `end`. */
static nh_status read_blocks(nh_field_reader *in, uint64_t end, nh_arena *arena, nh_part_index *index, nh_error *err) {
    size_t width = index->schema->field_count;
    uint64_t offset = 0;
    nh_part_block *blocks;
    nh_part_column *column;
    index->block_count = nh_cache_get_number(in, in->rest.size / NUMBER_BYTES / (1 + 2 * width));
    NH_TAKE(arena, blocks, index->block_count, err);
    NH_TAKE(arena, column, index->block_count * width, err);
    for (size_t i = 0; i < index->block_count; i++) {
        blocks[i] = (nh_part_block){offset, nh_cache_get_number(in, INT32_MAX), column};
        for (size_t j = 0; j < width; j++, offset += column++->size) {
            *column = (nh_part_column){.offset = offset, .size = nh_cache_get_number(in, end - offset)};
            column->checksum = nh_cache_get_number(in, UINT64_MAX);
        }
    }
    index->blocks = blocks;
    in->failed |= offset != end || in->rest.size > 0;
    return NH_OK;
}

nh_status nh_part_read_index(nh_source *source, nh_arena *arena, nh_part_index *out, nh_error *err) {
    enum { MOST_INDEX_BYTES = 1 << 28 };
    uint64_t trailer[2];
    if (source->size < sizeof trailer)
        return nh_fail_damaged(err, source->name, "is cut short");
    uint64_t end = source->size - sizeof trailer;
    NH_TRY(source->read(source, end, trailer, sizeof trailer, err));
    if (trailer[0] > nh_min(end, MOST_INDEX_BYTES))
        return nh_fail_damaged(err, source->name, "does not end in an index");
    nh_part_column place = {end - trailer[0], trailer[0], trailer[1]};
    nh_field_reader in = {0};
    *out = (nh_part_index){.checksum = place.checksum};
    NH_TRY(nh_part_read_column(source, place, arena, &in.rest, err));
    NH_TRY(nh_cache_get_type(&in, arena, &out->schema, err));
    in.failed = in.failed || out->schema->kind != NH_STRUCT;
    if (!in.failed)
        NH_TRY(read_blocks(&in, place.offset, arena, out, err));
    return in.failed ? nh_fail_damaged(err, source->name, "has a malformed index") : NH_OK;
}

typedef struct {
    nh_reader reader;
    nh_read_request request;
    nh_decompressor *decompressor;
    nh_arena index_arena, block_arena;
    nh_part_index index;
    size_t next_block, next_row;
    nh_batch block;
} part_reader;

static uint64_t next_offset(const part_reader *self) {
    return self->next_block < self->index.block_count ? self->index.blocks[self->next_block].offset
                                                      : self->request.source->size;
}

static nh_status load_block(part_reader *self, const nh_part_block *block, nh_error *err) {
    const nh_read_request *request = &self->request;
    nh_arena_reset(&self->block_arena);
    self->next_row = 0;
    NH_TRY(nh_batch_new(&self->block_arena, request->column_count, block->row_count, &self->block, err));
    for (size_t i = 0; i < request->column_count; i++) {
        size_t position = request->columns[i];
        nh_slice bytes;
        if (nh_part_read_column(request->source, block->columns[position], &self->block_arena, &bytes, err) != NH_OK) {
            /* Damage that left the part's times alone. Changing them has the next run check it, and so recompute. */
            if (nh_error_is(err, "CACHE_DAMAGED"))
                utimensat(AT_FDCWD, request->source->name, NULL, 0);
            return NH_FAILED;
        }
        NH_TRY(nh_column_decode(bytes, request->source->name, self->index.schema->fields[position].type,
                                block->row_count, self->decompressor, &self->block_arena, &self->block.columns[i],
                                err));
    }
    return NH_OK;
}

static nh_status read_rows(nh_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    part_reader *self = (part_reader *)reader;
    while (self->next_row == self->block.row_count) {
        uint64_t offset = next_offset(self);
        reader->bytes_read = offset - reader->seam.first;
        if (offset >= self->request.split.end || self->next_block == self->index.block_count) {
            reader->seam.next = offset;
            return nh_batch_new(scratch, self->request.column_count, 0, out, err);
        }
        NH_TRY(load_block(self, &self->index.blocks[self->next_block++], err));
    }
    size_t first = self->next_row, count = nh_min(self->block.row_count - first, self->request.batch_rows);
    self->next_row += count;
    return nh_batch_slice(scratch, &self->block, first, count, out, err);
}

static void close_reader(nh_reader *reader) {
    part_reader *self = (part_reader *)reader;
    ZSTD_freeDCtx(self->decompressor);
    nh_arena_free(&self->block_arena);
    nh_arena_free(&self->index_arena);
    nh_free(self);
}

static nh_status start_reading(part_reader *self, nh_error *err) {
    NH_TRY(nh_check_allocated(self->decompressor = ZSTD_createDCtx(), err));
    NH_TRY(nh_part_read_index(self->request.source, &self->index_arena, &self->index, err));
    if (self->index.schema != self->request.dataset->schema)
        return nh_fail_damaged(err, self->request.source->name, "has other columns than its cache");
    while (self->next_block < self->index.block_count && next_offset(self) < self->request.split.start)
        self->next_block++;
    self->reader.seam.first = next_offset(self);
    return NH_OK;
}

nh_status nh_part_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err) {
    part_reader *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (part_reader){.reader = {read_rows, close_reader, {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}, 0},
                          .request = *request,
                          .index_arena = nh_arena_empty(request->budget),
                          .block_arena = nh_arena_empty(request->budget)};
    if (start_reading(self, err) != NH_OK) {
        close_reader(&self->reader);
        return NH_FAILED;
    }
    *out = &self->reader;
    return NH_OK;
}
