/* Questions about a type's entry and its unit. Each has an answer even if the DWARF is damaged. */
#include "tools/layout/die.h"

#include <string.h>

bool die_is_record(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_qualifier(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
           tag == DW_TAG_atomic_type;
}

bool die_is_alias(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_typedef || die_is_qualifier(die);
}

static bool is_named_scope(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    /* Nobody types the name of an inline namespace, such as __cxx11 in std::__cxx11::string. */
    if (tag == DW_TAG_namespace)
        return !dwarf_hasattr(die, DW_AT_export_symbols);
    return tag == DW_TAG_module || tag == DW_TAG_subprogram || die_is_record(die);
}

const char *die_scope_name(Dwarf_Die *die)
{
    if (!is_named_scope(die))
        return NULL;

    /* A stub for a type unit has its name there. */
    Dwarf_Die named = *die;
    die_follow(die, DW_AT_signature, &named);
    return dwarf_diename(&named);
}

/* Replaces dwarf_decl_file(). That takes index 0 for "none", while clang's DWARF 5 means the main
 * file by it. In elfutils 0.188 it also aborts on a split unit. */
const char *die_file(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Half version;
    if (!dwarf_cu_die(die->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL))
        return NULL;

    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&unit, &files, &count) != 0)
        return NULL;

    uint64_t index = die_number(die, DW_AT_decl_file, UINT64_MAX);
    if (index >= count || (index == 0 && version < 5))
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

enum language die_language(Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return LANGUAGE_CXX;

    switch (dwarf_srclang(&unit)) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return LANGUAGE_C;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return LANGUAGE_FORTRAN;
    default:
        return LANGUAGE_CXX;
    }
}

unsigned die_pointer_bytes(Dwarf_Die *die)
{
    Dwarf_Die unit;
    uint8_t bytes = 0;

    dwarf_diecu(die, &unit, &bytes, NULL);
    if (bytes == 4)
        return 4;
    return 8;
}

bool die_compiled_with(Dwarf_Die *die, const char *option)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return false;

    const char *producer = die_text(&unit, DW_AT_producer);
    return producer && strstr(producer, option);
}
