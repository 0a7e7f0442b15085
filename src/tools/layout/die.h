/* Questions about one DWARF entry that describes a type, and about the unit that it belongs to. */
#ifndef WHYWAIT_TOOLS_LAYOUT_DIE_H
#define WHYWAIT_TOOLS_LAYOUT_DIE_H

#include "symbols/die.h"

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_FORTRAN };

/* Whether it is a struct, a class or a union. */
bool die_is_record(Dwarf_Die *die);

/* Whether it is const, volatile, restrict or _Atomic. */
bool die_is_qualifier(Dwarf_Die *die);

/* Whether it is a typedef or a qualifier. */
bool die_is_alias(Dwarf_Die *die);

/* The name that qualifies the names of its children, as "geo" does in geo::Vec, or NULL. */
const char *die_scope_name(Dwarf_Die *die);

/* The file that declares it, or NULL. */
const char *die_file(Dwarf_Die *die);

/* A language that is neither C nor Fortran counts as C++. */
enum language die_language(Dwarf_Die *die);

/* 4 or 8. */
unsigned die_pointer_bytes(Dwarf_Die *die);

/* Whether the compiler recorded this option. GCC does so by default, and clang does not. */
bool die_compiled_with(Dwarf_Die *die, const char *option);

#endif
