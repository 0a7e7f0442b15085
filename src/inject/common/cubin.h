/* The symbols and the call graph of a cubin, which is an ELF file. Both injected libraries use it,
 * so it needs only libc, and allocates nothing. */
#ifndef WHYWAIT_INJECT_COMMON_CUBIN_H
#define WHYWAIT_INJECT_COMMON_CUBIN_H

#include <elf.h>

#include "inject/common/bytes.h"

struct cubin {
    struct span file, symbols, names, calls;
    Elf64_Ehdr head;
    size_t symbol_count;
};

/* False if it is no cubin, or has no symbols. */
bool cubin_open(struct cubin *cubin, struct span file);
/* Returns its name. */
const char *cubin_symbol(const struct cubin *cubin, size_t index, Elf64_Sym *symbol);
/* `marks` is by symbol, and 0 for none. Each direct caller gets its callee's mark less one, so a
 * mark says how far it spreads. Returns false if there are other calls, which could go anywhere,
 * or if there is no call graph. */
bool cubin_mark_callers(const struct cubin *cubin, uint32_t *marks);

#endif
