/* progress.h: the progress bar on standard error. */
#pragma once
#include "session/runner.h"

/* Draws the bar for actions that take a while. It does nothing unless standard error is a terminal. */
nh_observer nh_progress_observer(void);
/* Any thread. */
void nh_progress_erase(void);
