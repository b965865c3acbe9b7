/* connections.h: the connections of one job's tasks to its warehouses. Tasks reuse them, since logging in takes longer
 * than reading a range, and wait for one another once there are enough. Any thread. */
#pragma once
#include "warehouse/warehouse.h"
#include "wire/job.h"

typedef struct nh_connections nh_connections;

/* They live in the arena, and close with it. The logins are borrowed. */
NH_MUST_USE nh_status nh_connections_new(nh_arena *arena, nh_logins logins, nh_connections **out, nh_error *err);
/* One connection that outlives its job, so that a session's next query need not log in. Start as {0}. */
typedef struct {
    nh_arena arena;
    nh_slice login;
    nh_connection *connection;
} nh_spare_connection;

/* Replaces the spare with an idle connection, if there is one. */
void nh_connections_spare(nh_connections *all, nh_spare_connection *spare);
/* Takes over the spare if its login is one of theirs. For connections that no task has used yet. */
void nh_connections_adopt(nh_connections *all, nh_spare_connection *spare);
void nh_spare_connection_close(nh_spare_connection *spare);

/* Give one back before taking another. Accepts NULL, which has no logins. */
NH_MUST_USE nh_status nh_connections_take(nh_connections *all, size_t login, nh_patience patience, nh_connection **out,
                                          nh_error *err);
void nh_connections_give_back(nh_connections *all, size_t login, nh_connection *connection);
