/* A program reaches a driver function by linking to it, through dlsym, or through
 * cuGetProcAddress, as the runtime does. Each way leads it to a thunk, whose slot names the real
 * function and its row. Every function gets one, so that none goes unseen. */
#include "inject/fix/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/fix/answers.h"
#include "inject/fix/forward.h"
#include "inject/fix/handovers.h"
#include "inject/fix/libc_dlsym.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"
#include "inject/fix/thunks.h"

static const char *const export_names[] = {
#define CALL(name) #name,
#include "calls.inc"
#undef CALL
};

enum { EXPORT_COUNT = COUNT_OF(export_names), SLOT_COUNT = EXPORT_COUNT + SPARE_THUNKS };

/* One for each thunk: the exports, then the spare ones that look-ups are given. */
static struct slot {
    _Atomic(void *) function;

    /* Set at the first call, `handle` last. Threads that race there store the same values. */
    _Atomic(const struct api *) api;
    _Atomic(const struct role *) role;
    _Atomic(watcher *) watch;
    _Atomic enum answers_changed changes;
    _Atomic(handler *) handle;

    /* Only in spare slots. */
    const char *name;
    enum name_form form;

    _Atomic bool per_thread; /* by its name, or by the flags of its look-up */
} slots[SLOT_COUNT];

static pthread_mutex_t spare_slots_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned slots_used = EXPORT_COUNT;

/* Carries the slot from route_driver() to intercept(), whose arguments are the program's. */
static THREAD_LOCAL unsigned entered_slot;

__attribute__((constructor)) static void start(void)
{
    settings_read();
    if (settings.cleared_blocking)
        fix_stats()->cleared_blocking = true;
}

bool hooks_export(const char *name)
{
    for (size_t i = 0; i < EXPORT_COUNT; i++)
        if (strcmp(export_names[i], name) == 0)
            return true;
    return false;
}

void *hooks_real_function(const char *name)
{
    void *function = find_symbol(RTLD_NEXT, name);
    if (function)
        return function;

    /* The driver may be outside the global scope, as under a Python extension. */
    void *library = driver_library();
    if (!library)
        return NULL;
    return find_symbol(library, name);
}

/* Needs the lock. NULL if there is no slot or no memory left. */
static struct slot *find_or_add_slot(void *function, const char *name, enum name_form form,
                                     bool per_thread)
{
    for (struct slot *slot = slots + EXPORT_COUNT; slot < slots + slots_used; slot++)
        if (slot->function == function && strcmp(slot->name, name) == 0)
            return slot;

    if (slots_used == SLOT_COUNT)
        return NULL;

    struct slot *slot = &slots[slots_used];
    slot->name = strdup(name);
    if (!slot->name)
        return NULL;

    slot->form = form;
    slot->per_thread = per_thread;
    slot->function = function;
    slots_used++;
    return slot;
}

static void *thunk_for(void *function, const char *name, enum name_form form, bool per_thread)
{
    pthread_mutex_lock(&spare_slots_lock);
    const struct slot *slot = find_or_add_slot(function, name, form, per_thread);
    pthread_mutex_unlock(&spare_slots_lock);

    if (!slot) {
        rules_note_unknown(name);
        return function;
    }
    return (void *)(driver_thunks + (slot - slots) * THUNK_BYTES);
}

static bool passes_unseen(const char *name)
{
    return needs_no_hook(name) && answers_changed_by(name, api_find(name)) == ANSWERS_STAY;
}

void *hooks_wrap_symbol(void *function, const char *name)
{
    if (passes_unseen(name))
        return answers_wrap(function, name, 0);
    return thunk_for(function, name, NAMED_BY_SYMBOL, false);
}

/* The arguments of cuGetProcAddress. Only its second version has the last. */
enum { LOOKUP_NAME, LOOKUP_FUNCTION, LOOKUP_VERSION, LOOKUP_FLAGS, LOOKUP_STATUS };

/* The same name stands for other signatures in other versions of CUDA. So the look-up is repeated
 * for the version that the table describes. */
static enum name_form form_of(const struct call *lookup, const void *function)
{
    int version = 0;
    driver.DriverGetVersion(&version);
    if (version > API_CUDA_VERSION)
        version = API_CUDA_VERSION;

    void *described = NULL;
    struct call again = *lookup;
    again.word[LOOKUP_FUNCTION] = (uintptr_t)&described;
    again.word[LOOKUP_VERSION] = version;
    again.word[LOOKUP_STATUS] = 0;
    whywait_forward(&again);

    return described == function ? NAMED_CURRENT : NAMED_OTHER;
}

static CUresult on_get_proc_address(struct call *call)
{
    const char *name = (const char *)call->word[LOOKUP_NAME];
    void **function = (void **)call->word[LOOKUP_FUNCTION];
    bool per_thread = call->word[LOOKUP_FLAGS] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

    CUresult result = whywait_forward(call);
    if (result != CUDA_SUCCESS || !function || !*function)
        return result;

    if (passes_unseen(name))
        *function = answers_wrap(*function, name, (int)call->word[LOOKUP_VERSION]);
    else
        *function = thunk_for(*function, name, form_of(call, *function), per_thread);
    return CUDA_SUCCESS;
}

static void prepare_slot(struct slot *slot, const char *name)
{
    if (!driver_is_bound()) {
        queue_driver_bind();
        driver_bind(driver_library(), find_symbol);
    }
    if (api_is_per_thread(name))
        slot->per_thread = true;

    const struct api *api = rule_row(name, slot->form);
    struct route route = route_of(name, slot->form, api);

    slot->api = api;
    slot->role = role_of(name, slot->form, api);
    slot->watch = route.watch;
    slot->changes = answers_changed_by(name, api);
    if (api->safety == SAFETY_LOOKUP)
        slot->handle = on_get_proc_address;
    else
        slot->handle = route.handle;
}

static CUresult intercept(ANY_PARAMETERS)
{
    struct slot *slot = &slots[entered_slot];
    const char *name = slot->name ? slot->name : export_names[entered_slot];
    int host_errno = guest_enter();

    if (!slot->handle)
        prepare_slot(slot, name);

    struct call call = {
        .name = name,
        .function = slot->function,
        .api = slot->api,
        .per_thread = slot->per_thread,
        .is_relayed = false, /* with any member left out, gcc first clears the whole struct */
        .word = {a0, a1, a2, a3, a4, a5, b0, b1, b2, b3, b4, b5, c0, c1, c2, c3, c4, c5},
        .real = {x, y},
    };

    /* gcc does not load a function pointer atomically in the expression that calls it. */
    watcher *watch = slot->watch;
    CUresult result = watch(&call, slot->role, slot->handle);
    if (slot->changes != ANSWERS_STAY)
        answers_forget(slot->changes);

    guest_leave(host_errno);
    return result;
}

static CUresult missing_function(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

void *route_driver(unsigned index, const uintptr_t *arguments, void *caller)
{
    struct slot *slot = &slots[index];
    (void)arguments;
    (void)caller;

    if (!slot->function)
        slot->function = hooks_real_function(export_names[index]);
    if (!slot->function)
        return missing_function;

    if (guest_is_inside() || !settings_are_active())
        return slot->function;

    entered_slot = index;
    return intercept;
}
