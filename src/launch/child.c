/* The program keeps whywait's terminal, process group, descriptors and signal settings. A signal
 * reaches it exactly once, whether it was sent to whywait or to the whole group. */
#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/not_a_program.h"
#include "launch/signal_group.h"

/* Between SIGTERM and SIGKILL at a timeout: time for the program, and the recorder, to finish. */
#define GRACE_NS (2 * SECOND)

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

static void signal_tree(pid_t pid, int signal_number);

/* `path` is a /proc/PID/task/TID/children, which lists pids. */
static void signal_listed_children(const char *path, int signal_number)
{
    FILE *list = fopen(path, "re");
    if (!list)
        return;

    char word[16];
    while (fscanf(list, "%15s", word) == 1) {
        long child = strtol(word, NULL, 10);

        if (child > 1)
            signal_tree((pid_t)child, signal_number);
    }
    fclose(list);
}

/* The program may be a script whose child is the one that hangs. Children are signalled before
 * their parent, since /proc no longer lists them under it once it has died. */
static void signal_tree(pid_t pid, int signal_number)
{
    char *pattern = xasprintf("/proc/%d/task/*/children", (int)pid);
    glob_t lists;

    if (glob(pattern, 0, NULL, &lists) == 0)
        for (size_t i = 0; i < lists.gl_pathc; i++)
            signal_listed_children(lists.gl_pathv[i], signal_number);
    globfree(&lists);
    free(pattern);

    kill(pid, signal_number);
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

/* Returns the status as waitpid() gives it. Notes a timeout or an interruption in `end`. */
static int wait_for_end(const struct signal_state *signals, double timeout_s, struct run_end *end)
{
    pid_t pid = (pid_t)end->pid;
    int64_t deadline_ns = INT64_MAX;
    int status = 0;

    if (timeout_s > 0)
        deadline_ns = monotonic_ns() + (int64_t)(timeout_s * (double)SECOND);

    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        int caught = next_signal(signals, deadline_ns, &info);

        if (is_stop_request(caught))
            end->was_interrupted = true;

        /* What the kernel sends, such as the terminal's Ctrl-C, goes to the whole group. */
        if (caught > 0 && caught != SIGCHLD && is_sent_by_process(info.si_code)) {
            forward_signal(signals, &info, pid);
        } else if (monotonic_ns() >= deadline_ns) {
            signal_tree(pid, end->timed_out ? SIGKILL : SIGTERM);
            end->timed_out = true;
            deadline_ns = monotonic_ns() + GRACE_NS;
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
