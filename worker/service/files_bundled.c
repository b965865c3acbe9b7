/* files_bundled.c: see files_bundled.h. */
#include "worker/service/files_bundled.h"
#include "base/held_file.h"

enum { MOST_FILES = 256 };

typedef struct {
    nh_source source;
    char bytes[];
} copied_source;

static nh_status read_copy(nh_source *source, uint64_t offset, void *bytes, size_t size, NH_UNUSED nh_error *err) {
    memcpy(bytes, ((const copied_source *)source)->bytes + offset, size);
    return NH_OK;
}

static void close_copy(nh_source *source) { nh_free(source); }

static const nh_file *file_of(const nh_bundler *self, size_t split) {
    return &self->dataset->files[self->spec->splits[split].file];
}

static void drop_coming(nh_bundler *self) {
    if (self->call)
        nh_pending_drop(self->call);
    self->call = NULL;
}

/* Leaves no call if no small file is there, or if it fails. */
static void ask_from(nh_bundler *self, size_t first) {
    nh_errand_channel *channel = self->channel;
    nh_bundle *bundle = &self->coming;
    nh_packer request = {0};
    nh_error ignored;
    drop_coming(self);
    nh_pack_uint(&request, channel->job);
    size_t last = nh_min(first + MOST_FILES, self->spec->split_count);
    for (*bundle = (nh_bundle){first, first, 0}; bundle->end < last; bundle->end++) {
        const nh_file *file = file_of(self, bundle->end);
        if (file->size > NH_MAX_BUNDLED_FILE_BYTES || bundle->size + file->size > channel->block_bytes)
            break;
        nh_pack_errand(&request, &(nh_errand){NH_ERRAND_READ, *file, 0, file->size});
        bundle->size += file->size;
    }
    if (bundle->end == first)
        nh_packer_free(&request);
    else if (nh_client_send(channel->coordinator, NH_ASK_ERRAND, &request, channel->waiter, &self->call, &ignored) !=
             NH_OK)
        self->call = NULL;
}

static void take_coming(nh_bundler *self) {
    nh_pending *call = self->call;
    nh_error ignored;
    self->call = NULL;
    self->held = self->coming;
    nh_message_free(&self->answer);
    if (nh_pending_receive(call, &self->answer, &ignored) != NH_OK ||
        nh_unpack_block(&self->answer.fields, &self->channel->codec, self->held.size, &self->room, &self->bytes,
                        &ignored) != NH_OK)
        self->bytes = (nh_slice){0};
}

static bool hold_bundle_of(nh_bundler *self, size_t split) {
    if (split < self->held.end)
        return true;
    if (!self->call || split < self->coming.first || split >= self->coming.end)
        ask_from(self, split);
    if (!self->call)
        return false;
    take_coming(self);
    ask_from(self, self->held.end);
    return true;
}

bool nh_bundler_open(nh_bundler *self, size_t split, nh_source **out) {
    const nh_file *file = file_of(self, split);
    if (file->size > NH_MAX_BUNDLED_FILE_BYTES || !hold_bundle_of(self, split) || !self->bytes.data)
        return false;
    for (; self->held.first < split; self->held.first++)
        self->bytes.data += file_of(self, self->held.first)->size;
    copied_source *copy = nh_allocate(self->channel->budget, sizeof *copy + file->size);
    if (!copy)
        return false;
    copy->source = (nh_source){nh_file_name(file), file->size, read_copy, close_copy};
    memcpy(copy->bytes, self->bytes.data, file->size);
    *out = &copy->source;
    return true;
}

void nh_bundler_free(nh_bundler *self) {
    drop_coming(self);
    nh_message_free(&self->answer);
    nh_bytes_free(&self->room);
}
