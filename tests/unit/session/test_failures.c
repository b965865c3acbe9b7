/* Whole jobs, from opening a session to closing it, in which the Nth allocation or write fails, for every N. Each gives
 * the right output, or else that error and no output; and leaves no file, descriptor or, under ASan, memory behind. */
#include "session/engine.h"
#include "support/process.h"
#include "support/test.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *query;
    const char *format; /* Of the output; NULL if the rows come back. */
    size_t memory, split_bytes;
    bool spills;
} job;

static char folder[64];

static nh_status count_rows(nh_engine *engine, const nh_action *action, size_t *count) {
    nh_result *result;
    nh_chunk *chunk;
    NH_TRY(nh_engine_rows(engine, action, &result, &test_error));
    nh_status status;
    while ((status = nh_result_next(result, &chunk, &test_error)) == NH_OK && chunk)
        *count += nh_chunk_batch(chunk)->row_count;
    nh_result_close(result);
    return status;
}

static nh_status run_in(nh_engine *engine, const job *self, const char *path, size_t *row_count) {
    nh_action action = {.output.path = path};
    NH_TRY(nh_engine_sql(engine, self->query, (nh_sql_parameters){0}, &action.relation, &test_error));
    if (!self->format)
        return count_rows(engine, &action, row_count);
    NH_TRY(nh_format_find(self->format, &action.output.format, &test_error));
    return nh_engine_write(engine, &action, &test_error);
}

static nh_status run(const job *self, const char *path, size_t *row_count) {
    nh_config config = {.threads = 1, .memory = self->memory, .tuning.split_bytes = self->split_bytes};
    nh_engine *engine;
    NH_TRY(nh_engine_open(&config, (nh_observer){0}, &engine, &test_error));
    nh_status status = run_in(engine, self, path, row_count);
    nh_engine_close(engine);
    return status;
}

/* Moves the bytes of the output's parts, in order, to `out`. */
static void take_output(nh_bytes *out) {
    struct dirent **entries;
    int count = scandir("work/out", &entries, NULL, alphasort);
    assert_true(count > 2);
    for (int i = 0; i < count; i++) {
        char path[300];
        snprintf(path, sizeof path, "work/out/%s", entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            assert_ok(nh_read_file(path, out, &test_error));
        free(entries[i]);
    }
    free((void *)entries);
    nh_remove_tree("work/out");
}

typedef struct {
    nh_bytes bytes;
    size_t row_count;
} answer;

/* Returns whether the fault was met. */
static bool try_with_fault(const job *self, bool (*arm)(size_t), size_t nth, const char *condition,
                           const answer *expected) {
    size_t descriptors = count_descriptors(getpid());
    answer got = {0};
    arm(nth);
    nh_status status = run(self, "work/out", &got.row_count);
    bool met = arm(0);
    /* On a busy machine, a cancelled task may be slow enough to be left to clean up after itself. */
    assert_eventually(!nh_link_has_strays());
    if (status != NH_OK && !(met && nh_error_is(&test_error, condition)))
        fail_msg("fault %zu gave %s: %s", nth, test_error.condition, test_error.message);
    if (status == NH_OK && self->format)
        take_output(&got.bytes);
    nh_slice bytes = {got.bytes.data, got.bytes.size}, wanted = {expected->bytes.data, expected->bytes.size};
    if (status == NH_OK && (got.row_count != expected->row_count || nh_slice_compare(bytes, wanted) != 0))
        fail_msg("fault %zu gave another answer", nth);
    nh_bytes_free(&got.bytes);
    if (count_entries("work") > 0)
        fail_msg("fault %zu left a file", nth);
    if (count_descriptors(getpid()) != descriptors)
        fail_msg("fault %zu left a descriptor", nth);
    return met;
}

static size_t sweep(const job *self, bool (*arm)(size_t), const char *condition) {
    answer expected = {0};
    assert_ok(run(self, "work/out", &expected.row_count));
    if (self->format)
        take_output(&expected.bytes);
    assert_true(expected.row_count + expected.bytes.size > 0);
    size_t nth = 1;
    while (try_with_fault(self, arm, nth, condition, &expected))
        nth++;
    nh_bytes_free(&expected.bytes);
    return nth - 1;
}

static void any_allocation_or_write_may_fail(void **state) {
    const job *self = *state;
    assert_true(sweep(self, nh_fail_allocation, "OUT_OF_MEMORY") > 0);
    /* A job whose rows come back writes only what it spills. */
    assert_int_equal(sweep(self, nh_fail_write, "DISK_FULL") > 0, self->format || self->spills);
}

static int make_inputs(NH_UNUSED void **state) {
    snprintf(folder, sizeof folder, "%s/nohassle-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder) | mkdir("work", 0700) | setenv("TMPDIR", "work", 1), 0);
    static const char *const formats[] = {"csv", "json", "parquet"};
    for (size_t i = 0; i < NH_COUNT_OF(formats); i++) {
        job input = {"SELECT id, id % 7 k, 'a text that is long ' || id % 11 s FROM range(40)", formats[i]};
        assert_ok(run(&input, formats[i], &(size_t){0}));
    }
    return 0;
}

static int remove_inputs(NH_UNUSED void **state) {
    nh_remove_tree(folder);
    return 0;
}

/* Few rows make few chunks, and the sweep's time goes by the square of those. */
#define LARGE_ROWS "(SELECT id, repeat(CAST(id AS STRING), 50000) s FROM range(4))"

#define job_test(name, ...)                                                                                            \
    {                                                                                                                  \
        name, any_allocation_or_write_may_fail, NULL, NULL, &(job) { __VA_ARGS__ }                                     \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        job_test("CSV, grouped and sorted",
                 "SELECT length(_c0), count(*), collect_list(_c2) FROM csv.`csv` GROUP BY 1 ORDER BY 1", "json",
                 .split_bytes = 1000),
        job_test("JSON joined to Parquet",
                 "SELECT a.id, b.s FROM json.`json` a FULL JOIN parquet.`parquet` b USING (k)", "csv"),
        job_test(
            "a window, to Parquet",
            "SELECT s, rank() OVER w, max(s) OVER w FROM parquet.`parquet` WINDOW w AS (PARTITION BY k ORDER BY id)",
            "parquet"),
        job_test("a join and a sort that spill",
                 "SELECT a.s, b.s FROM " LARGE_ROWS " a JOIN " LARGE_ROWS " b USING (id) ORDER BY -a.id",
                 .memory = 256 << 10, .spills = true),
        job_test("a group that spills", "SELECT mode(s), size(collect_list(id)) FROM " LARGE_ROWS " GROUP BY id > 0",
                 .memory = 256 << 10, .spills = true),
        job_test("a window that spills",
                 "SELECT length(mode(repeat(CAST(id AS STRING), 100000)) OVER ()) FROM range(6)", .memory = 256 << 10,
                 .spills = true),
    };
    return cmocka_run_group_tests(tests, make_inputs, remove_inputs);
}
