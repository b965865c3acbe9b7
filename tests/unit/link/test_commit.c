/* Staging and committing output, in a temporary folder. */
#include "base/system.h"
#include "link/output/commit.h"
#include "unit/coordinator/plans.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *base;

static int make_base(NH_UNUSED void **state) {
    base = nh_arena_printf(planner.arena, "%s/nh-commit-XXXXXX", nh_temporary_folder());
    return mkdtemp(base) ? 0 : -1;
}

static int remove_base(void **state) {
    nh_remove_tree(base);
    return reset_planner(state);
}

static const char *at(const char *name) { return nh_arena_printf(planner.arena, "%s/%s", base, name); }

/* The names in a folder, in order, each followed by a space. */
static const char *listing(const char *name) {
    struct dirent **entries;
    int count = scandir(at(name), &entries, NULL, alphasort);
    assert_true(count >= 0);
    const char *text = "";
    for (int i = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            text = nh_arena_printf(planner.arena, "%s%s ", text, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return text;
}

static const nh_job *job_writing(const char *first, const char *second) {
    const nh_plan **roots = take(3, sizeof *roots);
    roots[0] = scan("a");
    roots[1] = write_to(roots[0], at(first));
    roots[2] = second ? write_to(roots[0], at(second)) : NULL;
    nh_job *job = take(1, sizeof *job);
    *job = (nh_job){.roots = roots, .root_count = second ? 3 : 2};
    return job;
}

static nh_staging *open_staging(const char *first, const char *second) {
    nh_staging *staging;
    assert_ok(nh_staging_open(job_writing(first, second), &staging, &test_error));
    return staging;
}

/* A file that holds its own name. */
static const char *attempt_file(const nh_staging *staging, size_t root, const char *name) {
    const char *path = nh_arena_printf(planner.arena, "%s/%s", nh_staging_folders(staging)[root], name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(name, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

static nh_status commit_one_part(nh_staging *staging, size_t root_count) {
    const char *paths[3];
    nh_written_parts parts[3] = {0};
    for (size_t i = 1; i < root_count; i++) {
        paths[i] = attempt_file(staging, i, "only");
        parts[i] = (nh_written_parts){&paths[i], 1};
    }
    return nh_staging_commit(staging, parts, &test_error);
}

static void publishes_the_accepted_parts_in_order(NH_UNUSED void **state) {
    mode_t old_mask = umask(027);
    nh_staging *staging = open_staging("made/for/out/", NULL);
    assert_null(nh_staging_folders(staging)[0]);
    attempt_file(staging, 1, "rejected");
    nh_written_parts parts[] = {{0},
                                {LIST(const char *, attempt_file(staging, 1, "z"), attempt_file(staging, 1, "y"))}};
    assert_int_not_equal(access(at("made/for/out"), F_OK), 0);
    assert_ok(nh_staging_commit(staging, parts, &test_error));
    attempt_file(staging, 1, "late");
    nh_staging_close(staging);
    umask(old_mask);

    assert_string_equal(listing("made/for"), "out ");
    assert_string_equal(listing("made/for/out"), "_SUCCESS part_00000.test part_00001.test ");
    nh_bytes first = {0};
    assert_ok(nh_read_file(at("made/for/out/part_00000.test"), &first, &test_error));
    assert_memory_equal(first.data, "z", 1);
    nh_bytes_free(&first);
    struct stat status;
    assert_int_equal(stat(at("made/for/out"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0750);
}

static void leaves_nothing_without_a_commit(NH_UNUSED void **state) {
    nh_staging *staging = open_staging("made/for/out", "made/other");
    attempt_file(staging, 1, "partial");
    nh_staging_close(staging);
    assert_string_equal(listing(""), "");
}

static void refuses_paths_that_are_taken(NH_UNUSED void **state) {
    assert_int_equal(symlink("nowhere", at("link")), 0);
    const char *const cases[][2] = {{"link"}, {"."}, {"out", "link"}, {"out", "./out/"}, {"out", "out/inner"}};
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_staging *staging;
        assert_fails(nh_staging_open(job_writing(cases[i][0], cases[i][1]), &staging, &test_error),
                     "PATH_ALREADY_EXISTS");
        assert_string_equal(listing(""), "link ");
    }
}

static void takes_all_back_if_a_path_was_taken_meanwhile(NH_UNUSED void **state) {
    nh_staging *staging = open_staging("first", "second");
    assert_int_equal(mkdir(at("second"), 0777), 0);
    assert_fails(commit_one_part(staging, 3), "PATH_ALREADY_EXISTS");
    nh_staging_close(staging);
    assert_string_equal(listing(""), "second ");
    assert_string_equal(listing("second"), "");
}

static void reclaims_staging_only_from_the_dead(NH_UNUSED void **state) {
    pid_t child = fork();
    if (child == 0) {
        attempt_file(open_staging("out", NULL), 1, "partial");
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_string_not_equal(listing(""), "");
    nh_staging *living = open_staging("out", NULL);
    nh_staging_close(open_staging("out", NULL));
    assert_ok(commit_one_part(living, 2));
    nh_staging_close(living);
    assert_string_equal(listing(""), "out ");
}

static void fails_cleanly_when_memory_runs_out(NH_UNUSED void **state) {
    const nh_job *job = job_writing("made/out", NULL);
    bool met_fault = true;
    for (size_t nth = 1; met_fault; nth++) {
        nh_staging *staging = NULL;
        nh_fail_allocation(nth);
        nh_status status = nh_staging_open(job, &staging, &test_error);
        met_fault = nh_fail_allocation(0);
        assert_int_equal(status, met_fault ? NH_FAILED : NH_OK);
        nh_staging_close(staging);
        assert_string_equal(listing(""), "");
    }
}

/* An attempt of a write with one key, which lists these folders and has a part for the first. */
static const char *listed_attempt(const nh_staging *staging, const char *name, const char *lines) {
    attempt_file(staging, 0, nh_arena_printf(planner.arena, "%s.0", name));
    const char *path = attempt_file(staging, 0, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(lines, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

static nh_status commit_list(const char *lines) {
    nh_write write = {.format = &test_format, .path = at("out"), .mode = NH_WRITE_APPEND, .key_count = 1};
    const nh_plan *root = make((nh_plan){.kind = NH_PLAN_WRITE, .input = scan("ak"), .write = write});
    nh_staging *staging;
    assert_ok(nh_staging_open(&(nh_job){.roots = &root, .root_count = 1}, &staging, &test_error));
    listed_attempt(staging, "failed", "k=9/\n");
    const char *accepted = listed_attempt(staging, "retried", lines);
    nh_status status = nh_staging_commit(staging, &(nh_written_parts){&accepted, 1}, &test_error);
    nh_staging_close(staging);
    return status;
}

static void publishes_only_whole_lists_of_accepted_attempts(NH_UNUSED void **state) {
    assert_ok(commit_list("k=1/\n"));
    const char *damaged[] = {"k=2/", "../\n", "k=2/k=3/\n", "\n"};
    for (size_t i = 0; i < NH_COUNT_OF(damaged); i++)
        assert_fails(commit_list(damaged[i]), "CORRUPT_DATA");
    assert_fails(commit_list("k=2/\nk=3/\n"), "PATH_NOT_FOUND");
    assert_string_equal(listing(""), "out ");
    assert_string_equal(listing("out"), "_SUCCESS k=1 ");
}

#define in_folder(test) cmocka_unit_test_setup_teardown(test, make_base, remove_base)

int main(void) {
    const struct CMUnitTest tests[] = {
        in_folder(publishes_the_accepted_parts_in_order),
        in_folder(leaves_nothing_without_a_commit),
        in_folder(refuses_paths_that_are_taken),
        in_folder(takes_all_back_if_a_path_was_taken_meanwhile),
        in_folder(reclaims_staging_only_from_the_dead),
        in_folder(fails_cleanly_when_memory_runs_out),
        in_folder(publishes_only_whole_lists_of_accepted_attempts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
