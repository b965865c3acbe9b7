/* process.c: see process.h. */
#include "nhctl/process.h"
#include "base/system.h"
#include "nhctl/progress.h"
#include "session/runner.h"
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/time.h>
#include <unistd.h>

/* A job's own function that never returns cannot be stopped in this process, except by leaving. */
enum { HALT_DEADLINE_US = 800000 };

static sigset_t interrupt_signals;
static sem_t interrupt_arrived;
static atomic_bool interrupted;
static atomic_int deadline_status;
static pid_t own_pid;

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

static void on_deadline(int number NH_UNUSED) { _exit(deadline_status); }

void nh_halt_and_exit(int status) {
    int failure = status == NH_EXIT_DONE ? NH_EXIT_FAILED : status;
    deadline_status = failure;
    handle(SIGALRM, on_deadline);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = HALT_DEADLINE_US}, NULL);
    bool cut_short = nh_halt_runners();
    nh_progress_erase();
    _exit(cut_short ? failure : status);
}

static void on_interrupt(int number NH_UNUSED) {
    /* A child that the job forked has the handler but not the thread. */
    if (getpid() != own_pid)
        _exit(NH_EXIT_INTERRUPTED);
    interrupted = true;
    sem_post(&interrupt_arrived);
}

static void *serve_interrupt(void *argument NH_UNUSED) {
    while (sem_wait(&interrupt_arrived) != 0)
        continue;
    nh_halt_and_exit(NH_EXIT_INTERRUPTED);
}

void nh_yield_to_interrupt(void) {
    while (interrupted)
        pause();
}

const sigset_t *nh_interrupt_signals(void) { return &interrupt_signals; }

/* Unlike SIG_IGN, this is not passed on to programs that a job starts. */
static void do_nothing(int number NH_UNUSED) {}

/* A standard descriptor that is closed would be given to the next file or socket, and results written into that. */
static nh_status hold_standard_descriptors(nh_error *err) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return nh_fail_errno(err, errno, "cannot open /dev/null");
    return NH_OK;
}

static void catch_interrupt(int number) {
    sigaddset(&interrupt_signals, number);
    handle(number, on_interrupt);
}

nh_status nh_process_start(nh_error *err) {
    NH_TRY(hold_standard_descriptors(err));
    own_pid = getpid();
    sem_init(&interrupt_arrived, 0, 0);
    pthread_t thread;
    NH_TRY(nh_thread_start(&thread, serve_interrupt, NULL, err));
    pthread_detach(thread);
    sigemptyset(&interrupt_signals);
    catch_interrupt(SIGINT);
    catch_interrupt(SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* As under nohup. */
        catch_interrupt(SIGHUP);
    handle(SIGPIPE, do_nothing);
    handle(SIGXFSZ, do_nothing);
    handle(SIGCHLD, SIG_DFL);
    return NH_OK;
}
