/* process.c: an executor's life: it runs the tasks that its worker sends, until it is told to exit. */
#include "base/subprocess.h"
#include "base/system.h"
#include "formats/parquet/read/kept_footers.h"
#include "plan/codec.h"
#include "wire/daemon.h"
#include "worker/executor/executors.h"
#include "worker/executor/library.h"
#include "worker/executor/proxy.h"
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
    nh_guest_channel channel;
    nh_executor_board *board;
    int library;
    const nh_user_code *code; /* Loaded for the first task, which can then report a failure. */
    nh_executor_message order;
    nh_arena plan_arena, task_arena;
    const nh_plan *plan;
    nh_plan_leaves leaves;
    nh_error error;
    size_t most_group_bytes;
} process;

static nh_status take_plan(process *self, nh_error *err) {
    nh_pq_footers_forget_remote();
    nh_arena_free(&self->plan_arena);
    self->leaves = (nh_plan_leaves){0};
    self->order.fields.arena = &self->plan_arena;
    const nh_plan *const *roots;
    size_t count;
    NH_TRY(nh_unpack_plans(&self->order.fields, &(nh_planner){.arena = &self->plan_arena}, &roots, &count, err));
    self->plan = roots[0];
    return nh_plan_leaves_add(&self->plan_arena, self->plan, &self->leaves, err);
}

static nh_status take_task(process *self, nh_task_spec *spec, nh_budget *budget, nh_error *err) {
    nh_unpacker *fields = &self->order.fields;
    if (nh_unpack_bool(fields))
        NH_TRY(take_plan(self, err));
    nh_budget_init(budget, NULL, nh_unpack_uint(fields));
    self->most_group_bytes = nh_unpack_uint(fields);
    nh_pq_footers_limit(budget->limit / 4); /* Each executor has its own, which no budget counts. */
    fields->arena = &self->task_arena;
    NH_TRY(nh_unpack_task(fields, spec, err));
    spec->plan = self->plan;
    nh_executor_message_free(&self->order);
    return NH_OK;
}

static nh_status load(process *self, nh_error *err) {
    self->board->phase = NH_EXECUTOR_LOADING;
    nh_status status = nh_library_load(self->library, &self->code, err);
    self->board->phase = NH_EXECUTOR_WORKING;
    return status;
}

static void run_task(process *self, const nh_task_spec *spec, nh_budget *budget, nh_task_report *report) {
    nh_task_host *host = &self->board->host;
    nh_spool *output;
    nh_proxy_open(&self->channel, &self->leaves, host);
    host->user_code = self->code;
    host->task_budget = budget;
    host->most_group_bytes = self->most_group_bytes;
    nh_task_run(spec, host, &self->task_arena, report, &output);
    nh_spool_free(output);
    nh_proxy_close();
}

static nh_status obey_run(process *self, nh_error *err) {
    nh_task_spec spec;
    nh_budget budget;
    NH_TRY(take_task(self, &spec, &budget, err));
    nh_task_report report = {
        .attempt = spec.attempt, .outcome = NH_TASK_FAILED, .seam = {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}};
    if (self->code || load(self, &report.error) == NH_OK)
        run_task(self, &spec, &budget, &report);
    nh_packer message = nh_executor_say(NH_EXECUTOR_REPORT);
    nh_pack_report(&message, &report);
    nh_arena_free(&self->task_arena);
    nh_bytes_free(&self->channel.buffer);
    fflush(stdout); /* It may be killed while it is idle. */
    malloc_trim(0); /* Once it reports, the task's share of memory may go to another process. */
    return nh_executor_send(&self->channel, &message, err);
}

static nh_status obey(process *self, nh_error *err) {
    int board;
    NH_TRY(nh_guest_channel_get_descriptor(&self->channel, &board, err));
    NH_TRY(nh_guest_channel_get_descriptor(&self->channel, &self->library, err));
    NH_TRY(nh_executor_board_map(board, &self->board, err));
    close(board);
    nh_native_trace(self->board->function);
    for (;;) {
        NH_TRY(nh_executor_receive(&self->channel, NULL, &self->order, err));
        if (self->order.verb == NH_EXECUTOR_EXIT)
            return NH_OK;
        NH_TRY(obey_run(self, err));
    }
}

static void *work(void *argument) {
    process *self = argument;
    if (obey(self, &self->error) != NH_OK)
        return NULL;
    self->board->phase = NH_EXECUTOR_EXITING;
    return self;
}

/* A chunk is freed as soon as it is sent, and by default its pages would go back to the system, only to fault in again
 * for the next. They go back after each task instead. */
static void keep_freed_pages(void) {
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

/* Tasks need a deeper stack than the main thread may have. */
int nh_executor_main(void) {
    static process self = {.channel.socket = NH_LIFELINE_FD, .error.message = "the job's code ended its thread"};
    pthread_t thread;
    void *done = NULL;
    prctl(PR_SET_NAME, "nh-executor");
    keep_freed_pages();
    if (nh_subprocess_follow_parent(&self.error) == NH_OK &&
        nh_thread_start(&thread, work, &self, &self.error) == NH_OK)
        pthread_join(thread, &done);
    if (done == &self)
        return EXIT_SUCCESS;
    fprintf(stderr, "nh-executor: %s\n", self.error.message);
    return NH_EXIT_FAILED;
}
