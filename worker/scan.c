/* scan.c: reads the task's splits in order, and reports the seam by which the scheduler verifies their starts. */
#include "base/held_file.h"
#include "base/utf8.h"
#include "formats/folder_keys.h"
#include "formats/streams/streams.h"
#include "worker/pipeline.h"

/* Provisional types hold for the whole input or not at all, so even rows that nobody wants must be checked. */
static bool wants_more(const nh_scan *scan, const nh_consumer *out) {
    return !out->satisfied || scan->dataset.provisional;
}

/* How many of the scan's columns the reader gives. The others, the keys and the URI, are constant in a file. */
static size_t count_read_columns(const nh_scan *scan) {
    size_t count = scan->columns.count;
    while (!scan->survey && count > 0 && scan->positions[count - 1] >= scan->dataset.schema->field_count)
        count--;
    return count;
}

/* As in Spark, what a URI's path cannot hold is escaped, but not what lies beyond ASCII. */
static nh_status file_uri(nh_arena *scratch, const char *path, nh_vector *out, nh_error *err) {
    bool keeps_others = nh_utf8_valid(nh_slice_of(path));
    nh_bytes uri = {0};
    const char *text;
    nh_bytes_put(&uri, "file://");
    for (const uint8_t *byte = (const uint8_t *)path; *byte; byte++)
        if (*byte > 0x7f ? keeps_others : *byte > ' ' && !strchr("\"#%<>?[\\]^`{|}\x7f", *byte))
            nh_bytes_append(&uri, byte, 1);
        else
            nh_bytes_printf(&uri, "%%%02X", *byte);
    NH_TRY(nh_bytes_finish(&uri, scratch, &text, err));
    return nh_vector_text(scratch, NH_STRING, nh_slice_of(text), out, err);
}

/* A batch of the scan's columns, in which only those that are constant in the file are filled in. */
static nh_status start_batch(nh_task *task, const nh_scan *scan, size_t file, nh_batch *out, nh_error *err) {
    const nh_dataset *dataset = &scan->dataset;
    NH_TRY(nh_batch_new(&task->scratch, scan->columns.count, 0, out, err));
    for (size_t i = count_read_columns(scan); i < scan->columns.count; i++) {
        size_t key = scan->positions[i] - dataset->schema->field_count;
        nh_vector *column = &out->columns[i];
        NH_TRY(key < nh_key_count(dataset)
                   ? nh_key_values(&task->scratch, dataset->keys, key, file, 1, task->spec->settings.zone, column, err)
                   : file_uri(&task->scratch, nh_file_name(&dataset->files[file]), column, err));
        column->encoding = NH_CONSTANT;
    }
    return NH_OK;
}

static void fill_batch(nh_batch *whole, const nh_batch *read) {
    whole->row_count = read->row_count;
    nh_copy(whole->columns, read->columns, read->column_count * sizeof *read->columns);
    for (size_t i = read->column_count; i < whole->column_count; i++)
        whole->columns[i].count = read->row_count;
}

static nh_status push_batches(nh_task *task, const nh_scan *scan, size_t file, nh_reader *reader, nh_consumer *out,
                              nh_error *err) {
    uint64_t counted = 0;
    nh_batch whole;
    nh_arena_mark before_file = nh_arena_here(&task->scratch);
    NH_TRY(start_batch(task, scan, file, &whole, err));
    nh_arena_mark mark = nh_arena_here(&task->scratch);
    while (wants_more(scan, out)) {
        nh_batch batch;
        NH_TRY(nh_read_batch(task, reader, &counted, &batch, err));
        if (batch.row_count > 0 && batch.column_count < whole.column_count) {
            fill_batch(&whole, &batch);
            batch = whole;
        }
        NH_TRY(out->satisfied ? nh_check_cancelled(task, err) : nh_push(task, out, &batch, err));
        nh_arena_rewind(&task->scratch, mark);
        if (batch.row_count == 0)
            break;
    }
    nh_arena_rewind(&task->scratch, before_file);
    return NH_OK;
}

static nh_status read_split(nh_task *task, const nh_scan *scan, nh_split split, nh_consumer *out, nh_seam *seam,
                            nh_error *err) {
    nh_read_request request = {.dataset = &scan->dataset,
                               .split = split,
                               .columns = scan->positions,
                               .column_count = count_read_columns(scan),
                               .tests = scan->tests,
                               .survey = scan->survey,
                               .batch_rows = task->spec->batch_rows,
                               .zone = task->spec->settings.zone,
                               .budget = task->host->task_budget};
    NH_TRY(task->host->open_source(task->host, &scan->dataset.files[split.file], &request.source, err));
    NH_TRY(nh_dataset_decode(&scan->dataset, split.file, request.budget, &request.source, err));
    nh_reader *reader;
    nh_status status = scan->dataset.format->open_reader(&request, &reader, err);
    if (status == NH_OK) {
        status = push_batches(task, scan, split.file, reader, out, err);
        *seam = reader->seam;
        reader->close(reader);
    }
    if (status != NH_OK)
        status = nh_blame_damage(request.source, err);
    request.source->close(request.source);
    return status;
}

nh_status nh_run_scan(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    const nh_split *splits = task->spec->splits;
    size_t count = task->spec->split_count;
    nh_seam seam = {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET};
    for (size_t i = 0; i < count && wants_more(&node->scan, out); i++) {
        nh_split split = splits[i];
        /* The scheduler sees only the task's outer seams, so those between its splits are joined here. */
        if (i > 0 && node->scan.dataset.format->guesses_start && split.file == splits[i - 1].file &&
            split.start == splits[i - 1].end)
            split = (nh_split){split.file, seam.next, split.end, true};
        seam = (nh_seam){NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET};
        nh_status status = read_split(task, &node->scan, split, out, &seam, err);
        if (i == 0)
            task->report->seam.first = seam.first;
        if (i + 1 == count)
            task->report->seam.next = seam.next;
        NH_TRY(status);
    }
    return NH_OK;
}
