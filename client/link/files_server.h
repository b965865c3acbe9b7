/* files_server.h: threads that run the errands of one job's workers, whatever the submitter's own thread is doing.
 * They wait at the coordinator, so the submitter never listens. */
#pragma once
#include "link/files_offered.h"
#include "wire/client.h"

typedef struct nh_file_server nh_file_server;

/* `job` is the id that was submitted on this connection. The connection and the offer are borrowed. */
NH_MUST_USE nh_status nh_file_server_start(nh_client *coordinator, uint64_t job, const nh_offer *offer,
                                           nh_file_server **out, nh_error *err);
/* Once it returns, no errand is running or will run. Accepts NULL. */
void nh_file_server_stop(nh_file_server *server);
