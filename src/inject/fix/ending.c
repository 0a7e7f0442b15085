/* exit() and quick_exit() have handlers; _exit and the exec family are hooked. */
#include "inject/fix/ending.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "api/api.h"
#include "inject/fix/hazards.h"
#include "inject/fix/hooks.h"
#include "inject/fix/sites.h"
#include "inject/fix/thunks.h"

#define AS_NAME(name) #name,
static const char *const names[] = {ENDINGS(AS_NAME)};
static void *functions[COUNT_OF(names)];
static _Atomic pid_t debtor; /* after vfork, the child runs these hooks in our memory */

/* A signal is blocked while its handler runs. There the driver is not safe to call, and the user
 * may be stopping the very kernel that we would wait for. */
static bool is_in_signal_handler(void)
{
    sigset_t blocked;
    struct sigaction action;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

static void pay_before(const char *ending)
{
    int host_errno = errno;
    if (debtor == getpid() && !call_depth && RULE("exit") && !is_in_signal_handler()) {
        call_depth++;
        CUresult result = gpus_pay(NULL, ending);
        if (api_is_fault((int)result))
            ledger()->fault_at_exit = result;
        call_depth--;
    }
    errno = host_errno;
}

static void at_exit(void)
{
    hazard_from_now_on(FATE_EXITING); /* destructors that run after this one free memory too */
    pay_before("exit");
}

void ending_watch(void)
{
    if (debtor || atomic_exchange(&debtor, getpid()))
        return;
    atexit(at_exit);
    at_quick_exit(at_exit);
}

/* Looked up ahead, since dlsym is not safe after a fork. */
__attribute__((constructor)) static void find_endings(void)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!(functions[i] = find_symbol(RTLD_NEXT, names[i])))
            dlerror();
}

static int missing(void)
{
    errno = ENOSYS;
    return -1;
}

void *route_ending(unsigned index, const uintptr_t *arguments, void *caller)
{
    (void)arguments, (void)caller;
    if (!functions[0]) /* another library's constructor may run before ours */
        find_endings();
    pay_before(names[index]);
    return functions[index] ? functions[index] : (void *)missing;
}
