/* json.c: see json.h. */
#include "nhctl/json.h"
#include "data/json_write.h"

typedef struct {
    nh_writer writer;
    nh_write_request request;
    nh_bytes text;
} json_writer;

static nh_status write_batch(nh_writer *writer, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    json_writer *self = (json_writer *)writer;
    nh_vector rows = {.type = self->request.schema, .count = batch->row_count, .children = batch->columns};
    const nh_json_column *objects;
    NH_TRY(nh_json_prepare(scratch, &(nh_text_style){.zone = self->request.zone}, false, &rows, &objects, err));
    self->text.size = 0;
    for (size_t row = 0; row < batch->row_count; row++) {
        nh_json_put_row(&self->text, objects, row);
        nh_bytes_append(&self->text, "\n", 1);
    }
    NH_TRY(nh_bytes_check(&self->text, err));
    return self->request.sink->write(self->request.sink, self->text.data, self->text.size, err);
}

static nh_status finish(nh_writer *writer NH_UNUSED, nh_error *err NH_UNUSED) { return NH_OK; }

static void close_writer(nh_writer *writer) {
    nh_bytes_free(&((json_writer *)writer)->text);
    nh_free(writer);
}

static nh_status check_write(const nh_type *schema NH_UNUSED, nh_options options NH_UNUSED, nh_error *err NH_UNUSED) {
    return NH_OK;
}

static nh_status open_writer(const nh_write_request *request, nh_writer **out, nh_error *err) {
    json_writer *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (json_writer){{write_batch, finish, close_writer}, *request, {.budget = request->budget}};
    *out = &self->writer;
    return NH_OK;
}

const nh_format nh_format_printed_json = {.check_write = check_write, .open_writer = open_writer};
