/* files_relayed.c: see files_relayed.h. */
#include "worker/service/files_relayed.h"
#include "base/held_file.h"

/* Fewer bytes than this take hardly less time. */
enum { LEAST_READ_BYTES = 16 << 10 };
/* Guesses waste at most this part of what is read. */
enum { GUESS_DIVISOR = 8 };

/* The errands under way, oldest first. They cover adjacent bytes. */
typedef struct {
    nh_errand_channel *channel;
    struct {
        nh_pending *call;
        size_t size;
    } items[NH_ERRAND_WINDOW];
    size_t count;
} window;

/* `bytes` is NULL for a read. */
static nh_status send_errand(window *self, const nh_errand *errand, const char *bytes, nh_error *err) {
    nh_errand_channel *channel = self->channel;
    nh_packer request = {0};
    nh_pack_uint(&request, channel->job);
    nh_pack_errand(&request, errand);
    if (bytes)
        nh_pack_block(&request, &channel->codec, (nh_slice){bytes, errand->size});
    NH_TRY(nh_client_send(channel->coordinator, NH_ASK_ERRAND, &request, channel->waiter,
                          &self->items[self->count].call, err));
    self->items[self->count++].size = errand->size;
    return NH_OK;
}

/* Replaces *answer with that to the oldest errand. */
static nh_status receive_answer(window *self, nh_message *answer, nh_error *err) {
    nh_pending *call = self->items[0].call;
    memmove(self->items, self->items + 1, --self->count * sizeof *self->items);
    nh_message_free(answer);
    return nh_pending_receive(call, answer, err);
}

static void drop_errands(window *self) {
    while (self->count > 0)
        nh_pending_drop(self->items[--self->count].call);
}

typedef struct {
    nh_source source;
    nh_file file;
    window ahead;
    uint64_t likely_start, likely_end;
    uint64_t run_start, run_end; /* The latest reads that followed each other. */
    /* The block at hand ends where the errands under way begin, and those end at `asked_end`. */
    nh_slice block;
    uint64_t block_start, asked_end;
    nh_message answer;
    nh_bytes room;
} relayed_source;

static void restart_at(relayed_source *self, uint64_t offset) {
    drop_errands(&self->ahead);
    self->block.size = 0;
    self->block_start = self->asked_end = offset;
}

/* Asks for the bytes up to `end`, as far as the window allows. */
static nh_status ask_up_to(relayed_source *self, uint64_t end, nh_error *err) {
    while (self->asked_end < nh_min(end, self->file.size) && self->ahead.count < NH_ERRAND_WINDOW) {
        size_t wanted = nh_min(nh_max(end - self->asked_end, LEAST_READ_BYTES), self->ahead.channel->block_bytes);
        nh_errand errand = {NH_ERRAND_READ, self->file, self->asked_end,
                            nh_min(wanted, self->file.size - self->asked_end)};
        NH_TRY(send_errand(&self->ahead, &errand, NULL, err));
        self->asked_end += errand.size;
    }
    return NH_OK;
}

static nh_status take_next_block(relayed_source *self, nh_error *err) {
    size_t size = self->ahead.items[0].size;
    self->block_start += self->block.size;
    NH_TRY(receive_answer(&self->ahead, &self->answer, err));
    return nh_unpack_block(&self->answer.fields, &self->ahead.channel->codec, size, &self->room, &self->block, err);
}

/* Outside what is likely to be read, the guess grows with the run of reads so far. So little is wasted on a reader that
 * picks columns, and one that takes them all does not wait. */
static uint64_t guess_end(relayed_source *self, uint64_t offset, size_t size) {
    if (offset != self->run_end)
        self->run_start = offset;
    self->run_end = offset + size;
    if (offset >= self->likely_start && offset < self->likely_end)
        return nh_max(self->run_end, self->likely_end);
    uint64_t start = offset < self->likely_end ? self->run_start : nh_max(self->run_start, self->likely_end);
    return self->run_end + (offset - start) / GUESS_DIVISOR;
}

static nh_status copy_bytes(relayed_source *self, uint64_t offset, char *bytes, size_t size, nh_error *err) {
    assert(offset + size <= self->file.size);
    if (offset < self->block_start || offset > self->asked_end)
        restart_at(self, offset);
    uint64_t end = offset + size, guessed_end = guess_end(self, offset, size);
    while (offset < end) {
        NH_TRY(ask_up_to(self, guessed_end, err));
        uint64_t block_end = self->block_start + self->block.size;
        if (offset >= block_end) {
            NH_TRY(take_next_block(self, err));
            continue;
        }
        size_t count = nh_min(end, block_end) - offset;
        memcpy(bytes, self->block.data + (offset - self->block_start), count);
        bytes += count;
        offset += count;
    }
    return NH_OK;
}

static nh_status read_relayed(nh_source *source, uint64_t offset, void *bytes, size_t size, nh_error *err) {
    relayed_source *self = (relayed_source *)source;
    if (copy_bytes(self, offset, bytes, size, err) == NH_OK)
        return NH_OK;
    restart_at(self, offset); /* A reader may read again, to find the line that its message names. */
    return NH_FAILED;
}

static void close_source(nh_source *source) {
    relayed_source *self = (relayed_source *)source;
    drop_errands(&self->ahead);
    nh_message_free(&self->answer);
    nh_bytes_free(&self->room);
    nh_free(self);
}

nh_status nh_relayed_source_open(nh_errand_channel *channel, const nh_file *file, uint64_t start, uint64_t end,
                                 nh_source **out, nh_error *err) {
    relayed_source *self = nh_allocate(channel->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (relayed_source){.source = {nh_file_name(file), file->size, read_relayed, close_source},
                             .file = *file,
                             .ahead.channel = channel,
                             .likely_start = start,
                             .likely_end = end,
                             .room.budget = channel->budget};
    restart_at(self, start);
    if (ask_up_to(self, nh_min(end, start + channel->block_bytes), err) != NH_OK) {
        close_source(&self->source);
        return NH_FAILED;
    }
    *out = &self->source;
    return NH_OK;
}

typedef struct {
    nh_sink sink;
    window behind;
    uint64_t sent_bytes;
    nh_bytes unsent;
    char path[];
} relayed_sink;

static nh_status wait_for_writes(relayed_sink *self, size_t most_left, nh_error *err) {
    nh_message answer = {0};
    nh_status status = NH_OK;
    while (status == NH_OK && self->behind.count > most_left)
        status = receive_answer(&self->behind, &answer, err);
    nh_message_free(&answer);
    return status;
}

/* Errands run in any order, so the one that finishes the file waits for all the others. */
static nh_status send_unsent(relayed_sink *self, bool finishes, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->unsent, err));
    NH_TRY(wait_for_writes(self, finishes ? 0 : NH_ERRAND_WINDOW - 1, err));
    nh_errand errand = {
        finishes ? NH_ERRAND_FINISH : NH_ERRAND_WRITE, {.path = self->path}, self->sent_bytes, self->unsent.size};
    self->sent_bytes += errand.size;
    self->unsent.size = 0;
    return send_errand(&self->behind, &errand, errand.size > 0 ? self->unsent.data : "", err);
}

static nh_status write_relayed(nh_sink *sink, const void *bytes, size_t size, nh_error *err) {
    relayed_sink *self = (relayed_sink *)sink;
    size_t block_bytes = self->behind.channel->block_bytes;
    for (size_t done = 0; done < size;) {
        size_t count = nh_min(size - done, block_bytes - self->unsent.size);
        nh_bytes_append(&self->unsent, (const char *)bytes + done, count);
        done += count;
        if (self->unsent.size == block_bytes)
            NH_TRY(send_unsent(self, false, err));
    }
    return nh_bytes_check(&self->unsent, err);
}

static nh_status finish_relayed(nh_sink *sink, nh_error *err) {
    NH_TRY(send_unsent((relayed_sink *)sink, true, err));
    return wait_for_writes((relayed_sink *)sink, 0, err);
}

static void close_sink(nh_sink *sink) {
    relayed_sink *self = (relayed_sink *)sink;
    drop_errands(&self->behind);
    nh_bytes_free(&self->unsent);
    nh_free(self);
}

nh_status nh_relayed_sink_create(nh_errand_channel *channel, const char *path, nh_sink **out, nh_error *err) {
    relayed_sink *self = nh_allocate(channel->budget, sizeof *self + strlen(path) + 1);
    NH_TRY(nh_check_allocated(self, err));
    *self = (relayed_sink){.sink = {write_relayed, finish_relayed, close_sink},
                           .behind.channel = channel,
                           .unsent.budget = channel->budget};
    memcpy(self->path, path, strlen(path) + 1);
    *out = &self->sink;
    return NH_OK;
}
