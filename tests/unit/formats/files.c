/* files.c: see files.h. */
#include "files.h"
#include "base/cpu.h"
#include "base/system.h"
#include "data/builder.h"
#include "data/print.h"
#include "formats/streams/streams.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

nh_arena arena;

int enter_folder(void **state) {
    *state = nh_arena_printf(&arena, "%s/nh-formats-XXXXXX", nh_temporary_folder());
    return mkdtemp(*state) ? chdir(*state) : -1;
}

int leave_folder(void **state) {
    nh_remove_tree(*state);
    nh_arena_free(&arena);
    nh_cpu_allow_avx2(true);
    return chdir("/");
}

void put_bytes(const char *path, nh_slice bytes) {
    unlink(path);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(bytes.size ? fwrite(bytes.data, 1, bytes.size, file) : 0, bytes.size);
    assert_int_equal(fclose(file), 0);
}

nh_status open_dataset(const char *format, const char *path, nh_options options, const nh_type *schema,
                       nh_dataset *out) {
    const nh_format *found = NULL;
    if (format)
        NH_TRY(nh_format_find(format, &found, &test_error));
    return nh_dataset_open(&arena, found, &path, 1, options, schema, out, &test_error);
}

/* Without a builder, it only finds the seam. */
static nh_status read_split(const nh_read_request *request, nh_builder *rows, nh_seam *seam) {
    nh_reader *reader;
    *seam = (nh_seam){NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET};
    NH_TRY(request->dataset->format->open_reader(request, &reader, &test_error));
    nh_arena scratch = nh_arena_empty(NULL);
    nh_batch batch;
    nh_status status;
    while ((status = reader->next(reader, &scratch, &batch, &test_error)) == NH_OK && batch.row_count > 0) {
        if (rows && (status = nh_builder_append(rows, &batch, NULL, batch.row_count, &test_error)) != NH_OK)
            break;
        nh_arena_reset(&scratch);
    }
    *seam = reader->seam;
    nh_arena_free(&scratch);
    reader->close(reader);
    return status;
}

static nh_status read_splits(nh_read_request request, reading *how, nh_builder *rows) {
    uint64_t size = request.source->size, step = how->split_bytes && size != NH_UNKNOWN_SIZE ? how->split_bytes : size;
    nh_seam verified = {0}, seam;
    for (uint64_t start = 0; start < size; start += step) {
        request.split = (nh_split){request.split.file, start, nh_min(start + step, size), start == 0};
        if (start > 0 && request.dataset->format->guesses_start) {
            read_split(&request, NULL, &seam);
            if (seam.first != verified.next) {
                request.split.start = verified.next;
                request.split.start_is_record = true;
                how->wrong_guesses++;
            }
        }
        NH_TRY(read_split(&request, rows, &verified));
    }
    assert_int_equal(verified.next, request.source->size);
    return NH_OK;
}

static void free_builder(void *builder) { nh_builder_free(builder); }

nh_status read_dataset(const nh_dataset *dataset, reading *how, nh_batch *out) {
    const nh_type *schema = dataset->schema, **types;
    if (how->survey)
        NH_TRY(dataset->format->survey_schema(&schema, &test_error));
    size_t count = how->columns ? how->column_count : schema->field_count, *columns;
    NH_TAKE(&arena, types, count, &test_error);
    NH_TAKE(&arena, columns, count, &test_error);
    for (size_t i = 0; i < count; i++) {
        columns[i] = how->columns ? how->columns[i] : i;
        types[i] = schema->fields[columns[i]].type;
    }
    nh_builder *rows;
    NH_TRY(nh_builder_new(NULL, types, count, &rows, &test_error));
    NH_TRY(nh_arena_defer(&arena, free_builder, rows, &test_error));
    nh_read_request request = {.dataset = dataset,
                               .columns = columns,
                               .column_count = count,
                               .survey = how->survey,
                               .batch_rows = how->batch_rows ? how->batch_rows : NH_BATCH_ROWS,
                               .zone = how->zone};
    for (; request.split.file < dataset->file_count; request.split.file++) {
        NH_TRY(nh_dataset_open_file(dataset, request.split.file, &request.source, &test_error));
        nh_status status = read_splits(request, how, rows);
        request.source->close(request.source);
        NH_TRY(status);
    }
    *out = *nh_builder_batch(rows);
    return NH_OK;
}

void settle_dataset(nh_dataset *dataset, uint64_t split_bytes) {
    nh_batch survey;
    assert_ok(read_dataset(dataset, &(reading){.split_bytes = split_bytes, .survey = true}, &survey));
    assert_ok(dataset->format->settle(dataset, &survey, 1, &test_error));
    assert_false(dataset->provisional);
}

const char *show_rows(const nh_batch *batch) {
    nh_vector *printed = nh_arena_take(&arena, batch->column_count * sizeof *printed);
    for (size_t i = 0; i < batch->column_count; i++)
        assert_ok(nh_print_vector(&arena, &batch->columns[i], NULL, &printed[i], &test_error));
    nh_bytes shown = {0};
    for (size_t row = 0; row < batch->row_count; row++) {
        for (size_t i = 0; i < batch->column_count; i++) {
            nh_slice value = nh_vector_is_null(&printed[i], row)
                                 ? nh_slice_of("~")
                                 : nh_string_slice((const nh_string *)printed[i].values + row);
            nh_bytes_printf(&shown, "%s%.*s", i ? "|" : "", (int)value.size, value.data);
        }
        nh_bytes_put(&shown, ";");
    }
    const char *text;
    assert_ok(nh_bytes_finish(&shown, &arena, &text, &test_error));
    return text;
}

enum { SMALL_SPLITS = 24 };

void assert_rows(const nh_dataset *dataset, const char *expected) {
    for (size_t i = 0; i < 2 * SMALL_SPLITS; i++) {
        nh_batch batch;
        nh_cpu_allow_avx2(i % 2);
        assert_ok(read_dataset(dataset, &(reading){.split_bytes = i / 2, .batch_rows = i % 3}, &batch));
        assert_string_equal(show_rows(&batch), expected);
    }
}

void assert_read_fails(const nh_dataset *dataset, const char *condition, const char *message) {
    for (size_t i = 0; i < 2 * SMALL_SPLITS; i++) {
        nh_batch batch;
        nh_cpu_allow_avx2(i % 2);
        uint64_t split_bytes = i / 2 * (1 + dataset->files[0].size / 100);
        assert_fails(read_dataset(dataset, &(reading){.split_bytes = split_bytes}, &batch), condition);
        if (!strstr(test_error.message, message))
            fail_msg("\"%s\" lacks \"%s\"", test_error.message, message);
    }
}

nh_slice write_batch(const char *format, nh_options options, const nh_type *schema, const nh_zone *zone,
                     const nh_batch *batch) {
    const nh_format *found;
    nh_bytes bytes = {0};
    nh_write_request request = {.schema = schema, .options = options, .zone = zone};
    nh_writer *writer;
    assert_ok(nh_format_find(format, &found, &test_error));
    assert_ok(nh_sink_open_memory(&bytes, &request.sink, &test_error));
    assert_ok(nh_format_open_writer(found, &request, "out", &writer, &test_error));
    assert_ok(writer->write(writer, &arena, batch, &test_error));
    assert_ok(writer->finish(writer, &test_error));
    writer->close(writer);
    request.sink->close(request.sink);
    nh_slice written = {.size = bytes.size};
    assert_ok(nh_bytes_finish(&bytes, &arena, &written.data, &test_error));
    return written;
}
