/* writer.c: gathers rows into row groups, writes each once it is full, and ends the file with its footer. */
#include "data/gather.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/write/shred.h"

enum {
    /* A column takes rows in pieces of at most this size, since pages end only between pieces. */
    PIECE_BYTES = 2 << 20,
    MOST_CELL_BYTES = NH_MAX_STRING_BYTES + PIECE_BYTES,
    /* However short memory is. Smaller row groups would be mostly headers. */
    LEAST_GROUP_BYTES = 256 << 10,
    /* A row group also ends for a column to get a dictionary, since readers expect the pages that use one first. */
    LEAST_ROWS_BEFORE_CHANGE = 96 << 10,
    /* Buffers may be twice as large as what they hold, and writers have a quarter of a task's budget. */
    BUDGET_SHARE = 8,
    /* Roomy dictionaries are quicker only while they stay in the cache and leave the budget to the rows. */
    MOST_ROOMY_COLUMNS = 32,
    ROOMY_COLUMN_BYTES = 512 << 10,
    GATHERED_WRITE_BYTES = 32 << 10,
};

typedef struct {
    nh_writer writer;
    const nh_type *schema;
    nh_sink *sink;
    nh_budget *budget;
    nh_arena arena;
    nh_pqw_shared shared;
    nh_pqw_column *columns;
    size_t column_count;
    size_t group_rows, group_count, file_rows;
    uint64_t offset; /* Of the end of the file, with what is unwritten. */
    nh_bytes unwritten;
    nh_bytes groups; /* The RowGroup of each that has ended. */
} parquet_writer;

static nh_status write_unwritten(parquet_writer *self, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->unwritten, err));
    size_t size = self->unwritten.size;
    self->unwritten.size = 0;
    return size > 0 ? self->sink->write(self->sink, self->unwritten.data, size, err) : NH_OK;
}

static nh_status put_bytes(parquet_writer *self, const char *bytes, size_t size, nh_error *err) {
    self->offset += size;
    if (size >= GATHERED_WRITE_BYTES) {
        NH_TRY(write_unwritten(self, err));
        return self->sink->write(self->sink, bytes, size, err);
    }
    nh_bytes_append(&self->unwritten, bytes, size);
    return self->unwritten.size >= 4 * GATHERED_WRITE_BYTES ? write_unwritten(self, err) : NH_OK;
}

static nh_status put_pages(parquet_writer *self, nh_arena *scratch, nh_pqw_column *column, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(scratch);
    NH_TRY(nh_pqw_column_end_chunk(column, scratch, err));
    nh_arena_rewind(scratch, mark);
    column->chunk.offset = self->offset;
    for (const nh_pqw_page *page = column->chunk.first_page; page; page = page->next)
        NH_TRY(put_bytes(self, page->bytes, page->size, err));
    return NH_OK;
}

static nh_status put_bloom(parquet_writer *self, nh_arena *scratch, nh_pqw_column *column, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(scratch);
    nh_bytes *stored = &self->shared.stored;
    stored->size = 0;
    NH_TRY(nh_pqw_bloom_put(&column->bloom, scratch, stored, err));
    nh_arena_rewind(scratch, mark);
    column->chunk.bloom_offset = self->offset;
    column->chunk.bloom_bytes = stored->size;
    return put_bytes(self, stored->data, stored->size, err);
}

static nh_status end_group(parquet_writer *self, nh_arena *scratch, nh_error *err) {
    uint64_t start = self->offset, plain_bytes = 0;
    for (size_t i = 0; i < self->column_count; i++)
        NH_TRY(put_pages(self, scratch, &self->columns[i], err));
    uint64_t stored_bytes = self->offset - start;
    nh_pqw_struct group = {.out = &self->groups};
    nh_pqw_list(&group, NH_PQ_GROUP_CHUNKS, NH_THRIFT_STRUCT, self->column_count);
    for (nh_pqw_column *column = self->columns; column < self->columns + self->column_count; column++) {
        NH_TRY(put_bloom(self, scratch, column, err));
        plain_bytes += column->chunk.plain_bytes;
        nh_pqw_column_put_chunk(column, &self->groups);
    }
    nh_pqw_i64(&group, NH_PQ_GROUP_PLAIN_BYTES, (int64_t)plain_bytes);
    nh_pqw_i64(&group, NH_PQ_GROUP_ROWS, (int64_t)self->group_rows);
    nh_pqw_i64(&group, NH_PQ_GROUP_OFFSET, (int64_t)start);
    nh_pqw_i64(&group, NH_PQ_GROUP_STORED_BYTES, (int64_t)stored_bytes);
    nh_pqw_end(&group);
    self->file_rows += self->group_rows;
    self->group_rows = 0;
    self->group_count++;
    nh_arena_reset(&self->shared.pages);
    return nh_bytes_check(&self->groups, err);
}

static void free_buffers(parquet_writer *self) {
    for (size_t i = 0; i < self->column_count; i++)
        nh_pqw_column_free(&self->columns[i]);
    nh_arena_free(&self->shared.pages);
    nh_bytes_free(&self->shared.header);
    nh_bytes_free(&self->shared.stored);
}

static nh_status end_group_if_full(parquet_writer *self, nh_arena *scratch, nh_error *err) {
    size_t bytes = 0;
    bool gains_dictionary = false;
    for (size_t i = 0; i < self->column_count; i++) {
        bytes += nh_pqw_column_bytes(&self->columns[i]);
        gains_dictionary |= self->columns[i].chunk.began_to_repeat && self->group_rows >= LEAST_ROWS_BEFORE_CHANGE;
    }
    bool lacks_memory = self->budget && bytes >= LEAST_GROUP_BYTES &&
                        (bytes >= self->budget->limit / BUDGET_SHARE || !nh_budget_fits(self->budget, bytes));
    if (lacks_memory || gains_dictionary || bytes >= self->shared.settings.group_bytes ||
        self->group_rows == self->shared.settings.group_rows)
        NH_TRY(end_group(self, scratch, err));
    if (lacks_memory)
        free_buffers(self);
    return NH_OK;
}

/* Takes at most `count` rows from `first` on: as many as no column is too large for, but at least one. */
static nh_status take_piece(const parquet_writer *self, nh_arena *scratch, const nh_batch *batch, size_t first,
                            size_t count, nh_batch *piece, nh_error *err) {
    NH_TRY(nh_batch_slice(scratch, batch, first, count, piece, err));
    for (size_t i = 0; i < piece->column_count; i++) {
        size_t bytes =
            piece->columns[i].type->layout >= NH_LAYOUT_STRING ? nh_vector_copy_bytes(&piece->columns[i]) : 0;
        if (count > 1 && bytes > PIECE_BYTES)
            return take_piece(self, scratch, batch, first, nh_max(count * PIECE_BYTES / bytes / 2, 1), piece, err);
        if (bytes > MOST_CELL_BYTES)
            return nh_fail(err, "LIMIT_EXCEEDED", "one row of \"%s\" is over the limit of 1 GiB for Parquet",
                           self->schema->fields[i].name);
    }
    return NH_OK;
}

static nh_status write_rows(nh_writer *writer, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    parquet_writer *self = (parquet_writer *)writer;
    for (size_t first = 0, most = NH_BATCH_ROWS; first < batch->row_count;) {
        nh_arena_mark mark = nh_arena_here(scratch);
        size_t count =
            nh_min(batch->row_count - first, nh_min(most, self->shared.settings.group_rows - self->group_rows));
        nh_batch piece;
        NH_TRY(take_piece(self, scratch, batch, first, count, &piece, err));
        nh_pqw_column *next = self->columns;
        for (size_t i = 0; i < piece.column_count; i++) {
            nh_arena_mark before_column = nh_arena_here(scratch);
            NH_TRY(nh_pqw_shred(scratch, &piece.columns[i], &next, err));
            nh_arena_rewind(scratch, before_column);
        }
        first += piece.row_count;
        most = piece.row_count < count ? piece.row_count : nh_min(2 * most, NH_BATCH_ROWS);
        self->group_rows += piece.row_count;
        NH_TRY(end_group_if_full(self, scratch, err));
        nh_arena_rewind(scratch, mark);
    }
    return NH_OK;
}

static nh_status put_footer(parquet_writer *self, nh_arena *scratch, nh_bytes *out, nh_error *err) {
    nh_pqw_struct file = {.out = out};
    nh_pqw_i32(&file, NH_PQ_FILE_VERSION, 1);
    nh_pqw_put_schema(&file, self->schema);
    nh_pqw_i64(&file, NH_PQ_FILE_ROWS, (int64_t)self->file_rows);
    nh_pqw_list(&file, NH_PQ_FILE_GROUPS, NH_THRIFT_STRUCT, self->group_count);
    nh_bytes_append(out, self->groups.data, self->groups.size);
    NH_TRY(nh_pqw_put_spark_pairs(&file, scratch, self->schema, err));
    nh_pqw_binary(&file, NH_PQ_FILE_CREATED_BY, nh_slice_of("nohassle version " NH_VERSION));
    nh_pqw_list(&file, NH_PQ_FILE_ORDERS, NH_THRIFT_STRUCT, self->column_count);
    for (size_t i = 0; i < self->column_count; i++) {
        nh_pqw_struct order = {.out = out};
        nh_pqw_empty_struct(&order, NH_PQ_ORDER_OF_TYPE);
        nh_pqw_end(&order);
    }
    nh_pqw_end(&file);
    return NH_OK;
}

static nh_status finish(nh_writer *writer, nh_error *err) {
    parquet_writer *self = (parquet_writer *)writer;
    if (self->group_rows > 0)
        NH_TRY(end_group(self, &self->arena, err));
    size_t start = self->unwritten.size;
    NH_TRY(put_footer(self, &self->arena, &self->unwritten, err));
    size_t size = self->unwritten.size - start;
    if (size > INT32_MAX)
        return nh_fail(err, "LIMIT_EXCEEDED",
                       "the footer of a Parquet file would be over 2 GiB; write larger row groups");
    nh_bytes_append(&self->unwritten, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    nh_bytes_put(&self->unwritten, NH_PQ_MAGIC);
    return write_unwritten(self, err);
}

static void close_writer(nh_writer *writer) {
    parquet_writer *self = (parquet_writer *)writer;
    free_buffers(self);
    nh_bytes_free(&self->unwritten);
    nh_bytes_free(&self->groups);
    nh_arena_free(&self->arena);
    nh_free(self);
}

typedef struct {
    nh_pqw_settings settings;
    nh_pqw_leaf *leaves;
    nh_pqw_bloom *blooms;
    size_t leaf_count;
} file_plan;

static nh_status plan_file(nh_arena *arena, const nh_type *schema, nh_options options, file_plan *out, nh_error *err) {
    NH_TRY(nh_pqw_check_schema(schema, err));
    NH_TRY(nh_pqw_list_leaves(arena, schema, &out->leaves, &out->leaf_count, err));
    NH_TRY(nh_pqw_bloom_plan(arena, &options, out->leaves, out->leaf_count, &out->blooms, err));
    return nh_pqw_parse_settings(options, &out->settings, err);
}

static nh_status start_file(parquet_writer *self, nh_options options, nh_error *err) {
    file_plan plan;
    NH_TRY(plan_file(&self->arena, self->schema, options, &plan, err));
    size_t count = plan.leaf_count;
    self->shared.settings = plan.settings;
    NH_TAKE(&self->arena, self->columns, count, err);
    self->shared.has_compact_dictionaries =
        count > MOST_ROOMY_COLUMNS || (self->budget && self->budget->limit / BUDGET_SHARE < count * ROOMY_COLUMN_BYTES);
    for (size_t i = 0; i < count; i++)
        self->columns[i] = nh_pqw_column_empty(plan.leaves[i], plan.blooms[i], &self->shared);
    self->column_count = count;
    return put_bytes(self, NH_PQ_MAGIC, NH_PQ_MAGIC_SIZE, err);
}

nh_status nh_pq_check_write(const nh_type *schema, nh_options options, nh_error *err) {
    nh_arena arena = nh_arena_empty(NULL);
    file_plan plan;
    nh_status status = plan_file(&arena, schema, options, &plan, err);
    nh_arena_free(&arena);
    return status;
}

nh_status nh_pq_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    nh_bytes bytes = {.budget = request->budget};
    nh_arena arena = nh_arena_empty(request->budget);
    parquet_writer *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (parquet_writer){.writer = {.write = write_rows, .finish = finish, .close = close_writer},
                             .schema = request->schema,
                             .sink = request->sink,
                             .budget = request->budget,
                             .arena = arena,
                             .shared = {.pages = arena, .header = bytes, .stored = bytes},
                             .unwritten = bytes,
                             .groups = bytes};
    if (start_file(self, request->options, err) != NH_OK) {
        close_writer(&self->writer);
        return NH_FAILED;
    }
    *out = &self->writer;
    return NH_OK;
}
