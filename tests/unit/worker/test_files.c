/* test_files.c: scans and writes, as tasks on real files. */
#include "base/system.h"
#include "host.h"
#include "support/test.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Inside the quotes are lines that pass for records, so that a split which starts there guesses wrongly. */
#define HEADER "id,note\n"
static const char table[] = HEADER "0,a\n1,\"\n7,x\n8,y\n9,\"\n2,\"\"\n3,\n4,\"b,\"\"c\"\"\"\n";
enum { TABLE_BYTES = sizeof table - 1, TABLE_ROWS = 5 };

static const nh_option csv_options[] = {{"header", "true"}, {"inferSchema", "true"}};
static test_host host;
static char folder[PATH_MAX];

static int open_host(NH_UNUSED void **state) {
    test_host_open(&host, 16 << 20, 16 << 20);
    host.batch_rows = 2;
    snprintf(folder, sizeof folder, "%s/nohassle-test-XXXXXX", nh_temporary_folder());
    return mkdtemp(folder) == NULL;
}

static int close_host(NH_UNUSED void **state) {
    nh_remove_tree(folder);
    test_host_close(&host);
    return 0;
}

static const char *path_of(const char *name) { return nh_arena_printf(&host.arena, "%s/%s", folder, name); }

static void put_input(const char *text) {
    FILE *file = fopen(path_of("in.csv"), "we");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static nh_dataset open_input(const char *text) {
    put_input(text);
    const char *path = path_of("in.csv");
    nh_dataset dataset;
    assert_ok(nh_dataset_open(&host.arena, NULL, &path, 1, (nh_options){csv_options, 2}, NULL, &dataset, &test_error));
    return dataset;
}

static const nh_plan *scan(nh_dataset dataset) {
    return test_plan(&host, (nh_plan){.kind = NH_PLAN_SCAN, .scan.dataset = dataset});
}

static nh_task_spec copy_task(nh_dataset dataset, const char *name) {
    static const nh_split whole = {0, 0, TABLE_BYTES, true};
    nh_write write = {dataset.format, {csv_options, 1}, path_of("out"), NH_WRITE_NEW};
    const nh_plan *plan = test_plan(&host, (nh_plan){.kind = NH_PLAN_WRITE, .input = scan(dataset), .write = write});
    return (nh_task_spec){.plan = plan, .splits = &whole, .split_count = 1, .output_path = path_of(name)};
}

static void a_join_to_nothing_still_reports_the_seam(NH_UNUSED void **state) {
    const nh_plan *sides[] = {scan(open_input(table)), test_plan(&host, (nh_plan){.kind = NH_PLAN_RANGE})};
    const nh_plan *plan = test_plan(&host, (nh_plan){NH_PLAN_JOIN, sides, 2, .join.build = NH_RIGHT_SIDE});
    nh_task_spec spec = {.plan = plan, .splits = &(nh_split){0, 0, TABLE_BYTES, true}, .split_count = 1};
    assert_int_equal(test_collect(&host, spec).row_count, 0);
    assert_int_equal(host.report.seam.next, TABLE_BYTES);
}

static void joins_the_seams_between_the_splits_of_a_task(NH_UNUSED void **state) {
    const nh_plan *plan = scan(open_input(table));
    for (uint64_t cut = 1; cut < TABLE_BYTES; cut++) {
        const nh_split splits[] = {{0, 0, cut, true}, {0, cut, TABLE_BYTES, false}};
        nh_batch rows = test_collect(&host, (nh_task_spec){.plan = plan, .splits = splits, .split_count = 2});
        assert_int_equal(rows.row_count, TABLE_ROWS);
        for (size_t row = 0; row < TABLE_ROWS; row++)
            assert_int_equal(((const int32_t *)rows.columns[0].values)[row], row);
        assert_int_equal(host.report.seam.next, TABLE_BYTES);
    }
}

static void reads_past_a_limit_only_if_types_are_provisional(NH_UNUSED void **state) {
    nh_dataset dataset = open_input(table);
    const nh_split splits[] = {{0, 0, sizeof HEADER, true}, {0, sizeof HEADER, TABLE_BYTES, false}};
    for (int provisional = 0; provisional < 2; provisional++) {
        dataset.provisional = provisional;
        nh_plan limit = {.kind = NH_PLAN_LIMIT, .input = scan(dataset), .limit.count = 1};
        nh_task_spec spec = {.plan = test_plan(&host, limit), .splits = splits, .split_count = 2};
        assert_int_equal(test_collect(&host, spec).row_count, 1);
        assert_int_equal(host.report.seam.next, provisional ? TABLE_BYTES : NH_UNKNOWN_OFFSET);
    }
}

static void writes_what_it_read_and_never_over_a_file(NH_UNUSED void **state) {
    nh_task_spec spec = copy_task(open_input(table), "part");
    assert_ok(test_run(&host, spec));
    assert_int_equal(host.report.counters.output_rows, TABLE_ROWS);
    assert_int_equal(test_run(&host, spec), NH_FAILED);
    nh_bytes written = {0};
    assert_ok(nh_read_file(spec.output_path, &written, &test_error));
    assert_int_equal(written.size, TABLE_BYTES);
    assert_memory_equal(written.data, table, TABLE_BYTES);
    nh_bytes_free(&written);
}

static void a_full_disk_names_the_output_and_not_the_staging_file(NH_UNUSED void **state) {
    nh_task_spec spec = copy_task(open_input(table), "part");
    nh_fail_write(1);
    assert_fails(test_run(&host, spec), "DISK_FULL");
    assert_true(nh_fail_write(0));
    assert_message_has(path_of("out"));
}

static void refuses_a_file_that_has_changed(NH_UNUSED void **state) {
    nh_task_spec spec = copy_task(open_input(table), "part");
    put_input(HEADER);
    assert_fails(test_run(&host, spec), "FILE_CHANGED");
}

static uint64_t digest_of_range(int64_t start, int64_t step) {
    nh_plan range = {.kind = NH_PLAN_RANGE, .range = {.start = start, .step = step, .count = 10, .column.name = "id"}};
    test_collect(&host, (nh_task_spec){.plan = test_plan(&host, range)});
    return host.report.partitions[0].digest;
}

static void gathered_rows_have_a_digest_that_shows_their_order(NH_UNUSED void **state) {
    assert_int_equal(digest_of_range(0, 1), digest_of_range(0, 1));
    assert_int_not_equal(digest_of_range(0, 1), digest_of_range(9, -1));
}

#define host_test(test) cmocka_unit_test_setup_teardown(test, open_host, close_host)

int main(void) {
    const struct CMUnitTest tests[] = {
        host_test(a_join_to_nothing_still_reports_the_seam),
        host_test(joins_the_seams_between_the_splits_of_a_task),
        host_test(reads_past_a_limit_only_if_types_are_provisional),
        host_test(writes_what_it_read_and_never_over_a_file),
        host_test(a_full_disk_names_the_output_and_not_the_staging_file),
        host_test(refuses_a_file_that_has_changed),
        host_test(gathered_rows_have_a_digest_that_shows_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
