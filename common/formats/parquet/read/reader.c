/* reader.c: reads the rows of a split. A file's rows are taken to lie evenly along its bytes, and a row group, or a
 * piece of a large one, belongs to the split that has its middle row. */
#include "data/select.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/read/kept_footers.h"
#include "formats/parquet/read/match.h"
#include "formats/parquet/read/prune.h"
#include "formats/parquet/read/settings.h"

enum {
    /* Each piece may expand pages that others do too, so groups are divided only if they are few and large. */
    LEAST_DIVIDED_BYTES = 8 << 20,
    ENOUGH_PIECES = 16,
    /* After a batch in which few rows fail, so many are not tested. */
    REST_BATCHES = 16,
    /* After one in which few pass, so many times the rows are read at once. */
    SPARSE_FACTOR = 4,
};

typedef struct {
    nh_pq_field_reader field;
    nh_pq_sieve sieve;
} wanted_column;

typedef struct {
    nh_reader reader;
    nh_read_request request;
    nh_arena arena;
    nh_pq_footer footer;
    wanted_column *columns;
    nh_pq_stored_chunk *chunks;
    bool has_lists, has_sieves, is_sparse;
    size_t next_group, step_rows, rest_left;
    uint64_t rows_before; /* The next group. */
    uint64_t rows_left;   /* Of the current group, for this split. */
    const char *current;  /* The column that an error is about, or NULL. */
} parquet_reader;

static nh_status name_place(const parquet_reader *self, nh_status status, nh_error *err) {
    if (status != NH_OK && self->current)
        nh_error_prefix(err, "cannot read the column \"%s\" of \"%s\": ", self->current, self->request.source->name);
    else if (status != NH_OK)
        nh_error_prefix(err, "cannot read \"%s\": ", self->request.source->name);
    return status;
}

static const nh_field *turn_to(parquet_reader *self, size_t column) {
    const nh_field *field = &self->request.dataset->schema->fields[self->request.columns[column]];
    self->current = field->name;
    return field;
}

static uint64_t offset_of_row(const parquet_reader *self, uint64_t row) {
    return (uint64_t)((nh_uint128)row * self->request.source->size / self->footer.row_count);
}

/* Every task of a scan must come to the same number. Rows of lists cannot be skipped cheaply. */
static size_t count_pieces(const parquet_reader *self, uint64_t row_count) {
    uint64_t bytes = offset_of_row(self, row_count);
    uint64_t groups_like_it = self->footer.row_count / row_count * self->request.dataset->file_count;
    size_t count = 1;
    while (!self->has_lists && bytes / count >= LEAST_DIVIDED_BYTES && groups_like_it * count < ENOUGH_PIECES)
        count *= 2;
    return count;
}

/* Sets `rows_left` to the split's rows of the next group, and returns the first of them. */
static uint64_t find_own_rows(parquet_reader *self, uint64_t row_count) {
    size_t count = count_pieces(self, row_count);
    uint64_t first = 0;
    for (size_t piece = 0; piece < count; piece++) {
        uint64_t start = row_count * piece / count, end = row_count * (piece + 1) / count;
        uint64_t middle = offset_of_row(self, self->rows_before + (start + end) / 2);
        if (middle < self->request.split.start)
            first = end;
        else if (middle < self->request.split.end)
            self->rows_left += end - start;
    }
    self->rows_before += row_count;
    return first;
}

/* The position among the wanted columns of the one that is tested, or their count. */
static size_t find_tested(const nh_read_request *request, const nh_column_test *test) {
    size_t low = 0, high = request->column_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (request->columns[middle] < test->column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < request->column_count && request->columns[low] == test->column ? low : request->column_count;
}

static const nh_pq_stored_chunk *chunk_of(const parquet_reader *self, const nh_pq_column_reader *column) {
    return &self->chunks[column->decoder.leaf->position];
}

static bool group_may_pass(const parquet_reader *self, nh_arena *scratch) {
    nh_arena_mark mark = nh_arena_here(scratch);
    bool may_pass = true;
    for (size_t i = 0; may_pass && i < self->request.tests.count; i++) {
        const nh_column_test *test = &self->request.tests.items[i];
        size_t tested = find_tested(&self->request, test);
        if (tested == self->request.column_count)
            continue;
        const nh_pq_column_reader *column = self->columns[tested].field.guide;
        may_pass =
            column ? nh_pq_chunk_may_pass(column, chunk_of(self, column), test, scratch) : test->kind == NH_IS_NULL;
    }
    nh_arena_rewind(scratch, mark);
    return may_pass;
}

static nh_status start_columns(parquet_reader *self, uint64_t row_count, uint64_t first_row, nh_error *err) {
    self->step_rows = SIZE_MAX;
    for (size_t i = 0; i < self->request.column_count; i++) {
        const nh_pq_field_reader *field = &self->columns[i].field;
        turn_to(self, i);
        self->columns[i].sieve.verdicts = NULL;
        for (size_t j = 0; j < field->column_count; j++) {
            nh_pq_column_reader *column = field->columns[j];
            NH_TRY(nh_pq_column_start(column, chunk_of(self, column), row_count, err));
            column->rows_to_skip = first_row;
            self->step_rows = nh_min(self->step_rows, column->step_rows);
        }
    }
    return NH_OK;
}

/* Leaves `rows_left` at zero if the split has no more. */
static nh_status find_rows(parquet_reader *self, nh_arena *scratch, nh_error *err) {
    const nh_split *split = &self->request.split;
    while (self->rows_left == 0 && self->next_group < self->footer.group_count) {
        const nh_pq_row_group *group = &self->footer.groups[self->next_group++];
        uint64_t first = group->row_count > 0 ? find_own_rows(self, group->row_count) : 0;
        if (self->rows_left == 0)
            continue;
        self->current = NULL;
        NH_TRY(nh_pq_chunks_read(&self->footer, group, self->chunks, err));
        if (group_may_pass(self, scratch))
            NH_TRY(start_columns(self, group->row_count, first, err));
        else
            self->rows_left = 0;
    }
    uint64_t reached = self->rows_left > 0 ? offset_of_row(self, self->rows_before - self->rows_left) : split->end;
    reached = nh_min(nh_max(reached, split->start), nh_min(split->end, self->request.source->size));
    self->reader.bytes_read = reached - split->start;
    return NH_OK;
}

static nh_status read_column(parquet_reader *self, nh_arena *scratch, size_t column, nh_batch *batch, nh_error *err) {
    turn_to(self, column);
    return nh_pq_field_read(&self->columns[column].field, scratch, batch->row_count, &batch->columns[column], err);
}

/* Reads the tested columns, until no row is left. *rows stays NULL if too many pass for it to pay to drop the rest. */
static nh_status sift(parquet_reader *self, nh_arena *scratch, nh_batch *batch, uint32_t **rows, size_t *count,
                      nh_error *err) {
    nh_vector passes;
    NH_TRY(nh_vector_new(scratch, nh_type_of(NH_BOOLEAN), batch->row_count, &passes, err));
    memset(passes.values, 1, passes.count);
    for (size_t i = 0; i < batch->column_count; i++) {
        wanted_column *column = &self->columns[i];
        if (column->sieve.test_count == 0 || !memchr(passes.values, 1, passes.count))
            continue;
        NH_TRY(read_column(self, scratch, i, batch, err));
        NH_TRY(nh_pq_sieve_apply(&column->sieve, column->field.guide, &batch->columns[i], passes.values, err));
    }
    NH_TAKE(scratch, *rows, passes.count, err);
    *count = nh_select_true(&passes, *rows);
    self->is_sparse = *count <= passes.count / SPARSE_FACTOR;
    if (*count > passes.count - passes.count / 4) {
        self->rest_left = REST_BATCHES;
        *rows = NULL;
        *count = passes.count;
    }
    return NH_OK;
}

/* It may leave no row. */
static nh_status read_step(parquet_reader *self, nh_arena *scratch, nh_batch *out, nh_error *err) {
    size_t usual = self->request.batch_rows * (self->is_sparse ? SPARSE_FACTOR : 1);
    size_t step = nh_min(nh_min(usual, self->step_rows), self->rows_left), count = step;
    uint32_t *rows = NULL;
    self->rows_left -= step;
    NH_TRY(nh_batch_new(scratch, self->request.column_count, step, out, err));
    if (self->rest_left > 0)
        self->rest_left--;
    else if (self->has_sieves)
        NH_TRY(sift(self, scratch, out, &rows, &count, err));
    for (size_t i = 0; i < out->column_count; i++) {
        const nh_pq_field_reader *field = &self->columns[i].field;
        bool is_read = out->columns[i].type != NULL;
        for (size_t j = 0; count == 0 && !is_read && j < field->column_count; j++)
            field->columns[j]->rows_to_skip += step;
        if (count > 0 && !is_read)
            NH_TRY(read_column(self, scratch, i, out, err));
        if (count > 0)
            NH_TRY(nh_vector_select(scratch, &out->columns[i], rows, count, &out->columns[i], err));
    }
    out->row_count = count;
    return NH_OK;
}

static nh_status read_batch(parquet_reader *self, nh_arena *scratch, nh_batch *out, nh_error *err) {
    for (nh_arena_mark mark = nh_arena_here(scratch);; nh_arena_rewind(scratch, mark)) {
        NH_TRY(find_rows(self, scratch, err));
        if (self->rows_left == 0) {
            self->reader.seam.next = self->request.split.end;
            return nh_batch_new(scratch, self->request.column_count, 0, out, err);
        }
        NH_TRY(read_step(self, scratch, out, err));
        if (out->row_count > 0)
            return NH_OK;
    }
}

static nh_status read_rows(nh_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    parquet_reader *self = (parquet_reader *)reader;
    return name_place(self, read_batch(self, scratch, out, err), err);
}

static void close_reader(nh_reader *reader) {
    parquet_reader *self = (parquet_reader *)reader;
    nh_arena_free(&self->arena);
    nh_free(self);
}

static nh_status add_sieves(parquet_reader *self, nh_error *err) {
    for (size_t i = 0; i < self->request.tests.count; i++) {
        const nh_column_test *test = &self->request.tests.items[i];
        size_t tested = find_tested(&self->request, test);
        if (tested == self->request.column_count || !self->columns[tested].field.guide || !nh_pq_is_cheap(test))
            continue;
        nh_pq_sieve *sieve = &self->columns[tested].sieve;
        NH_PUSH(&self->arena, sieve->tests, sieve->test_count, *test, err);
        self->has_sieves = true;
    }
    return NH_OK;
}

static nh_status start_reading(parquet_reader *self, nh_error *err) {
    const nh_read_request *request = &self->request;
    const nh_pq_node *root = &self->footer.schema.root;
    nh_pq_file file = {.arena = &self->arena, .source = request->source, .footer = &self->footer};
    nh_pq_read_settings settings;
    size_t *positions;
    NH_TRY(nh_pq_read_settings_parse(request->dataset->options, &settings, err));
    NH_TRY(nh_pq_footer_get(&self->arena, &request->dataset->files[request->split.file], request->source, &self->footer,
                            err));
    nh_pq_settle_calendars(&settings, request->zone, &file);
    NH_TRY(nh_pq_pair_fields(&self->arena, request->dataset->schema, root->type, &positions, err));
    NH_TAKE(&self->arena, self->chunks, self->footer.schema.leaf_count, err);
    NH_NEW(&self->arena, self->columns, request->column_count, err);
    for (size_t i = 0; i < request->column_count; i++) {
        nh_pq_field_reader *field = &self->columns[i].field;
        size_t position = positions[request->columns[i]];
        const nh_pq_node *node = position == NH_PQ_UNPAIRED ? NULL : &root->children[position];
        NH_TRY(nh_pq_field_open(&file, node, turn_to(self, i)->type, field, err));
        for (size_t j = 0; j < field->column_count; j++)
            self->has_lists |= field->columns[j]->conversion.node->levels.repetition > 0;
    }
    return add_sieves(self, err);
}

nh_status nh_pq_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err) {
    parquet_reader *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (parquet_reader){.reader = {read_rows, close_reader, {request->split.start, NH_UNKNOWN_OFFSET}, 0},
                             .request = *request,
                             .arena = nh_arena_empty(request->budget)};
    if (name_place(self, start_reading(self, err), err) != NH_OK) {
        close_reader(&self->reader);
        return NH_FAILED;
    }
    *out = &self->reader;
    return NH_OK;
}
