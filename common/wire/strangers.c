/* strangers.c: see strangers.h. */
#include "wire/strangers.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

nh_status nh_strangers_open(nh_strangers *self, nh_error *err) {
    self->descriptors = opendir("/proc/self/fd");
    self->spare = self->descriptors ? fcntl(dirfd(self->descriptors), F_DUPFD_CLOEXEC, 0) : -1;
    return self->spare >= 0 ? NH_OK : nh_fail_errno(err, errno, "cannot open \"/proc/self/fd\"");
}

void nh_strangers_close(nh_strangers *self) {
    if (!self->descriptors)
        return;
    close(self->spare);
    closedir(self->descriptors);
}

/* Zero unless it is an internet socket with such an end. */
static uint16_t port_of(int fd, bool is_peers) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } place = {0};
    socklen_t size = sizeof place;
    if ((is_peers ? getpeername(fd, &place.any, &size) : getsockname(fd, &place.any, &size)) != 0)
        return 0;
    return ntohs(place.any.sa_family == AF_INET    ? place.v4.sin_port
                 : place.any.sa_family == AF_INET6 ? place.v6.sin6_port
                                                   : 0);
}

/* A socket that was accepted has its listener's SO_REUSEADDR, and one that dialed does not. The time counts from what
 * we last sent, which a peer cannot put off by sending a byte now and then. */
static bool is_stranger(int fd, const nh_stranger_rule *rule) {
    int accepted = 0;
    struct tcp_info facts;
    uint16_t peers_port = port_of(fd, false) == rule->port ? port_of(fd, true) : 0;
    return peers_port && getsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &accepted, &(socklen_t){sizeof accepted}) == 0 &&
           accepted && getsockopt(fd, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts}) == 0 &&
           facts.tcpi_last_data_sent >= rule->grace_ms && !rule->is_known(rule->context, peers_port);
}

void nh_strangers_drop(nh_strangers *self, const nh_stranger_rule *rule) {
    rewinddir(self->descriptors);
    for (const struct dirent *entry; (entry = readdir(self->descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        /* Another thread may close the descriptor and reuse its number, so it is a copy that we judge and shut. */
        if (!is_stranger(fd, rule) || dup3(fd, self->spare, O_CLOEXEC) < 0)
            continue;
        if (is_stranger(self->spare, rule))
            shutdown(self->spare, SHUT_RDWR);
        dup3(dirfd(self->descriptors), self->spare, O_CLOEXEC);
    }
}
