/* Small questions about one DWARF entry. */
#ifndef WHYWAIT_TOOLS_LAYOUT_DIE_H
#define WHYWAIT_TOOLS_LAYOUT_DIE_H

#include "symbols/die.h"

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_FORTRAN };

bool die_is_record(Dwarf_Die *die);
/* Whether it is a typedef or a qualifier. */
bool die_is_alias(Dwarf_Die *die);
/* The name that qualifies those of its children, or NULL. */
const char *die_scope_name(Dwarf_Die *die);
enum language die_language(Dwarf_Die *die);
unsigned die_pointer_bytes(Dwarf_Die *die);
bool die_compiled_with(Dwarf_Die *die, const char *option);
/* The file that declares it, or NULL. */
const char *die_file(Dwarf_Die *die);

/* Allocated. The first is NULL for an unnamed entry. The second is the type as a declaration
 * would have it, less its own qualifiers; what has no simple spelling gets one of equal size. */
char *die_qualified_name(Dwarf_Die *die);
char *die_spelling(Dwarf_Die *die);

#endif
