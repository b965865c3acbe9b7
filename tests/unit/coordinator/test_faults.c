/* The scheduler in a simulated cluster: one test for each of its answers to slowness and failure. */
#include "simulation.h"

static const nh_plan *written(const nh_plan *input) { return write_to(input, "/output"); }

static void finish_all_but(nh_attempt_id late) {
    for (nh_attempt_id id = 1; id <= sim.last_attempt; id++)
        if (id != late && sim.attempts[id]->running)
            sim_finish(id);
}

/* Leaves attempt 1 running alone on the first of two workers, and gives the newest attempt a second later. */
static nh_attempt_id straggle(const nh_plan *root, nh_tuning tuning) {
    sim_add_worker(1);
    sim_submit_one(0, root, tuning);
    finish_all_but(1);
    sim_tick(950);
    assert_int_equal(sim.spare_count, 0);
    sim_tick(50);
    return sim.last_attempt;
}

static void either_attempt_of_a_straggler_may_win(NH_UNUSED void **state) {
    for (int spare_wins = 0; spare_wins < 2; spare_wins++) {
        nh_attempt_id spare = straggle(sort(sim_open_with_scan(1, false), "r"), ten_tasks);
        assert_int_equal(sim.spare_count, 1);
        sim_finish(spare_wins ? spare : 1);
        assert_true(sim.attempts[spare_wins ? 1 : spare]->dropped);
        sim_run_to_end();
        assert_string_equal(sim.jobs[0].error.condition, "");
        sim_close(NULL);
    }
}

static void a_job_does_not_wait_for_a_frozen_loser(NH_UNUSED void **state) {
    sim_finish(straggle(written(sim_open_with_scan(1, false)), ten_tasks));
    assert_false(sim.jobs[0].ended);
    sim_tick(500);
    assert_true(sim.jobs[0].ended);
    sim_submit_one(1, sim.jobs[0].roots[0], ten_tasks);
    sim_finish(1);
    assert_int_equal(sim.attempts[sim.last_attempt]->worker, 1);
}

static void a_second_attempt_that_fails_does_no_harm(NH_UNUSED void **state) {
    nh_attempt_id spare = straggle(written(sim_open_with_scan(1, false)), ten_tasks);
    sim.attempts[spare]->output.report.outcome = NH_TASK_FAILED;
    sim_finish(spare);
    sim_tick(60000);
    assert_int_equal(sim.last_attempt, spare);
    sim_finish(1);
    assert_true(sim.jobs[0].ended);
    assert_string_equal(sim.jobs[0].error.condition, "");
}

static void one_worker_never_races_itself(NH_UNUSED void **state) {
    sim_submit_one(0, written(sim_open_with_scan(4, false)), ten_tasks);
    finish_all_but(1);
    sim_tick(60000);
    assert_int_equal(sim.last_attempt, 10);
}

static void a_task_that_is_nearly_through_is_left_alone(NH_UNUSED void **state) {
    sim_submit_one(0, written(sim_open_with_scan(9, false)), ten_tasks);
    sim_add_worker(1);
    sim_tick(500);
    finish_all_but(1);
    sim_tick(500);
    nh_scheduler_note_progress(sim.scheduler, 1, 90);
    sim_tick(1000);
    assert_int_equal(sim.spare_count, 0);
    sim_tick(500);
    assert_int_equal(sim.spare_count, 1);
}

static void a_slow_query_is_not_sent_twice(NH_UNUSED void **state) {
    nh_columns columns = sim_open_with_scan(1, false)->columns;
    nh_query query = {.sql = {"select 1"}, .bounds = LIST(const char *, "0", "1", "2", "3"), .columns = columns};
    assert_int_equal(straggle(written(make((nh_plan){.kind = NH_PLAN_QUERY, .query = query})), ten_tasks), 3);
    assert_int_equal(sim.spare_count, 0);
}

static void the_submitters_interpreter_sees_each_task_once(NH_UNUSED void **state) {
    const nh_plan *input = sim_open_with_scan(1, false);
    const nh_expr *arg = column(input, "r"), *guest;
    nh_user_function function = {"user", NH_SCALAR, arg->type, .guest = 1};
    assert_ok(nh_expr_user(&planner, &function, &arg, 1, &guest, &test_error));
    sim_add_worker(1);
    sim_submit_one(0, written(project(input, {guest, "r"})), ten_tasks);
    for (nh_attempt_id id = 1; id <= 10; id++) {
        sim_tick(id < 10 ? 0 : 60000);
        sim_finish(id);
    }
    assert_true(sim.jobs[0].ended);
    assert_int_equal(sim.last_attempt, 10);
}

static void a_worker_that_joins_gets_work(NH_UNUSED void **state) {
    sim_submit_one(0, written(sim_open_with_scan(1, false)), ten_tasks);
    nh_worker_id newcomer = sim_add_worker(3);
    assert_int_equal(sim.last_attempt, 4);
    assert_int_equal(sim.attempts[4]->worker, newcomer);
}

static void a_starved_job_gets_the_youngest_slot_of_another(NH_UNUSED void **state) {
    const nh_plan *root = written(sim_open_with_scan(3, false));
    sim_submit_one(0, root, ten_tasks);
    sim_submit_one(1, root, ten_tasks);
    sim_tick(950);
    assert_false(sim.attempts[3]->dropped);
    sim_tick(50);
    assert_true(sim.attempts[3]->dropped);
    sim_finish(3);
    assert_int_equal(sim.attempts[4]->job, 1);
    sim_tick(60000);
    assert_false(sim.attempts[1]->dropped || sim.attempts[2]->dropped);
    sim_run_to_end();
}

static void a_job_keeps_its_last_slot(NH_UNUSED void **state) {
    const nh_plan *root = written(sim_open_with_scan(1, false));
    sim_submit_one(0, root, ten_tasks);
    sim_submit_one(1, root, ten_tasks);
    sim_tick(60000);
    assert_false(sim.attempts[1]->dropped);
}

static void a_submitter_that_does_not_read_holds_no_slot(NH_UNUSED void **state) {
    const nh_plan *input = sim_open_with_scan(2, false);
    sim_submit_one(0, input, ten_tasks);
    sim_submit_one(1, written(input), ten_tasks);
    sim_finish_all_running();
    assert_true(sim.jobs[1].ended);
    assert_int_equal(sim.last_attempt, 4 + 10);
}

static void fails_a_task_that_keeps_losing_its_worker(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), ten_tasks);
    for (int losses = 0; losses < 6; losses++) {
        assert_false(sim.jobs[0].ended);
        sim_lose_worker(sim.worker_count);
        sim_add_worker(1);
        sim_tick(500);
    }
    assert_non_null(strstr(sim.jobs[0].error.message, "task 1 of stage 1 lost its worker 6 times in a row: it is"));
}

static void the_last_worker_serves_other_jobs_before_a_suspect(NH_UNUSED void **state) {
    const nh_plan *root = written(sim_open_with_scan(2, false));
    sim_submit_one(0, root, (nh_tuning){0});
    for (int losses = 0; losses < 2; losses++)
        sim_lose_worker(sim_add_worker(2) - 1);
    sim_submit_one(1, root, ten_tasks);
    sim_tick(29000);
    assert_int_equal(sim.last_attempt, 4);
    assert_false(sim.attempts[3]->dropped || sim.attempts[4]->dropped);
    nh_error reason = {"NO_WORKERS", ""};
    nh_scheduler_name_suspect(sim.scheduler, 0, &reason);
    assert_non_null(strstr(reason.message, "task 1 of stage 1 lost 2 workers"));
    sim_finish_all_running();
    assert_true(sim.jobs[1].ended);
    sim_run_to_end();
    assert_string_equal(sim.jobs[0].error.condition, "");
}

static void is_more_patient_while_other_workers_die_too(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), (nh_tuning){0});
    for (int losses = 0; losses < 32; losses++) {
        assert_false(sim.jobs[0].ended);
        sim_lose_worker(sim_add_worker(1));
        sim_lose_worker(sim.attempts[sim.last_attempt]->worker);
        sim_add_worker(1);
        sim_tick(500);
    }
    assert_non_null(strstr(sim.jobs[0].error.message, "32 times in a row: workers do not last"));
}

static void is_more_patient_after_a_worker_died_without_the_job(NH_UNUSED void **state) {
    const nh_plan *root = sim_open_with_scan(1, false);
    sim_lose_worker(1);
    sim_submit_one(0, root, (nh_tuning){0});
    while (!sim.jobs[0].ended) {
        sim_tick(500);
        sim_lose_worker(sim_add_worker(1));
    }
    assert_non_null(strstr(sim.jobs[0].error.message, "lost its worker 12 times in a row: it is"));
}

static void keeps_what_was_read_while_workers_are_being_lost(NH_UNUSED void **state) {
    const nh_plan *root = limit(sort(sim_open_with_scan(1, false), "r"), 0, 3);
    sim_lose_worker(sim_add_worker(1));
    sim_submit_one(0, root, ten_tasks);
    sim_finish_all_running();
    assert_true(sim.attempts[1]->held);
    sim_run_to_end();
}

static void survives_many_workers_that_die_at_once(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), (nh_tuning){0});
    while (sim_add_worker(1) < 50)
        ;
    for (nh_worker_id worker = 1; worker < 50; worker++)
        sim_lose_worker(worker);
    sim_run_to_end();
    assert_string_equal(sim.jobs[0].error.condition, "");
}

static void tries_a_crashed_task_elsewhere_and_then_fails(NH_UNUSED void **state) {
    sim_submit_one(0, sim_open_with_scan(1, false), (nh_tuning){0});
    sim_add_worker(1);
    for (nh_attempt_id id = 1; id <= 3; id++) {
        assert_int_equal(sim.attempts[id]->worker, 2 - id % 2);
        sim_crash(id);
    }
    assert_string_equal(sim.jobs[0].error.condition, "CRASHED");
    assert_string_equal(sim.jobs[0].error.message, "task 1 of stage 1 crashed 3 times in a row: killed by signal 11");
}

static void ignores_crashes_past_the_limit(NH_UNUSED void **state) {
    sim_submit_one(0, limit(sim_open_with_scan(2, false), 0, 3), ten_tasks);
    for (nh_attempt_id id = 2; id <= 4; id++)
        sim_crash(id);
    sim_run_to_end();
    assert_int_equal(sim.jobs[0].delivered.count, 3);
}

static void fails_a_task_that_never_gets_its_input(NH_UNUSED void **state) {
    sim_submit_one(0, sort(sim_open_with_scan(1, false), "r"), ten_tasks);
    while (!sim.jobs[0].ended)
        sim_fail_fetch(sim_running(0));
    assert_non_null(strstr(sim.jobs[0].error.message, "task 1 of stage 2 could not fetch its input"));
}

static size_t attempts_on(nh_worker_id worker, nh_attempt_id first) {
    size_t count = 0;
    for (nh_attempt_id id = first; id <= sim.last_attempt; id++)
        count += sim.attempts[id]->worker == worker;
    return count;
}

static void an_unreachable_worker_rests_and_then_returns(NH_UNUSED void **state) {
    const nh_plan *root = sort(sim_open_with_scan(1, false), "r");
    sim_add_worker(1);
    sim_submit_one(0, root, ten_tasks);
    for (nh_attempt_id id = 1; id <= 10; id++)
        sim_finish(id);
    nh_worker_id holder = 3 - sim.attempts[11]->worker;
    sim_fail_fetch_from(11, holder);
    sim_run_to_end();
    assert_int_equal(attempts_on(holder, 13), 0);
    sim_tick(15000);
    sim_submit_one(1, root, ten_tasks);
    assert_int_equal(attempts_on(holder, 13), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(either_attempt_of_a_straggler_may_win, sim_close),
        cmocka_unit_test_teardown(a_job_does_not_wait_for_a_frozen_loser, sim_close),
        cmocka_unit_test_teardown(a_second_attempt_that_fails_does_no_harm, sim_close),
        cmocka_unit_test_teardown(one_worker_never_races_itself, sim_close),
        cmocka_unit_test_teardown(a_task_that_is_nearly_through_is_left_alone, sim_close),
        cmocka_unit_test_teardown(a_slow_query_is_not_sent_twice, sim_close),
        cmocka_unit_test_teardown(the_submitters_interpreter_sees_each_task_once, sim_close),
        cmocka_unit_test_teardown(a_worker_that_joins_gets_work, sim_close),
        cmocka_unit_test_teardown(a_starved_job_gets_the_youngest_slot_of_another, sim_close),
        cmocka_unit_test_teardown(a_job_keeps_its_last_slot, sim_close),
        cmocka_unit_test_teardown(a_submitter_that_does_not_read_holds_no_slot, sim_close),
        cmocka_unit_test_teardown(fails_a_task_that_keeps_losing_its_worker, sim_close),
        cmocka_unit_test_teardown(the_last_worker_serves_other_jobs_before_a_suspect, sim_close),
        cmocka_unit_test_teardown(is_more_patient_while_other_workers_die_too, sim_close),
        cmocka_unit_test_teardown(is_more_patient_after_a_worker_died_without_the_job, sim_close),
        cmocka_unit_test_teardown(keeps_what_was_read_while_workers_are_being_lost, sim_close),
        cmocka_unit_test_teardown(survives_many_workers_that_die_at_once, sim_close),
        cmocka_unit_test_teardown(tries_a_crashed_task_elsewhere_and_then_fails, sim_close),
        cmocka_unit_test_teardown(ignores_crashes_past_the_limit, sim_close),
        cmocka_unit_test_teardown(fails_a_task_that_never_gets_its_input, sim_close),
        cmocka_unit_test_teardown(an_unreachable_worker_rests_and_then_returns, sim_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
