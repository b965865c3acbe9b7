/* routes.c: see routes.h. */
#include "coordinator/status/routes.h"
#include "base/subprocess.h"
#include "base/system.h"
#include "base/text.h"
#include "coordinator/status/assets.h"
#include "coordinator/status/reports.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PLAIN "text/plain; charset=utf-8"

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
     "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
    {"Allow", "GET, HEAD"},
    {"WWW-Authenticate", "Bearer realm=\"nohassle\""},
    {"Connection", "close"}, /* So the limits on a connection are those on a request. */
};

typedef struct {
    uint16_t status;
    const char *type, *text;
} answer;

static bool find_report(const char *path, nh_report_request *out) {
    static const char jobs[] = "/api/jobs/";
    size_t id;
    nh_error ignored;
    if (strcmp(path, "/metrics") == 0)
        *out = (nh_report_request){.kind = NH_REPORT_METRICS};
    else if (strcmp(path, "/api/cluster") == 0)
        *out = (nh_report_request){.kind = NH_REPORT_CLUSTER};
    else if (strncmp(path, jobs, strlen(jobs)) == 0 &&
             nh_parse_count("job", path + strlen(jobs), INT64_MAX, &id, &ignored) == NH_OK)
        *out = (nh_report_request){NH_REPORT_JOB, id};
    else
        return false;
    return true;
}

static answer ask_coordinator(nh_report_request request, nh_bytes *report) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    if (!nh_pipe_send(NH_LIFELINE_FD, &request, sizeof request) || !nh_pipe_receive_text(NH_LIFELINE_FD, report))
        _exit(EXIT_FAILURE); /* The coordinator has gone, or will start another server. */
    pthread_mutex_unlock(&turn);
    if (report->size == 0)
        return (answer){NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, PLAIN, "the coordinator is out of memory\n"};
    const char *type =
        request.kind == NH_REPORT_METRICS ? "text/plain; version=0.0.4; charset=utf-8" : "application/json";
    return (answer){NNG_HTTP_STATUS_OK, type, report->data};
}

static answer route(const nh_http_settings *settings, nng_http_req *request, nh_bytes *report) {
    const char *method = nng_http_req_get_method(request), *target = nng_http_req_get_uri(request);
    if (!nh_site_answers_to(&settings->site, nng_http_req_get_header(request, "Host")))
        return (answer){NNG_HTTP_STATUS_FORBIDDEN, PLAIN, "this page answers only as localhost, 127.0.0.1 or [::1]\n"};
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return (answer){NNG_HTTP_STATUS_METHOD_NOT_ALLOWED, PLAIN, "this page is read-only\n"};
    char path[64];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(target, "?"), target);
    const nh_asset *asset = nh_asset_find(path);
    if (asset)
        return (answer){NNG_HTTP_STATUS_OK, asset->type, asset->text};
    nh_report_request wanted;
    if (!find_report(path, &wanted))
        return (answer){NNG_HTTP_STATUS_NOT_FOUND, PLAIN, "there is no such page\n"};
    if (!nh_token_admits(&settings->token, nng_http_req_get_header(request, "Authorization")))
        return (answer){NNG_HTTP_STATUS_UNAUTHORIZED, PLAIN,
                        "send \"Authorization: Bearer TOKEN\", with the token in the coordinator's state folder\n"};
    return ask_coordinator(wanted, report);
}

int nh_http_respond(const nh_http_settings *settings, nng_http_req *request, nng_http_res *response) {
    nh_bytes report = {0};
    answer found = route(settings, request, &report);
    int result = strcmp(nng_http_req_get_method(request), "HEAD") == 0
                     ? nng_http_res_set_data(response, NULL, strlen(found.text))
                     : nng_http_res_copy_data(response, found.text, strlen(found.text));
    nh_bytes_free(&report);
    if (result == 0)
        result = nng_http_res_set_status(response, found.status);
    if (result == 0)
        result = nng_http_res_set_header(response, "Content-Type", found.type);
    for (size_t i = 0; result == 0 && i < NH_COUNT_OF(fixed_headers); i++)
        result = nng_http_res_set_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    return result;
}
