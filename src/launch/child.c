/* The program keeps whywait's terminal, process group, descriptors and signal settings. A signal
 * reaches it exactly once, whether it was sent to whywait or to the whole group. */
#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/not_a_program.h"
#include "launch/process_tree.h"
#include "launch/signal_group.h"

/* The longest single sleep. With no timeout, the loop just sleeps again. */
#define MAX_SLEEP_NS (3600 * SECOND)

static const int forwarded_signals[] = {
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
};

/* While the program runs, the signals are blocked, and taken one by one with sigtimedwait(). */
struct signal_state {
    sigset_t watched; /* those that are forwarded, and SIGCHLD */
    int group_watch;  /* see signal_group.h */

    /* What whywait was started with, and the program must get. */
    sigset_t original_mask;
    struct sigaction original_on_child;
};

bool is_stop_request(int signal_number)
{
    return signal_number == SIGINT || signal_number == SIGTERM || signal_number == SIGHUP;
}

static void watch_signals(struct signal_state *signals)
{
    sigemptyset(&signals->watched);
    sigaddset(&signals->watched, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        sigaddset(&signals->watched, forwarded_signals[i]);
    sigprocmask(SIG_BLOCK, &signals->watched, &signals->original_mask);

    /* If SIGCHLD were ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_on_child);

    signals->group_watch = group_watch_start(&signals->watched);
}

static void stop_watching_signals(const struct signal_state *signals)
{
    group_watch_stop(signals->group_watch);

    /* Drop what is pending: a Ctrl-C that ended the program must not end us before the report. */
    while (sigtimedwait(&signals->watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

/* Returns the signal's number, or -1 if none came in time. */
static int next_signal(const struct signal_state *signals, int64_t deadline_ns, siginfo_t *info)
{
    int64_t left_ns = max64(0, deadline_ns - monotonic_ns());
    int64_t sleep_ns = min64(left_ns, MAX_SLEEP_NS);
    struct timespec timeout = {.tv_sec = sleep_ns / SECOND, .tv_nsec = sleep_ns % SECOND};

    return sigtimedwait(&signals->watched, info, &timeout);
}

/* A signal to the whole group has reached the program by itself. One that the program sent to
 * whywait, its parent, is not sent back. */
static void forward_signal(const struct signal_state *signals, const siginfo_t *info, pid_t pid)
{
    bool went_to_group = group_watch_saw(signals->group_watch, info->si_signo);

    if (!went_to_group && info->si_pid != pid)
        kill(pid, info->si_signo);
}

/* Waits for one signal, at most until the deadline, and deals with it. */
static void pass_on_next_signal(const struct signal_state *signals, int64_t deadline_ns,
                                struct run_end *end)
{
    siginfo_t info;
    int caught = next_signal(signals, deadline_ns, &info);

    if (is_stop_request(caught))
        end->was_interrupted = true;

    /* What the kernel sends, such as the terminal's Ctrl-C, goes to the whole group. */
    if (caught > 0 && caught != SIGCHLD && is_sent_by_process(info.si_code))
        forward_signal(signals, &info, (pid_t)end->pid);
}

/* Returns whether all have ended within the grace. */
static bool await_tree(const struct signal_state *signals, process_tree *tree, struct run_end *end)
{
    int64_t deadline_ns = monotonic_ns() + GRACE_NS;

    while (process_tree_is_running(tree)) {
        if (monotonic_ns() >= deadline_ns)
            return false;
        pass_on_next_signal(signals, monotonic_ns() + END_POLL_NS, end);
    }
    return true;
}

/* The program may be a script whose child is the one that hangs, and the script may end first. */
static void stop_at_timeout(const struct signal_state *signals, struct run_end *end)
{
    process_tree tree = {0};

    end->timed_out = true;
    process_tree_signal(&tree, (pid_t)end->pid, SIGTERM);

    if (!await_tree(signals, &tree, end)) {
        process_tree_kill(&tree);
        await_tree(signals, &tree, end);
    }
    free(tree.at);
}

/* Returns the status as waitpid() gives it. Notes a timeout or an interruption in `end`. */
static int wait_for_end(const struct signal_state *signals, double timeout_s, struct run_end *end)
{
    int64_t deadline_ns = INT64_MAX;
    int status = 0;

    if (timeout_s > 0)
        deadline_ns = monotonic_ns() + (int64_t)(timeout_s * (double)SECOND);

    while (waitpid((pid_t)end->pid, &status, WNOHANG) == 0) {
        if (monotonic_ns() < deadline_ns) {
            pass_on_next_signal(signals, deadline_ns, end);
        } else if (!end->timed_out) {
            deadline_ns = monotonic_ns() + GRACE_NS;
            stop_at_timeout(signals, end);
        } else {
            /* /proc shows a process as ended once its first thread has left. */
            kill((pid_t)end->pid, SIGKILL);
            deadline_ns = INT64_MAX;
        }
    }

    return status;
}

/* In the child. If the exec fails, its errno is written to `error_fd`. */
static _Noreturn void become_program(const char *const *argv, const struct signal_state *signals,
                                     int error_fd)
{
    sigaction(SIGCHLD, &signals->original_on_child, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
    execvp(argv[0], (char *const *)argv);

    if (write(error_fd, &errno, sizeof errno) < 0)
        _exit(STATUS_NOT_EXECUTABLE);
    _exit(STATUS_NOT_FOUND);
}

/* Returns the child's pid, or -1. *exec_errno is why it could not become the program, or 0. */
static pid_t spawn(const char *const *argv, const struct signal_state *signals, int *exec_errno)
{
    /* An exec that succeeds closes the pipe with nothing written. */
    int error_pipe[2];
    if (pipe2(error_pipe, O_CLOEXEC) != 0)
        return -1;

    pid_t pid = fork();
    if (pid == 0)
        become_program(argv, signals, error_pipe[1]);

    close(error_pipe[1]);
    if (pid < 0 || read(error_pipe[0], exec_errno, sizeof *exec_errno) <= 0)
        *exec_errno = 0;
    close(error_pipe[0]);
    return pid;
}

bool child_run(const char *const *argv, double timeout_s, struct run_end *end, struct error *err)
{
    struct signal_state signals;
    int exec_errno = 0;

    watch_signals(&signals);
    *end = (struct run_end){.pid = spawn(argv, &signals, &exec_errno)};
    if (end->pid < 0) {
        error_set(err, "cannot start a process: %s", strerror(errno));
        stop_watching_signals(&signals);
        return false;
    }

    int status = wait_for_end(&signals, timeout_s, end);
    stop_watching_signals(&signals);
    end->at_ns = monotonic_ns();

    if (exec_errno) {
        end->status = exec_errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
        explain_failed_start(argv[0], exec_errno, err);
        return false;
    }

    if (WIFSIGNALED(status)) {
        end->signal = WTERMSIG(status);
        end->status = STATUS_SIGNAL_BASE + end->signal;
    } else {
        end->status = WEXITSTATUS(status);
    }
    return true;
}
