/* python_children.c: see python_children.h. The child's side is nohassle/serving.py. */
#include "worker/python_children.h"
#include "base/install.h"
#include "base/subprocess.h"
#include "base/system.h"
#include "data/pack.h"
#include "wire/guest_channel.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Any Python can run this as far as the wait, which ends only if its version is the job's. */
static const char start_up[] = "import os, sys\n"
                               "sys.path[:] = [sys.argv[1]] + [folder for folder in sys.path if folder]\n"
                               "os.write(3, bytearray(sys.version_info[:2]))\n"
                               "if os.read(3, 1):\n"
                               "    from nohassle.serving import serve_worker\n"
                               "    serve_worker()\n";

typedef struct python_child python_child;

typedef struct {
    nh_user_code code;
    nh_arena arena;
    unsigned major, minor;
    const char *interpreter, *package_folder;
    nh_slice job_code;
    pthread_mutex_t lock; /* Guards `idle`. */
    python_child *idle;
} python_children;

struct python_child {
    nh_guest guest;
    python_children *family;
    python_child *next_idle;
    pid_t process; /* Zero until it is first needed. */
    nh_guest_channel channel;
    const atomic_bool *cancelled;
};

static bool has_ended(const python_child *child, nh_error *err) {
    return nh_subprocess_has_ended(child->process, "PYTHON_PROCESS_LOST", "Python process", err);
}

/* What the child forked may keep its socket open, so its death is looked for too. */
static nh_status check_child(void *context, nh_error *err) {
    const python_child *child = context;
    if (*child->cancelled)
        return nh_fail(err, "CANCELLED", "the task was cancelled");
    return has_ended(child, err) ? NH_FAILED : NH_OK;
}

/* A socket closes a moment before its process has ended. */
static void find_cause(python_child *child, nh_error *err) {
    enum { MOST_WAIT_MS = 2000, STEP_US = 2000 };
    for (int64_t deadline = nh_now_ms() + MOST_WAIT_MS; nh_error_is(err, "CONNECTION_LOST") && nh_now_ms() < deadline;)
        if (check_child(child, err) == NH_OK)
            usleep(STEP_US);
    if (nh_error_is(err, "PYTHON_PROCESS_LOST"))
        nh_error_prefix(err, "a worker lost \"%s\": ", child->family->interpreter);
}

static nh_status spawn(python_child *child, nh_error *err) {
    const python_children *family = child->family;
    char *arguments[] = {(char *)family->interpreter, "-c", (char *)start_up, (char *)family->package_folder, NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return nh_fail_errno(err, errno, "cannot start a Python process");
    child->channel.socket = ends[0];
    pid_t process;
    int result = nh_subprocess_start(arguments, ends[1], &process);
    close(ends[1]);
    if (result != 0)
        return nh_fail(err, "CANNOT_LOAD_JOB", "a worker cannot run \"%s\": %s; its NH_PYTHON may name another Python",
                       family->interpreter, strerror(result));
    child->process = process;
    return NH_OK;
}

/* Pickled code crashes a Python of another version, so none is sent before this. */
static nh_status check_version(python_child *child, nh_error *err) {
    const python_children *family = child->family;
    uint8_t version[2];
    NH_TRY(nh_guest_channel_read(&child->channel, version, sizeof version, err));
    if (version[0] != family->major || version[1] != family->minor)
        return nh_fail(err, "PYTHON_VERSION_MISMATCH",
                       "the job runs on Python %u.%u, but a worker's \"%s\" is Python %u.%u; start nh-worker with "
                       "NH_PYTHON naming a Python %u.%u",
                       family->major, family->minor, family->interpreter, version[0], version[1], family->major,
                       family->minor);
    return nh_guest_channel_write(&child->channel, "y", 1, err);
}

static nh_status converse(python_child *child, nh_guest_message *message, nh_error *err) {
    if (!child->process) {
        nh_slice code = child->family->job_code;
        nh_guest_message load = {.verb = NH_GUEST_LOAD, .bytes = {.data = (char *)code.data, .size = code.size}};
        NH_TRY(spawn(child, err));
        NH_TRY(check_version(child, err));
        NH_TRY(nh_guest_channel_send(&child->channel, &load, err));
        nh_bytes_free(&child->channel.buffer);
    }
    NH_TRY(nh_guest_channel_send(&child->channel, message, err));
    nh_guest_message_free(message);
    return nh_guest_channel_receive(&child->channel, message, err);
}

static nh_status exchange(nh_guest *guest, nh_guest_message *message, nh_error *err) {
    if (converse((python_child *)guest, message, err) == NH_OK)
        return NH_OK;
    find_cause((python_child *)guest, err);
    return NH_FAILED;
}

static void kill_child(python_child *child) {
    if (child->process)
        nh_subprocess_reap(child->process);
    nh_guest_channel_close(&child->channel);
    nh_free(child);
}

static void give_back(nh_guest *guest, bool succeeded) {
    python_child *child = (python_child *)guest;
    python_children *family = child->family;
    if (!succeeded) {
        kill_child(child);
        return;
    }
    pthread_mutex_lock(&family->lock);
    child->next_idle = family->idle;
    family->idle = child;
    pthread_mutex_unlock(&family->lock);
}

static nh_status take_child(const nh_user_code *code, const atomic_bool *cancelled, nh_guest **out, nh_error *err) {
    python_children *family = (python_children *)code;
    pthread_mutex_lock(&family->lock);
    python_child *child = family->idle;
    family->idle = child ? child->next_idle : NULL;
    pthread_mutex_unlock(&family->lock);
    if (!child) {
        NH_TRY(nh_check_allocated(child = nh_allocate(NULL, sizeof *child), err));
        *child = (python_child){.guest = {exchange, give_back},
                                .family = family,
                                .channel = {.socket = -1, .check = check_child, .context = child}};
    }
    child->cancelled = cancelled;
    *out = &child->guest;
    return NH_OK;
}

bool nh_is_python_library(nh_slice library) {
    size_t size = strlen(NH_PYTHON_LIBRARY_TAG);
    return library.size >= size && memcmp(library.data, NH_PYTHON_LIBRARY_TAG, size) == 0;
}

static nh_status read_library(python_children *family, nh_slice library, nh_error *err) {
    size_t tag_size = strlen(NH_PYTHON_LIBRARY_TAG);
    nh_unpacker fields = {.rest = {library.data + tag_size, library.size - tag_size}, .arena = &family->arena};
    family->major = nh_unpack_below(&fields, UINT8_MAX);
    family->minor = nh_unpack_below(&fields, UINT8_MAX);
    family->interpreter = nh_unpack_optional_text(&fields);
    family->job_code = nh_unpack_slice(&fields);
    NH_TRY(nh_unpacker_check(&fields, err));
    const char *chosen = getenv("NH_PYTHON");
    if (!family->interpreter)
        family->interpreter = chosen && *chosen ? chosen : "python3";
    return nh_installed_path(&family->arena, "python", &family->package_folder, err);
}

nh_status nh_python_children_new(nh_slice library, nh_user_code **out, nh_error *err) {
    python_children *family = nh_allocate(NULL, sizeof *family);
    NH_TRY(nh_check_allocated(family, err));
    *family = (python_children){.code = {.open_guest = take_child}, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (read_library(family, library, err) != NH_OK) {
        nh_python_children_free(&family->code);
        return NH_FAILED;
    }
    *out = &family->code;
    return NH_OK;
}

void nh_python_children_free(nh_user_code *code) {
    python_children *family = (python_children *)code;
    if (!family)
        return;
    for (python_child *child = family->idle, *next; child; child = next) {
        next = child->next_idle;
        kill_child(child);
    }
    nh_arena_free(&family->arena);
    nh_free(family);
}
