/* Reading DWARF's debugging information entries (DIEs), with libdw's error codes turned into
 * plain values. A file's DWARF may be damaged, so every walk has a limit on its depth. */
#ifndef WHYWAIT_SYMBOLS_DIE_H
#define WHYWAIT_SYMBOLS_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Bounds the recursion through nested scopes, and the arrays that hold them. */
enum { MAX_SCOPE_DEPTH = 256 };

/* The value of a numeric attribute, or `otherwise` if the entry has none. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);

/* The value of a text attribute, or NULL. An inlined copy inherits those of its function. */
const char *die_text(Dwarf_Die *die, unsigned attribute);

/* A function's linkage name if it has one, else its name in the source, else NULL. */
const char *die_linkage_name(Dwarf_Die *die);

/* Follows a reference such as DW_AT_type. `to` may be `die`, and is unchanged on failure. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *to);

/* Iterates over the children of an entry:
 *     for (bool more = die_child(parent, &child); more; more = die_next(&child)) */
static inline bool die_child(Dwarf_Die *die, Dwarf_Die *child)
{
    return dwarf_child(die, child) == 0;
}

static inline bool die_next(Dwarf_Die *die)
{
    return dwarf_siblingof(die, die) == 0;
}

/* Stores `function`, whose code holds `pc`, followed by those inlined there, outermost first.
 * Returns their number. */
size_t die_functions_at(Dwarf_Die *function, Dwarf_Addr pc, Dwarf_Die found[MAX_SCOPE_DEPTH]);

/* The file in which an inlined function was called, or NULL. `files` is its unit's, or NULL. */
const char *die_call_file(Dwarf_Die *inlined, Dwarf_Files *files);

#endif
