/* Transforms and calls of a guest's functions, with a stand-in that gives back the rows that it is given. */
#include "host.h"
#include "support/random.h"
#include "support/test.h"

enum { ECHO = 1, ECHO_ONCE, FAIL };

static struct {
    nh_guest guest;
    size_t feeds, stops, open_count;
} stand_in;

static nh_guest_verb answer(const nh_guest_message *request) {
    if (request->function == FAIL)
        return NH_GUEST_FAILED;
    stand_in.feeds += request->verb == NH_GUEST_FEED;
    stand_in.stops += request->verb == NH_GUEST_STOP;
    if (request->verb == NH_GUEST_START || (request->verb == NH_GUEST_RESUME && request->function == ECHO))
        return NH_GUEST_HUNGRY;
    return request->schema ? NH_GUEST_ROWS : NH_GUEST_DONE;
}

static nh_status exchange(NH_UNUSED nh_guest *guest, nh_guest_message *message, nh_error *err) {
    message->verb = answer(message);
    nh_bytes_put(&message->bytes, "why");
    return nh_bytes_check(&message->bytes, err);
}

static void close_guest(NH_UNUSED nh_guest *guest, NH_UNUSED bool succeeded) { stand_in.open_count--; }

static nh_status open_guest(NH_UNUSED const nh_user_code *code, NH_UNUSED const atomic_bool *cancelled, nh_guest **out,
                            NH_UNUSED nh_error *err) {
    stand_in.open_count++;
    *out = &stand_in.guest;
    return NH_OK;
}

static void open_host(test_host *host) {
    static const nh_user_code code = {.open_guest = open_guest};
    test_host_open(host, SIZE_MAX, SIZE_MAX);
    host->base.user_code = &code;
    stand_in.guest = (nh_guest){.exchange = exchange, .close = close_guest};
    stand_in.feeds = stand_in.stops = 0;
}

static const nh_plan *transform(test_host *host, const nh_plan *input, uint64_t function, const nh_type *type) {
    nh_transform step = {"f", function, {&(nh_column){.name = "out", .type = type}, 1}};
    return test_plan(host, (nh_plan){.kind = NH_PLAN_TRANSFORM, .input = input, .transform = step});
}

static const nh_plan *endless(test_host *host) {
    nh_range range = {.step = 1, .count = INT64_MAX, .column.name = "id"};
    return test_plan(host, (nh_plan){.kind = NH_PLAN_RANGE, .range = range});
}

static void rows_of_any_type_pass_through(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        test_host host;
        open_host(&host);
        host.batch_rows = 1 + random_below(&seed, 100);
        const nh_type *type = random_type(&seed, 2);
        nh_batch input = random_batch(&seed, &host.arena, &type, 1, random_below(&seed, 300));
        const nh_plan *plan = transform(&host, test_values(&host, &input, 1 + random_below(&seed, 200)), ECHO, type);
        const nh_expr *column = test_column(&host, plan, 0);
        nh_output output = {.name = "called"};
        nh_user_function function = {.name = "g", .result = type, .guest = ECHO};
        assert_ok(nh_expr_user(&host.planner, &function, &column, 1, &output.expr, &test_error));
        plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_PROJECT, .input = plan, .project = {&output, 1}});
        nh_batch rows = test_collect(&host, (nh_task_spec){.plan = plan});
        assert_batches_equal(&rows, &input);
        if (round < 8) {
            nh_task_spec spec = {.plan = test_send(&host, plan, (nh_exchange){0})};
            assert_true(test_run_with_faults(&host, spec, nh_fail_allocation, "OUT_OF_MEMORY") > 0);
        }
        assert_int_equal(stand_in.open_count, 0);
        test_host_close(&host);
    }
}

static void a_limit_or_the_function_ends_the_input(NH_UNUSED void **state) {
    test_host host;
    open_host(&host);
    const nh_plan *plan = transform(&host, endless(&host), ECHO, nh_type_of(NH_INT64));
    plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_LIMIT, .input = plan, .limit = {.count = 25}});
    assert_int_equal(test_collect(&host, (nh_task_spec){.plan = plan, .batch_rows = 10}).row_count, 25);
    assert_int_equal(stand_in.feeds, 3);
    assert_int_equal(stand_in.stops, 1);
    plan = transform(&host, endless(&host), ECHO_ONCE, nh_type_of(NH_INT64));
    assert_int_equal(test_collect(&host, (nh_task_spec){.plan = plan, .batch_rows = 10}).row_count, 10);
    test_host_close(&host);
}

static void expect_failure(test_host *host, uint64_t function, nh_kind kind, const char *condition) {
    const nh_plan *plan = transform(host, endless(host), function, nh_type_of(kind));
    assert_int_equal(test_run(host, (nh_task_spec){.plan = test_send(host, plan, (nh_exchange){0})}), NH_FAILED);
    assert_string_equal(test_error.condition, condition);
}

static void failures_are_reported(NH_UNUSED void **state) {
    test_host host;
    open_host(&host);
    expect_failure(&host, ECHO, NH_STRING, "PYTHON_RESULT_MISMATCH");
    expect_failure(&host, FAIL, NH_INT64, "PYTHON_FUNCTION_FAILED");
    assert_int_equal(nh_slice_compare(host.report.detail, nh_slice_of("why")), 0);
    host.base.user_code = NULL;
    expect_failure(&host, ECHO, NH_INT64, "UNRESOLVED_ROUTINE");
    test_host_close(&host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_any_type_pass_through),
        cmocka_unit_test(a_limit_or_the_function_ends_the_input),
        cmocka_unit_test(failures_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
