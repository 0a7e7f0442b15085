/* The watcher sends the number of each signal that it gets through a socket, as one byte, and ends
 * when the socket is closed. It is a grandchild, so that the program stays whywait's only child. */
#include "launch/signal_group.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long the watcher has to report a signal. It must cover the scheduler's delay, but a signal to
 * whywait alone reaches the program this much later. */
enum { REPORT_TIMEOUT_MS = 100 };

/* Under whywait's name, the watcher would get the signal of `pkill whywait`, which would then pass
 * for one to the group. */
static void drop_own_name(void)
{
    prctl(PR_SET_NAME, "signal-watcher");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
}

static _Noreturn void run_watcher(int socket_fd, const sigset_t *signals)
{
    enum { SIGNALS, SOCKET, FD_COUNT };
    struct pollfd fds[FD_COUNT] = {
        [SIGNALS] = {.fd = signalfd(-1, signals, 0), .events = POLLIN},
        [SOCKET] = {.fd = socket_fd, .events = POLLIN},
    };

    drop_own_name();

    /* Nothing is ever sent to the watcher, so an event on the socket means that it was closed. */
    while (poll(fds, FD_COUNT, -1) > 0 && !fds[SOCKET].revents) {
        struct signalfd_siginfo info;
        if (read(fds[SIGNALS].fd, &info, sizeof info) <= 0)
            break;

        char number = (char)info.ssi_signo;
        if (is_sent_by_process(info.ssi_code))
            send(socket_fd, &number, 1, MSG_NOSIGNAL);
    }

    _exit(0);
}

int group_watch_start(const sigset_t *signals)
{
    enum { OURS, WATCHERS };
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    pid_t child = fork();
    if (child == 0) {
        close(ends[OURS]);
        if (fork() == 0)
            run_watcher(ends[WATCHERS], signals);
        _exit(0);
    }

    close(ends[WATCHERS]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return ends[OURS];
}

bool group_watch_saw(int watch, int signal_number)
{
    struct pollfd reports = {.fd = watch, .events = POLLIN};

    while (poll(&reports, 1, REPORT_TIMEOUT_MS) > 0) {
        char number;

        if (read(watch, &number, 1) != 1)
            return false;
        if (number == signal_number)
            return true;
    }
    return false;
}

void group_watch_stop(int watch)
{
    if (watch >= 0)
        close(watch);
}
