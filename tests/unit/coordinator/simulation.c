#include "simulation.h"

simulation sim;
const nh_tuning ten_tasks = {.split_bytes = 100};

static sim_attempt *attempt_at(nh_attempt_id attempt) {
    assert_in_range(attempt, 1, sim.last_attempt);
    return sim.attempts[attempt];
}

static rows fetch(const nh_segment *segment, size_t chunk) {
    const sim_attempt *sender = attempt_at(segment->attempt);
    assert_true(sender->held && sender->worker == segment->worker);
    assert_true(segment->partition < sender->output.report.partition_count);
    const model_partition *partition = &sender->output.partitions[segment->partition];
    assert_true(chunk < partition->chunk_count);
    return partition->chunks[chunk];
}

static bool is_same_task(const sim_attempt *a, const sim_attempt *b) {
    return a->job == b->job && a->stage == b->stage && a->task == b->task;
}

/* A task has one attempt that counts; or two that race on different workers, of which one is late. */
static void check_rivals(const sim_attempt *newcomer) {
    size_t rivals = 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++) {
        const sim_attempt *other = sim.attempts[id];
        if (!is_same_task(other, newcomer))
            continue;
        assert_false(other->held);
        if (other->running && !other->dropped) {
            assert_true(other->worker != newcomer->worker && sim.now_ms - other->started_ms >= 1000);
            rivals++;
        }
    }
    assert_true(rivals <= 1);
    sim.spare_count += rivals;
}

static void note_holders(sim_attempt *attempt, const nh_task_spec *spec) {
    size_t count = 0;
    for (size_t i = 0; i < spec->input_count; i++)
        count += spec->inputs[i].segment_count;
    attempt->holders = take(count, sizeof *attempt->holders);
    for (size_t i = 0; i < spec->input_count; i++)
        for (size_t j = 0; j < spec->inputs[i].segment_count; j++)
            attempt->holders[attempt->holder_count++] = spec->inputs[i].segments[j].worker;
}

static void start_task(NH_UNUSED nh_commands *commands, nh_worker_id worker, const nh_task_spec *spec) {
    size_t busy = 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        busy += sim.attempts[id]->running && sim.attempts[id]->worker == worker;
    assert_true(busy < sim.slots[worker]);
    assert_false(sim.jobs[spec->job].ended);
    assert_int_equal(spec->attempt, sim.last_attempt + 1);
    assert_true(spec->attempt < MOST_ATTEMPTS);

    sim_attempt *attempt = take(1, sizeof *attempt);
    *attempt = (sim_attempt){spec->job, worker, spec->stage, spec->partition, sim.now_ms, .running = true};
    check_rivals(attempt);
    attempt->output = model_run_task(&sim.data, spec, fetch);
    if (spec->output_path)
        attempt->path = nh_arena_printf(planner.arena, "%s", spec->output_path);
    note_holders(attempt, spec);
    sim.attempts[++sim.last_attempt] = attempt;
}

static void drop_attempt(NH_UNUSED nh_commands *commands, nh_worker_id worker, nh_attempt_id id) {
    sim_attempt *attempt = attempt_at(id);
    assert_true(sim.slots[worker] > 0 && attempt->worker == worker && !attempt->dropped);
    attempt->dropped = true;
    attempt->dropped_ms = sim.now_ms;
    attempt->held = false;
}

static rows written_rows(nh_written_parts parts) {
    assert_true(parts.count > 0);
    rows all = {0};
    for (size_t i = 0; i < parts.count; i++) {
        nh_attempt_id id = sim.last_attempt;
        while (!attempt_at(id)->path || strcmp(attempt_at(id)->path, parts.paths[i]) != 0)
            id--;
        assert_true(attempt_at(id)->task == i && !attempt_at(id)->running && !attempt_at(id)->dropped);
        add_rows(&all, attempt_at(id)->output.written);
    }
    return all;
}

static void end_job(NH_UNUSED nh_commands *commands, nh_job_id id, const nh_error *error,
                    const nh_written_parts *parts) {
    sim_job *job = &sim.jobs[id];
    assert_false(job->ended);
    job->ended = true;
    for (nh_attempt_id i = 1; i <= sim.last_attempt; i++) {
        const sim_attempt *attempt = sim.attempts[i];
        bool is_left_behind = attempt->dropped && sim.now_ms - attempt->dropped_ms >= 500;
        assert_false(attempt->job == id && ((attempt->running && !is_left_behind) || attempt->held));
    }
    if (error)
        job->error = *error;
    for (size_t i = 0; i < job->job.root_count; i++) {
        bool writes = job->roots[i]->kind == NH_PLAN_WRITE, has_bad_record = false;
        if (writes && error)
            continue;
        rows expected = model_answer(&sim.data, job->roots[i], &has_bad_record);
        rows got = writes ? written_rows(parts[i]) : job->delivered;
        /* What a failed job has delivered is still the start of the answer. */
        assert_true(error ? got.count <= expected.count : got.count == expected.count);
        assert_memory_equal(got.items, expected.items, got.count * sizeof *got.items);
    }
}

void sim_open(model_data data) {
    memset(&sim, 0, offsetof(simulation, attempts));
    sim.commands = (nh_commands){start_task, drop_attempt, end_job};
    sim.data = data;
    assert_ok(nh_scheduler_new(&sim.commands, &sim.scheduler, &test_error));
}

const nh_plan *sim_open_with_scan(size_t slots, bool provisional) {
    sim_open((model_data){0});
    sim_add_worker(slots);
    return scan_files("r", LIST(uint64_t, 1000), provisional);
}

int sim_close(void **state) {
    nh_scheduler_free(sim.scheduler);
    sim.scheduler = NULL;
    return reset_planner(state);
}

nh_worker_id sim_add_worker(size_t slots) {
    nh_worker_id worker = ++sim.worker_count;
    assert_true(worker < MOST_WORKERS);
    sim.slots[worker] = slots;
    assert_ok(nh_scheduler_add_worker(sim.scheduler, worker, slots, 1 << 30, &test_error));
    return worker;
}

void sim_lose_worker(nh_worker_id worker) {
    sim.slots[worker] = 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        if (sim.attempts[id]->worker == worker)
            sim.attempts[id]->running = sim.attempts[id]->held = false;
    nh_scheduler_lose_worker(sim.scheduler, worker);
}

nh_status sim_submit(nh_job_id id, const nh_plan *const *roots, size_t count, nh_tuning tuning) {
    static const char *const staging[MOST_ROOTS] = {"/first", "/second", "/third"};
    sim_job *job = &sim.jobs[id];
    memcpy(job->roots, roots, count * sizeof *roots);
    job->job = (nh_job){.roots = job->roots, .root_count = count, .tuning = tuning};
    NH_TRY(nh_scheduler_add_job(sim.scheduler, id, &planner, &job->job, staging, &test_error));
    job->started = true;
    return NH_OK;
}

void sim_submit_one(nh_job_id id, const nh_plan *root, nh_tuning tuning) {
    assert_ok(sim_submit(id, &root, 1, tuning));
}

void sim_tick(int64_t elapsed_ms) {
    sim.now_ms += elapsed_ms;
    nh_scheduler_tick(sim.scheduler, elapsed_ms);
}

nh_attempt_id sim_running(size_t nth) {
    size_t count = 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        count += sim.attempts[id]->running;
    size_t left = count > 0 ? nth % count : 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        if (sim.attempts[id]->running && left-- == 0)
            return id;
    return 0;
}

void sim_finish(nh_attempt_id id) {
    sim_attempt *attempt = attempt_at(id);
    attempt->running = false;
    attempt->held = !attempt->dropped && !attempt->path && attempt->output.report.outcome == NH_TASK_DONE;
    nh_scheduler_report(sim.scheduler, attempt->worker, &attempt->output.report);
    for (nh_attempt_id other = 1; other <= sim.last_attempt && attempt->held; other++)
        if (other != id && is_same_task(sim.attempts[other], attempt))
            assert_false(sim.attempts[other]->held || (sim.attempts[other]->running && !sim.attempts[other]->dropped));
}

void sim_fail_fetch_from(nh_attempt_id id, nh_worker_id holder) {
    attempt_at(id)->output.report.outcome = NH_TASK_LOST_INPUT;
    attempt_at(id)->output.report.lost_worker = holder;
    sim_finish(id);
}

void sim_fail_fetch(nh_attempt_id id) {
    const sim_attempt *attempt = attempt_at(id);
    if (attempt->holder_count > 0)
        sim_fail_fetch_from(id, attempt->holders[id % attempt->holder_count]);
    else
        sim_finish(id);
}

void sim_crash(nh_attempt_id id) {
    attempt_at(id)->output.report =
        (nh_task_report){.attempt = id, .outcome = NH_TASK_CRASHED, .error = {"CRASHED", "killed by signal 11"}};
    sim_finish(id);
}

void sim_finish_all_running(void) {
    for (nh_attempt_id attempt; (attempt = sim_running(0));)
        sim_finish(attempt);
}

bool sim_take_results(nh_job_id job, size_t most) {
    nh_segment segment;
    if (!nh_scheduler_next_result(sim.scheduler, job, &segment))
        return false;
    assert_true(segment.chunk_count > 0);
    size_t count = nh_min(most, segment.chunk_count);
    for (size_t i = 0; i < count; i++)
        add_rows(&sim.jobs[job].delivered, fetch(&segment, segment.first_chunk + i));
    nh_scheduler_take_result(sim.scheduler, job, count);
    return true;
}

void sim_run_to_end(void) {
    sim_tick(500); /* Ends the pause after the loss of a worker. */
    for (bool moved = true; moved;) {
        nh_attempt_id attempt = sim_running(0);
        moved = attempt != 0;
        if (attempt)
            sim_finish(attempt);
        for (nh_job_id job = 0; job < MOST_JOBS; job++)
            moved |= sim_take_results(job, SIZE_MAX);
    }
    for (nh_job_id job = 0; job < MOST_JOBS; job++)
        assert_int_equal(sim.jobs[job].ended, sim.jobs[job].started);
}
