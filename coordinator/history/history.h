/* history.h: the records of one coordinator, in memory and in its state folder. nh-coordinator opens a history, and
 * lends it to the service, which writes it, and to whoever shows it. An embedded coordinator has none. */
#pragma once
#include "coordinator/history/record.h"

typedef struct nh_history nh_history;

/* Makes the folder if need be, and holds it against other coordinators. With no folder, nothing is stored. */
NH_MUST_USE nh_status nh_history_open(const char *folder, nh_history **out, nh_error *err);
void nh_history_close(nh_history *history); /* Accepts NULL. */

/* Any thread. The records stay still until the unlock, and the coordinator waits meanwhile: so copy or format them
 * into memory, and do no I/O. */
const nh_records *nh_history_lock(nh_history *history);
void nh_history_unlock(nh_history *history);
