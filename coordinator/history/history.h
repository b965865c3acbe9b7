/* history.h: the records of one coordinator, in memory and in its state folder. nh-coordinator opens a history, and
 * lends it to the service, which writes it, and to whoever shows it. An embedded coordinator has none. */
#pragma once
#include "coordinator/history/record.h"

typedef struct nh_history nh_history;

/* Makes the folder if need be, and holds it against other coordinators. With no folder, nothing is stored. */
NH_MUST_USE nh_status nh_history_open(const char *folder, nh_history **out, nh_error *err);
/* Once the coordinator has stopped. Jobs that were running are interrupted. Accepts NULL. */
void nh_history_close(nh_history *history);
/* The user's own state folder for a coordinator at this URL. Fails if the user has no home. */
NH_MUST_USE nh_status nh_history_usual_folder(nh_arena *arena, const char *url, const char **out, nh_error *err);

/* Any thread. The records stay still until the unlock, and the coordinator waits meanwhile: so copy or format them
 * into memory, and do no I/O. */
const nh_records *nh_history_lock(nh_history *history);
void nh_history_unlock(nh_history *history);
