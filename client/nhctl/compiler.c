/* compiler.c: see compiler.h. */
#include "nhctl/compiler.h"
#include "nhctl/manifest.h"
#include "nhctl/process.h"
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* No -march=native and no fused multiply-add: the object may be shipped, and must give the same answers everywhere. The
 * three errors are mistakes that older compilers let through to crash at run time. */
static const char *const job_flags[] = {"-O3",
                                        "-fPIC",
                                        "-fno-semantic-interposition",
                                        "-ffp-contract=off",
                                        "-Werror=implicit-function-declaration",
                                        "-Werror=incompatible-pointer-types",
                                        "-Werror=int-conversion",
                                        NULL};

static nh_status add_words(nh_arena *arena, nh_words *words, const char *const *more, nh_error *err) {
    for (; *more; more++)
        NH_PUSH(arena, words->items, words->count, *more, err);
    return NH_OK;
}

static char *copy_of_variable(nh_arena *arena, const char *name) {
    return nh_arena_printf(arena, "%s", getenv(name) ? getenv(name) : "");
}

nh_status nh_compiler_command(nh_arena *arena, nh_words *out, nh_error *err) {
    char *rest = copy_of_variable(arena, "CC");
    NH_TRY(nh_check_allocated(rest, err));
    *out = (nh_words){0};
    for (const char *word; (word = strtok_r(rest, " \t\n", &rest));)
        NH_PUSH(arena, out->items, out->count, word, err);
    if (out->count == 0)
        NH_PUSH(arena, out->items, out->count, "cc", err);
    return add_words(arena, out, job_flags, err);
}

static void describe_program(nh_arena *arena, const char *name, nh_bytes *out) {
    if (strchr(name, '/')) {
        nh_describe_version(name, out);
        return;
    }
    char *folders = copy_of_variable(arena, "PATH");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *path = nh_arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
        if (path && access(path, X_OK) == 0)
            nh_describe_version(path, out);
    }
}

void nh_compiler_describe(nh_arena *arena, nh_words command, nh_bytes *out) {
    for (size_t i = 0; i < command.count; i++) {
        nh_bytes_append(out, command.items[i], strlen(command.items[i]) + 1);
        /* Any of them may be the compiler, as in "ccache gcc". */
        if (command.items[i][0] != '-')
            describe_program(arena, command.items[i], out);
    }
}

/* In a process group of its own, so that one signal reaches all that it starts. */
static nh_status spawn(nh_words argv, nh_words environment, pid_t *pid, nh_error *err) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    int failure = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(pid, argv.items[0], &files, &attributes, (char *const *)argv.items,
                               (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        return nh_fail(err, "COMPILATION_FAILED", "cannot run the C compiler \"%s\": %s; install one, or set CC",
                       argv.items[0], strerror(failure));
    return NH_OK;
}

static nh_status wait_for(pid_t pid, nh_error *err) {
    sigset_t awaited = *nh_interrupt_signals();
    sigaddset(&awaited, SIGCHLD);
    int status = -1;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&awaited, NULL);
        if (number > 0 && number != SIGCHLD) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            raise(number);
            return nh_fail(err, "CANCELLED", "interrupted");
        }
    }
    return status == 0 ? NH_OK : nh_fail(err, "COMPILATION_FAILED", "the job does not compile");
}

nh_status nh_compiler_run(nh_arena *arena, nh_words command, const char *const *arguments, const char *folder,
                          nh_error *err) {
    nh_words argv = {0}, environment = {0};
    for (size_t i = 0; i < command.count; i++)
        NH_PUSH(arena, argv.items, argv.count, command.items[i], err);
    NH_TRY(add_words(arena, &argv, arguments, err));
    NH_PUSH(arena, argv.items, argv.count, NULL, err);

    const char *temporary = nh_arena_printf(arena, "TMPDIR=%s", folder);
    NH_TRY(nh_check_allocated(temporary, err));
    NH_PUSH(arena, environment.items, environment.count, temporary, err);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0)
            NH_PUSH(arena, environment.items, environment.count, *variable, err);
    NH_PUSH(arena, environment.items, environment.count, NULL, err);

    pid_t pid = 0;
    NH_TRY(spawn(argv, environment, &pid, err));
    return wait_for(pid, err);
}
