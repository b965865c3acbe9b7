/* chunk_writer.c: a batch that is large enough is written as it comes; smaller ones wait in a builder. */
#include "worker/chunk_writer.h"
#include "data/gather.h"

enum {
    MIN_CHUNK_BYTES = 1 << 10,
    /* Well above what describes a vector, so that the chunks of a wide table are not mostly that. */
    MIN_BYTES_PER_VECTOR = 4 * sizeof(nh_vector),
    MAX_CHUNK_BYTES = 192 << 10,
    MAX_CHUNK_ROWS = 1 << 20, /* Rows with no columns have no bytes. */
    /* For all the writers of a shuffle, so that their builders stay in cache and reuse their pages. */
    MOST_PENDING_BYTES = 6 << 20,
    /* A merge holds a chunk of each run, so these set how many runs it can take at once. A second pass costs more than
     * small chunks do, down to the size at which they compress and read well. */
    FEWEST_CHUNKS_IN_STATE = 96,
    WANTED_CHUNKS_IN_STATE = 1024,
    EFFICIENT_CHUNK_BYTES = 48 << 10,
};

size_t nh_task_chunk_bytes(const nh_task *task) {
    size_t wanted = nh_max(task->state_limit / WANTED_CHUNKS_IN_STATE, EFFICIENT_CHUNK_BYTES);
    return nh_min(nh_min(task->state_limit / FEWEST_CHUNKS_IN_STATE, wanted), MAX_CHUNK_BYTES);
}

static size_t count_vectors(const nh_type *type) {
    size_t count = 1;
    for (size_t i = 0; i < type->field_count; i++)
        count += count_vectors(type->fields[i].type);
    return count;
}

nh_status nh_chunk_writer_open(nh_task *task, nh_columns columns, nh_spool *spool, size_t writer_count,
                               nh_chunk_writer *out, nh_error *err) {
    size_t least = MIN_CHUNK_BYTES;
    for (size_t i = 0; i < columns.count; i++)
        least += MIN_BYTES_PER_VECTOR * count_vectors(columns.items[i].type);
    /* A builder is filled somewhat past its mark, and may hold twice what it is filled with. */
    size_t share = nh_min(nh_min(task->state_limit / 3, MOST_PENDING_BYTES) / writer_count, nh_task_chunk_bytes(task));
    *out = (nh_chunk_writer){.task = task, .chunk_bytes = nh_max(share, least), .spool = spool};
    return nh_column_types(task, columns, &out->types, err);
}

static nh_status write_chunks(nh_chunk_writer *writer, const nh_batch *batch, size_t bytes, nh_error *err);

/* Rows differ in size, so each piece is measured again. */
static nh_status write_pieces(nh_chunk_writer *writer, const nh_batch *batch, size_t piece_count, nh_error *err) {
    nh_arena *scratch = &writer->task->scratch;
    size_t step = (batch->row_count + piece_count - 1) / piece_count;
    for (size_t first = 0; first < batch->row_count; first += step) {
        nh_arena_mark mark = nh_arena_here(scratch);
        nh_batch piece;
        NH_TRY(nh_batch_slice(scratch, batch, first, nh_min(step, batch->row_count - first), &piece, err));
        NH_TRY(write_chunks(writer, &piece, nh_batch_bytes(&piece), err));
        nh_arena_rewind(scratch, mark);
    }
    return NH_OK;
}

static nh_status write_chunks(nh_chunk_writer *writer, const nh_batch *batch, size_t bytes, nh_error *err) {
    if (batch->row_count > 1 && bytes > writer->chunk_bytes / 2 * 3)
        return write_pieces(writer, batch, bytes / writer->chunk_bytes + 1, err);
    if (writer->observe)
        NH_TRY(writer->observe(writer->observer, writer->partition, batch, bytes, err));
    NH_TRY(nh_spool_append(writer->spool, writer->partition, batch, err));
    writer->written.chunk_count++;
    writer->written.rows += batch->row_count;
    writer->written.bytes += bytes;
    return NH_OK;
}

nh_status nh_chunk_writer_flush(nh_chunk_writer *writer, nh_error *err) {
    if (!writer->pending || nh_builder_batch(writer->pending)->row_count == 0)
        return NH_OK;
    size_t bytes = nh_builder_bytes(writer->pending);
    NH_TRY(write_chunks(writer, nh_builder_batch(writer->pending), bytes, err));
    /* Otherwise a skewed shuffle would leave every partition's builder as large as a whole batch. */
    if (bytes > 2 * writer->chunk_bytes)
        nh_chunk_writer_free(writer);
    else
        nh_builder_clear(writer->pending);
    return NH_OK;
}

nh_status nh_chunk_writer_add(nh_chunk_writer *writer, const nh_batch *batch, const uint32_t *rows, size_t count,
                              nh_error *err) {
    size_t bytes = rows ? 0 : nh_batch_bytes(batch);
    size_t waiting = writer->pending ? nh_builder_bytes(writer->pending) : 0;
    if (bytes >= writer->chunk_bytes / 3 && (waiting == 0 || waiting >= writer->chunk_bytes / 16)) {
        NH_TRY(nh_chunk_writer_flush(writer, err));
        return write_chunks(writer, batch, bytes, err);
    }
    if (!writer->pending)
        NH_TRY(
            nh_builder_new(writer->task->host->task_budget, writer->types, batch->column_count, &writer->pending, err));
    NH_TRY(nh_builder_append(writer->pending, batch, rows, count, err));
    bool is_full = nh_builder_bytes(writer->pending) >= writer->chunk_bytes / 3 * 2 ||
                   nh_builder_batch(writer->pending)->row_count >= MAX_CHUNK_ROWS;
    return is_full ? nh_chunk_writer_flush(writer, err) : NH_OK;
}

void nh_chunk_writer_free(nh_chunk_writer *writer) {
    nh_builder_free(writer->pending);
    writer->pending = NULL;
}

nh_status nh_chunk_writers_new(nh_task *task, nh_columns columns, nh_spool *spool, size_t count, nh_chunk_writer **out,
                               nh_error *err) {
    nh_chunk_writer writer;
    NH_TRY(nh_chunk_writer_open(task, columns, spool, count, &writer, err));
    NH_TAKE(task->eval.arena, *out, count, err);
    for (; writer.partition < count; writer.partition++)
        (*out)[writer.partition] = writer;
    return NH_OK;
}

nh_status nh_rows_by_route(nh_arena *arena, const uint64_t *routes, size_t row_count, size_t route_count,
                           uint32_t **out_rows, uint32_t **out_ends, nh_error *err) {
    uint32_t *ends, *rows;
    NH_NEW(arena, ends, route_count + 1, err);
    NH_TAKE(arena, rows, row_count, err);
    for (size_t i = 0; i < row_count; i++)
        ends[routes[i] + 1]++;
    for (size_t i = 1; i < route_count; i++)
        ends[i] += ends[i - 1];
    for (size_t i = 0; i < row_count; i++)
        rows[ends[routes[i]]++] = (uint32_t)i;
    *out_rows = rows;
    *out_ends = ends;
    return NH_OK;
}

nh_status nh_chunk_writers_scatter(nh_chunk_writer *writers, size_t count, const nh_batch *batch,
                                   const uint64_t *routes, nh_error *err) {
    uint32_t *rows, *ends;
    NH_TRY(nh_rows_by_route(&writers->task->scratch, routes, batch->row_count, count, &rows, &ends, err));
    for (size_t i = 0, first = 0; i < count; first = ends[i++])
        if (ends[i] > first)
            NH_TRY(nh_chunk_writer_add(&writers[i], batch, rows + first, ends[i] - first, err));
    return NH_OK;
}

void nh_chunk_writers_free(nh_chunk_writer *writers, size_t count) {
    for (size_t i = 0; writers && i < count; i++)
        nh_chunk_writer_free(&writers[i]);
}

static nh_status sink_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    return nh_chunk_writer_add(&((nh_chunk_sink *)consumer)->writer, batch, NULL, batch->row_count, err);
}

nh_status nh_chunk_sink_open(nh_task *task, nh_columns columns, nh_spool *spool, nh_chunk_sink *out, nh_error *err) {
    out->consumer = (nh_consumer){.push = sink_push};
    return nh_chunk_writer_open(task, columns, spool, 1, &out->writer, err);
}
