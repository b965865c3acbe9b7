/* process.c: see process.h. */
#include "nhctl/process.h"
#include "base/system.h"
#include "nhctl/progress.h"
#include "session/runner.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/time.h>
#include <unistd.h>

/* A job's own function that never returns cannot be stopped in this process, except by leaving. */
enum { HALT_DEADLINE_US = 800000 };

static sigset_t interrupt_signals;
static sem_t interrupt_arrived;
static atomic_bool interrupted, crashed, lost_reader;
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
    nh_halt_and_exit(crashed || lost_reader ? NH_EXIT_FAILED : NH_EXIT_INTERRUPTED);
}

static const struct {
    int number;
    const char *message;
} crashes[] = {
    {SIGSEGV, "nhctl: [JOB_CRASHED] the job crashed: segmentation fault\n"},
    {SIGBUS, "nhctl: [JOB_CRASHED] the job crashed: bus error\n"},
    {SIGFPE, "nhctl: [JOB_CRASHED] the job crashed: arithmetic fault, such as a division by zero\n"},
    {SIGILL, "nhctl: [JOB_CRASHED] the job crashed: illegal instruction\n"},
    {SIGABRT, "nhctl: [JOB_CRASHED] the job crashed: aborted\n"},
};

static void on_crash(int number) {
    if (getpid() != own_pid) {
        handle(number, SIG_DFL);
        raise(number);
        return;
    }
    bool first = !atomic_exchange(&crashed, true);
    for (size_t i = 0; i < NH_COUNT_OF(crashes); i++)
        if (first && crashes[i].number == number)
            (void)!write(STDERR_FILENO, crashes[i].message, strlen(crashes[i].message));
    on_interrupt(number);
    /* The exit comes sooner, unless this is the thread that would bring it. */
    sleep(2);
    _exit(NH_EXIT_FAILED);
}

void nh_process_catch_crashes(void) {
    for (size_t i = 0; i < NH_COUNT_OF(crashes); i++) {
        struct sigaction current;
        if (sigaction(crashes[i].number, NULL, &current) == 0 && current.sa_handler == SIG_DFL) /* Not a sanitizer's. */
            handle(crashes[i].number, on_crash);
    }
}

void nh_yield_to_interrupt(void) {
    while (interrupted)
        pause();
}

const sigset_t *nh_interrupt_signals(void) { return &interrupt_signals; }

/* Unlike SIG_IGN, this is not passed on to programs that a job starts. */
static void do_nothing(int number NH_UNUSED) {}

/* Once nothing reads standard output, as after `| head`, even a job that ignores its failed writes ends. */
static void on_broken_pipe(int number) {
    int saved = errno;
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP))) {
        lost_reader = true;
        on_interrupt(number);
    }
    errno = saved;
}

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
    handle(SIGPIPE, on_broken_pipe);
    handle(SIGXFSZ, do_nothing);
    handle(SIGCHLD, SIG_DFL);
    return NH_OK;
}
