/* process.h: real processes and descriptors, for tests of what must not be left behind. */
#pragma once
#include "base/system.h"
#include <sys/types.h>

/* The arguments end with NULL. Its output is discarded, and it is killed if the test ends first. */
pid_t start_process(const char *const *arguments);
/* Sends the signal, unless that is zero, and reaps it. Gives its exit status, or 128 plus the signal that ended it. */
int end_process(pid_t process, int signal);
/* Lists the children that have not been reaped, in no order, and gives their number. */
size_t list_children(pid_t parent, pid_t *children, size_t capacity);

size_t count_entries(const char *folder);
size_t count_descriptors(pid_t process);

void pause_briefly(void);
/* For what another process or thread will soon do. The deadline only turns a hang into a failure. */
#define assert_eventually(condition)                                                                                   \
    for (int64_t give_up_at = nh_now_ms() + 30000; !(condition); pause_briefly())                                      \
    assert_true(nh_now_ms() < give_up_at)
