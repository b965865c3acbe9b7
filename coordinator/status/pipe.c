/* pipe.c: see pipe.h. */
#include "coordinator/status/pipe.h"
#include <errno.h>
#include <sys/socket.h>

static bool transfer(int socket, char *bytes, size_t size, bool is_sending) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = is_sending ? send(socket, bytes + done, size - done, MSG_NOSIGNAL)
                                   : recv(socket, bytes + done, size - done, 0);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool nh_pipe_send(int socket, const void *bytes, size_t size) { return transfer(socket, (char *)bytes, size, true); }
bool nh_pipe_receive(int socket, void *bytes, size_t size) { return transfer(socket, bytes, size, false); }

bool nh_pipe_send_text(int socket, nh_slice text) {
    return nh_pipe_send(socket, &text.size, sizeof text.size) && nh_pipe_send(socket, text.data, text.size);
}

bool nh_pipe_receive_text(int socket, nh_bytes *out) {
    size_t size;
    if (!nh_pipe_receive(socket, &size, sizeof size) || !nh_bytes_reserve(out, size + 1) ||
        !nh_pipe_receive(socket, out->data, size))
        return false;
    out->data[out->size = size] = '\0';
    return true;
}
