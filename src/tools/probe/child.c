/* Starts a child and waits for it, but never without a limit: a process that is stuck in the
 * driver may survive even SIGKILL. */
#include "tools/probe/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

/* A child is killed this long before the deadline, which leaves it time to go. */
#define KILL_GRACE_NS (300 * MS)
#define POLL_INTERVAL_NS MS

/* Whether the child has ended by the given time. */
static bool wait_until(pid_t child, int64_t until_ns, int *status)
{
    while (waitpid(child, status, WNOHANG) != child) {
        if (monotonic_ns() >= until_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, NULL);
    }
    return true;
}

static bool supervise(pid_t child, struct run *run, int64_t kill_ns)
{
    int status;

    if (!wait_until(child, kill_ns, &status)) {
        kill(child, SIGKILL);
        wait_until(child, monotonic_ns() + KILL_GRACE_NS, &status);
        return fail(&run->failure, "the time ran out while %s; --timeout allows more",
                    run->activity);
    }

    if (WIFSIGNALED(status))
        return fail(&run->failure, "the measuring process died (%s) while %s",
                    strsignal(WTERMSIG(status)), run->activity);

    /* A child that gives up has said why itself. */
    if (run_failed(run))
        return false;
    if (WEXITSTATUS(status) != 0)
        return fail(&run->failure, "the measuring process exited with %d while %s",
                    WEXITSTATUS(status), run->activity);
    return true;
}

static _Noreturn void be_child(experiment *perform, struct probe *probe, struct run *run)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    /* An injected tool may print, and our standard output may be JSON. */
    dup2(STDERR_FILENO, STDOUT_FILENO);

    perform(probe, run);
    _exit(EXIT_SUCCESS);
}

bool run_in_child(experiment *perform, struct probe *probe, struct run *run, int64_t deadline_ns)
{
    int64_t kill_ns = deadline_ns - KILL_GRACE_NS;

    run->is_planned = true;
    if (monotonic_ns() >= kill_ns)
        return fail(&run->failure, "no time was left; --timeout allows more");
    snprintf(run->activity, sizeof run->activity, "starting");

    /* If whywait was started with SIGCHLD ignored, the child would leave no status. */
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);

    pid_t child = fork();
    if (child < 0)
        return fail(&run->failure, "cannot fork: %s", strerror(errno));
    if (child == 0)
        be_child(perform, probe, run);

    return supervise(child, run, kill_ns);
}
