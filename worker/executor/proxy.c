/* proxy.c: see proxy.h. The other side is requests.c. */
#include "worker/executor/proxy.h"
#include "base/held_file.h"
#include "base/local_source.h"
#include "wire/handoff.h"
#include <unistd.h>

static nh_guest_channel *to_worker;
static const nh_plan_leaves *leaves;
static nh_executor_message answer; /* The last. */

/* Something that is open in the worker. */
typedef struct {
    union {
        nh_source source;
        nh_sink sink;
        nh_reader query;
    };
    uint64_t handle;
    nh_budget *budget;
    nh_chunk *rows; /* A query's last batch. */
} remote;

static nh_status call(nh_packer *request, nh_budget *budget, nh_error *err) {
    NH_TRY(nh_executor_send(to_worker, request, err));
    NH_TRY(nh_executor_receive(to_worker, budget, &answer, err));
    if (answer.verb == NH_EXECUTOR_ANSWER)
        return NH_OK;
    nh_unpack_error(&answer.fields, err);
    return NH_FAILED;
}

static nh_packer say_about(const remote *self, nh_executor_verb verb) {
    nh_packer request = nh_executor_say(verb);
    nh_pack_uint(&request, self->handle);
    return request;
}

/* If this fails the task does, and then the worker closes what is open. */
static nh_status new_remote(const remote *draft, remote **out, nh_error *err) {
    NH_TRY(nh_check_allocated(*out = nh_allocate(NULL, sizeof **out), err));
    **out = *draft;
    return NH_OK;
}

/* A channel that has failed fails the next call too. */
static nh_status close_remote(remote *self) {
    nh_packer request = say_about(self, NH_EXECUTOR_CLOSE);
    nh_chunk_release(self->rows);
    nh_free(self);
    nh_error ignored;
    return nh_executor_send(to_worker, &request, &ignored);
}

static nh_status fetch(NH_UNUSED nh_task_host *host, const nh_segment *segment, size_t skip, size_t max_bytes,
                       nh_budget *budget, nh_chunk_list *out, nh_error *err) {
    nh_packer request = nh_executor_say(NH_EXECUTOR_FETCH);
    nh_pack_segment(&request, segment);
    nh_pack_uint(&request, skip);
    nh_pack_uint(&request, max_bytes);
    NH_TRY(call(&request, budget, err));
    nh_status status = nh_chunk_list_extend(out, &answer.chunks, err);
    nh_chunk_list_free(&answer.chunks);
    return status;
}

static nh_status read_source(nh_source *source, uint64_t offset, void *bytes, size_t size, nh_error *err) {
    for (size_t done = 0; done < size && offset + done < source->size; done += NH_EXECUTOR_PIECE_BYTES) {
        nh_packer request = say_about((remote *)source, NH_EXECUTOR_READ);
        nh_pack_uint(&request, offset + done);
        nh_pack_uint(&request, nh_min(size - done, NH_EXECUTOR_PIECE_BYTES));
        NH_TRY(call(&request, NULL, err));
        source->size = nh_unpack_uint(&answer.fields);
        nh_slice piece = nh_unpack_slice(&answer.fields);
        nh_copy((char *)bytes + done, piece.data, piece.size);
    }
    return NH_OK;
}

static void close_source(nh_source *source) { close_remote((remote *)source); }

static nh_status take_local_file(const nh_file *file, nh_source **out, nh_error *err) {
    int fd;
    NH_TRY(nh_guest_channel_get_descriptor(to_worker, &fd, err));
    nh_status status = nh_source_from_descriptor(file, fd, out, err);
    close(fd);
    return status;
}

static void pack_file(nh_packer *request, const nh_file *file) {
    for (size_t leaf = 0; leaf < leaves->count; leaf++) {
        const nh_plan *node = leaves->items[leaf];
        if (node->kind != NH_PLAN_SCAN)
            continue;
        size_t position = ((uintptr_t)file - (uintptr_t)node->scan.dataset.files) / sizeof *file;
        if (position < node->scan.dataset.file_count) {
            nh_pack_uint(request, leaf);
            nh_pack_uint(request, position);
            return;
        }
    }
}

static nh_status open_source(NH_UNUSED nh_task_host *host, const nh_file *file, nh_source **out, nh_error *err) {
    nh_packer request = nh_executor_say(NH_EXECUTOR_OPEN_SOURCE);
    pack_file(&request, file);
    NH_TRY(call(&request, NULL, err));
    uint64_t handle = nh_unpack_uint(&answer.fields), size = nh_unpack_uint(&answer.fields);
    if (nh_unpack_bool(&answer.fields))
        return take_local_file(file, out, err);
    remote *self;
    NH_TRY(new_remote(&(remote){.source = {nh_file_name(file), size, read_source, close_source}, .handle = handle},
                      &self, err));
    *out = &self->source;
    return NH_OK;
}

static nh_status write_sink(nh_sink *sink, const void *bytes, size_t size, nh_error *err) {
    for (size_t done = 0; done < size; done += NH_EXECUTOR_PIECE_BYTES) {
        nh_packer request = say_about((remote *)sink, NH_EXECUTOR_WRITE);
        nh_pack_slice(&request, (nh_slice){(const char *)bytes + done, nh_min(size - done, NH_EXECUTOR_PIECE_BYTES)});
        NH_TRY(nh_executor_send(to_worker, &request, err));
    }
    return NH_OK;
}

static nh_status finish_sink(nh_sink *sink, nh_error *err) {
    nh_packer request = say_about((remote *)sink, NH_EXECUTOR_FINISH);
    return call(&request, NULL, err);
}

static void close_sink(nh_sink *sink) { close_remote((remote *)sink); }

static nh_status create_sink(NH_UNUSED nh_task_host *host, const char *path, NH_UNUSED const char *name, nh_sink **out,
                             nh_error *err) {
    nh_packer request = nh_executor_say(NH_EXECUTOR_CREATE_SINK);
    nh_pack_text(&request, path);
    NH_TRY(call(&request, NULL, err));
    remote *self;
    NH_TRY(
        new_remote(&(remote){.sink = {write_sink, finish_sink, close_sink}, .handle = nh_unpack_uint(&answer.fields)},
                   &self, err));
    *out = &self->sink;
    return NH_OK;
}

static nh_status next_rows(nh_reader *query, NH_UNUSED nh_arena *scratch, nh_batch *out, nh_error *err) {
    remote *self = (remote *)query;
    nh_packer request = say_about(self, NH_EXECUTOR_NEXT_ROWS);
    NH_TRY(call(&request, self->budget, err));
    query->bytes_read = nh_unpack_uint(&answer.fields);
    nh_chunk_release(self->rows);
    self->rows = answer.chunks.count > 0 ? nh_chunk_retain(answer.chunks.items[0]) : NULL;
    *out = self->rows ? *nh_chunk_batch(self->rows) : (nh_batch){0};
    return NH_OK;
}

static void close_query(nh_reader *query) { close_remote((remote *)query); }

static nh_status open_query(nh_task_host *host, const nh_query *query, size_t batch_rows, nh_reader **out,
                            nh_error *err) {
    size_t leaf = 0;
    while (leaf < leaves->count && &leaves->items[leaf]->query != query)
        leaf++;
    nh_packer request = nh_executor_say(NH_EXECUTOR_OPEN_QUERY);
    nh_pack_uint(&request, leaf);
    nh_pack_uint(&request, batch_rows);
    NH_TRY(call(&request, NULL, err));
    remote *self;
    NH_TRY(new_remote(&(remote){.query = {.next = next_rows, .close = close_query},
                                .handle = nh_unpack_uint(&answer.fields),
                                .budget = host->task_budget},
                      &self, err));
    *out = &self->query;
    return NH_OK;
}

static nh_status send_output(size_t partition, nh_chunk *chunk, nh_error *err) {
    nh_packer request = nh_executor_say(NH_EXECUTOR_OUTPUT);
    nh_pack_uint(&request, partition);
    nh_pack_chunk(&request, chunk);
    return nh_executor_send(to_worker, &request, err);
}

void nh_proxy_open(nh_guest_channel *channel, const nh_plan_leaves *plan_leaves, nh_task_host *out) {
    to_worker = channel;
    leaves = plan_leaves;
    *out = (nh_task_host){.fetch = fetch,
                          .open_source = open_source,
                          .create_sink = create_sink,
                          .outlet = send_output,
                          .open_query = open_query};
}

void nh_proxy_close(void) { nh_executor_message_free(&answer); }
