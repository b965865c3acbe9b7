/* c_job.c: see c_job.h. */
#include "nhctl/c_job.h"
#include "nhctl/compile.h"
#include "nhctl/process.h"
#include "session/console.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef int job_main(int argc, char **argv, char **environment);

static pid_t job_pid;

/* Runs however the job ends, by returning or by calling exit. An error that it ignored still fails it. */
static void end_job(int status, void *context NH_UNUSED) {
    if (getpid() != job_pid)
        return;
    nh_yield_to_interrupt();
    bool any_open;
    bool failed = nh_report_sessions(&any_open);
    nh_error err;
    if (!failed && nh_console_sink()->finish(nh_console_sink(), &err) != NH_OK) {
        nh_console_report(&err);
        failed = true;
    }
    int outcome = status == NH_EXIT_USAGE ? status : (status != 0 || failed ? NH_EXIT_FAILED : NH_EXIT_DONE);
    if (outcome != status || any_open) {
        fflush(NULL);
        nh_halt_and_exit(outcome);
    }
}

static nh_status load(nh_arena *arena, const nh_command *command, job_main **out, nh_error *err) {
    const char *job = command->argv[0], *object;
    if (access(job, R_OK) != 0)
        return nh_fail_errno(err, errno, "cannot read the job \"%s\"", job);
    NH_TRY((command->kind == NH_DO_C_JOB ? nh_compile_job : nh_absolute_path)(arena, job, &object, err));
    void *handle = dlopen(object, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return nh_fail(err, "CANNOT_LOAD_JOB", "cannot load \"%s\": %s", job, dlerror());
    *out = (job_main *)dlsym(handle, "main");
    return *out ? NH_OK : nh_fail(err, "CANNOT_LOAD_JOB", "\"%s\" exports no function main", job);
}

nh_status nh_run_c_job(const nh_command *command, nh_error *err) {
    nh_host_sessions(&command->host);
    nh_process_catch_crashes();
    job_pid = getpid();
    nh_arena arena = nh_arena_empty(NULL);
    job_main *entry = NULL;
    nh_status status = load(&arena, command, &entry, err);
    nh_arena_free(&arena);
    NH_TRY(status);
    if (on_exit(end_job, NULL) != 0)
        return nh_fail(err, "OUT_OF_MEMORY", "out of memory");
    exit(entry(command->argc, command->argv, environ));
}
