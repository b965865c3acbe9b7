/* Calls between a client and a server that echoes, within a process and over a socket. */
#include "base/file.h"
#include "support/process.h"
#include "support/random.h"
#include "support/test.h"
#include "wire/client.h"
#include "wire/monitor.h"
#include "wire/server.h"
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const nh_message_kind ECHO = NH_ASK_FETCH, IGNORE = NH_ASK_POLL, HANG_UP = NH_ASK_LEAVE;

typedef struct {
    char folder[32];
    nh_address address;
    nh_server *server;
    pthread_t thread;
    atomic_size_t echoes, disconnects;
} fixture;

static void echo(const nh_event *event) {
    nh_packer reply = {.chunks = event->message->chunks};
    event->message->chunks = (nh_chunk_list){0};
    nh_bytes_append(&reply.bytes, event->message->fields.rest.data, event->message->fields.rest.size);
    nh_request_reply(event->request, &reply);
}

static void *serve(void *argument) {
    fixture *self = argument;
    for (nh_event event; (event = nh_server_wait(self->server, NH_NEVER)).kind != NH_EVENT_STOP;) {
        if (event.kind == NH_EVENT_DISCONNECT) {
            self->disconnects++;
        } else if (event.message->kind == ECHO) {
            self->echoes++;
            echo(&event);
        } else if (event.message->kind == HANG_UP) {
            nh_server_disconnect(self->server, event.connection);
        } else if (event.message->kind != IGNORE) {
            nh_request_fail(event.request, &(nh_error){"REFUSED", "as asked"});
        }
    }
    return NULL;
}

static int start(void **state, bool in_process) {
    fixture *self = *state = calloc(1, sizeof *self);
    assert_non_null(mkdtemp(strcpy(self->folder, "/tmp/nohassle-test-XXXXXX")));
    self->address = nh_address_in_process();
    if (!in_process)
        snprintf(self->address.url, sizeof self->address.url, "ipc://%s/socket", self->folder);
    assert_ok(nh_server_open(&self->address, &self->server, &test_error));
    assert_ok(nh_thread_start(&self->thread, serve, self, &test_error));
    return 0;
}

static int start_in_process(void **state) { return start(state, true); }
static int start_on_socket(void **state) { return start(state, false); }

static int stop(void **state) {
    fixture *self = *state;
    nh_server_stop(self->server);
    pthread_join(self->thread, NULL);
    nh_server_close(self->server);
    assert_int_equal(rmdir(self->folder), 0);
    free(self);
    return 0;
}

static nh_client *connect_to(const fixture *self) {
    nh_client *client;
    assert_ok(nh_client_open(&self->address, &client, &test_error));
    return client;
}

static nh_status ask(nh_client *client, nh_message_kind kind) {
    return nh_client_call(client, kind, NULL, (nh_waiter){0}, NULL, &test_error);
}

static nh_chunk *random_chunk(uint64_t *seed) {
    nh_arena arena = {0};
    const nh_type *types[] = {random_type(seed, 2), random_type(seed, 2)};
    nh_batch batch = random_batch(seed, &arena, types, NH_COUNT_OF(types), 1 + random_below(seed, 200));
    nh_chunk *chunk;
    assert_ok(nh_chunk_new(NULL, &batch, &chunk, &test_error));
    nh_arena_free(&arena);
    return chunk;
}

static void chunks_pass_by_reference_only_within_a_process(void **state) {
    fixture *self = *state;
    nh_client *client = connect_to(self);
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        nh_chunk *chunk = random_chunk(&seed);
        nh_packer request = {0};
        nh_pack_uint(&request, round);
        nh_pack_chunk(&request, chunk);
        nh_message reply = {0};
        assert_ok(nh_client_call(client, ECHO, &request, (nh_waiter){0}, &reply, &test_error));
        assert_int_equal(nh_unpack_uint(&reply.fields), round);
        const nh_chunk *echoed = nh_unpack_chunk(&reply.fields);
        assert_ok(nh_message_finish(&reply, &test_error));
        assert_batches_equal(nh_chunk_batch(echoed), nh_chunk_batch(chunk));
        assert_int_equal(echoed == chunk, nh_address_is_in_process(&self->address));
        nh_message_free(&reply);
        nh_chunk_release(chunk);
    }
    nh_client_close(client);
}

static nh_status interrupt(NH_UNUSED void *context, nh_error *err) { return nh_fail(err, "INTERRUPTED", "enough"); }

static void calls_end_with_the_reason(void **state) {
    nh_client *client = connect_to(*state);
    assert_fails(ask(client, NH_ASK_HELLO), "REFUSED");
    assert_message_has("as asked");
    assert_fails(nh_client_call(client, IGNORE, NULL, (nh_waiter){interrupt, NULL}, NULL, &test_error), "INTERRUPTED");
    assert_ok(ask(client, ECHO));
    assert_fails(ask(client, HANG_UP), "CONNECTION_FAILED");
    assert_fails(ask(client, ECHO), "CONNECTION_FAILED");
    nh_client_close(client);
}

static void the_socket_is_private_and_replaces_nothing(void **state) {
    fixture *self = *state;
    struct stat status;
    assert_int_equal(stat(nh_address_path(&self->address), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    nh_server *second;
    assert_fails(nh_server_open(&self->address, &second, &test_error), "ADDRESS_IN_USE");
    nh_client *client = connect_to(self);
    assert_ok(ask(client, ECHO));
    nh_client_close(client);

    nh_address file = nh_address_of_worker(&self->address, 1);
    fclose(fopen(nh_address_path(&file), "we"));
    assert_fails(nh_server_open(&file, &second, &test_error), "ADDRESS_IN_USE");
    nh_address_unlink(&file);
    assert_int_equal(unlink(nh_address_path(&file)), 0);
    assert_fails(nh_client_open(&file, &client, &test_error), "CONNECTION_FAILED");
}

static void only_ipc_urls_are_taken(NH_UNUSED void **state) {
    nh_address address;
    assert_ok(nh_address_parse("ipc://relative/path", &address, &test_error));
    assert_fails(nh_address_parse("tcp://localhost:1", &address, &test_error), "INVALID_URL");
    assert_message_has("scheme \"tcp\"");
    char long_url[200] = "ipc://";
    memset(long_url + strlen(long_url), 'x', 100);
    const char *refused[] = {"inproc://nohassle-0", "abstract://x", "ipc://", "/just/a/path", "", long_url};
    for (size_t i = 0; i < NH_COUNT_OF(refused); i++)
        assert_fails(nh_address_parse(refused[i], &address, &test_error), "INVALID_URL");
}

/* Sends a frame as it is, and gives the condition of the answer, or "" if it was taken. */
static const char *answer_to(nng_socket socket, nng_msg *frame) {
    static char condition[sizeof test_error.condition];
    assert_int_equal(nng_sendmsg(socket, frame, 0), 0);
    assert_int_equal(nng_recvmsg(socket, &frame, 0), 0);
    nh_message reply = {0};
    assert_ok(nh_message_decode(frame, false, &reply, &test_error));
    snprintf(condition, sizeof condition, "%s", reply.kind == NH_REPLY ? "" : nh_unpack_text(&reply.fields));
    nh_message_free(&reply);
    return condition;
}

static nng_msg *echo_frame(uint64_t *seed, uint64_t ticket) {
    nh_packer body = {0};
    nh_chunk *chunk = random_chunk(seed);
    nh_pack_chunk(&body, chunk);
    nh_chunk_release(chunk);
    nng_msg *frame;
    assert_ok(nh_message_encode(ECHO, &body, ticket, &frame, &test_error));
    nh_packer_free(&body);
    return frame;
}

static void bad_frames_are_refused(void **state) {
    fixture *self = *state;
    nng_socket socket;
    assert_int_equal(nng_req0_open(&socket), 0);
    assert_int_equal(nng_dial(socket, self->address.url, NULL, 0), 0);
    uint64_t seed = 2;
    assert_string_equal(answer_to(socket, echo_frame(&seed, 1)), "CORRUPT_DATA");
    nng_msg *frame = echo_frame(&seed, 0);
    *(char *)memmem(nng_msg_body(frame), nng_msg_len(frame), NH_WIRE_VERSION, strlen(NH_WIRE_VERSION)) = '9';
    assert_string_equal(answer_to(socket, frame), "VERSION_MISMATCH");
    for (size_t length = 0; length < 56; length++) {
        frame = echo_frame(&seed, 0);
        nng_msg_chop(frame, nng_msg_len(frame) - length);
        assert_string_not_equal(answer_to(socket, frame), "");
    }
    for (size_t round = 0; round < 300; round++) {
        frame = echo_frame(&seed, 0);
        size_t after_kind = 40, place = after_kind + random_below(&seed, nng_msg_len(frame) - after_kind);
        ((char *)nng_msg_body(frame))[place] = (char)random_below(&seed, 256);
        const char *condition = answer_to(socket, frame);
        assert_true(!*condition || strcmp(condition, "CORRUPT_DATA") == 0);
    }
    assert_string_equal(answer_to(socket, echo_frame(&seed, 0)), "");
    nng_close(socket);
}

static void *call_until_killed(void *client) {
    static const char payload[1 << 18];
    for (nh_status status = NH_OK; status == NH_OK;) {
        nh_packer request = {0};
        nh_pack_slice(&request, (nh_slice){payload, sizeof payload});
        status = nh_client_call(client, ECHO, &request, (nh_waiter){0}, NULL, &test_error);
    }
    return NULL;
}

static int be_a_busy_peer(const char *url) {
    nh_address address;
    nh_client *client;
    assert_ok(nh_address_parse(url, &address, &test_error));
    assert_ok(nh_client_open(&address, &client, &test_error));
    pthread_t thread;
    for (size_t i = 0; i < 7; i++)
        assert_ok(nh_thread_start(&thread, call_until_killed, client, &test_error));
    call_until_killed(client);
    return 1;
}

static void peers_that_die_mid_call_leave_no_descriptor(void **state) {
    enum { DEATHS = 25 };
    fixture *self = *state;
    size_t before = count_descriptors(getpid());
    for (size_t i = 0; i < DEATHS; i++) {
        size_t echoes = self->echoes;
        pid_t peer = start_process((const char *[]){"/proc/self/exe", self->address.url, NULL});
        assert_eventually(self->echoes > echoes + 8);
        assert_int_equal(end_process(peer, SIGKILL), 128 + SIGKILL);
        assert_eventually(self->disconnects == i + 1);
    }
    assert_eventually(count_descriptors(getpid()) <= before);
}

int main(int argc, char **argv) {
    if (argc == 2)
        return be_a_busy_peer(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(chunks_pass_by_reference_only_within_a_process, start_in_process, stop),
        cmocka_unit_test_setup_teardown(chunks_pass_by_reference_only_within_a_process, start_on_socket, stop),
        cmocka_unit_test_setup_teardown(calls_end_with_the_reason, start_in_process, stop),
        cmocka_unit_test_setup_teardown(calls_end_with_the_reason, start_on_socket, stop),
        cmocka_unit_test_setup_teardown(the_socket_is_private_and_replaces_nothing, start_on_socket, stop),
        cmocka_unit_test(only_ipc_urls_are_taken),
        cmocka_unit_test_setup_teardown(bad_frames_are_refused, start_on_socket, stop),
        cmocka_unit_test_setup_teardown(peers_that_die_mid_call_leave_no_descriptor, start_on_socket, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
