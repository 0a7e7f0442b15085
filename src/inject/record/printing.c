/* Knows the kernels that print, and whether output of theirs may be waiting in the driver. */
#include "inject/record/printing.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/hash.h"
#include "inject/common/printers.h"
#include "inject/record/activity.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

#define SEVERAL_STREAMS UINT64_MAX

static _Atomic bool any_prints, graphs_may_print;
static _Atomic uint64_t pending_in; /* a stream, or 0 */

static uint64_t key_of(const char *name)
{
    return hash_bytes(RECORD_PRINTER, name, strlen(name));
}

static bool prints(const char *name)
{
    return atomic_load_explicit(&any_prints, memory_order_relaxed) && name &&
           log_knows(key_of(name));
}

static void note_printer(const char *name)
{
    bool is_new;
    log_id(key_of(name), &is_new);
    if (is_new)
        log_texts(RECORD_PRINTER, 0, NULL, 0, name, NULL);
    any_prints = true;
}

void printing_note_module(const void *image, size_t bytes)
{
    struct cubin cubin;
    struct printers printers;
    if (!cubin_open(&cubin, (struct span){image, bytes}) ||
        !printers_find(&printers, &cubin, PRINTS_LIKELY))
        return;
    for (size_t i = 0; i < cubin.symbol_count; i++) {
        if (!printers_include(&printers, i))
            continue;
        struct cubin_symbol symbol = cubin_symbol(&cubin, i);
        if (symbol.is_function && *symbol.name && strcmp(symbol.name, DEVICE_PRINTF) != 0)
            note_printer(symbol.name);
    }
    printers_free(&printers);
}

/* Returns whether no output was pending before. */
static bool note_launch(const char *name, uint64_t stream)
{
    uint64_t before = 0;
    if (!(name ? prints(name) : graphs_may_print))
        return false;
    if (!atomic_compare_exchange_strong(&pending_in, &before, stream) && before != stream)
        pending_in = SEVERAL_STREAMS;
    return !before;
}

void printing_before_launch(const char *name, uint64_t stream)
{
    if (note_launch(name, stream))
        activity_collect(); /* the last chance for a while */
}

void printing_after_launch(const char *name, uint64_t stream)
{
    note_launch(name, stream);
}

void printing_after_capture(const char *name)
{
    if (prints(name))
        graphs_may_print = true;
}

void printing_after_wait(uint64_t stream)
{
    if (printing_is_pending() && (!stream || stream == HANDLE_LEGACY || stream == pending_in))
        pending_in = 0;
}

bool printing_is_pending(void)
{
    return atomic_load_explicit(&pending_in, memory_order_relaxed);
}
