/* Tasks and reports come back as they were packed, and never from only a part of their bytes. */
#include "support/test.h"
#include "wire/codec.h"

static nh_unpacker reader_of(const nh_packer *packer, size_t size, nh_arena *arena) {
    return (nh_unpacker){.rest = {packer->bytes.data, size}, .chunks = &packer->chunks, .arena = arena};
}

static void a_task_keeps_every_field(NH_UNUSED void **state) {
    const nh_segment segments[] = {{1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}};
    const nh_task_spec spec = {
        .job = 11,
        .attempt = UINT64_MAX,
        .stage = 12,
        .partition = 13,
        .settings = {.now = -14},
        .batch_rows = 15,
        .splits = &(nh_split){16, 17, 18, true},
        .split_count = 1,
        .first = 19,
        .end = 20,
        .inputs = (nh_task_input[]){{segments, 2, {"", 0}, {0}}, {NULL, 0, {0}, {"a\0b", 3}}},
        .input_count = 2,
        .output_path = "/out",
    };
    nh_packer packer = {0};
    nh_pack_task(&packer, &spec);
    nh_arena arena = {0};
    nh_task_spec got;
    for (size_t size = 0; size < packer.bytes.size; size++) {
        nh_unpacker part = reader_of(&packer, size, &arena);
        assert_fails(nh_unpack_task(&part, &got, &test_error), "CORRUPT_DATA");
    }
    nh_unpacker whole = reader_of(&packer, packer.bytes.size, &arena);
    assert_ok(nh_unpack_task(&whole, &got, &test_error));
    nh_packer_free(&packer);
    assert_true(got.job == 11 && got.attempt == UINT64_MAX && got.stage == 12 && got.partition == 13);
    assert_true(got.settings.now == -14 && !got.settings.zone && got.batch_rows == 15);
    assert_true(got.split_count == 1 && got.splits->file == 16 && got.splits->start == 17 && got.splits->end == 18);
    assert_true(got.splits->start_is_record && got.first == 19 && got.end == 20 && got.input_count == 2);
    assert_memory_equal(got.inputs[0].segments, segments, sizeof segments);
    assert_true(got.inputs[0].lower.data && got.inputs[0].lower.size == 0 && !got.inputs[0].upper.data);
    assert_int_equal(nh_slice_compare(got.inputs[1].upper, spec.inputs[1].upper), 0);
    assert_string_equal(got.output_path, "/out");
    nh_arena_free(&arena);
}

static void a_report_keeps_every_field(NH_UNUSED void **state) {
    const nh_task_report report = {
        .attempt = 1,
        .outcome = NH_TASK_LOST_INPUT,
        .error = {"WORKER_LOST", "100% gone"},
        .lost_worker = 2,
        .seam = {3, NH_UNKNOWN_OFFSET},
        .partitions = (nh_partition_report[]){{2, 4, 5, (nh_slice[]){{"a", 1}, {"bc", 2}}}, {6, 7, 8, NULL}},
        .partition_count = 2,
        .counters = {9, 10, 11},
    };
    nh_packer packer = {0};
    nh_pack_report(&packer, &report);
    nh_arena arena = {0};
    nh_task_report got;
    for (size_t size = 0; size <= packer.bytes.size; size++) {
        nh_unpacker reader = reader_of(&packer, size, &arena);
        nh_unpack_report(&reader, &got);
        assert_int_equal(reader.failed, size < packer.bytes.size);
    }
    nh_packer_free(&packer);
    assert_true(got.attempt == 1 && got.outcome == NH_TASK_LOST_INPUT && got.lost_worker == 2);
    assert_string_equal(got.error.condition, "WORKER_LOST");
    assert_string_equal(got.error.message, "100% gone");
    assert_true(got.seam.first == 3 && got.seam.next == NH_UNKNOWN_OFFSET && got.partition_count == 2);
    assert_true(got.partitions[0].rows == 4 && got.partitions[0].bytes == 5);
    assert_int_equal(nh_slice_compare(got.partitions[0].first_keys[1], nh_slice_of("bc")), 0);
    assert_true(got.partitions[1].chunk_count == 6 && !got.partitions[1].first_keys);
    assert_memory_equal(&got.counters, &report.counters, sizeof got.counters);
    nh_arena_free(&arena);
}

static void a_task_must_fit_its_plan(NH_UNUSED void **state) {
    const nh_plan *range = &(nh_plan){.kind = NH_PLAN_RANGE, .range.count = 10};
    nh_task_spec spec = {.plan = &(nh_plan){.kind = NH_PLAN_SEND, .inputs = &range, .input_count = 1}, .end = 10};
    assert_ok(nh_task_check(&spec, &test_error));
    spec.first = spec.end = 11;
    assert_fails(nh_task_check(&spec, &test_error), "CORRUPT_DATA");
    assert_fails(nh_task_check(&(nh_task_spec){.plan = range}, &test_error), "CORRUPT_DATA");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_keeps_every_field),
        cmocka_unit_test(a_report_keeps_every_field),
        cmocka_unit_test(a_task_must_fit_its_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
