/* Knows the kernels that print, and whether output of theirs may be waiting in the driver. */
#include "record/printing.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "record/activity.h"
#include "record/log.h"

static _Atomic bool any_prints, is_pending;

static uint64_t key_of(const char *name)
{
    return hash_bytes(RECORD_PRINTER, name, strlen(name));
}

static bool prints(const char *name)
{
    return atomic_load_explicit(&any_prints, memory_order_relaxed) && name &&
           log_knows(key_of(name));
}

void printing_note_kernel(const char *name)
{
    bool is_new;
    log_id(key_of(name), &is_new);
    if (is_new)
        log_texts(RECORD_PRINTER, 0, NULL, 0, name, NULL);
    any_prints = true;
}

void printing_before_launch(const char *name)
{
    if (!printing_is_pending() && prints(name) && !atomic_exchange(&is_pending, true))
        activity_collect(); /* the last chance for a while */
}

void printing_after_launch(const char *name)
{
    if (!printing_is_pending() && prints(name))
        is_pending = true;
}

void printing_after_wait(void)
{
    if (printing_is_pending())
        is_pending = false;
}

bool printing_is_pending(void)
{
    return atomic_load_explicit(&is_pending, memory_order_relaxed);
}
