#include "harness.h"
#include <libgen.h>
#include <stdlib.h>

int set_up(void **state) {
    harness *self = *state = calloc(1, sizeof *self);
    assert_non_null(mkdtemp(strcpy(self->folder, "/tmp/nohassle-test-XXXXXX")));
    setenv("TMPDIR", self->folder, true);
    setenv("XDG_STATE_HOME", "/dev/null", true); /* So that a coordinator stores nothing. */
    snprintf(self->output, sizeof self->output, "%s/output", self->folder);
    snprintf(self->url, sizeof self->url, "ipc://%s/socket", self->folder);
    char test_program[PATH_MAX];
    const char *tests = dirname(realpath("/proc/self/exe", test_program));
    snprintf(self->worker_program, PATH_MAX, "%s/../bin/nh-worker", tests);
    snprintf(self->coordinator_program, PATH_MAX, "%s/../bin/nh-coordinator", tests);
    self->planner.arena = &self->arena;
    return 0;
}

int tear_down(void **state) {
    harness *self = *state;
    assert_int_equal(list_children(getpid(), &(pid_t){0}, 1), 0);
    assert_int_equal(rmdir(self->folder), 0);
    nh_arena_free(&self->arena);
    free(self);
    return 0;
}

const nh_plan *make_plan(harness *self, nh_plan draft) {
    const nh_plan *plan;
    assert_ok(nh_plan_make(&self->planner, &draft, &plan, &test_error));
    return plan;
}

const nh_plan *countdown(harness *self, uint64_t count) {
    nh_range range = {.start = (int64_t)count - 1, .step = -1, .count = count, .column.name = "n"};
    return make_plan(self, (nh_plan){.kind = NH_PLAN_RANGE, .range = range});
}

const nh_plan *sorted_countdown(harness *self, uint64_t count) {
    const nh_plan *rows = countdown(self, count);
    nh_sort sort = {&(nh_sort_key){.column = rows->columns.items[0].id}, 1, NH_NO_LIMIT};
    return make_plan(self, (nh_plan){.kind = NH_PLAN_SORT, .input = rows, .sort = sort});
}

const nh_plan *written_to_output(harness *self, const nh_plan *rows) {
    nh_write write = {.path = self->output};
    assert_ok(nh_format_find("csv", &write.format, &test_error));
    return make_plan(self, (nh_plan){.kind = NH_PLAN_WRITE, .input = rows, .write = write});
}

nh_job job_of(harness *self, const nh_plan *root) {
    const nh_plan *const *roots = nh_arena_copy(&self->arena, &root, sizeof root);
    return (nh_job){.roots = roots, .root_count = 1, .tuning.split_bytes = 256 << 10};
}

nh_link *open_link(harness *self, nh_link_options options) {
    options.worker_program = self->worker_program;
    nh_link *link;
    assert_ok(nh_link_open(&options, &link, &test_error));
    return link;
}

nh_run *submit(harness *self, nh_link *link, const nh_plan *root, nh_watcher watcher) {
    nh_job job = job_of(self, root);
    nh_run *run;
    assert_ok(nh_link_submit(link, &job, watcher, &run, &test_error));
    return run;
}

bool take_ascending(nh_run *run, uint64_t *next) {
    nh_chunk *chunk;
    assert_ok(nh_run_next(run, &chunk, &test_error));
    if (!chunk)
        return false;
    const nh_batch *batch = nh_chunk_batch(chunk);
    const uint64_t *values = batch->columns[0].values;
    for (size_t i = 0; i < batch->row_count; i++)
        assert_int_equal(values[i], (*next)++);
    nh_chunk_release(chunk);
    return true;
}

void finish_ascending(nh_run *run, uint64_t next, uint64_t count) {
    while (take_ascending(run, &next))
        ;
    assert_int_equal(next, count);
    nh_run_close(run);
}

void assert_sorts(harness *self, nh_link *link, uint64_t count) {
    finish_ascending(submit(self, link, sorted_countdown(self, count), (nh_watcher){0}), 0, count);
}

nh_status drain(nh_run *run) {
    nh_chunk *chunk;
    nh_status status;
    while ((status = nh_run_next(run, &chunk, &test_error)) == NH_OK && chunk)
        nh_chunk_release(chunk);
    nh_run_close(run);
    return status;
}

static bool is_listening(const harness *self) {
    nh_link *link = NULL;
    nh_status status = nh_link_open(&(nh_link_options){.coordinator = self->url}, &link, &test_error);
    nh_link_close(link);
    return status == NH_OK;
}

pid_t start_coordinator(harness *self, const char *patience_seconds) {
    pid_t coordinator = start_process(
        (const char *[]){self->coordinator_program, "--listen", self->url, "--patience", patience_seconds, NULL});
    assert_eventually(is_listening(self));
    return coordinator;
}

pid_t start_worker(harness *self) {
    return start_process((const char *[]){self->worker_program, "--coordinator", self->url, "--threads", "2", NULL});
}
