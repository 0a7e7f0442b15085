/* Marks the driver's functions that print, and spreads the marks to their callers. */
#include "inject/common/printers.h"

#include <stdlib.h>

#include "base/macros.h"

/* Further down lie the error paths of runtimes: every OpenMP kernel of GCC 12 reaches printf. */
enum { MAX_CALLS_TO_LIKELY_PRINTF = 3 };

/* An assertion prints too, but only with a fault. */
static bool is_known_to_be_silent(const char *name)
{
    static const char *const silent[] = {"malloc", "free", "__assertfail"};

    for (size_t i = 0; i < COUNT_OF(silent); i++) {
        if (strcmp(name, silent[i]) == 0)
            return true;
    }
    return false;
}

/* The mark that a symbol starts with: 0 unless it prints by itself. */
static uint32_t first_mark(struct cubin_symbol symbol, enum print_certainty certainty)
{
    if (certainty == PRINTS_LIKELY)
        return strcmp(symbol.name, DEVICE_PRINTF) == 0 ? 1 + MAX_CALLS_TO_LIKELY_PRINTF : 0;

    bool is_the_drivers = symbol.is_function && !symbol.is_defined;
    if (is_the_drivers && !is_known_to_be_silent(symbol.name))
        return UINT32_MAX;
    return 0;
}

/* A kernel that launches another, with cudaLaunchDevice, does not call it in the call graph. */
static bool launches_kernels(const struct cubin *cubin)
{
    for (size_t i = 0; i < cubin->symbol_count; i++) {
        if (strstr(cubin_symbol(cubin, i).name, "LaunchDevice"))
            return true;
    }
    return false;
}

bool printers_find(struct printers *printers, const struct cubin *cubin,
                   enum print_certainty certainty)
{
    *printers = (struct printers){0};

    for (size_t i = 0; i < cubin->symbol_count; i++) {
        uint32_t mark = first_mark(cubin_symbol(cubin, i), certainty);
        if (mark == 0)
            continue;

        if (!printers->marks)
            printers->marks = calloc(cubin->symbol_count, sizeof *printers->marks);
        if (!printers->marks)
            return false;
        printers->marks[i] = mark;
    }
    if (!printers->marks)
        return true;

    bool is_complete = cubin_mark_callers(cubin, printers->marks);
    if (certainty == PRINTS_POSSIBLY)
        printers->is_any_function = !is_complete || launches_kernels(cubin);
    else
        printers->is_any_function = cubin->call_graph.bytes == 0;
    return true;
}

void printers_free(struct printers *printers)
{
    free(printers->marks);
    *printers = (struct printers){0};
}
