/* Knows the kernels that print, and the stream whose output may be waiting in the driver. */
#include "inject/record/printing.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "inject/common/printers.h"
#include "inject/record/activity.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

#define NO_STREAM UINT64_C(0)
#define SEVERAL_STREAMS UINT64_MAX

enum { SILENT_SLOTS = 1 << 10 };

static _Atomic uint32_t printers_loaded;
static _Atomic bool any_capture_prints;
static _Atomic uint64_t pending_stream;

/* A name may run to kilobytes, so a kernel that does not print is remembered by its name's address.
 * That is hashed with `printers_loaded`, since a printer's name may come to lie at the same one. */
static _Atomic uint64_t silent_kernels[SILENT_SLOTS];

static uint64_t key_of(const char *kernel)
{
    return hash_text(RECORD_PRINTER, kernel);
}

bool printing_kernel_prints(const char *kernel)
{
    uint32_t printers = printers_loaded;
    if (printers == 0)
        return false;

    uint64_t mark = hash_word((uintptr_t)kernel, printers);
    _Atomic uint64_t *slot = &silent_kernels[mark % SILENT_SLOTS];
    if (atomic_load_explicit(slot, memory_order_relaxed) == mark)
        return false;

    if (ids_contain(key_of(kernel)))
        return true;
    atomic_store_explicit(slot, mark, memory_order_relaxed);
    return false;
}

static void note_printer(struct cubin_symbol symbol)
{
    if (!symbol.is_function || symbol.name[0] == '\0' || strcmp(symbol.name, DEVICE_PRINTF) == 0)
        return;

    if (ids_add(key_of(symbol.name)))
        log_texts(RECORD_PRINTER, 0, NULL, 0, symbol.name, NULL);
    printers_loaded++;
}

void printing_note_module(const void *image, size_t bytes)
{
    struct cubin cubin;
    if (!cubin_open(&cubin, (struct span){.at = image, .bytes = bytes}))
        return;

    struct printers printers;
    if (!printers_find(&printers, &cubin, PRINTS_LIKELY))
        return;

    for (size_t i = 0; i < cubin.symbol_count; i++) {
        if (printers_include(&printers, i))
            note_printer(cubin_symbol(&cubin, i));
    }
    printers_free(&printers);
}

static uint64_t key_of_graph(uint64_t graph)
{
    return hash_word(RECORD_PRINTER, graph);
}

/* A handle may be reused for a graph that does not print, which costs only time. */
void printing_note_graph(uint64_t graph, bool is_certain)
{
    if (is_certain || any_capture_prints)
        ids_add(key_of_graph(graph));
}

static inline bool launch_prints(struct launched what)
{
    if (what.kernel)
        return printing_kernel_prints(what.kernel);

    return printers_loaded > 0 && ids_contain(key_of_graph(what.graph));
}

/* Returns whether no output was pending before. */
static RARE bool add_pending(uint64_t stream)
{
    uint64_t before = NO_STREAM;
    if (atomic_compare_exchange_strong(&pending_stream, &before, stream))
        return true;

    if (before != stream)
        pending_stream = SEVERAL_STREAMS;
    return false;
}

void printing_before_launch(struct launched what, uint64_t stream)
{
    if (!launch_prints(what))
        return;

    /* This is the last chance to collect until the program waits. */
    if (add_pending(stream))
        activity_collect();
}

void printing_after_launch(struct launched what, uint64_t stream)
{
    if (launch_prints(what))
        add_pending(stream);
}

RARE void printing_after_capture(const char *kernel)
{
    if (kernel && printing_kernel_prints(kernel))
        any_capture_prints = true;
}

void printing_after_wait(uint64_t stream)
{
    if (!printing_is_pending())
        return;

    /* The legacy stream waits for all blocking streams. It is taken to cover the others too. */
    bool covers_all = stream == NO_STREAM || stream == HANDLE_LEGACY;
    if (covers_all || stream == pending_stream)
        pending_stream = NO_STREAM;
}

bool printing_is_pending(void)
{
    return atomic_load_explicit(&pending_stream, memory_order_relaxed) != NO_STREAM;
}
