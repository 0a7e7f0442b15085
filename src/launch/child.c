/* The program keeps whywait's terminal, process group, descriptors and signal settings. */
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
#include "launch/signal_group.h"

#define GRACE_NS (2 * SECOND) /* between SIGTERM and SIGKILL */

/* The program may be a script, and the one that hangs its child. Those come first, since an
 * orphan is no longer listed. */
static void signal_tree(pid_t pid, int signal_number)
{
    char pattern[64];
    glob_t lists;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", (int)pid);
    for (size_t i = 0, count = glob(pattern, 0, NULL, &lists) == 0 ? lists.gl_pathc : 0; i < count;
         i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        char word[16];
        while (list && fscanf(list, "%15s", word) == 1)
            if (strtol(word, NULL, 10) > 1)
                signal_tree((pid_t)strtol(word, NULL, 10), signal_number);
        if (list)
            fclose(list);
    }
    globfree(&lists);
    kill(pid, signal_number);
}

/* What is sent to the group reaches the program by itself; what is sent to us is passed on. */
static int wait_for(struct run_end *end, const sigset_t *watched, int group, double timeout_s)
{
    pid_t pid = (pid_t)end->pid;
    int64_t until_ns =
        timeout_s > 0 ? monotonic_ns() + (int64_t)(timeout_s * (double)SECOND) : INT64_MAX;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        int64_t left_ns = min64(max64(0, until_ns - monotonic_ns()), 3600 * SECOND);
        siginfo_t info;
        int caught =
            sigtimedwait(watched, &info, &(struct timespec){left_ns / SECOND, left_ns % SECOND});
        end->was_interrupted |= caught == SIGINT || caught == SIGTERM || caught == SIGHUP;
        if (caught > 0 && caught != SIGCHLD && info.si_code <= 0) {
            if (!group_got_too(group, caught) && info.si_pid != pid)
                kill(pid, caught);
        } else if (monotonic_ns() >= until_ns) {
            signal_tree(pid, end->timed_out ? SIGKILL : SIGTERM);
            until_ns = monotonic_ns() + GRACE_NS;
            end->timed_out = true;
        }
    }
    return status;
}

/* Returns the child's pid, or -1. *exec_errno is why it could not become the program, or 0. */
static pid_t start(char *const *argv, const sigset_t *mask, const struct sigaction *on_child,
                   int *exec_errno)
{
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    close(failure[1]);
    if (pid < 0 || read(failure[0], exec_errno, sizeof *exec_errno) <= 0)
        *exec_errno = 0;
    close(failure[0]);
    return pid;
}

bool child_run(char *const *argv, double timeout_s, struct run_end *end, struct error *err)
{
    static const int passed_on[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                    SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t watched, mask;
    struct sigaction on_child;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&watched, passed_on[i]);
    sigprocmask(SIG_BLOCK, &watched, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    int exec_errno = 0, group = group_watch(&watched);
    *end = (struct run_end){.pid = start(argv, &mask, &on_child, &exec_errno)};
    if (end->pid < 0)
        error_set(err, "cannot start a process: %s", strerror(errno));
    int status = end->pid < 0 ? 0 : wait_for(end, &watched, group, timeout_s);
    if (group >= 0)
        close(group);
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue; /* a Ctrl-C that ended the program must not end us before the report */
    sigprocmask(SIG_SETMASK, &mask, NULL);
    end->at_ns = monotonic_ns();
    end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end->status = end->signal ? 128 + end->signal : WEXITSTATUS(status);
    if (exec_errno) {
        end->status = exec_errno == ENOENT ? 127 : 126;
        return fail(err, "cannot run %s: %s", argv[0], strerror(exec_errno));
    }
    return end->pid >= 0;
}
