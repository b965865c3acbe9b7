/* Links that start their own coordinator, with a worker in the process or with children. */
#include "harness.h"
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { ROWS = 300000 };
static const uint64_t ENDLESS = 1ULL << 36;

static void links_give_the_same_rows_side_by_side(void **state) {
    nh_link *links[] = {open_link(*state, (nh_link_options){0}),
                        open_link(*state, (nh_link_options){.threads = 3, .memory = 1 << 20}),
                        open_link(*state, (nh_link_options){.workers = 2})};
    nh_run *runs[2 * NH_COUNT_OF(links)];
    for (size_t i = 0; i < NH_COUNT_OF(runs); i++)
        runs[i] = submit(*state, links[i / 2], sorted_countdown(*state, ROWS + i), (nh_watcher){0});
    for (size_t i = NH_COUNT_OF(runs); i-- > 0;)
        finish_ascending(runs[i], 0, ROWS + i);
    for (size_t i = 0; i < NH_COUNT_OF(links); i++) {
        assert_sorts(*state, links[i], 0);
        nh_link_close(links[i]);
    }
}

static void links_close_mid_job_and_leave_nothing(void **state) {
    size_t before = count_descriptors(getpid());
    for (size_t i = 0; i < 40; i++) {
        nh_link *link = open_link(*state, (nh_link_options){.workers = i % 10 == 0});
        nh_run *run = submit(*state, link, countdown(*state, ROWS), (nh_watcher){0});
        nh_chunk *kept = NULL;
        if (i % 2)
            assert_ok(nh_run_next(run, &kept, &test_error));
        nh_link_close(link);
        assert_fails(drain(run), "CANCELLED");
        nh_chunk_release(kept);
    }
    assert_eventually(count_descriptors(getpid()) <= before);
}

static nh_status interrupt(NH_UNUSED void *context, NH_UNUSED const nh_progress *progress, nh_error *err) {
    return nh_fail(err, "INTERRUPTED", "interrupted");
}

/* The run must end with the watcher's error and leave no file. */
static void assert_interrupted(harness *self, nh_link *link, const nh_plan *rows, nh_watcher watcher) {
    size_t entries = count_entries(self->folder);
    nh_job job = job_of(self, written_to_output(self, rows));
    job.tuning.split_bytes = 0;
    nh_run *run;
    nh_status status = nh_link_submit(link, &job, watcher, &run, &test_error);
    assert_fails(status == NH_OK ? drain(run) : status, "INTERRUPTED");
    assert_int_equal(count_entries(self->folder), entries);
}

static void only_a_job_that_is_not_cancelled_commits(void **state) {
    harness *self = *state;
    nh_link *link = open_link(self, (nh_link_options){0});
    assert_interrupted(self, link, countdown(self, 1), (nh_watcher){interrupt, NULL});
    assert_interrupted(self, link, sorted_countdown(self, ENDLESS), (nh_watcher){interrupt, NULL});
    nh_job job = job_of(self, written_to_output(self, countdown(self, 10)));
    nh_bytes text = {0};
    assert_ok(nh_link_explain(link, &job, &text, &test_error));
    assert_non_null(memmem(text.data, text.size, self->output, strlen(self->output)));
    nh_bytes_free(&text);
    nh_run_close(submit(self, link, job.roots[0], (nh_watcher){0}));
    assert_int_equal(count_entries(self->folder), 0);

    nh_run *run = submit(self, link, job.roots[0], (nh_watcher){0});
    assert_false(take_ascending(run, &(uint64_t){0}));
    nh_progress progress = nh_run_progress(run);
    assert_true(progress.fraction == 1 && progress.stages_done == progress.stage_count);
    assert_int_equal(progress.counters.output_rows, 10);
    nh_run_close(run);
    assert_true(count_entries(self->output) > 0);
    assert_fails(nh_link_submit(link, &job, (nh_watcher){0}, &run, &test_error), "PATH_ALREADY_EXISTS");
    nh_link_close(link);
    nh_remove_tree(self->output);
}

static atomic_bool stuck;
static sem_t release;

static nh_status get_stuck(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    stuck = true;
    sem_wait(&release);
    *out = call->args[0];
    return NH_OK;
}

static nh_status bind_stuck(NH_UNUSED const nh_user_code *code, NH_UNUSED const nh_user_function *function,
                            NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    binding->kernel = get_stuck;
    return NH_OK;
}

static nh_status interrupt_once_stuck(void *context, const nh_progress *progress, nh_error *err) {
    return stuck ? interrupt(context, progress, err) : NH_OK;
}

static void a_stuck_task_is_left_behind(void **state) {
    harness *self = *state;
    sem_init(&release, 0, 0);
    const nh_plan *rows = countdown(self, 1);
    const nh_expr *column, *call;
    nh_user_function function = {.name = "stuck", .result = nh_type_of(NH_INT64)};
    assert_ok(nh_expr_column(&self->planner, rows->columns.items[0], &column, &test_error));
    assert_ok(nh_expr_user(&self->planner, &function, &column, 1, &call, &test_error));
    rows = make_plan(self, (nh_plan){.kind = NH_PLAN_PROJECT, .input = rows, .project = {&(nh_output){call, "n"}, 1}});
    nh_link *link = open_link(self, (nh_link_options){.threads = 1, .user_code = &(nh_user_code){bind_stuck}});
    assert_interrupted(self, link, rows, (nh_watcher){interrupt_once_stuck, NULL});
    assert_sorts(self, link, 10);
    nh_link_close(link);
    assert_true(nh_link_has_strays());
    sem_post(&release);
    assert_eventually(!nh_link_has_strays());
}

static void signal_children(size_t count, int signal) {
    pid_t children[8];
    assert_true(list_children(getpid(), children, NH_COUNT_OF(children)) >= count);
    for (size_t i = 0; i < count; i++)
        kill(children[i], signal);
}

static void the_work_of_killed_children_is_redone(void **state) {
    enum { MANY_ROWS = 4 * ROWS };
    nh_link *link = open_link(*state, (nh_link_options){.workers = 3});
    nh_run *run = submit(*state, link, sorted_countdown(*state, MANY_ROWS), (nh_watcher){0});
    uint64_t next = 0;
    assert_true(take_ascending(run, &next));
    signal_children(2, SIGKILL);
    finish_ascending(run, next, MANY_ROWS);
    nh_link_close(link);
}

static void a_job_fails_with_how_the_last_child_died(void **state) {
    harness *self = *state;
    nh_link *link = open_link(self, (nh_link_options){.workers = 2});
    nh_run *run = submit(self, link, sorted_countdown(self, 10 * (uint64_t)ROWS), (nh_watcher){0});
    signal_children(2, SIGKILL);
    assert_fails(drain(run), "WORKER_LOST");
    assert_message_has("killed by signal 9");
    nh_link_close(link);

    nh_link_options options = {.workers = 1, .worker_program = "/bin/false"};
    assert_fails(nh_link_open(&options, &link, &test_error), "WORKER_LOST");
    assert_message_has("exited with status 1");
    options.worker_program = self->output;
    assert_fails(nh_link_open(&options, &link, &test_error), "PATH_NOT_FOUND");
}

static void frozen_children_do_not_hold_up_a_cancel(void **state) {
    nh_link *link = open_link(*state, (nh_link_options){.workers = 2});
    signal_children(2, SIGSTOP);
    assert_interrupted(*state, link, countdown(*state, ROWS), (nh_watcher){interrupt, NULL});
    nh_link_close(link);
}

static int open_link_and_die(const char *worker_program) {
    nh_link *link;
    assert_ok(nh_link_open(&(nh_link_options){.workers = 3, .worker_program = worker_program}, &link, &test_error));
    return raise(SIGKILL);
}

static void children_clean_up_after_a_killed_parent(void **state) {
    harness *self = *state;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t parent = start_process((const char *[]){"/proc/self/exe", self->worker_program, NULL});
    assert_int_equal(end_process(parent, 0), 128 + SIGKILL);
    size_t orphans = 0;
    for (int status; wait(&status) > 0; orphans++)
        assert_int_equal(status, 0);
    assert_int_equal(orphans, 3);
    assert_int_equal(count_entries(self->folder), 0);
}

static nh_status open_and_run(const nh_job *job) {
    nh_link *link;
    nh_run *run;
    NH_TRY(nh_link_open(&(nh_link_options){.threads = 1}, &link, &test_error));
    nh_status status = nh_link_submit(link, job, (nh_watcher){0}, &run, &test_error);
    if (status == NH_OK)
        status = drain(run);
    nh_link_close(link);
    return status;
}

static void any_allocation_may_fail(void **state) {
    nh_job job = job_of(*state, countdown(*state, 10));
    size_t nth = 0, failures = 0;
    do {
        nh_fail_allocation(++nth);
        failures += open_and_run(&job) != NH_OK;
    } while (nh_fail_allocation(0));
    assert_true(failures > nth / 2);
    assert_ok(open_and_run(&job));
}

int main(int argc, char **argv) {
    if (argc == 2)
        return open_link_and_die(argv[1]);
    const struct CMUnitTest tests[] = {
        harness_test(links_give_the_same_rows_side_by_side),
        harness_test(links_close_mid_job_and_leave_nothing),
        harness_test(only_a_job_that_is_not_cancelled_commits),
        harness_test(a_stuck_task_is_left_behind),
        harness_test(the_work_of_killed_children_is_redone),
        harness_test(a_job_fails_with_how_the_last_child_died),
        harness_test(frozen_children_do_not_hold_up_a_cancel),
        harness_test(children_clean_up_after_a_killed_parent),
        harness_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
