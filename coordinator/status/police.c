/* police.c: see police.h. */
#include "coordinator/status/police.h"
#include "base/compiler.h"
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    MOST_CONNECTIONS = 128,
    MOST_DESCRIPTORS = 256,
    MOST_REQUEST_BYTES = 64 << 10,
    MOST_IDLE_MS = 10000,
    ROUND_MS = 250,
    NICENESS = 10,
};

typedef struct {
    int fd;
    uint32_t idle_ms;
} connection;

/* Neither is needed for a right answer, so a system that refuses them still gets its page. */
void nh_http_restrain_process(void) {
    setpriority(PRIO_PROCESS, 0, nh_max(NICENESS, getpriority(PRIO_PROCESS, 0)));
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS});
}

static bool is_connection(int fd, struct tcp_info *facts) {
    struct sockaddr_storage peer;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, facts, &(socklen_t){sizeof *facts}) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}

/* NNG then meets an error, and closes it. Disconnecting, unlike shutdown, also discards what is waiting to be read. If
 * the number was reused just now, another client has to ask again. */
static void drop(int fd) { (void)!connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)); }

static int compare_idleness(const void *a, const void *b) {
    uint32_t left = ((const connection *)a)->idle_ms, right = ((const connection *)b)->idle_ms;
    return (left > right) - (left < right);
}

/* Idle time counts from what we last sent, which a client cannot put off by sending a byte now and then. */
static void make_round(void) {
    connection kept[MOST_DESCRIPTORS];
    size_t count = 0;
    for (int fd = 3; fd < MOST_DESCRIPTORS; fd++) {
        struct tcp_info facts = {0};
        if (!is_connection(fd, &facts))
            continue;
        if (facts.tcpi_last_data_sent > MOST_IDLE_MS || facts.tcpi_bytes_received > MOST_REQUEST_BYTES)
            drop(fd);
        else
            kept[count++] = (connection){fd, facts.tcpi_last_data_sent};
    }
    qsort(kept, count, sizeof *kept, compare_idleness);
    for (size_t i = MOST_CONNECTIONS; i < count; i++)
        drop(kept[i].fd);
}

void nh_http_police_connections(void) {
    for (;;) {
        make_round();
        poll(NULL, 0, ROUND_MS);
    }
}
