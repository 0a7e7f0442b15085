/* The bystander is a grandchild, so that the program stays whywait's only child. */
#include "launch/signal_group.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 100 };

static void stand_by(int line, const sigset_t *signals)
{
    struct signalfd_siginfo info;
    struct pollfd both[] = {{signalfd(-1, signals, 0), POLLIN, 0}, {line, POLLIN, 0}};
    /* Under whywait's name, `pkill whywait` would pass for a signal to the group. */
    prctl(PR_SET_NAME, "bystander");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    while (poll(both, 2, -1) > 0 && !both[1].revents && read(both[0].fd, &info, sizeof info) > 0)
        if (info.ssi_code <= 0)
            send(line, &(char){(char)info.ssi_signo}, 1, MSG_NOSIGNAL);
    _exit(0);
}

int group_watch(const sigset_t *signals)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return -1;
    pid_t parent = fork();
    if (parent == 0) {
        close(line[0]);
        if (fork() == 0)
            stand_by(line[1], signals);
        _exit(0);
    }
    close(line[1]);
    if (parent > 0)
        waitpid(parent, NULL, 0);
    return line[0];
}

bool group_got_too(int watch, int signal_number)
{
    char got = 0;
    while (got != signal_number && poll(&(struct pollfd){watch, POLLIN, 0}, 1, PATIENCE_MS) > 0 &&
           read(watch, &got, 1) == 1)
        continue;
    return got == signal_number;
}
