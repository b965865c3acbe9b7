/* files_server.c: see files_server.h. One thread waits at first, and another starts whenever all are busy. */
#include "link/files_server.h"
#include "wire/codec.h"
#include "wire/monitor.h"

/* Enough to fill a connection. Each may have a block on its way, behind which the submitter's own requests queue. */
enum { MOST_THREADS = 8 };

struct nh_file_server {
    nh_client *coordinator;
    uint64_t job;
    const nh_offer *offer;
    atomic_bool stopping;
    nh_monitor monitor; /* Guards the start of threads. */
    pthread_t threads[MOST_THREADS];
    size_t thread_count;
    atomic_size_t busy_count;
};

static void *serve(void *argument);

static nh_status add_thread_if_all_are_busy(nh_file_server *server, nh_error *err) {
    nh_status status = NH_OK;
    nh_lock(&server->monitor);
    if (!server->stopping && server->busy_count >= server->thread_count && server->thread_count < MOST_THREADS) {
        status = nh_thread_start(&server->threads[server->thread_count], serve, server, err);
        server->thread_count += status == NH_OK;
    }
    nh_unlock(&server->monitor);
    return status;
}

static nh_status check_running(void *context, nh_error *err) {
    const nh_file_server *server = context;
    return server->stopping ? nh_fail(err, "CANCELLED", "the job has ended") : NH_OK;
}

/* Errand zero is none. */
static nh_packer start_request(const nh_file_server *server, uint64_t errand, const nh_error *failure) {
    nh_packer request = {0};
    nh_pack_uint(&request, server->job);
    nh_pack_uint(&request, errand);
    nh_pack_bool(&request, failure);
    if (failure)
        nh_pack_error(&request, failure);
    return request;
}

/* Gives the request that carries its answer. */
static nh_packer run_errand(const nh_file_server *server, nh_unpacker *fields, nh_errand_tools *tools) {
    uint64_t number = nh_unpack_uint(fields);
    nh_slice answer;
    nh_error failure;
    if (nh_offer_run_errand(server->offer, fields, tools, &answer, &failure) != NH_OK)
        return start_request(server, number, &failure);
    nh_packer request = start_request(server, number, NULL);
    nh_pack_block(&request, &tools->codec, answer);
    return request;
}

/* Sends the answer to one errand, and replaces it with that to the next. */
static nh_status take_turn(nh_file_server *server, nh_packer *request, nh_errand_tools *tools, nh_error *err) {
    nh_message reply = {0};
    nh_status status =
        nh_client_call(server->coordinator, NH_ASK_SERVE, request, (nh_waiter){check_running, server}, &reply, err);
    *request = (nh_packer){0};
    if (status == NH_OK) {
        nh_error ignored; /* The threads that there are will do. */
        server->busy_count++;
        add_thread_if_all_are_busy(server, &ignored);
        *request = run_errand(server, &reply.fields, tools);
        server->busy_count--;
    }
    nh_message_free(&reply);
    return status == NH_OK ? check_running(server, err) : NH_FAILED;
}

static void *serve(void *argument) {
    nh_file_server *server = argument;
    nh_errand_tools tools = {.codec = nh_block_codec_for(nh_client_address(server->coordinator))};
    nh_packer request = start_request(server, 0, NULL);
    nh_error error;
    while (take_turn(server, &request, &tools, &error) == NH_OK)
        ;
    /* An errand or its answer may have got lost, and its task would wait for ever. */
    if (!nh_error_is(&error, "CANCELLED"))
        nh_client_hang_up(server->coordinator);
    nh_packer_free(&request);
    nh_block_codec_free(&tools.codec);
    nh_bytes_free(&tools.block);
    return NULL;
}

nh_status nh_file_server_start(nh_client *coordinator, uint64_t job, const nh_offer *offer, nh_file_server **out,
                               nh_error *err) {
    nh_file_server *server = nh_allocate(NULL, sizeof *server);
    NH_TRY(nh_check_allocated(server, err));
    *server = (nh_file_server){.coordinator = coordinator, .job = job, .offer = offer, .monitor = NH_MONITOR_INITIAL};
    if (add_thread_if_all_are_busy(server, err) != NH_OK) {
        nh_free(server);
        return NH_FAILED;
    }
    *out = server;
    return NH_OK;
}

void nh_file_server_stop(nh_file_server *server) {
    if (!server)
        return;
    nh_lock(&server->monitor);
    server->stopping = true;
    nh_unlock(&server->monitor);
    for (size_t i = 0; i < server->thread_count; i++)
        pthread_join(server->threads[i], NULL);
    nh_free(server);
}
