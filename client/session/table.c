/* table.c: see table.h. */
#include "session/table.h"
#include "data/print.h"
#include <inttypes.h>
#include <utf8proc.h>

enum { MIN_WIDTH = 3, FLUSH_BYTES = 1 << 16 };

typedef struct {
    size_t column_count;
    size_t *widths;
    nh_bytes cells; /* Row after row, the header first. Each ends in a line feed, which escaping keeps out of them. */
    uint64_t row_count;
    bool has_more;
    nh_arena scratch;
    nh_bytes lines;
} table;

static size_t display_width(nh_slice text) {
    size_t width = 0;
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.data + i, text.size - i, &code);
        width += length > 1 ? utf8proc_charwidth(code) : 1;
        i += length > 1 ? length : 1;
    }
    return width;
}

/* Control characters would break the layout, or be obeyed by the terminal. */
static void put_escaped(nh_bytes *out, nh_slice text) {
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = text.data[i];
        if (byte >= ' ')
            continue;
        nh_bytes_append(out, text.data + start, i - start);
        start = i + 1;
        if (byte >= '\a' && byte <= '\r')
            nh_bytes_printf(out, "\\%c", "abtnvfr"[byte - '\a']);
        else
            nh_bytes_printf(out, "\\x%02x", byte);
    }
    nh_bytes_append(out, text.data + start, text.size - start);
}

static void put_hex(nh_bytes *out, nh_slice bytes) {
    nh_bytes_put(out, "[");
    for (size_t i = 0; i < bytes.size; i++)
        nh_bytes_printf(out, "%s%02X", i ? " " : "", (unsigned char)bytes.data[i]);
    nh_bytes_put(out, "]");
}

static nh_status add_cell(table *self, size_t column, nh_slice value, bool binary, nh_error *err) {
    size_t start = self->cells.size;
    (binary ? put_hex : put_escaped)(&self->cells, value);
    nh_bytes_put(&self->cells, "\n");
    NH_TRY(nh_bytes_check(&self->cells, err));
    size_t width = display_width((nh_slice){self->cells.data + start, self->cells.size - start - 1});
    self->widths[column] = nh_max(self->widths[column], nh_max(width, MIN_WIDTH));
    return NH_OK;
}

static nh_status add_rows(table *self, const nh_batch *batch, size_t count, nh_error *err) {
    nh_arena_reset(&self->scratch);
    nh_vector *texts;
    NH_NEW(&self->scratch, texts, self->column_count, err);
    for (size_t i = 0; i < self->column_count; i++) {
        texts[i] = batch->columns[i];
        if (texts[i].type->kind != NH_BINARY)
            NH_TRY(nh_print_vector(&self->scratch, &batch->columns[i], NULL, &texts[i], err));
    }
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < self->column_count; i++) {
            bool valid = nh_valid(texts[i].validity, row);
            nh_slice value = valid ? nh_string_slice((const nh_string *)texts[i].values + row) : nh_slice_of("NULL");
            NH_TRY(add_cell(self, i, value, valid && texts[i].type->kind == NH_BINARY, err));
        }
    self->row_count += count;
    return NH_OK;
}

static nh_status read_rows(table *self, nh_result *result, uint64_t row_limit, nh_error *err) {
    for (size_t i = 0; i < self->column_count; i++)
        NH_TRY(add_cell(self, i, nh_slice_of(nh_result_schema(result)->fields[i].name), false, err));
    for (;;) {
        nh_chunk *chunk;
        NH_TRY(nh_result_next(result, &chunk, err));
        if (!chunk)
            return NH_OK;
        const nh_batch *batch = nh_chunk_batch(chunk);
        size_t count = nh_min(batch->row_count, row_limit - self->row_count);
        self->has_more |= count < batch->row_count;
        NH_TRY(add_rows(self, batch, count, err));
    }
}

static void put_repeated(nh_bytes *out, char character, size_t count) {
    char *room = nh_bytes_reserve(out, count);
    if (room) {
        memset(room, character, count);
        out->size += count;
    }
}

static void put_rule(table *self) {
    for (size_t i = 0; i < self->column_count; i++) {
        nh_bytes_put(&self->lines, "+");
        put_repeated(&self->lines, '-', self->widths[i]);
    }
    nh_bytes_put(&self->lines, self->column_count > 0 ? "+\n" : "++\n");
}

/* Returns the start of the next row. */
static const char *put_row(table *self, const char *cell) {
    for (size_t i = 0; i < self->column_count; i++) {
        nh_slice text = {cell, (const char *)rawmemchr(cell, '\n') - cell};
        nh_bytes_put(&self->lines, "|");
        nh_bytes_append(&self->lines, text.data, text.size);
        put_repeated(&self->lines, ' ', self->widths[i] - display_width(text));
        cell += text.size + 1;
    }
    nh_bytes_put(&self->lines, self->column_count > 0 ? "|\n" : "||\n");
    return cell;
}

static nh_status flush_lines(table *self, nh_sink *sink, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->lines, err));
    NH_TRY(sink->write(sink, self->lines.data, self->lines.size, err));
    self->lines.size = 0;
    return NH_OK;
}

static nh_status write_table(table *self, nh_result *result, uint64_t row_limit, nh_sink *sink, nh_error *err) {
    NH_TRY(nh_check_allocated(self->widths, err));
    NH_TRY(read_rows(self, result, row_limit, err));
    put_rule(self);
    const char *next = put_row(self, self->cells.data);
    put_rule(self);
    for (uint64_t row = 0; row < self->row_count; row++) {
        next = put_row(self, next);
        if (self->lines.size >= FLUSH_BYTES)
            NH_TRY(flush_lines(self, sink, err));
    }
    put_rule(self);
    if (self->has_more)
        nh_bytes_printf(&self->lines, "only showing top %" PRIu64 " row%s\n", row_limit, row_limit == 1 ? "" : "s");
    NH_TRY(flush_lines(self, sink, err));
    return sink->finish(sink, err);
}

nh_status nh_write_table(nh_result *result, uint64_t row_limit, nh_sink *sink, nh_error *err) {
    table self = {.column_count = nh_result_schema(result)->field_count, .scratch = nh_arena_empty(NULL)};
    self.widths = nh_allocate_zeroed(NULL, (self.column_count + 1) * sizeof *self.widths);
    nh_status status = write_table(&self, result, row_limit, sink, err);
    nh_free(self.widths);
    nh_bytes_free(&self.cells);
    nh_bytes_free(&self.lines);
    nh_arena_free(&self.scratch);
    return status;
}
