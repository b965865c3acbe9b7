/* requests.c: see requests.h. User code may have damaged the executor's memory, so nothing that it says is trusted. */
#include "worker/executor/requests.h"
#include "base/local_source.h"
#include "worker/query.h"

/* Both are far above what a task needs. */
enum { MOST_HANDLES = 64, MOST_PARTITIONS = 1 << 22 };

typedef struct {
    nh_source *source; /* At most one of these is set. */
    nh_sink *sink;
    nh_reader *query;
} handle;

typedef struct {
    nh_guest_channel *channel;
    const nh_task_spec *spec;
    nh_task_host *host;
    nh_arena arena, scratch;
    nh_plan_leaves leaves;
    handle handles[MOST_HANDLES];
    nh_spool *output;
    nh_executor_message request;
    nh_packer answer;
    nh_source *lent; /* Its descriptor follows the answer. */
} server;

static nh_status check_request(server *self, bool makes_sense, nh_error *err) {
    NH_TRY(nh_unpacker_check(&self->request.fields, err));
    if (!makes_sense)
        return nh_fail(err, "CORRUPT_DATA", "an executor sent nonsense; the job's code may have damaged its memory");
    return NH_OK;
}

static handle *unpack_handle(server *self) {
    return &self->handles[nh_unpack_below(&self->request.fields, MOST_HANDLES)];
}

static const nh_plan *unpack_leaf(server *self) {
    return self->leaves.items[nh_unpack_below(&self->request.fields, self->leaves.count)];
}

/* Its number goes into the answer. */
static nh_status new_handle(server *self, handle **out, nh_error *err) {
    for (size_t i = 0; i < MOST_HANDLES; i++) {
        *out = &self->handles[i];
        if (!(*out)->source && !(*out)->sink && !(*out)->query) {
            nh_pack_uint(&self->answer, i);
            return NH_OK;
        }
    }
    return nh_fail(err, "CORRUPT_DATA", "an executor has more than %d files open", MOST_HANDLES);
}

static void close_handle(handle *open) {
    if (open->source)
        open->source->close(open->source);
    if (open->sink)
        open->sink->close(open->sink);
    if (open->query)
        open->query->close(open->query);
    *open = (handle){0};
}

static nh_status fetch(server *self, nh_error *err) {
    nh_unpacker *fields = &self->request.fields;
    nh_segment segment = nh_unpack_segment(fields);
    size_t skip = nh_unpack_below(fields, segment.chunk_count), max_bytes = nh_unpack_uint(fields);
    NH_TRY(check_request(self, true, err));
    return self->host->fetch(self->host, &segment, skip, max_bytes, self->host->task_budget, &self->answer.chunks, err);
}

/* A local file is handed over, which saves two copies and two switches of process for each block. */
static nh_status open_source(server *self, nh_error *err) {
    const nh_plan *leaf = unpack_leaf(self);
    size_t file = nh_unpack_uint(&self->request.fields);
    NH_TRY(check_request(self, leaf->kind == NH_PLAN_SCAN && file < leaf->scan.dataset.file_count, err));
    handle *place;
    nh_source *source;
    NH_TRY(new_handle(self, &place, err));
    NH_TRY(self->host->open_source(self->host, &leaf->scan.dataset.files[file], &source, err));
    bool is_local = nh_source_descriptor(source) >= 0;
    *(is_local ? &self->lent : &place->source) = source;
    nh_pack_uint(&self->answer, source->size);
    nh_pack_bool(&self->answer, is_local);
    return NH_OK;
}

static nh_status read_source(server *self, nh_error *err) {
    nh_source *source = unpack_handle(self)->source;
    uint64_t offset = nh_unpack_uint(&self->request.fields);
    size_t size = nh_unpack_below(&self->request.fields, NH_EXECUTOR_PIECE_BYTES + 1);
    NH_TRY(check_request(self, source && offset <= source->size && size <= source->size - offset, err));
    char *bytes;
    NH_TAKE(&self->scratch, bytes, size, err);
    NH_TRY(source->read(source, offset, bytes, size, err));
    nh_pack_uint(&self->answer, source->size);
    nh_pack_slice(&self->answer, (nh_slice){bytes, offset < source->size ? nh_min(size, source->size - offset) : 0});
    return NH_OK;
}

static nh_status create_sink(server *self, nh_error *err) {
    const char *path = nh_unpack_text(&self->request.fields), *staged = self->spec->output_path;
    const nh_plan *root = self->spec->plan;
    NH_TRY(
        check_request(self, root->kind == NH_PLAN_WRITE && staged && strncmp(path, staged, strlen(staged)) == 0, err));
    handle *place;
    nh_sink *sink;
    NH_TRY(new_handle(self, &place, err));
    NH_TRY(self->host->create_sink(self->host, path, root->write.path, &sink, err));
    place->sink = sink;
    return NH_OK;
}

static nh_status write_sink(server *self, nh_error *err) {
    nh_sink *sink = unpack_handle(self)->sink;
    nh_slice bytes = nh_unpack_slice(&self->request.fields);
    NH_TRY(check_request(self, sink, err));
    return sink->write(sink, bytes.data, bytes.size, err);
}

static nh_status finish_sink(server *self, nh_error *err) {
    nh_sink *sink = unpack_handle(self)->sink;
    NH_TRY(check_request(self, sink, err));
    return sink->finish(sink, err);
}

static nh_status open_query(server *self, nh_error *err) {
    const nh_plan *leaf = unpack_leaf(self);
    nh_task_spec settled = *self->spec;
    settled.batch_rows = nh_unpack_below(&self->request.fields, UINT32_MAX);
    NH_TRY(check_request(self, leaf->kind == NH_PLAN_QUERY && settled.batch_rows > 0, err));
    handle *place;
    NH_TRY(new_handle(self, &place, err));
    return nh_query_open(self->host, &settled, &leaf->query, &place->query, err);
}

static nh_status next_rows(server *self, nh_error *err) {
    nh_reader *query = unpack_handle(self)->query;
    NH_TRY(check_request(self, query, err));
    nh_batch rows;
    NH_TRY(query->next(query, &self->scratch, &rows, err));
    nh_pack_uint(&self->answer, query->bytes_read);
    return rows.row_count > 0 ? nh_chunk_list_add_copy(&self->answer.chunks, &rows, err) : NH_OK;
}

static nh_status close_any(server *self, nh_error *err) {
    handle *open = unpack_handle(self);
    NH_TRY(check_request(self, true, err));
    close_handle(open);
    return NH_OK;
}

static nh_status keep_output(server *self, nh_error *err) {
    size_t partition = nh_unpack_below(&self->request.fields, MOST_PARTITIONS);
    nh_chunk *chunk = nh_unpack_chunk(&self->request.fields);
    NH_TRY(check_request(self, self->output, err));
    return nh_spool_append_chunk(self->output, partition, chunk, err);
}

typedef nh_status action(server *self, nh_error *err);

static nh_status answer(server *self, action *act, nh_error *err) {
    self->answer = nh_executor_say(NH_EXECUTOR_ANSWER);
    nh_error error;
    if (act(self, &error) != NH_OK) {
        nh_packer_free(&self->answer);
        self->answer = nh_executor_say(NH_EXECUTOR_ERROR);
        nh_pack_error(&self->answer, &error);
    }
    nh_status status = nh_executor_send(self->channel, &self->answer, err);
    if (self->lent) {
        if (status == NH_OK)
            status = nh_guest_channel_put_descriptor(self->channel, nh_source_descriptor(self->lent), err);
        self->lent->close(self->lent);
        self->lent = NULL;
    }
    nh_arena_reset(&self->scratch);
    return status;
}

static nh_status serve_until_report(server *self, nh_error *err) {
    static action *const actions[NH_EXECUTOR_VERB_COUNT] = {
        [NH_EXECUTOR_FETCH] = fetch,         [NH_EXECUTOR_OPEN_SOURCE] = open_source,
        [NH_EXECUTOR_READ] = read_source,    [NH_EXECUTOR_CREATE_SINK] = create_sink,
        [NH_EXECUTOR_FINISH] = finish_sink,  [NH_EXECUTOR_OPEN_QUERY] = open_query,
        [NH_EXECUTOR_NEXT_ROWS] = next_rows, [NH_EXECUTOR_WRITE] = write_sink,
        [NH_EXECUTOR_CLOSE] = close_any,     [NH_EXECUTOR_OUTPUT] = keep_output,
    };
    for (;;) {
        NH_TRY(nh_executor_receive(self->channel, NULL, &self->request, err));
        nh_executor_verb verb = self->request.verb;
        if (verb == NH_EXECUTOR_REPORT)
            return NH_OK;
        NH_TRY(check_request(self, actions[verb], err));
        NH_TRY(verb < NH_EXECUTOR_WRITE ? answer(self, actions[verb], err) : actions[verb](self, err));
        NH_TRY(self->channel->check(self->channel->context, err)); /* A busy channel never waits, so never checks. */
    }
}

/* The coordinator would give up the worker for output that was reported and is not there. */
static bool fits_task(const server *self, const nh_task_report *report) {
    bool fits = report->attempt == self->spec->attempt;
    for (size_t i = 0; fits && report->outcome == NH_TASK_DONE && i < report->partition_count; i++)
        fits = self->output && report->partitions[i].chunk_count == nh_spool_chunk_count(self->output, i);
    return fits;
}

static nh_status serve(server *self, nh_arena *arena, nh_task_report *report, nh_error *err) {
    NH_TRY(nh_plan_leaves_add(&self->arena, self->spec->plan, &self->leaves, err));
    if (self->spec->plan->kind == NH_PLAN_SEND)
        NH_TRY(nh_spool_new(self->host->store_budget, &self->output, err));
    NH_TRY(serve_until_report(self, err));
    self->request.fields.arena = arena;
    nh_unpack_report(&self->request.fields, report);
    if (self->output)
        report->counters.spilled_bytes += nh_spool_spilled_bytes(self->output);
    return check_request(self, fits_task(self, report), err);
}

nh_status nh_executor_serve(nh_guest_channel *channel, const nh_task_spec *spec, nh_task_host *host, nh_arena *arena,
                            nh_task_report *report, nh_spool **output, nh_error *err) {
    server self = {.channel = channel, .spec = spec, .host = host, .scratch = nh_arena_empty(host->task_budget)};
    nh_status status = serve(&self, arena, report, err);
    if (status == NH_OK && report->outcome == NH_TASK_DONE)
        *output = self.output;
    else
        nh_spool_free(self.output);
    for (size_t i = 0; i < MOST_HANDLES; i++)
        close_handle(&self.handles[i]);
    nh_executor_message_free(&self.request);
    nh_arena_free(&self.scratch);
    nh_arena_free(&self.arena);
    return status;
}
