/* site.h: where the status page is served, and by which names it may be asked for. */
#pragma once
#include "wire/address.h"

typedef struct {
    nh_endpoint endpoint;
    bool is_tls; /* Always, off loopback. */
} nh_site;

/* Takes PORT, which is on loopback, or HOST:PORT, which may have http:// or https:// in front. */
NH_MUST_USE nh_status nh_site_parse(const char *text, nh_site *out, nh_error *err);

typedef struct {
    char text[sizeof((nh_address){0}.url)];
} nh_site_url;

nh_site_url nh_site_url_to_listen(const nh_site *site);
/* With this machine's name in place of "all interfaces". */
nh_site_url nh_site_url_to_visit(const nh_site *site);

/* Whether to answer a request with this Host header, which may be NULL. A web page can point a name of its own at
 * loopback, so without a certificate to contradict it, only loopback's own names count. */
bool nh_site_answers_to(const nh_site *site, const char *host_header);
