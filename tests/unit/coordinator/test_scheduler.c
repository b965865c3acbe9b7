/* The scheduler in a simulated cluster: seeded schedules of failures, then one test for each policy. */
#include "random_jobs.h"

/* Gives the number of faults that it caused. */
static size_t random_event(job_story *stories) {
    nh_attempt_id attempt = sim_running(below(100));
    nh_job_id job = below(MOST_JOBS);
    size_t choice = below(200);
    if (choice < 4 && sim.worker_count > 0) {
        sim_lose_worker(1 + below(sim.worker_count));
        return 1;
    }
    if (choice < 8 && attempt) {
        sim_fail_fetch(attempt);
        return 1;
    }
    if (choice < 11 && attempt) {
        sim_crash(attempt);
        return 1;
    }
    if (choice < 14) {
        sim_add_worker(1 + below(3));
    } else if (choice < 15 && sim.jobs[job].started) {
        stories[job].cancelled = true;
        nh_scheduler_cancel_job(sim.scheduler, job, &(nh_error){.condition = "CANCELLED"});
    } else if (choice < 25 && sim.last_attempt > 0) {
        const sim_attempt *old = sim.attempts[1 + below(sim.last_attempt)];
        if (!old->running)
            nh_scheduler_report(sim.scheduler, old->worker, &old->output.report);
    } else if (choice < 32 && !sim.jobs[job].started) {
        submit_random_job(job, &stories[job]);
    } else if (choice < 90) {
        sim_take_results(job, 1 + below(3));
        double fraction = nh_scheduler_progress(sim.scheduler, job).fraction;
        assert_true(fraction >= 0 && fraction <= 1);
    } else if (choice < 110) {
        sim_tick((int64_t)below(1500));
    } else if (attempt) {
        sim_finish(attempt);
    }
    return 0;
}

/* The simulation has checked the rows; this checks that the job failed if it had to, and only if it had cause. */
static bool check_outcome(const sim_job *job, const job_story *story, size_t faults) {
    bool has_bad_record = false;
    model_answer(&sim.data, job->roots[0], &has_bad_record);
    if (nh_error_is(&job->error, ""))
        assert_true(!has_bad_record || story->has_limit);
    else if (nh_error_is(&job->error, "CANCELLED"))
        assert_true(story->cancelled);
    else if (nh_error_is(&job->error, "WORKER_LOST"))
        assert_true(faults >= 6);
    else if (nh_error_is(&job->error, "CRASHED"))
        assert_true(faults >= 3);
    else
        assert_true(nh_error_is(&job->error, "MALFORMED_RECORD") && has_bad_record);
    return nh_error_is(&job->error, "");
}

static void survives_random_failures(NH_UNUSED void **state) {
    enum { SCHEDULES = 2000 };
    size_t succeeded = 0;
    for (uint64_t schedule = 0; schedule < SCHEDULES; schedule++) {
        seed = schedule;
        sim_open((model_data){schedule, below(2) * below(60), below(4) == 0 ? 10 : 0});
        job_story stories[MOST_JOBS] = {0};
        for (size_t workers = below(4); workers > 0; workers--)
            sim_add_worker(1 + below(3));
        submit_random_job(0, &stories[0]);
        size_t faults = 0;
        for (size_t events = below(200); events > 0; events--)
            faults += random_event(stories);
        sim_add_worker(2);
        sim_run_to_end();
        for (size_t i = 0; i < MOST_JOBS; i++)
            succeeded += sim.jobs[i].started && check_outcome(&sim.jobs[i], &stories[i], faults);
        sim_close(NULL);
    }
    assert_true(succeeded > SCHEDULES);
}

static void runs_only_a_little_ahead_of_the_submitter(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), ten_tasks);
    sim_finish_all_running();
    assert_int_equal(sim.last_attempt, 2);
    assert_true(sim_take_results(0, SIZE_MAX));
    assert_false(sim.attempts[1]->held);
    assert_int_equal(sim.last_attempt, 3);
}

static void holds_results_back_while_types_are_provisional(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, true), ten_tasks);
    for (nh_attempt_id attempt = 1; attempt <= 10; attempt++) {
        assert_false(sim_take_results(0, 1));
        sim_finish(attempt);
    }
    assert_true(sim_take_results(0, 1));
}

static void counts_chunks_that_were_on_their_way_when_their_worker_was_lost(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), ten_tasks);
    sim_finish(1);
    const model_partition *sent = sim.attempts[1]->output.partitions;
    sim_lose_worker(1);
    add_rows(&sim.jobs[0].delivered, sent->chunks[0]);
    nh_scheduler_take_result(sim.scheduler, 0, 1);
    sim_add_worker(1);
    sim_run_to_end();
    assert_string_equal(sim.jobs[0].error.condition, "");
}

static void does_not_resume_delivery_in_other_chunks(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), ten_tasks);
    sim_finish(1);
    assert_true(sim.attempts[1]->output.partitions->chunk_count > 1);
    assert_true(sim_take_results(0, 1));
    sim_lose_worker(1);
    sim_add_worker(1);
    nh_task_report *again = &sim.attempts[sim.last_attempt]->output.report;
    nh_partition_report reordered = again->partitions[0];
    reordered.digest++;
    again->partitions = &reordered;
    sim_run_to_end();
    assert_string_equal(sim.jobs[0].error.condition, "RESULT_CHANGED");
}

static void does_not_mix_two_deals_of_rows(NH_UNUSED void **state) {
    sim_submit_one(0, sort(repartition(sim_open_with_scan(1, false), 2, false), "r"), (nh_tuning){.split_bytes = 1000});
    sim_finish(1);
    sim_lose_worker(1);
    sim_add_worker(1);
    ((nh_partition_report *)sim.attempts[sim.last_attempt]->output.report.partitions)->digest++;
    sim_run_to_end();
    assert_string_equal(sim.jobs[0].error.condition, "RESULT_CHANGED");
}

static void stops_at_a_limit_unless_types_are_provisional(NH_UNUSED void **state) {
    for (int provisional = 0; provisional < 2; provisional++) {
        sim_submit_one(0, limit(sim_open_with_scan(1, provisional), 0, 3), ten_tasks);
        sim_run_to_end();
        assert_int_equal(sim.last_attempt, provisional ? 11 : 2);
        sim_close(NULL);
    }
}

static void ignores_an_error_past_the_limit(NH_UNUSED void **state) {
    sim_submit_one(0, limit(sim_open_with_scan(2, false), 0, 3), ten_tasks);
    sim.attempts[2]->output.report.outcome = NH_TASK_FAILED;
    sim_finish(2);
    sim_run_to_end();
    assert_int_equal(sim.jobs[0].delivered.count, 3);
}

static void drops_a_shuffle_once_it_is_read(NH_UNUSED void **state) {
    sim_submit_one(0, limit(sort(sim_open_with_scan(1, false), "r"), 0, 3), ten_tasks);
    sim_finish_all_running();
    for (nh_attempt_id attempt = 1; attempt <= sim.last_attempt; attempt++)
        assert_int_equal(sim.attempts[attempt]->held, attempt == sim.last_attempt);
}

static void shares_slots_among_jobs(NH_UNUSED void **state) {
    const nh_plan *root = write_to(sim_open_with_scan(4, false), "/output");
    sim_submit_one(0, root, ten_tasks);
    sim_submit_one(1, root, ten_tasks);
    for (nh_attempt_id attempt = 1; attempt <= 4; attempt++)
        sim_finish(attempt);
    size_t second = 0;
    for (size_t i = 0; i < 4; i++)
        second += sim.attempts[sim_running(i)]->job == 1;
    assert_int_equal(second, 2);
}

static void runs_a_task_where_its_input_is(NH_UNUSED void **state) {
    const nh_plan *input = sim_open_with_scan(2, false);
    sim_submit_one(0, aggregate(input, NULL, user_call(NH_AGGREGATE, column(input, "r"))),
                   (nh_tuning){.split_bytes = 500});
    sim_add_worker(8);
    sim_finish_all_running();
    assert_int_equal(sim.last_attempt, 3);
    assert_int_equal(sim.attempts[3]->worker, 1);
}

static void reports_progress(NH_UNUSED void **state) {
    sim_submit_one(0, write_to(sim_open_with_scan(1, false), "/output"), ten_tasks);
    sim.attempts[1]->output.report.counters = (nh_task_counters){.input_bytes = 100, .output_rows = 7};
    sim_finish(1);
    nh_scheduler_note_progress(sim.scheduler, 2, 50);
    nh_progress progress = nh_scheduler_progress(sim.scheduler, 0);
    assert_float_equal(progress.fraction, 0.15, 1e-6);
    assert_int_equal(progress.counters.input_bytes, 150);
    assert_int_equal(progress.counters.output_rows, 7);
}

static double progress_after_scan(nh_job_id job) {
    for (size_t attempt = 1; nh_scheduler_progress(sim.scheduler, job).stages_done == 0; attempt++)
        sim_finish(attempt);
    return nh_scheduler_progress(sim.scheduler, job).fraction;
}

static void a_scan_is_half_of_a_sort(NH_UNUSED void **state) {
    sim_submit_one(0, write_to(sort(sim_open_with_scan(1, false), "r"), "/output"), ten_tasks);
    assert_float_equal(progress_after_scan(0), 0.5, 1e-6);
}

static void a_scan_is_most_of_an_aggregate(NH_UNUSED void **state) {
    sim_submit_one(0, write_to(aggregate(sim_open_with_scan(1, false), "r", NULL), "/output"), ten_tasks);
    assert_true(progress_after_scan(0) > 0.8);
}

static void fails_cleanly_when_memory_runs_out(NH_UNUSED void **state) {
    bool met_fault = true;
    for (size_t nth = 1; met_fault; nth++) {
        const nh_plan *shared = sort(aggregate(sim_open_with_scan(2, false), "r", NULL), "r");
        const nh_plan *both = sort(join_first(NH_JOIN_FULL, unite(shared, shared),
                                              aggregate(scan_files("s", LIST(uint64_t, 300), false), "s", NULL), true),
                                   "r");
        const nh_plan *roots[] = {limit(limit(shared, 1, 20), 1, 9), write_to(both, "/output")};
        /* Spare room in the arena keeps the fault away from the simulation itself. */
        nh_arena_mark mark = nh_arena_here(planner.arena);
        take(1, 8 << 20);
        nh_arena_rewind(planner.arena, mark);

        nh_fail_allocation(nth);
        bool started = sim_submit(0, roots, NH_COUNT_OF(roots), ten_tasks) == NH_OK;
        sim_run_to_end();
        met_fault = nh_fail_allocation(0);
        assert_string_equal(started ? sim.jobs[0].error.condition : test_error.condition,
                            met_fault ? "OUT_OF_MEMORY" : "");
        sim_close(NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(survives_random_failures, sim_close),
        cmocka_unit_test_teardown(runs_only_a_little_ahead_of_the_submitter, sim_close),
        cmocka_unit_test_teardown(holds_results_back_while_types_are_provisional, sim_close),
        cmocka_unit_test_teardown(counts_chunks_that_were_on_their_way_when_their_worker_was_lost, sim_close),
        cmocka_unit_test_teardown(does_not_resume_delivery_in_other_chunks, sim_close),
        cmocka_unit_test_teardown(does_not_mix_two_deals_of_rows, sim_close),
        cmocka_unit_test_teardown(stops_at_a_limit_unless_types_are_provisional, sim_close),
        cmocka_unit_test_teardown(ignores_an_error_past_the_limit, sim_close),
        cmocka_unit_test_teardown(drops_a_shuffle_once_it_is_read, sim_close),
        cmocka_unit_test_teardown(shares_slots_among_jobs, sim_close),
        cmocka_unit_test_teardown(runs_a_task_where_its_input_is, sim_close),
        cmocka_unit_test_teardown(reports_progress, sim_close),
        cmocka_unit_test_teardown(a_scan_is_half_of_a_sort, sim_close),
        cmocka_unit_test_teardown(a_scan_is_most_of_an_aggregate, sim_close),
        cmocka_unit_test_teardown(fails_cleanly_when_memory_runs_out, sim_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
