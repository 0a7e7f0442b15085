/* The inside of a binary, for the files that read its DWARF. */
#ifndef WHYWAIT_SYMBOLS_SCOPES_H
#define WHYWAIT_SYMBOLS_SCOPES_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "base/alloc.h"
#include "symbols/binary.h"

enum { DEEPEST_SCOPE = 256 };

struct span {
    uint64_t start, end;
    union {
        const char *function;
        Dwarf_Die *unit;
    };
};
typedef VEC(struct span) spans;

struct binary {
    Dwfl *dwfl;
    Dwfl_Module *module;
    Dwarf_Addr elf_bias, dwarf_bias;
    spans functions, units;
};

const struct span *span_around(const spans *sorted, uint64_t address);
/* Collects the functions around `address` under `parent`, outermost first. A function may be
 * described inside a namespace, a module, a class or another function whose code is elsewhere. */
size_t find_functions(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *found, int depth);
const char *die_text(Dwarf_Die *die, unsigned name);
Dwarf_Word die_value(Dwarf_Die *die, unsigned name);

#endif
