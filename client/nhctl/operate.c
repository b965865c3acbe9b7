/* operate.c: see operate.h. */
#include "nhctl/operate.h"
#include "link/control.h"
#include "session/console.h"
#include <inttypes.h>

static nh_status operate(const nh_command *command, nh_bytes *text, nh_error *err) {
    const nh_config *config = &command->host.config;
    nh_link_options options = {.coordinator = config->coordinator, .credentials = config->credentials};
    if (command->kind == NH_DO_CANCEL)
        NH_TRY(nh_control_cancel(&options, command->job, err));
    if (command->kind == NH_DO_CANCEL && !command->as_json) {
        nh_bytes_printf(text, "job %" PRIu64 " is cancelled\n", command->job);
        return nh_bytes_check(text, err);
    }
    nh_subject subject = command->kind == NH_DO_JOBS      ? NH_SHOW_JOBS
                         : command->kind == NH_DO_WORKERS ? NH_SHOW_WORKERS
                                                          : NH_SHOW_JOB;
    return nh_control_show(&options, subject, command->job, command->as_json, text, err);
}

nh_status nh_run_operation(const nh_command *command, nh_error *err) {
    nh_sink *console = nh_console_sink();
    nh_bytes text = {0};
    nh_status status = operate(command, &text, err);
    if (status == NH_OK)
        status = console->write(console, text.data, text.size, err);
    nh_bytes_free(&text);
    return status == NH_OK ? console->finish(console, err) : status;
}
