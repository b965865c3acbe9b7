/* write.c: writes a partition to the task's staging file. */
#include "formats/streams/streams.h"
#include "worker/pipeline.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_writer *writer;
} file_consumer;

static nh_status write_batch(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    file_consumer *file = (file_consumer *)consumer;
    file->task->report->counters.output_rows += batch->row_count;
    return file->writer->write(file->writer, &file->task->scratch, batch, err);
}

static nh_status fill_sink(nh_task *task, const nh_plan *node, nh_sink *sink, nh_error *err) {
    nh_write_request request = {.options = node->write.options,
                                .sink = sink,
                                .zone = task->spec->settings.zone,
                                .budget = task->host->task_budget};
    file_consumer file = {.consumer = {.push = write_batch}, .task = task};
    NH_TRY(nh_columns_schema(node->input->columns, &request.schema, err));
    NH_TRY(nh_format_open_writer(node->write.format, &request, node->write.path, &file.writer, err));
    nh_status status = nh_run_node(task, node->input, &file.consumer, err);
    if (status == NH_OK)
        status = file.writer->finish(file.writer, err);
    file.writer->close(file.writer);
    return status == NH_OK ? sink->finish(sink, err) : status;
}

nh_status nh_run_write(nh_task *task, const nh_plan *node, nh_consumer *out NH_UNUSED, nh_error *err) {
    nh_sink *sink;
    NH_TRY(task->host->create_sink(task->host, task->spec->output_path, node->write.path, &sink, err));
    nh_status status = fill_sink(task, node, sink, err);
    sink->close(sink);
    return status;
}
