/* misbehave HOW: counts the rows that a function lets through, or would if it did not do as HOW says. */
#define _GNU_SOURCE
#include <dirent.h>
#include <nohassle.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *path_of(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("E2E_TEST_FOLDER"), name);
    return path;
}

/* The submitter loads this code too, but the file is there only while its action runs. */
static void abort_if_there_is(const char *name) {
    if (access(path_of(name), F_OK) == 0)
        abort();
}

__attribute__((constructor)) static void construct(void) { abort_if_there_is("constructor"); }
__attribute__((destructor)) static void destruct(void) { abort_if_there_is("destructor"); }

static void touch(const char *name) { fclose(fopen(path_of(name), "w")); }

static int64_t recurse(int64_t depth) {
    volatile char frame[4096] = {1};
    return depth < 0 ? 0 : recurse(depth + 1) + frame[depth % sizeof frame];
}

static void wait_for(const char *name) {
    while (access(path_of(name), F_OK) != 0)
        usleep(5000);
}

static void print_surroundings(void) {
    FILE *out = fopen(path_of("surroundings"), "w");
    struct rlimit core;
    getrlimit(RLIMIT_CORE, &core);
    fprintf(out, "%d %d\n", getpid(), (int)core.rlim_cur);
    fclose(out);
}

static bool is(nh_str how, const char *name) { return nh_str_equal(how, nh_cstr(name)); }

static bool was_marked;

NH_FILTER(misbehave, (int64_t id, nh_str how)) {
    if (id != 7)
        return true;
    if (is(how, "segfault"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    if (is(how, "abort"))
        abort();
    if (is(how, "exit"))
        exit(0);
    if (is(how, "overflow"))
        return recurse(0);
    if (is(how, "kill"))
        raise(SIGKILL);
    if (is(how, "scribble"))
        return write(3, "x\n", 2);
    if (is(how, "once") && unlink(path_of("once")) == 0)
        abort();
    if (is(how, "hold")) {
        was_marked = true;
        if (fork() == 0) {
            pause();
            _exit(0);
        }
        print_surroundings();
        touch("holding");
        wait_for("release");
        return true;
    }
    return !was_marked;
}

NH_REDUCE(overflow, (int64_t id)) { nh_emit(recurse(a.id + b.id)); }

int main(int argc, char **argv) {
    const char *how = argv[argc - 1];
    char literal[64];
    snprintf(literal, sizeof literal, "'%s'", how);
    nh_session *session = nh_open();
    nh_frame *rows = nh_filter(nh_with_column(nh_range(session, 0, 10), "how", literal), misbehave);
    touch(how);
    if (strcmp(how, "reducer") == 0)
        nh_show(nh_reduce(rows, overflow), 1);
    else {
        int64_t count = nh_count(rows);
        if (count >= 0)
            printf("%d\n", (int)count);
    }
    unlink(path_of(how));
    return nh_close(session);
}
