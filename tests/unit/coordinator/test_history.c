/* A history's limits, its failures, and the cleaning of text. */
#include "base/file.h"
#include "coordinator/history/recorder.h"
#include "coordinator/history/text.h"
#include "support/test.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

static const nh_job_origin origin = {"job.py", "app", "ann", "box"};
static char folder[32];

static int make_folder(void **state NH_UNUSED) { return !mkdtemp(strcpy(folder, "/tmp/nohassle-test-XXXXXX")); }

static int remove_folder(void **state NH_UNUSED) {
    nh_remove_tree(folder);
    return 0;
}

static nh_history *open_history(void) {
    nh_history *history;
    assert_ok(nh_history_open(folder, &history, &test_error));
    return history;
}

/* Only this thread writes, so they stay still without the lock. */
static const nh_records *records_of(nh_history *history) {
    const nh_records *records = nh_history_lock(history);
    nh_history_unlock(history);
    return records;
}

static size_t count_files(void) {
    char path[64];
    snprintf(path, sizeof path, "%s/history", folder);
    DIR *files = opendir(path);
    assert_non_null(files);
    size_t count = 0;
    for (struct dirent *file; files && (file = readdir(files));)
        count += file->d_name[0] != '.';
    if (files)
        closedir(files);
    return count;
}

static void assert_cleaned(nh_slice text, size_t most_bytes, const char *expected) {
    nh_bytes out = {0};
    nh_put_cleaned(&out, text, most_bytes);
    nh_bytes_append(&out, "", 1);
    assert_false(out.failed);
    assert_string_equal(out.data, expected);
    nh_bytes_free(&out);
}

static void passwords_are_hidden(void **state NH_UNUSED) {
    static const char *const cases[][2] = {
        {"postgresql://ann:s3@db/shop", "postgresql://ann:***@db/shop"},
        {"'postgresql://ann:a@b/c d''e@db' x", "'postgresql://ann:***@db' x"},
        {"postgresql://ann:123/4@db", "postgresql://ann:***@db"},
        {"postgresql://ann:cut sho", "postgresql://ann:***"},
        {"'jdbc:postgresql://db:5432/s?user=a&password=a b&c'\nx",
         "'jdbc:postgresql://db:5432/s?user=a&password=***\nx"},
        {"OPTIONS (PASSWORD 'a''b\\'c', user 'ann')", "OPTIONS (PASSWORD ***, user 'ann')"},
        {"('password' = \n 'a\nb' 'c')", "('password' = \n ***)"},
        {"('password' 'a'), map('sslpassword', 'b')", "('password' ***), map('sslpassword', ***)"},
        {"{\"api_key\": \"k\", \"n\": 1}", "{\"api_key\": ***, \"n\": 1}"},
        {"WHERE \"password\" = 'x' AND pwd=>r'y'", "WHERE \"password\" = *** AND pwd=>***"},
        {"host=db password = s3 user=a", "host=db password = ***"},
        {"run --password s3", "run --password ***"},
        {"password='cut sho", "password=***"},
        {"secret '\\", "secret ***"},
        {"X-Api-Key: k\ntoken: 'a', n: 1", "X-Api-Key: ***\ntoken: ***, n: 1"},
        {"Authorization: Basic YTpi\n{'h': 'Bearer ey.J1-23456'}", "Authorization: ***\n{'h': 'Bearer ***'}"},
        {"CREATE USER a IDENTIFIED BY 'b';", "CREATE USER a IDENTIFIED BY ***;"},
        {"BEGIN PRIVATE KEY-----\nMII\n-----END PRIVATE KEY-----\nx",
         "BEGIN PRIVATE KEY-----***-----END PRIVATE KEY-----\nx"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++)
        assert_cleaned(nh_slice_of(cases[i][0]), 100, cases[i][1]);
    static const char *const harmless[] = {"",
                                           "tls+tcp://box:7077: refused",
                                           "tcp://box:7077 and 'ann@example.com'",
                                           "postgresql://ann@db:5432/s",
                                           "SELECT \"token\", \"n\" FROM a WHERE a.token = b.token",
                                           "\"password\" = $1 AND password::text > x"};
    for (size_t i = 0; i < NH_COUNT_OF(harmless); i++)
        assert_cleaned(nh_slice_of(harmless[i]), 100, harmless[i]);
    assert_cleaned(nh_slice_of("x://a:12345678@db"), 8, "x://a:**...");
    assert_cleaned((nh_slice){"a\0\xff\xc3\xa9", 5}, 8, "a\xef\xbf\xbd\xef\xbf\xbd...");
}

static void the_oldest_jobs_that_have_ended_go(void **state NH_UNUSED) {
    nh_history *history = open_history();
    nh_job_id running = nh_history_begin_job(history, &origin), last = 0;
    for (int i = 0; i < NH_KEPT_JOBS + 10; i++)
        nh_history_end_job(history, last = nh_history_begin_job(history, &origin), NULL);
    const nh_records *records = records_of(history);
    assert_int_equal(records->job_count, NH_KEPT_JOBS + 1);
    assert_int_equal(count_files(), records->job_count + 1);
    assert_non_null(nh_records_find_job(records, running));
    assert_null(nh_records_find_job(records, running + 10));
    nh_history_close(history);

    history = open_history();
    assert_int_equal(records_of(history)->job_count, NH_KEPT_JOBS);
    assert_int_equal(nh_history_begin_job(history, &origin), last + 1);
    nh_history_close(history);
}

static void large_jobs_are_cut_and_kept_in_smaller_numbers(void **state NH_UNUSED) {
    static char sql[100000];
    memset(sql, ' ', sizeof sql - 1);
    nh_history *history;
    assert_ok(nh_history_open(NULL, &history, &test_error));
    for (int i = 0; i < 35; i++) {
        nh_job_id id = nh_history_begin_job(history, &origin);
        for (int statement = 0; statement < 20; statement++)
            nh_history_add_statement(history, id, sql);
        for (int line = 0; line < NH_KEPT_LOG_LINES * 2; line++)
            nh_history_log(history, id, line % NH_LOG_LEVEL_COUNT, "news");
        nh_history_end_job(history, id, NULL);
    }
    const nh_records *records = records_of(history);
    assert_in_range(records->job_count, 28, 32);
    const nh_job_record *job = records->jobs[0];
    assert_int_equal(job->statements_left_out, 4);
    assert_int_equal(job->log_count, NH_KEPT_LOG_LINES);
    assert_string_equal(job->log[job->log_count - 1].text, "done");
    nh_history_close(history);
}

static void only_so_many_lost_workers_are_kept(void **state NH_UNUSED) {
    nh_history *history = open_history();
    for (nh_worker_id id = 1; id < 2 * (nh_worker_id)NH_KEPT_LOST_WORKERS; id++) {
        nh_history_add_worker(history, &(nh_worker_record){.id = id, .host = "box"});
        if (id > 1)
            nh_history_lose_worker(history, id, "left");
    }
    assert_int_equal(records_of(history)->worker_count, NH_KEPT_LOST_WORKERS + 1);
    assert_int_equal(records_of(history)->workers[0].id, 1);
    nh_history_close(history);
}

static void no_failure_spoils_the_history(void **state NH_UNUSED) {
    bool (*const injectors[])(size_t) = {nh_fail_allocation, nh_fail_write};
    nh_job_id last = 0;
    for (size_t i = 0; i < NH_COUNT_OF(injectors); i++) {
        for (size_t nth = 1, was_met = true; was_met; nth++) {
            nh_history *history = open_history();
            injectors[i](nth);
            nh_job_id id = nh_history_begin_job(history, &origin);
            nh_history_add_statement(history, id, "SELECT 1");
            nh_history_end_job(history, id, NULL);
            was_met = injectors[i](0);
            assert_true(id > last);
            last = id;
            bool is_known = nh_records_find_job(records_of(history), id);
            nh_history_close(history);

            history = open_history();
            const nh_job_record *job = nh_records_find_job(records_of(history), id);
            assert_int_equal(job && job->state == NH_RUN_DONE, is_known);
            nh_history_close(history);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passwords_are_hidden),
        cmocka_unit_test_setup_teardown(the_oldest_jobs_that_have_ended_go, make_folder, remove_folder),
        cmocka_unit_test(large_jobs_are_cut_and_kept_in_smaller_numbers),
        cmocka_unit_test_setup_teardown(only_so_many_lost_workers_are_kept, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(no_failure_spoils_the_history, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
