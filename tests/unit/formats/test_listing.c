/* test_listing.c: paths, folders and globs, and choosing a format. */
#include "files.h"
#include <sys/stat.h>

static void assert_lines(const char *path, const char *expected) {
    nh_dataset dataset;
    assert_ok(open_dataset("text", path, NO_OPTIONS, NULL, &dataset));
    assert_rows(&dataset, expected);
}

static void assert_refused(const char *format, const char *path, const char *condition, const char *message) {
    nh_dataset dataset;
    assert_fails(open_dataset(format, path, NO_OPTIONS, NULL, &dataset), condition);
    assert_message_has(message);
}

static void lists_in_name_order_without_hidden_files(void **state NH_UNUSED) {
    assert_int_equal(mkdir("in", 0700) | mkdir("none", 0700) | mkdir("_staging", 0700), 0);
    const char *names[] = {"in/b", "in/a", "in/B", "in/_SUCCESS", "in/.a.crc", "_staging/a", "x1", "x[1]"};
    for (size_t i = 0; i < NH_COUNT_OF(names); i++)
        put_file(names[i], names[i]);
    assert_lines("in", "in/B;in/a;in/b;");
    assert_lines("in/*", "in/B;in/a;in/b;");
    assert_lines("i?", "in/B;in/a;in/b;");
    assert_lines("*/a", "in/a;");
    assert_lines("in/{b,a,[ab]}", "in/a;in/b;");
    assert_lines("in/_S*", "in/_SUCCESS;");
    assert_lines("./in/.*", "in/.a.crc;");
    assert_lines("in/_SUCCESS", "in/_SUCCESS;");
    assert_lines("x[1]", "x[1];");
    assert_lines("x[12]", "x1;");
    assert_lines("none", "");
}

static void refuses_what_it_cannot_read_by_name(void **state NH_UNUSED) {
    assert_int_equal(mkfifo("queue", 0600) | mkdir("in", 0700) | mkdir("in/older", 0700), 0);
    put_file("data.csv.bz2", "BZh");
    put_file("data.dat", "1");
    put_file("mixed.csv", "1");
    put_file("mixed.txt", "1");
    assert_refused("text", "missing", "PATH_NOT_FOUND", "missing");
    assert_refused("text", "", "PATH_NOT_FOUND", "\"\"");
    assert_refused("text", "missing/*.csv", "PATH_NOT_FOUND", "missing/*.csv");
    assert_refused("text", "s3://bucket/key", "UNSUPPORTED_PATH", "\"s3\"");
    assert_refused("text", "queu?", "UNSUPPORTED_PATH", "pipe");
    assert_refused("text", "in", "UNSUPPORTED_PATH", "older");
    assert_refused("orc", "data.dat", "DATA_SOURCE_NOT_FOUND", "orc");
    assert_refused(NULL, "data.dat", "DATA_SOURCE_NOT_FOUND", "csv.`path`");
    assert_refused(NULL, "mixed.*", "DATA_SOURCE_NOT_FOUND", "mixed.txt");
    assert_refused(NULL, "data.csv.bz2", "UNSUPPORTED_FILE", "bzip2");
    assert_refused("csv", "data.csv.bz2", "UNSUPPORTED_FILE", "bzip2");
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(lists_in_name_order_without_hidden_files),
                                       folder_test(refuses_what_it_cannot_read_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
