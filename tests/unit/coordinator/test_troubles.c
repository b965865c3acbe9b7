/* The scheduler in a simulated cluster where time passes: seeded runs with one kind of lasting trouble each. */
#include "random_jobs.h"

enum { STEP_MS = 50, PATIENCE_MS = 2000, RESTART_MS = 300, MOST_MACHINES = 6, NO_JOB = MOST_JOBS };

/* Its worker is started again whenever it is lost. */
typedef struct {
    nh_worker_id worker;
    size_t slots;
    int64_t restarts_at_ms, frozen_until_ms;
    int64_t slowness;
    bool cannot_reach[MOST_MACHINES];
} machine;

static struct {
    machine machines[MOST_MACHINES];
    size_t machine_count, machine_of[MOST_WORKERS];
    int64_t longest_task_ms, chaos_every_ms;
    nh_job_id killer, crasher; /* Jobs whose first stages kill their workers, or crash. */
    size_t every_nth_task;     /* Of those stages. */
    size_t losses;
} world;

static void start_worker(machine *host) {
    world.machine_of[sim.worker_count + 1] = (size_t)(host - world.machines);
    host->worker = sim_add_worker(host->slots);
}

static void lose_worker(machine *host) {
    nh_worker_id worker = host->worker;
    host->worker = 0;
    host->frozen_until_ms = 0;
    host->restarts_at_ms = sim.now_ms + RESTART_MS;
    world.losses++;
    sim_lose_worker(worker);
}

static void open_world(uint64_t run, size_t fewest_machines, int64_t longest_task_ms) {
    seed = run;
    memset(&world, 0, sizeof world);
    world.killer = world.crasher = NO_JOB;
    world.longest_task_ms = longest_task_ms;
    world.machine_count = fewest_machines + below(MOST_MACHINES - fewest_machines + 1);
    sim_open((model_data){.seed = run, .wrong_guess_percent = below(2) * below(30)});
    for (size_t i = 0; i < world.machine_count; i++) {
        world.machines[i] = (machine){.slots = 1 + below(4), .slowness = 1};
        start_worker(&world.machines[i]);
    }
}

static void submit_random_jobs(nh_job_id first) {
    for (nh_job_id job = first; job < MOST_JOBS; job++)
        submit_random_job(job, &(job_story){0});
}

static int64_t duration_ms(const sim_attempt *attempt) {
    uint64_t state = sim.data.seed << 32 | attempt->job << 24 | attempt->stage << 12 | attempt->task;
    return (int64_t)(nh_random_next(&state) % (uint64_t)world.longest_task_ms);
}

static nh_worker_id unreachable_holder(const sim_attempt *attempt, const machine *host) {
    for (size_t i = 0; i < attempt->holder_count; i++)
        if (attempt->holders[i] != attempt->worker && host->cannot_reach[world.machine_of[attempt->holders[i]]])
            return attempt->holders[i];
    return 0;
}

static void advance_attempt(nh_attempt_id id) {
    const sim_attempt *attempt = sim.attempts[id];
    machine *host = &world.machines[world.machine_of[attempt->worker]];
    if (!attempt->running || host->frozen_until_ms)
        return;
    int64_t age_ms = sim.now_ms - attempt->started_ms;
    nh_worker_id holder = unreachable_holder(attempt, host);
    if (!attempt->dropped && age_ms < (holder ? PATIENCE_MS : duration_ms(attempt) * host->slowness))
        return;
    bool is_bad = !attempt->dropped && attempt->stage == 0 && attempt->task % nh_max(world.every_nth_task, 1) == 0;
    if (holder)
        sim_fail_fetch_from(id, holder);
    else if (is_bad && attempt->job == world.killer)
        lose_worker(host);
    else if (is_bad && attempt->job == world.crasher)
        sim_crash(id);
    else
        sim_finish(id);
}

static void cause_chaos(void) {
    machine *host = &world.machines[below(world.machine_count)];
    if (!host->worker || host->frozen_until_ms)
        return;
    if (below(4) == 0)
        host->frozen_until_ms = sim.now_ms + PATIENCE_MS;
    else
        lose_worker(host);
}

static void step(void) {
    sim_tick(STEP_MS);
    for (machine *host = world.machines; host < world.machines + world.machine_count; host++) {
        if (!host->worker && sim.now_ms >= host->restarts_at_ms)
            start_worker(host);
        else if (host->frozen_until_ms && sim.now_ms >= host->frozen_until_ms)
            lose_worker(host);
    }
    if (world.chaos_every_ms && below((size_t)world.chaos_every_ms / STEP_MS) == 0)
        cause_chaos();
    for (nh_attempt_id id = 1, last = sim.last_attempt; id <= last; id++)
        advance_attempt(id);
    for (nh_job_id job = 0; job < MOST_JOBS; job++)
        while (sim_take_results(job, SIZE_MAX))
            ;
}

/* Every job must end, and all but the bad ones with the right rows. */
static void run_world(void) {
    enum { LONGEST_RUN_MS = 30 * 60 * 1000 };
    for (nh_job_id job = 0; job < MOST_JOBS; job++) {
        while (sim.jobs[job].started && !sim.jobs[job].ended) {
            assert_true(sim.now_ms < LONGEST_RUN_MS);
            step();
        }
        if (job != world.killer && job != world.crasher)
            assert_string_equal(sim.jobs[job].error.message, "");
    }
}

static const nh_plan *long_write(void) { return write_to(scan_files("r", LIST(uint64_t, 1000), false), "/output"); }

static void chaos_fails_no_job(NH_UNUSED void **state) {
    size_t losses = 0;
    for (uint64_t run = 0; run < 300; run++) {
        open_world(run, 3, 300);
        world.chaos_every_ms = 1000;
        submit_random_jobs(0);
        run_world();
        losses += world.losses;
        sim_close(NULL);
    }
    assert_true(losses > 500);
}

static void chaos_fails_no_job_whose_tasks_outlast_the_time_between_losses(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 50; run++) {
        open_world(run, 3, 2000);
        world.chaos_every_ms = 1000;
        for (nh_job_id job = 0; job < MOST_JOBS; job++)
            sim_submit_one(job, long_write(), ten_tasks);
        run_world();
        sim_close(NULL);
    }
}

static void only_the_job_that_kills_workers_fails(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 150; run++) {
        open_world(run, 1, 500);
        world.killer = 0;
        world.every_nth_task = below(2) ? 1 : 100;
        sim_submit_one(0, long_write(), (nh_tuning){.split_bytes = 10});
        submit_random_jobs(1);
        run_world();
        assert_non_null(strstr(sim.jobs[0].error.message, "it is probably what crashes them"));
        assert_true(world.losses <= (world.every_nth_task == 1 ? 10 + 4 * world.machine_count : 6));
        sim_close(NULL);
    }
}

static void only_the_job_that_crashes_fails(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 30; run++) {
        open_world(run, 1, 500);
        world.crasher = 0;
        world.every_nth_task = 1 + below(10);
        sim_submit_one(0, long_write(), ten_tasks);
        submit_random_jobs(1);
        run_world();
        assert_non_null(strstr(sim.jobs[0].error.message, "crashed 3 times in a row: killed by signal 11"));
        sim_close(NULL);
    }
}

/* One link, all those into a machine, all those out of one, a split into two sides, or every link. */
static void cut_links(size_t pattern) {
    size_t a = below(world.machine_count), b = below(world.machine_count);
    for (size_t from = 0; from < world.machine_count; from++) {
        for (size_t to = 0; to < world.machine_count; to++) {
            bool cuts[] = {from == a && to == b, to == a, from == a, (from <= a) != (to <= a), true};
            world.machines[from].cannot_reach[to] = cuts[pattern % NH_COUNT_OF(cuts)];
        }
    }
}

static void jobs_finish_whichever_links_are_cut(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 200; run++) {
        open_world(run, 2, run % 2 ? 200 : 3000);
        cut_links(run);
        submit_random_jobs(0);
        run_world();
        sim_close(NULL);
    }
}

static int64_t time_with_slowness(uint64_t run, int64_t slowness) {
    open_world(run, 3, 200);
    world.machines[0].slowness = slowness;
    sim_submit_one(0, sort(aggregate(scan_files("r", LIST(uint64_t, 1000), false), "r", NULL), "r"),
                   (nh_tuning){.split_bytes = 20});
    run_world();
    int64_t time_ms = sim.now_ms;
    assert_true(slowness > 1 || sim.spare_count == 0);
    sim_close(NULL);
    return time_ms;
}

static void a_slow_worker_costs_little(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 30; run++)
        assert_true(time_with_slowness(run, 1000) < 3 * time_with_slowness(run, 1) + 10000);
}

static size_t running_of(nh_job_id job) {
    size_t count = 0;
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        count += sim.attempts[id]->job == job && sim.attempts[id]->running;
    return count;
}

static void busy_jobs_hold_equal_shares(NH_UNUSED void **state) {
    for (uint64_t run = 0; run < 20; run++) {
        open_world(run, 1, 500);
        for (nh_job_id job = 0; job < MOST_JOBS; job++)
            sim_submit_one(job, long_write(), (nh_tuning){.split_bytes = 2});
        for (size_t steps = 0; steps < 30; steps++) {
            step();
            bool has_settled = sim.now_ms > world.longest_task_ms;
            for (nh_job_id a = 0; a < MOST_JOBS && has_settled; a++)
                for (nh_job_id b = 0; b < MOST_JOBS; b++)
                    assert_true(running_of(a) <= running_of(b) + 1);
        }
        sim_close(NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(chaos_fails_no_job, sim_close),
        cmocka_unit_test_teardown(chaos_fails_no_job_whose_tasks_outlast_the_time_between_losses, sim_close),
        cmocka_unit_test_teardown(only_the_job_that_kills_workers_fails, sim_close),
        cmocka_unit_test_teardown(only_the_job_that_crashes_fails, sim_close),
        cmocka_unit_test_teardown(jobs_finish_whichever_links_are_cut, sim_close),
        cmocka_unit_test_teardown(a_slow_worker_costs_little, sim_close),
        cmocka_unit_test_teardown(busy_jobs_hold_equal_shares, sim_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
