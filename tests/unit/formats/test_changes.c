/* test_changes.c: a file that changes between its listing and its last read. */
#include "files.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void cut(void) { assert_int_equal(truncate("in", 2), 0); }

static void extend(void) { assert_int_equal(truncate("in", 9), 0); }

static void rewrite(void) { assert_int_equal(utimensat(AT_FDCWD, "in", (struct timespec[]){{1, 0}, {1, 0}}, 0), 0); }

static void replace(void) {
    put_file("new", "other\n");
    assert_int_equal(rename("new", "in"), 0);
}

static nh_source *open_anew(nh_dataset *dataset) {
    nh_source *source;
    put_file("in", "a\nb\n");
    assert_ok(open_dataset("text", "in", NO_OPTIONS, NULL, dataset));
    assert_ok(nh_dataset_open_file(dataset, 0, &source, &test_error));
    return source;
}

static void every_change_fails_open_and_later_readers(void **state NH_UNUSED) {
    void (*const changes[])(void) = {cut, extend, rewrite, replace};
    for (size_t i = 0; i < NH_COUNT_OF(changes); i++) {
        nh_dataset dataset;
        nh_source *source = open_anew(&dataset);
        changes[i]();
        assert_fails(source->read(source, 0, (char[4]){0}, 4, &test_error), "FILE_CHANGED");
        assert_message_has("/in\"");
        source->close(source);
        assert_read_fails(&dataset, "FILE_CHANGED", "/in\"");
    }
}

static void a_new_link_or_mode_is_no_change(void **state NH_UNUSED) {
    nh_dataset dataset;
    nh_source *source = open_anew(&dataset);
    assert_int_equal(link("in", "twin") | chmod("in", 0400), 0);
    assert_ok(source->read(source, 0, (char[4]){0}, 4, &test_error));
    source->close(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(every_change_fails_open_and_later_readers),
                                       folder_test(a_new_link_or_mode_is_no_change)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
