/* control.c: see control.h. */
#include "link/control.h"
#include "base/system.h"
#include "wire/codec.h"
#include "wire/pulse.h"
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

enum { ANSWER_MS = 10000, NOTE_ANSWER_MS = 1000, NOTE_INTERVAL_MS = 200 };

nh_status nh_origin_sign(nh_arena *arena, nh_job_origin *origin, nh_error *err) {
    char host[HOST_NAME_MAX + 1] = "", room[4096];
    struct passwd entry, *user = NULL;
    gethostname(host, HOST_NAME_MAX);
    getpwuid_r(geteuid(), &entry, room, sizeof room, &user);
    origin->user = user ? nh_arena_printf(arena, "%s", user->pw_name) : nh_arena_printf(arena, "%u", geteuid());
    NH_TRY(nh_check_allocated(origin->user, err));
    return nh_check_allocated(origin->host = nh_arena_printf(arena, "%s", host), err);
}

static nh_status dial(const nh_link_options *options, nh_arena *arena, int64_t patience_ms, nh_client **out,
                      nh_error *err) {
    nh_address address;
    NH_TRY(nh_address_parse(options->coordinator, &address, err));
    NH_TRY(nh_address_secure(&address, arena, options->credentials, err));
    return nh_client_dial(&address, nh_countdown_waiter(&(nh_countdown){.left_ms = patience_ms}), out, err);
}

typedef struct {
    nh_arena arena;
    nh_client *coordinator;
    nh_message reply;
} conversation;

static nh_status ask(conversation *self, nh_message_kind kind, nh_packer *request, nh_error *err) {
    nh_message_free(&self->reply);
    self->reply = (nh_message){0};
    nh_waiter waiter = nh_countdown_waiter(&(nh_countdown){.left_ms = ANSWER_MS});
    return nh_client_call(self->coordinator, kind, request, waiter, &self->reply, err);
}

static nh_status hang_up(conversation *self, nh_status status) {
    nh_message_free(&self->reply);
    nh_client_close(self->coordinator);
    nh_arena_free(&self->arena);
    return status;
}

static nh_status show(conversation *self, nh_subject subject, nh_job_id id, bool as_json, nh_bytes *out,
                      nh_error *err) {
    nh_packer request = {0};
    nh_pack_uint(&request, subject);
    nh_pack_uint(&request, id);
    nh_pack_bool(&request, as_json);
    NH_TRY(ask(self, NH_ASK_SHOW, &request, err));
    nh_slice text = nh_unpack_slice(&self->reply.fields);
    NH_TRY(nh_message_finish(&self->reply, err));
    nh_bytes_append(out, text.data, text.size);
    return nh_bytes_check(out, err);
}

nh_status nh_control_show(const nh_link_options *options, nh_subject subject, nh_job_id id, bool as_json, nh_bytes *out,
                          nh_error *err) {
    conversation self = {0};
    nh_status status = dial(options, &self.arena, ANSWER_MS, &self.coordinator, err);
    return hang_up(&self, status == NH_OK ? show(&self, subject, id, as_json, out, err) : status);
}

static nh_status cancel(conversation *self, nh_job_id id, nh_error *err) {
    nh_job_origin origin = {0};
    NH_TRY(nh_origin_sign(&self->arena, &origin, err));
    for (int64_t waited_ms = 0; waited_ms < ANSWER_MS; waited_ms += NH_TICK_MS) {
        nh_packer request = {0};
        nh_pack_uint(&request, id);
        nh_pack_origin(&request, &origin);
        NH_TRY(ask(self, NH_ASK_STOP, &request, err));
        bool is_cancelled = nh_unpack_bool(&self->reply.fields);
        NH_TRY(nh_message_finish(&self->reply, err));
        if (is_cancelled)
            return NH_OK;
        usleep(NH_TICK_MS * 1000);
    }
    return nh_fail(err, "CANNOT_CANCEL",
                   "job %" PRIu64 " is in the hands of its submitter, which is committing it or does not answer", id);
}

nh_status nh_control_cancel(const nh_link_options *options, nh_job_id id, nh_error *err) {
    conversation self = {0};
    nh_status status = dial(options, &self.arena, ANSWER_MS, &self.coordinator, err);
    return hang_up(&self, status == NH_OK ? cancel(&self, id, err) : status);
}

static void pack_statements(nh_packer *request, const nh_bytes *statements) {
    size_t size = statements->failed ? 0 : statements->size, count = 0;
    for (size_t at = 0; at < size; at += strlen(statements->data + at) + 1)
        count++;
    nh_pack_uint(request, count);
    for (size_t at = 0; at < size; at += strlen(statements->data + at) + 1)
        nh_pack_text(request, statements->data + at);
}

static nh_status tell(nh_pushed_job *self, nh_job_state state, uint64_t rows, const nh_error *failure, nh_error *err) {
    nh_packer request = {0};
    nh_pack_origin(&request, &self->origin);
    pack_statements(&request, &self->statements);
    nh_bytes_free(&self->statements);
    nh_pack_uint(&request, rows);
    nh_pack_uint(&request, state);
    if (failure)
        nh_pack_error(&request, failure);
    nh_waiter waiter = nh_countdown_waiter(&(nh_countdown){.left_ms = NOTE_ANSWER_MS});
    nh_status status = nh_client_call(self->coordinator, NH_ASK_NOTE, &request, waiter, NULL, err);
    self->last_told_ms = nh_now_ms();
    return status != NH_OK && nh_error_is(err, "CANCELLED") ? NH_FAILED : NH_OK;
}

void nh_pushed_job_begin(nh_pushed_job *self, const nh_link_options *options) {
    nh_error ignored;
    if (dial(options, &self->arena, NOTE_ANSWER_MS, &self->coordinator, &ignored) != NH_OK ||
        tell(self, NH_JOB_RUNNING, 0, NULL, &ignored) != NH_OK)
        self->last_told_ms = 0;
}

nh_status nh_pushed_job_check(nh_pushed_job *self, nh_error *err) {
    bool is_due = self->statements.size > 0 || nh_now_ms() - self->last_told_ms >= NOTE_INTERVAL_MS;
    return self->coordinator && is_due ? tell(self, NH_JOB_RUNNING, 0, NULL, err) : NH_OK;
}

void nh_pushed_job_end(nh_pushed_job *self, uint64_t rows, const nh_error *error) {
    nh_error ignored;
    if (self->coordinator)
        (void)!tell(self, error ? NH_JOB_FAILED : NH_JOB_DONE, rows, error, &ignored);
    nh_client_close(self->coordinator);
    nh_bytes_free(&self->statements);
    nh_arena_free(&self->arena);
}
