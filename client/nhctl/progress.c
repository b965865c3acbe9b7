/* progress.c: see progress.h. */
#include "nhctl/progress.h"
#include "base/system.h"
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { QUIET_MS = 200, BAR_WIDTH = 24 };
#define CLEAR_TO_END "\033[K"

static atomic_bool drawn;
static atomic_int_least64_t started_ms; /* Zero between actions. */

void nh_progress_erase(void) {
    if (atomic_exchange(&drawn, false))
        dprintf(STDERR_FILENO, "\r" CLEAR_TO_END);
}

/* A line that wrapped could not be drawn over. */
static int usable_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

static nh_status draw(void *context NH_UNUSED, const nh_progress *progress, nh_error *err NH_UNUSED) {
    if (!progress)
        return NH_OK;
    if (!started_ms)
        started_ms = nh_now_ms();
    int64_t elapsed_ms = nh_now_ms() - started_ms;
    if (elapsed_ms < QUIET_MS)
        return NH_OK;
    char bar[BAR_WIDTH + 1] = "", spilled[48] = "", line[192];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= progress->fraction * BAR_WIDTH ? '#' : '-';
    if (progress->counters.spilled_bytes)
        snprintf(spilled, sizeof spilled, ", %.0f MB spilled", progress->counters.spilled_bytes / 1e6);
    snprintf(line, sizeof line, "[%s] %3.0f%%  stage %zu/%zu  %.1f s  %.0f MB read%s", bar, progress->fraction * 100,
             nh_min(progress->stages_done + 1, progress->stage_count), progress->stage_count, elapsed_ms / 1e3,
             progress->counters.input_bytes / 1e6, spilled);
    drawn = true;
    dprintf(STDERR_FILENO, "\r%.*s" CLEAR_TO_END, usable_columns(), line);
    return NH_OK;
}

/* Rows may be about to reach the same terminal. */
static void make_way(void *context NH_UNUSED, bool over) {
    nh_progress_erase();
    if (over)
        started_ms = 0;
}

nh_observer nh_progress_observer(void) {
    return isatty(STDERR_FILENO) ? (nh_observer){.watcher.tick = draw, .waited = make_way} : (nh_observer){0};
}
