/* site.c: see site.h. */
#include "coordinator/status/site.h"
#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"

static bool is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    return strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

static bool read_endpoint(const char *start, const char *end, nh_endpoint *out) {
    char url[sizeof(nh_site_url)];
    nh_address address;
    nh_error ignored;
    if (snprintf(url, sizeof url, "tls+tcp://%s%s", start, end) >= (int)sizeof url ||
        nh_address_parse(url, &address, &ignored) != NH_OK)
        return false;
    *out = nh_address_endpoint(&address);
    return true;
}

static bool skip(const char **text, const char *prefix) {
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

nh_status nh_site_parse(const char *text, nh_site *out, nh_error *err) {
    const char *rest = text;
    bool wants_plain = skip(&rest, "http://"), wants_tls = !wants_plain && skip(&rest, "https://");
    const char *host = *rest == ':' ? LOOPBACK : strchr(rest, ':') ? "" : LOOPBACK ":";
    if (!read_endpoint(host, rest, &out->endpoint))
        return nh_fail(err, "INVALID_URL", "--http needs a port or HOST:PORT, like 8080 or *:8443, not \"%s\"", text);
    if (strcasecmp(out->endpoint.host, "localhost") == 0) /* Whatever a resolver might say. */
        strcpy(out->endpoint.host, LOOPBACK);
    out->is_tls = wants_tls || !is_loopback(out->endpoint.host);
    if (wants_plain && out->is_tls)
        return nh_fail(err, "INVALID_URL", "\"%s\" would send the token in clear; use https://, or loopback", text);
    return NH_OK;
}

static nh_site_url url_at(const nh_site *site, const char *host) {
    nh_site_url url;
    snprintf(url.text, sizeof url.text, strchr(host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
             site->is_tls ? "https" : "http", host, site->endpoint.port);
    return url;
}

nh_site_url nh_site_url_to_listen(const nh_site *site) {
    return url_at(site, strcmp(site->endpoint.host, "*") == 0 ? "" : site->endpoint.host);
}

nh_site_url nh_site_url_to_visit(const nh_site *site) {
    nh_endpoint place = site->endpoint;
    if (nh_host_is_everywhere(place.host))
        gethostname(place.host, sizeof place.host - 1);
    return url_at(site, place.host);
}

/* Any port will do, since a tunnel may change it. */
bool nh_site_answers_to(const nh_site *site, const char *host_header) {
    nh_endpoint asked;
    return site->is_tls ||
           (host_header && (read_endpoint(host_header, "", &asked) || read_endpoint(host_header, ":80", &asked)) &&
            is_loopback(asked.host));
}
