/* routes.h: what the HTTP server answers to each request. */
#pragma once
#include "coordinator/status/pipe.h"
#include <nng/nng.h>
#include <nng/supplemental/http/http.h>

/* Any thread; it may wait for the coordinator. Gives NNG's result. */
int nh_http_respond(const nh_http_settings *settings, nng_http_req *request, nng_http_res *response);
