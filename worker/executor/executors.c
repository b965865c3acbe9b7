/* executors.c: starts and ends a job's executors, gives them tasks, and says how one died. */
#include "worker/executor/executors.h"
#include "base/subprocess.h"
#include "base/system.h"
#include "plan/codec.h"
#include "worker/children.h"
#include "worker/executor/library.h"
#include "worker/executor/requests.h"
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

/* No budget counts an idle executor, and each open job could otherwise keep one for each slot. */
enum { MOST_IDLE_OF_OTHER_JOBS = 16 };

struct nh_executors {
    nh_child_pool pool;
    int library;
    /* Until one has exited well, each exits before its task is reported. At the job's end it would be too late to fail
     * the job for a crash in its destructors. */
    atomic_bool exit_is_proven;
};

typedef struct {
    nh_child child;
    nh_executor_board *board;
    const nh_plan *plan; /* The last that it was sent. */
    nh_task_host *host;  /* Of its task, if it has one. */
} executor;

static void find_native(void *found, const nh_expr *expr) {
    *(bool *)found |= expr->kind == NH_EXPR_USER && !expr->user.guest;
    for (size_t i = 0; !*(bool *)found && expr->flags & NH_VOLATILE && i < expr->arg_count; i++)
        find_native(found, expr->args[i]);
}

bool nh_needs_executor(const nh_plan *plan) {
    bool found = false;
    nh_visit_exprs(plan, find_native, &found);
    for (size_t i = 0; !found && i < plan->input_count; i++)
        found = nh_needs_executor(plan->inputs[i]);
    return found;
}

static void unmap_board(nh_child *child) {
    executor *self = (executor *)child;
    if (self->board)
        munmap(self->board, sizeof *self->board);
}

static const nh_child_kind executor_kind = {"executor process", NH_EXECUTOR_LOST, sizeof(executor), unmap_board};

nh_status nh_executors_new(nh_slice library, nh_executors **out, nh_error *err) {
    nh_executors *all = nh_allocate(NULL, sizeof *all);
    NH_TRY(nh_check_allocated(all, err));
    *all = (nh_executors){.pool = {&executor_kind}};
    if (nh_library_hold(library, &all->library, err) != NH_OK) {
        nh_free(all);
        return NH_FAILED;
    }
    *out = all;
    return NH_OK;
}

static nh_status watch(void *context, nh_error *err) {
    executor *self = context;
    if (self->host)
        self->host->input_bytes = self->board->host.input_bytes;
    return nh_child_check(&self->child, err);
}

static nh_status spawn(executor *self, int board, int library, nh_error *err) {
    if (board < 0 || ftruncate(board, sizeof *self->board) != 0)
        return nh_fail_errno(err, errno, "a worker cannot start an executor");
    NH_TRY(nh_executor_board_map(board, &self->board, err));
    /* This path gives the very program that is running, even after an upgrade has replaced its file. */
    int result = nh_child_spawn(&self->child, (char *[]){"/proc/self/exe", NH_EXECUTOR_OPTION, NULL});
    if (result != 0)
        return nh_fail_errno(err, result, "a worker cannot start an executor");
    self->child.channel.check = watch;
    NH_TRY(nh_guest_channel_put_descriptor(&self->child.channel, board, err));
    return nh_guest_channel_put_descriptor(&self->child.channel, library, err);
}

static nh_status start(executor *self, int library, nh_error *err) {
    int board = memfd_create("nohassle-executor", MFD_CLOEXEC);
    nh_status status = spawn(self, board, library, err);
    if (board >= 0)
        close(board);
    return status;
}

static nh_status send_task(executor *self, const nh_task_spec *spec, nh_error *err) {
    nh_packer order = nh_executor_say(NH_EXECUTOR_RUN);
    nh_pack_bool(&order, self->plan != spec->plan);
    if (self->plan != spec->plan && nh_pack_plans(&order, &spec->plan, 1, err) != NH_OK) {
        nh_packer_free(&order);
        return NH_FAILED;
    }
    self->plan = spec->plan;
    self->board->host.input_bytes = 0;
    nh_pack_uint(&order, self->host->task_budget->limit);
    nh_pack_uint(&order, self->host->most_group_bytes);
    nh_pack_task(&order, spec);
    return nh_executor_send(&self->child.channel, &order, err);
}

static nh_status ask_to_exit(nh_child *child, nh_error *err) {
    nh_packer order = nh_executor_say(NH_EXECUTOR_EXIT);
    return nh_executor_send(&child->channel, &order, err);
}

/* Their destructors get a moment, but no more: the worker's other jobs may be waiting for this thread. */
static void dismiss(nh_child *idle) {
    enum { GRACE_MS = 200 };
    int64_t deadline = nh_now_ms() + GRACE_MS;
    nh_error ignored;
    for (nh_child *child = idle; child; child = child->next_idle)
        if (ask_to_exit(child, &ignored) != NH_OK)
            nh_guest_channel_close(&child->channel);
    for (nh_child *child = idle; child; child = child->next_idle) {
        int64_t left = deadline - nh_now_ms();
        if (child->channel.socket >= 0 && left > 0)
            poll(&(struct pollfd){.fd = child->channel.socket, .events = POLLRDHUP}, 1, (int)left);
    }
    nh_child_kill_all(idle);
}

static nh_status see_it_exit(nh_child *child, nh_error *err) {
    NH_TRY(ask_to_exit(child, err));
    while (nh_guest_channel_read(&child->channel, &(char){0}, 1, err) == NH_OK)
        NH_TRY(nh_child_check(child, err));
    nh_child_find_cause(child, err);
    return nh_subprocess_status(child->process) == 0 ? NH_OK : NH_FAILED;
}

static void name_culprit(const executor *self, nh_error *err) {
    nh_child_find_cause(&self->child, err);
    if (!nh_error_is(err, NH_EXECUTOR_LOST))
        return;
    const nh_executor_board *board = self->board;
    if (board->function[0])
        nh_error_prefix(err, "in function \"%.*s\": ", NH_NATIVE_TRACE_BYTES, board->function);
    else if (board->phase == NH_EXECUTOR_LOADING)
        nh_error_prefix(err, "in a constructor of the job's code: ");
    else if (board->phase == NH_EXECUTOR_EXITING)
        nh_error_prefix(err, "in a destructor of the job's code: ");
    else
        nh_error_prefix(err, "in a task that calls the job's functions: ");
}

/* Gives the executor back, unless it fails. */
static nh_status run_in(nh_executors *all, executor *self, const nh_task_spec *spec, nh_arena *arena,
                        nh_task_report *report, nh_spool **output, nh_error *err) {
    if (!self->child.process)
        NH_TRY(start(self, all->library, err));
    NH_TRY(send_task(self, spec, err));
    NH_TRY(nh_executor_serve(&self->child.channel, spec, self->host, arena, report, output, err));
    self->host = NULL;
    if (all->exit_is_proven || report->outcome != NH_TASK_DONE) {
        nh_child_give_back(&self->child);
        return NH_OK;
    }
    NH_TRY(see_it_exit(&self->child, err));
    all->exit_is_proven = true;
    nh_child_kill(&self->child);
    return NH_OK;
}

void nh_executors_run(nh_executors *executors, const nh_task_spec *spec, nh_task_host *host, nh_arena *arena,
                      nh_task_report *report, nh_spool **output) {
    nh_task_report failure = {
        .attempt = spec->attempt, .outcome = NH_TASK_FAILED, .seam = {NH_UNKNOWN_OFFSET, NH_UNKNOWN_OFFSET}};
    nh_child *child;
    *output = NULL;
    dismiss(nh_child_take_surplus(&executors->pool, MOST_IDLE_OF_OTHER_JOBS));
    if (nh_child_take(&executors->pool, &host->cancelled, &child, &failure.error) == NH_OK) {
        executor *self = (executor *)child;
        self->host = host;
        if (run_in(executors, self, spec, arena, report, output, &failure.error) == NH_OK)
            return;
        name_culprit(self, &failure.error);
        nh_child_kill(child);
    }
    nh_spool_free(*output);
    *output = NULL;
    *report = failure;
}

void nh_executors_free(nh_executors *executors) {
    if (!executors)
        return;
    dismiss(nh_child_take_idle(&executors->pool));
    close(executors->library);
    nh_free(executors);
}
