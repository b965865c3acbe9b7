/* writer.c: writes JSON Lines, with values spelt as by Spark's to_json. */
#include "data/gather.h"
#include "data/json_write.h"
#include "formats/buffered.h"
#include "formats/json/json.h"
#include "formats/json/options.h"

enum { FLUSH_BYTES = 96 << 10 };

typedef struct {
    nh_buffered_writer output;
    void (*close_output)(nh_writer *writer);
    nh_arena arena;
    const nh_type *schema;
    nh_json_writing options;
    nh_bytes compact; /* A row before it is laid out. */
} json_writer;

/* All that the children of a nested column hold gets printed, so what no row uses is dropped first. */
static nh_status prepare_rows(const json_writer *writer, nh_arena *scratch, const nh_batch *batch,
                              const nh_json_column **out, nh_error *err) {
    nh_vector rows = {.type = writer->schema, .count = batch->row_count};
    NH_TAKE(scratch, rows.children, batch->column_count, err);
    for (size_t i = 0; i < batch->column_count; i++)
        NH_TRY((nh_type_is_nested(batch->columns[i].type) ? nh_vector_copy : nh_vector_flatten)(
            scratch, &batch->columns[i], &rows.children[i], err));
    return nh_json_prepare(scratch, &writer->options.style, writer->options.omits_nulls, &rows, out, err);
}

static nh_status write_rows(nh_writer *base, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    json_writer *writer = (json_writer *)base;
    nh_bytes *text = &writer->output.bytes;
    const nh_json_column *objects;
    NH_TRY(prepare_rows(writer, scratch, batch, &objects, err));
    for (size_t row = 0; row < batch->row_count; row++) {
        nh_json_put_row(writer->options.is_pretty ? &writer->compact : text, objects, row);
        if (writer->options.is_pretty) {
            NH_TRY(nh_bytes_check(&writer->compact, err));
            nh_json_put_indented(text, (nh_slice){writer->compact.data, writer->compact.size});
            writer->compact.size = 0;
        }
        nh_bytes_append(text, writer->options.line_end.data, writer->options.line_end.size);
        if (text->size >= FLUSH_BYTES && !text->failed)
            NH_TRY(nh_buffered_make_room(&writer->output, FLUSH_BYTES, err));
    }
    return nh_bytes_check(text, err);
}

static void close_writer(nh_writer *base) {
    json_writer *writer = (json_writer *)base;
    nh_bytes_free(&writer->compact);
    nh_arena_free(&writer->arena);
    writer->close_output(base);
}

static nh_status open_plain_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    nh_buffered_writer *output;
    NH_TRY(nh_buffered_writer_new(request, sizeof(json_writer), &output, err));
    json_writer *writer = (json_writer *)output;
    writer->close_output = output->writer.close;
    writer->arena = nh_arena_empty(request->budget);
    writer->schema = request->schema;
    writer->options = (nh_json_writing){.style = {.zone = request->zone}, .line_end = nh_slice_of("\n")};
    writer->compact.budget = request->budget;
    output->writer.write = write_rows;
    output->writer.close = close_writer;
    *out = &output->writer;
    return NH_OK;
}

nh_status nh_json_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    nh_writer *base;
    NH_TRY(open_plain_writer(request, &base, err));
    json_writer *writer = (json_writer *)base;
    if (nh_json_write_options(&writer->arena, request->options, request->zone, &writer->options, err) != NH_OK) {
        close_writer(base);
        return NH_FAILED;
    }
    *out = base;
    return NH_OK;
}

/* Of a key that is repeated, a reader keeps only the last value. */
static nh_status check_type(nh_arena *scratch, const nh_type *type, nh_error *err) {
    if (type->kind == NH_OBJECT)
        return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "JSON cannot hold values of type %s",
                       nh_type_label(type).text);
    nh_json_keys keys = {.arena = scratch};
    for (size_t i = 0; i < type->field_count; i++) {
        NH_TRY(nh_json_keys_add(&keys, nh_slice_of(type->fields[i].name), &(nh_json_key *){NULL}, err));
        if (keys.by_name.count <= i)
            return nh_fail(err, "COLUMN_ALREADY_EXISTS", "a JSON object cannot hold two fields named \"%s\"",
                           type->fields[i].name);
        NH_TRY(check_type(scratch, type->fields[i].type, err));
    }
    return NH_OK;
}

nh_status nh_json_check_write(const nh_type *schema, nh_options options, nh_error *err) {
    nh_arena scratch = nh_arena_empty(NULL);
    nh_status status = nh_json_write_options(&scratch, options, NULL, &(nh_json_writing){0}, err);
    if (status == NH_OK)
        status = check_type(&scratch, schema, err);
    nh_arena_free(&scratch);
    return status;
}

static nh_status accept_any(const nh_type *schema NH_UNUSED, nh_options options NH_UNUSED, nh_error *err NH_UNUSED) {
    return NH_OK;
}

const nh_format nh_format_printed_json = {.check_write = accept_any, .open_writer = open_plain_writer};
