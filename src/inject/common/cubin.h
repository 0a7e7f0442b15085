/* The symbols and the call graph of a cubin: compiled GPU code, in an ELF file. The file may be
 * damaged or cut short. Reading it needs only libc, and allocates nothing. */
#ifndef WHYWAIT_INJECT_COMMON_CUBIN_H
#define WHYWAIT_INJECT_COMMON_CUBIN_H

#include <elf.h>

#include "inject/common/bytes.h"

struct cubin {
    struct span symbols;
    struct span symbol_names;
    struct span call_graph; /* empty if there is none */
    size_t symbol_count;
    bool has_variables; /* in the device's memory, which kernels can write */
};

struct cubin_symbol {
    const char *name; /* never NULL; it points into the file */
    bool is_function;
    bool is_defined; /* else the driver supplies it, as it does vprintf and malloc */
    bool is_managed; /* a __managed__ variable */
};

/* False if the file is no cubin, or has no symbols. */
bool cubin_open(struct cubin *cubin, struct span file);

/* `index` is below symbol_count. */
struct cubin_symbol cubin_symbol(const struct cubin *cubin, size_t index);

/* Spreads marks from functions to their direct callers. `marks` has one for each symbol, 0 for
 * none. A caller gets its callee's mark less one, so a mark of 3 reaches callers of callers.
 *
 * Returns whether the call graph is complete: false if there is none, or if it has calls that are
 * not direct, which could go anywhere. */
bool cubin_mark_callers(const struct cubin *cubin, uint32_t *marks);

#endif
