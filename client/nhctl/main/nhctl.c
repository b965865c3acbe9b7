/* nhctl.c: the command that runs jobs and queries. */
#include "nhctl/c_job.h"
#include "nhctl/cluster.h"
#include "nhctl/operate.h"
#include "nhctl/process.h"
#include "nhctl/progress.h"
#include "nhctl/python_job.h"
#include "nhctl/sql_job.h"
#include "session/console.h"
#include <stdio.h>

static nh_status print(const char *text, nh_error *err) {
    nh_sink *console = nh_console_sink();
    NH_TRY(console->write(console, text, strlen(text), err));
    return console->finish(console, err);
}

static nh_status run(nh_command *command, nh_error *err) {
    if (command->kind == NH_DO_PYTHON_JOB)
        return nh_run_python_job(command, err);
    NH_TRY(nh_process_start(err));
    command->host.observer = nh_progress_observer();
    switch (command->kind) {
    case NH_DO_HELP: return print(nh_help_text, err);
    case NH_DO_VERSION: return print("nhctl " NH_VERSION "\n", err);
    case NH_DO_CLUSTER_INIT: return nh_run_cluster_init(command->argv[0], err);
    case NH_DO_JOBS:
    case NH_DO_WORKERS:
    case NH_DO_LOGS:
    case NH_DO_CANCEL: return nh_run_operation(command, err);
    case NH_DO_QUERY:
    case NH_DO_SQL_JOB: return nh_run_sql_job(command, err);
    default: return nh_run_c_job(command, err);
    }
}

int main(int argc, char **argv) {
    nh_command command;
    nh_error err;
    if (nh_command_parse(argc, argv, &command, &err) != NH_OK) {
        fprintf(stderr, "nhctl: %s\nSee nhctl --help.\n", err.message);
        return NH_EXIT_USAGE;
    }
    nh_status status = run(&command, &err);
    nh_yield_to_interrupt();
    if (status == NH_OK)
        return NH_EXIT_DONE;
    nh_console_report(&err);
    return NH_EXIT_FAILED;
}
