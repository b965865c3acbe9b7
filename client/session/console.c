/* console.c: see console.h. */
#include "session/console.h"
#include "formats/streams/pipes.h"
#include "formats/streams/streams.h"
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static nh_status write_failure(nh_error *err) {
    if (errno == EPIPE)
        return nh_fail(err, "OUTPUT_CLOSED", "the reader of standard output has gone away");
    return nh_fail_errno(err, errno, "cannot write to standard output");
}

static nh_status write_bytes(nh_sink *sink NH_UNUSED, const void *bytes, size_t size, nh_error *err) {
    return size == 0 || fwrite(bytes, 1, size, stdout) == size ? NH_OK : write_failure(err);
}

static nh_status flush(nh_sink *sink NH_UNUSED, nh_error *err) {
    errno = EIO; /* The reason for an earlier failure is gone. */
    return fflush(stdout) == 0 && !ferror(stdout) ? NH_OK : write_failure(err);
}

nh_sink *nh_console_sink(void) {
    static nh_sink sink = {.write = write_bytes, .finish = flush};
    return &sink;
}

bool nh_names_console(const char *path) { return nh_path_descriptor(path, STDOUT_FILENO) == STDOUT_FILENO; }

static nh_status copy_rows(nh_result *result, nh_writer *writer, nh_arena *scratch, nh_error *err) {
    for (;;) {
        nh_chunk *chunk;
        NH_TRY(nh_result_next(result, &chunk, err));
        if (!chunk)
            return writer->finish(writer, err);
        nh_arena_reset(scratch);
        if (nh_chunk_batch(chunk)->row_count > 0)
            NH_TRY(writer->write(writer, scratch, nh_chunk_batch(chunk), err));
    }
}

nh_status nh_console_rows(nh_result *result, const nh_format *format, nh_options options, const nh_zone *zone,
                          nh_error *err) {
    nh_write_request request = {
        .schema = nh_result_schema(result), .options = options, .sink = nh_console_sink(), .zone = zone};
    nh_writer *writer;
    NH_TRY(nh_format_check_write(format, request.schema, options, err));
    NH_TRY(nh_format_open_writer(format, &request, "standard output", &writer, err));
    nh_arena scratch = nh_arena_empty(NULL);
    nh_status status = copy_rows(result, writer, &scratch, err);
    writer->close(writer);
    nh_arena_free(&scratch);
    return status == NH_OK ? flush(NULL, err) : status;
}

nh_status nh_console_explain(nh_engine *engine, const nh_action *action, nh_error *err) {
    nh_bytes text = {0};
    nh_status status = nh_engine_explain(engine, action, &text, err);
    if (status == NH_OK)
        status = write_bytes(NULL, text.data, text.size, err);
    nh_bytes_free(&text);
    return status == NH_OK ? flush(NULL, err) : status;
}

void nh_console_report(const nh_error *err) {
    if (!nh_error_is(err, "OUTPUT_CLOSED"))
        fprintf(stderr, "%s: [%s] %s\n", program_invocation_short_name, err->condition, err->message);
}
