/* fork.c: forks a child for allow_parallel. os.fork would warn of the engine's threads, which the child never needs. */
#include "hosted.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static pid_t parent;

/* Linux also reports the end of the thread that forked, whose process may live on and still want the child. */
static void leave_if_orphaned(int signal_number NH_UNUSED) {
    if (getppid() != parent)
        _exit(1);
}

/* Ctrl-C is for the parent to act on. Were it ignored here, the programs that the child starts would ignore it too. */
static void tie_to_parent(void) {
    struct sigaction action = {.sa_handler = leave_if_orphaned, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGRTMAX, &action, NULL);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGRTMAX);
    leave_if_orphaned(0);
}

PyObject *nh_py_fork_child(PyObject *module NH_UNUSED, PyObject *unused NH_UNUSED) {
    pid_t self = getpid();
    PyOS_BeforeFork();
    pid_t child = fork();
    int number = errno;
    if (child == 0) {
        parent = self;
        tie_to_parent();
        PyOS_AfterFork_Child();
    } else {
        PyOS_AfterFork_Parent();
    }
    errno = number;
    return child < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(child);
}
