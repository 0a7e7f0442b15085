/* A program reaches a driver function by linking to it, through dlsym, or through
 * cuGetProcAddress, as the runtime does. Each way leads it to a thunk, whose slot names the real
 * function and the rule for it. Every function gets one, so that none goes unseen. */
#include "inject/fix/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "api/api.h"
#include "inject/fix/cache.h"
#include "inject/fix/driver.h"
#include "inject/fix/rules.h"
#include "inject/fix/sites.h"
#include "inject/fix/thunks.h"

static const char *const exported[] = {
#define CALL(name) #name,
#include "calls.inc"
#include "wire/environment.h"
};
enum { EXPORTED = COUNT_OF(exported) };

static struct slot {
    _Atomic(void *) function;
    _Atomic(const struct rule *) rule;
    const char *name; /* this and the rest: only in spare slots */
    enum form form;
    _Atomic bool per_thread;
} slots[EXPORTED + SPARE_THUNKS];

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned slot_count = EXPORTED;
static THREAD_LOCAL unsigned entered;

struct remedies remedies;
THREAD_LOCAL unsigned call_depth;

/* A child of a process that has started CUDA cannot use it, and may have copied a held lock. */
static void after_fork(void)
{
    if (driver_is_bound())
        remedies = (struct remedies){0};
}

static void read_settings(void)
{
    const char *list = getenv(ENV_FIX);
    if (!list)
        return;
    remedies = (struct remedies){strstr(list, FIX_FREE), strstr(list, FIX_UPLOAD)};
    pthread_atfork(NULL, NULL, after_fork);
    if (strstr(list, FIX_ENV) && getenv("CUDA_LAUNCH_BLOCKING")) {
        unsetenv("CUDA_LAUNCH_BLOCKING");
        ledger()->cleared_blocking = true;
    }
}

/* Another library's constructor may call CUDA before ours has run. */
static bool is_active(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return remedies.free || remedies.upload;
}

__attribute__((constructor)) static void start(void)
{
    is_active();
    sites_read_settings();
}

BEFORE_SANITIZERS static void *libc_dlsym(void)
{
    static _Atomic(void *) found;
    if (!found)
        found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return found;
}

void *find_symbol(void *library, const char *name)
{
    /* Volatile, or this becomes a jump and RTLD_NEXT starts from whoever called us. */
    void *volatile address = ((__typeof__(dlsym) *)libc_dlsym())(library, name);
    return address;
}

#define FROM(w, i) (w)[i], (w)[(i) + 1], (w)[(i) + 2], (w)[(i) + 3], (w)[(i) + 4], (w)[(i) + 5]
#define SIX(a) \
    uintptr_t a##0, uintptr_t a##1, uintptr_t a##2, uintptr_t a##3, uintptr_t a##4, uintptr_t a##5
#define EACH(a) a##0, a##1, a##2, a##3, a##4, a##5

/* A function ignores the registers and stack words that it has no parameter for. */
typedef CUresult any_function(SIX(a), SIX(b), SIX(c), double x, double y);

__attribute__((visibility("default"), noinline)) CUresult whywait_forward(struct call *call)
{
    for (bool first = true;; first = false) {
        CUresult result =
            ((any_function *)call->function)(FROM(call->word, 0), FROM(call->word, 6),
                                             FROM(call->word, 12), call->real[0], call->real[1]);
        if (result != CUDA_ERROR_OUT_OF_MEMORY || !first || !cache_give_up())
            return result;
    }
}

static CUresult intercept(SIX(a), SIX(b), SIX(c), double x, double y)
{
    struct slot *slot = &slots[entered];
    const char *name = slot->name ? slot->name : exported[entered];
    int host_errno = errno;
    call_depth++;
    if (!slot->rule) {
        driver_bind();
        slot->per_thread |= api_is_per_thread(name);
        slot->rule = rule_for(name, slot->form);
    }
    const struct rule *rule = slot->rule;
    struct call call = {
        name, slot->function, slot->per_thread, rule->detail, {EACH(a), EACH(b), EACH(c)}, {x, y}};
    CUresult result = rule->handle(&call);
    call_depth--;
    errno = host_errno;
    return result;
}

static CUresult missing(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

/* The driver may be outside the global scope, as under a Python extension. */
static void *behind_export(const char *name)
{
    void *function = find_symbol(RTLD_NEXT, name);
    void *library = function ? NULL : driver_library();
    return library ? find_symbol(library, name) : function;
}

void *route_driver(unsigned index, const uintptr_t *arguments, void *caller)
{
    (void)arguments, (void)caller;
    struct slot *slot = &slots[index];
    if (!slot->function)
        slot->function = behind_export(exported[index]);
    if (!slot->function)
        return missing;
    if (call_depth || !is_active())
        return slot->function;
    entered = index;
    return intercept;
}

static void *wrapped(void *function, const char *name, enum form form, bool per_thread)
{
    pthread_mutex_lock(&slots_lock);
    unsigned i = EXPORTED;
    while (i < slot_count && (slots[i].function != function || strcmp(slots[i].name, name) != 0))
        i++;
    if (i == slot_count && i < COUNT_OF(slots) && (slots[i].name = strdup(name))) {
        slots[i].form = form;
        slots[i].per_thread = per_thread;
        slots[i].function = function;
        slot_count++;
    }
    bool has_slot = i < slot_count;
    pthread_mutex_unlock(&slots_lock);
    if (has_slot)
        return (void *)(driver_thunks + i * THUNK_BYTES);
    rules_lose_sight(name);
    return function;
}

/* The same name stands for other signatures in other versions. */
static enum form form_of(const struct call *lookup, void *function)
{
    void *known = NULL;
    int version = 0;
    struct call again = *lookup;
    driver.DriverGetVersion(&version);
    again.word[1] = (uintptr_t)&known;
    again.word[2] = version < RULES_VERSION ? version : RULES_VERSION;
    again.word[4] = 0;
    whywait_forward(&again);
    return known == function ? FORM_CURRENT : FORM_OTHER;
}

CUresult on_get_proc_address(struct call *call)
{
    void **function = (void **)call->word[1];
    bool per_thread = call->word[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && function && *function)
        *function =
            wrapped(*function, (const char *)call->word[0], form_of(call, *function), per_thread);
    return result;
}

static bool lies_in(const void *address, const char *library)
{
    Dl_info info;
    if (!address || !dladdr(address, &info) || !info.dli_fname)
        return false;
    const char *slash = strrchr(info.dli_fname, '/');
    return strncmp(slash ? slash + 1 : info.dli_fname, library, strlen(library)) == 0;
}

static bool is_exported(const char *name)
{
    for (size_t i = 0; i < EXPORTED; i++)
        if (strcmp(exported[i], name) == 0)
            return true;
    return false;
}

static void *failing_dlsym(void *library, const char *name)
{
    (void)library;
    return find_symbol(RTLD_NEXT, name);
}

static void *wrapping_dlsym(void *library, const char *name)
{
    void *function = find_symbol(library, name);
    if (lies_in(function, FIX_LIBRARY) && !behind_export(name)) /* by the program's own handle */
        return failing_dlsym(library, name);
    return lies_in(function, "libcuda.so") ? wrapped(function, name, FORM_SYMBOL, false) : function;
}

static void *route_driver_lookup(void *library, const char *name, const void *caller)
{
    /* Programs ask this way whether there is a driver, and our exports must not answer for it. */
    if (library == RTLD_DEFAULT || library == RTLD_NEXT)
        return is_exported(name) && !behind_export(name) ? (void *)failing_dlsym : libc_dlsym();
    bool for_tool = lies_in(caller, "libcupti.so") || lies_in(caller, "libcuda.so") ||
                    lies_in(caller, RECORD_LIBRARY);
    return for_tool || !is_active() ? libc_dlsym() : (void *)wrapping_dlsym;
}

BEFORE_SANITIZERS void *route_dlsym(unsigned index, const uintptr_t *arguments, void *caller)
{
    (void)index;
    const char *name = (const char *)arguments[1];
    if (name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z')
        return route_driver_lookup((void *)arguments[0], name, caller);
    return libc_dlsym();
}
