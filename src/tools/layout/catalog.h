/* The named types in a binary's DWARF. */
#ifndef WHYWAIT_TOOLS_LAYOUT_CATALOG_H
#define WHYWAIT_TOOLS_LAYOUT_CATALOG_H

#include <elfutils/libdwfl.h>

#include "base/error.h"
#include "base/names.h"

/* A struct, class, union or typedef. A definition that many units repeat has one entry. */
struct entry {
    Dwarf_Die die;
    uint32_t name; /* qualified, as in geo::Vec<float, 3> */
};

struct catalog {
    const char *path;
    Dwfl *dwfl;
    int machine; /* EM_* */
    struct names names;
    VEC(struct entry) entries;
    struct map seen; /* the entries, by a hash of what tells definitions apart */
};

/* The catalog borrows `path`. */
struct catalog *catalog_open(const char *path, struct error *err);
void catalog_close(struct catalog *catalog);

/* Whether `typed` is the entry's name, apart from blanks and a leading `struct`. With `loosely`, it
 * may also lack outer scopes. Fortran's names match in upper or lower case. */
bool entry_matches(const struct catalog *catalog, const struct entry *entry, const char *typed,
                   bool loosely);

/* Replaces a type that is only declared by its definition. False if the binary has none. */
bool catalog_define(const struct catalog *catalog, Dwarf_Die *die);

#endif
