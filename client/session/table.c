/* table.c: see table.h. */
#include "session/table.h"
#include "data/calendar.h"
#include "data/print.h"
#include <inttypes.h>
#include <utf8proc.h>

enum { MIN_WIDTH = 3, FLUSH_BYTES = 1 << 16 };

typedef struct {
    nh_table_style style;
    size_t column_count;
    size_t *widths;
    size_t name_width, value_width; /* Of the vertical layout. */
    nh_bytes cells; /* Row after row, the header first. Each ends in a line feed, which escaping keeps out of them. */
    const char *header; /* Once all the cells are read. */
    uint64_t row_count;
    bool has_more;
    nh_bytes value, lines;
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

/* The offset after so many characters, or the size if there are fewer. */
static size_t skip_characters(nh_slice text, size_t count) {
    size_t offset = 0;
    while (offset < text.size && ((text.data[offset] & 0xc0) == 0x80 || count-- > 0))
        offset++;
    return offset;
}

static void cut_cell(nh_bytes *cells, size_t start, size_t most) {
    static const char dots[] = "...";
    if (most == 0 || cells->size == start)
        return;
    nh_slice text = {cells->data + start, cells->size - start};
    if (skip_characters(text, most) == text.size)
        return;
    bool has_room = most > strlen(dots);
    cells->size = start + skip_characters(text, has_room ? most - strlen(dots) : most);
    nh_bytes_put(cells, has_room ? dots : "");
}

static nh_status add_cell(table *self, size_t column, nh_slice value, size_t most, nh_error *err) {
    size_t start = self->cells.size;
    put_escaped(&self->cells, value);
    cut_cell(&self->cells, start, most);
    nh_bytes_put(&self->cells, "\n");
    NH_TRY(nh_bytes_check(&self->cells, err));
    size_t width = display_width((nh_slice){self->cells.data + start, self->cells.size - start - 1});
    self->widths[column] = nh_max(self->widths[column], nh_max(width, MIN_WIDTH));
    return NH_OK;
}

/* A warehouse's infinite dates and timestamps are the ends of their types. */
static void put_value(table *self, const nh_vector *column, size_t row) {
    bool is_time = nh_type_is_datetime(column->type) && !nh_vector_is_null(column, row);
    int64_t time = is_time ? nh_int_load(column->type->layout, column->values, row) : 0;
    if (column->type->kind == NH_DATE ? nh_is_infinite_date((int32_t)time) : nh_is_infinite_time(time))
        nh_bytes_put(&self->value, time > 0 ? "infinity" : "-infinity");
    else
        nh_print_shown(column, row, self->style.zone, &self->value);
}

static nh_status add_rows(table *self, const nh_batch *batch, size_t count, nh_error *err) {
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < self->column_count; i++) {
            self->value.size = 0;
            put_value(self, &batch->columns[i], row);
            NH_TRY(nh_bytes_check(&self->value, err));
            nh_slice text = {self->value.size > 0 ? self->value.data : "", self->value.size};
            NH_TRY(add_cell(self, i, text, self->style.truncate, err));
        }
    self->row_count += count;
    return NH_OK;
}

static nh_status read_rows(table *self, nh_result *result, nh_error *err) {
    nh_result_hold(result);
    for (size_t i = 0; i < self->column_count; i++)
        NH_TRY(add_cell(self, i, nh_slice_of(nh_result_schema(result)->fields[i].name), 0, err));
    for (;;) {
        nh_chunk *chunk;
        NH_TRY(nh_result_next(result, &chunk, err));
        if (!chunk)
            return NH_OK;
        const nh_batch *batch = nh_chunk_batch(chunk);
        size_t count = nh_min(batch->row_count, self->style.row_limit - self->row_count);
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

static nh_slice take_cell(const char **next) {
    nh_slice text = {*next, (const char *)rawmemchr(*next, '\n') - *next};
    *next += text.size + 1;
    return text;
}

static void put_padded(nh_bytes *out, nh_slice text, size_t width, bool to_right) {
    size_t padding = width - display_width(text);
    put_repeated(out, ' ', to_right ? padding : 0);
    nh_bytes_append(out, text.data, text.size);
    put_repeated(out, ' ', to_right ? 0 : padding);
}

static void put_grid_row(table *self, const char **next) {
    for (size_t i = 0; i < self->column_count; i++) {
        nh_bytes_put(&self->lines, "|");
        put_padded(&self->lines, take_cell(next), self->widths[i], self->style.truncate > 0);
    }
    nh_bytes_put(&self->lines, self->column_count > 0 ? "|\n" : "||\n");
}

static void put_html_row(table *self, const char *tag, const char **next) {
    static const char *const entities[UINT8_MAX + 1] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};
    nh_bytes_put(&self->lines, "<tr>");
    for (size_t i = 0; i < self->column_count; i++) {
        nh_slice text = take_cell(next);
        nh_bytes_printf(&self->lines, "<%s>", tag);
        for (size_t j = 0; j < text.size; j++) {
            const char *entity = entities[(uint8_t)text.data[j]];
            nh_bytes_append(&self->lines, entity ? entity : text.data + j, entity ? strlen(entity) : 1);
        }
        nh_bytes_printf(&self->lines, "</%s>", tag);
    }
    nh_bytes_put(&self->lines, "</tr>\n");
}

static size_t widest_cell(const char **next, uint64_t count) {
    size_t width = MIN_WIDTH;
    for (uint64_t i = 0; i < count; i++)
        width = nh_max(width, display_width(take_cell(next)));
    return width;
}

static void put_record(table *self, uint64_t row, const char **next) {
    enum { MARGINS = 5 };
    size_t start = self->lines.size, width = self->name_width + self->value_width + MARGINS;
    nh_bytes_printf(&self->lines, "-RECORD %" PRIu64, row);
    put_repeated(&self->lines, '-', width - nh_min(width, self->lines.size - start));
    nh_bytes_put(&self->lines, self->column_count > 0 ? "\n" : "\n\n");
    const char *name = self->header;
    for (size_t i = 0; i < self->column_count; i++) {
        nh_bytes_put(&self->lines, " ");
        put_padded(&self->lines, take_cell(&name), self->name_width, false);
        nh_bytes_put(&self->lines, " | ");
        put_padded(&self->lines, take_cell(next), self->value_width, false);
        nh_bytes_put(&self->lines, " \n");
    }
}

static void put_top(table *self, const char **next) {
    if (self->style.layout == NH_TABLE_GRID) {
        put_rule(self);
        put_grid_row(self, next);
        put_rule(self);
    } else if (self->style.layout == NH_TABLE_HTML) {
        nh_bytes_put(&self->lines, "<table border='1'>\n");
        put_html_row(self, "th", next);
    } else {
        self->name_width = widest_cell(next, self->column_count);
        self->value_width = widest_cell(&(const char *){*next}, self->row_count * self->column_count);
    }
}

static void put_row(table *self, uint64_t row, const char **next) {
    switch (self->style.layout) {
    case NH_TABLE_GRID: put_grid_row(self, next); break;
    case NH_TABLE_VERTICAL: put_record(self, row, next); break;
    case NH_TABLE_HTML: put_html_row(self, "td", next); break;
    }
}

static void put_bottom(table *self) {
    if (self->style.layout == NH_TABLE_GRID)
        put_rule(self);
    else if (self->style.layout == NH_TABLE_HTML)
        nh_bytes_put(&self->lines, "</table>\n");
    if (self->style.layout == NH_TABLE_VERTICAL && self->row_count == 0)
        nh_bytes_put(&self->lines, "(0 rows)\n");
    else if (self->has_more)
        nh_bytes_printf(&self->lines, "only showing top %" PRIu64 " row%s\n", self->row_count,
                        self->row_count == 1 ? "" : "s");
}

static nh_status flush_lines(table *self, nh_sink *sink, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->lines, err));
    NH_TRY(sink->write(sink, self->lines.data, self->lines.size, err));
    self->lines.size = 0;
    return NH_OK;
}

static nh_status write_table(table *self, nh_result *result, nh_sink *sink, nh_error *err) {
    NH_TRY(nh_check_allocated(self->widths, err));
    NH_TRY(read_rows(self, result, err));
    const char *next = self->header = self->cells.data ? self->cells.data : "";
    put_top(self, &next);
    for (uint64_t row = 0; row < self->row_count; row++) {
        put_row(self, row, &next);
        if (self->lines.size >= FLUSH_BYTES)
            NH_TRY(flush_lines(self, sink, err));
    }
    put_bottom(self);
    NH_TRY(flush_lines(self, sink, err));
    return sink->finish(sink, err);
}

nh_status nh_write_table(nh_result *result, nh_table_style style, nh_sink *sink, nh_error *err) {
    table self = {.style = style, .column_count = nh_result_schema(result)->field_count};
    self.widths = nh_allocate_zeroed(NULL, (self.column_count + 1) * sizeof *self.widths);
    nh_status status = write_table(&self, result, sink, err);
    nh_free(self.widths);
    nh_bytes_free(&self.cells);
    nh_bytes_free(&self.lines);
    nh_bytes_free(&self.value);
    return status;
}
