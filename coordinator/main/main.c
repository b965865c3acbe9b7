/* main.c: nh-coordinator, a coordinator that serves until it is told to stop. */
#include "base/text.h"
#include "coordinator/history/history.h"
#include "coordinator/service/service.h"
#include "wire/daemon.h"
#include <signal.h>
#include <stdio.h>

static const char *credentials;

static const char *state_folder;

static nh_status take_option(void *settings, int key, const char *value, nh_error *err) {
    enum { SECONDS_IN_DAY = 86400 };
    nh_coordinator_options *options = settings;
    if (key == 'k') {
        credentials = value;
        return NH_OK;
    }
    if (key == 's') {
        state_folder = value;
        return *value ? NH_OK : nh_fail(err, "INVALID_OPTION", "--state needs a folder");
    }
    if (key == 'l')
        return nh_address_parse(value, &options->address, err);
    size_t seconds;
    NH_TRY(nh_parse_count("--patience", value, SECONDS_IN_DAY, &seconds, err));
    options->patience_ms = (int64_t)seconds * 1000;
    return NH_OK;
}

static const nh_daemon program = {
    .name = "nh-coordinator",
    .help = "Usage: nh-coordinator --listen URL [--credentials DIR] [--state DIR] [--patience SECONDS]\n"
            "Takes jobs from nhctl and runs them on the workers that join it.\n"
            "\n"
            "  --listen URL        tls+tcp://HOST:PORT, with * for all interfaces, or a socket like "
            "ipc:///tmp/nohassle.sock\n"
            "  --credentials DIR   for tls+tcp: the folder that `nhctl cluster init` made (NH_CREDENTIALS)\n"
            "  --state DIR         where the history of jobs is kept (default: under ~/.local/state/nohassle)\n"
            "  --patience SECONDS  how long a worker may be silent; other waits are multiples (default 10)\n"
            "\n"
            "Example:\n"
            "  nh-coordinator --listen ipc:///tmp/nohassle.sock &\n"
            "  nh-worker --coordinator ipc:///tmp/nohassle.sock &\n"
            "  nhctl sql --coordinator ipc:///tmp/nohassle.sock 'select 1'\n",
    .options = (const struct option[]){{"listen", required_argument, NULL, 'l'},
                                       {"credentials", required_argument, NULL, 'k'},
                                       {"state", required_argument, NULL, 's'},
                                       {"patience", required_argument, NULL, 'p'},
                                       {"help", no_argument, NULL, 'h'},
                                       {0}},
    .take_option = take_option,
};

/* An account with no home, as a service may have, can still run a coordinator. Then `unstored` says why. */
static nh_status open_history(nh_coordinator_options *options, nh_error *unstored, nh_error *err) {
    if (state_folder)
        return nh_history_open(state_folder, &options->history, err);
    nh_arena arena = nh_arena_empty(NULL);
    const char *folder;
    bool is_stored = nh_history_usual_folder(&arena, options->address.url, &folder, unstored) == NH_OK &&
                     nh_history_open(folder, &options->history, unstored) == NH_OK;
    nh_arena_free(&arena);
    return is_stored ? NH_OK : nh_history_open(NULL, &options->history, err);
}

int main(int argc, char **argv) {
    nh_coordinator_options options = {.verbose = true};
    nh_daemon_parse(&program, argc, argv, &options);
    if (!options.address.url[0])
        nh_daemon_refuse(&program, "--listen is required");
    nh_daemon_secure(&program, &options.address, credentials);
    int signals;
    nh_coordinator *coordinator;
    nh_error error, unstored = {0};
    signal(SIGXFSZ, SIG_IGN); /* A limit on the size of files is then like a full disk. */
    if (nh_daemon_catch_signals(&signals, &error) != NH_OK || open_history(&options, &unstored, &error) != NH_OK ||
        nh_coordinator_start(&options, &coordinator, &error) != NH_OK) {
        fprintf(stderr, "nh-coordinator: %s\n", error.message);
        nh_history_close(options.history);
        return NH_EXIT_FAILED;
    }
    fprintf(stderr, "nh-coordinator: listening on %s\n", nh_coordinator_address(coordinator)->url);
    if (*unstored.condition)
        fprintf(stderr, "nh-coordinator: history stays in memory, unless --state names a folder: %s\n",
                unstored.message);
    nh_daemon_wait(signals, -1);
    nh_coordinator_stop(coordinator);
    nh_history_close(options.history);
    return 0;
}
