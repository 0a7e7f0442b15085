/* Tells a library that the process is about to end, or to become another program. exit() and
 * quick_exit() run handlers; _exit, _Exit and the exec family are interposed.
 *
 * To use it, call exits_watch(), which links the hooks in, and put this in exports.map:
 *
 *     _exit; _Exit; exec*; fexecve;
 *
 * With both libraries loaded, --fix must finish its deferred waits before the recorder sees the
 * exit. It does, since it comes first in LD_PRELOAD and each hook passes on to the next library's;
 * and since it calls exits_watch() later, and exit handlers run in reverse order. */
#ifndef WHYWAIT_INJECT_COMMON_EXITS_H
#define WHYWAIT_INJECT_COMMON_EXITS_H

#include <stdbool.h>

enum exit_kind {
    EXIT_WITH_HANDLERS, /* exit, quick_exit: older handlers and destructors are still to run */
    EXIT_AT_ONCE,       /* _exit, _Exit */
    EXIT_BY_EXEC,       /* it may fail, and then the program goes on */
};

/* `call` is a constant string such as "execvp"; it is "exit" for quick_exit too. The handler may
 * run inside a signal handler, or inside the guard of guest.h, and need not keep errno. */
typedef void exit_handler(enum exit_kind kind, const char *call);

/* Only the first call counts, and later ones are cheap. Make it once CUDA has started, so that the
 * handler runs before CUDA's own. The handler never runs in the child of a fork or a vfork. */
void exits_watch(exit_handler *handler);

/* Whether this very process has called exits_watch(). */
bool exits_are_watched(void);

#endif
