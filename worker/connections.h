/* connections.h: the connections of one job's tasks to its warehouses. Tasks reuse them, since logging in takes longer
 * than reading a range, and wait for one another once there are enough. Any thread. */
#pragma once
#include "warehouse/warehouse.h"
#include "wire/job.h"

typedef struct nh_connections nh_connections;

/* They live in the arena, and close with it. The logins are borrowed. */
NH_MUST_USE nh_status nh_connections_new(nh_arena *arena, nh_logins logins, nh_connections **out, nh_error *err);
/* Give one back before taking another. Accepts NULL, which has no logins. */
NH_MUST_USE nh_status nh_connections_take(nh_connections *all, size_t login, nh_patience patience, nh_connection **out,
                                          nh_error *err);
void nh_connections_give_back(nh_connections *all, size_t login, nh_connection *connection);
