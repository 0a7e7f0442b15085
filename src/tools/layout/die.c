/* Reads attributes and spells types. No function here trusts the DWARF to be free of cycles. */
#include "tools/layout/die.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

enum { MAX_INDIRECTIONS = 16 };

bool die_is_record(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_alias(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

const char *die_scope_name(Dwarf_Die *die)
{
    Dwarf_Die named = *die;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_namespace && dwarf_hasattr(die, DW_AT_export_symbols))
        return NULL; /* an inline namespace, which nobody types */
    if (tag != DW_TAG_namespace && tag != DW_TAG_module && tag != DW_TAG_subprogram &&
        !die_is_record(die))
        return NULL;
    die_follow(die, DW_AT_signature, &named);
    return dwarf_diename(&named);
}

enum language die_language(Dwarf_Die *die)
{
    Dwarf_Die unit;
    switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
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
    return bytes == 4 ? 4 : 8;
}

bool die_compiled_with(Dwarf_Die *die, const char *option)
{
    Dwarf_Die unit;
    Dwarf_Attribute found;
    const char *producer =
        dwarf_formstring(dwarf_attr(dwarf_diecu(die, &unit, NULL, NULL), DW_AT_producer, &found));
    return producer && strstr(producer, option);
}

/* dwarf_decl_file() takes index 0 for "none", but clang's DWARF 5 means the main file by it; and
 * in elfutils 0.188 it aborts on a split unit. */
const char *die_file(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Half version;
    size_t count;
    uint64_t index = die_number(die, DW_AT_decl_file, UINT64_MAX);
    if (!dwarf_cu_die(die->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, &count) != 0 || index >= count || (!index && version < 5))
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

char *die_qualified_name(Dwarf_Die *die)
{
    Dwarf_Die declared = *die, *scopes = NULL;
    if (!dwarf_diename(die))
        return NULL;
    die_follow(die, DW_AT_specification, &declared);
    char *name = NULL;
    for (int i = dwarf_getscopes_die(&declared, &scopes) - 1; i > 0; i--)
        if (die_scope_name(&scopes[i]))
            append(&name, "%s::", die_scope_name(&scopes[i]));
    free(scopes);
    append(&name, "%s", dwarf_diename(die));
    return name;
}

static char *spell_named(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    const char *keyword = tag == DW_TAG_union_type         ? "union"
                          : tag == DW_TAG_enumeration_type ? "enum"
                          : die_is_record(die)             ? "struct"
                                                           : NULL;
    const char *name = dwarf_diename(die);
    enum language language = die_language(die);
    if (!name && tag == DW_TAG_enumeration_type)
        return xasprintf("int%d_t", 8 * (int)die_number(die, DW_AT_byte_size, 4));
    if (!name)
        return xstrdup(keyword ? keyword : "void");
    if (keyword && language == LANGUAGE_C)
        return xasprintf("%s %s", keyword, name);
    if (keyword && language == LANGUAGE_FORTRAN)
        return xasprintf("type(%s)", name);
    if (language != LANGUAGE_FORTRAN &&
        die_number(die, DW_AT_encoding, 0) == DW_ATE_complex_float) {
        uint64_t bytes = die_number(die, DW_AT_byte_size, 0); /* clang calls them all "complex" */
        return xasprintf("_Complex %s", bytes == 8    ? "float"
                                        : bytes == 16 ? "double"
                                                      : "long double");
    }
    return language == LANGUAGE_CXX && tag != DW_TAG_base_type ? die_qualified_name(die)
                                                               : xstrdup(name);
}

static char *spell(Dwarf_Die *die, int depth)
{
    Dwarf_Die target;
    int tag = dwarf_tag(die);
    bool points = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                  tag == DW_TAG_rvalue_reference_type;
    if (tag == DW_TAG_string_type)
        return xasprintf("character(len=%d)", (int)die_number(die, DW_AT_byte_size, 1));
    if (tag == DW_TAG_ptr_to_member_type)
        return xstrdup("pointer to member");
    if (depth && die_is_record(die) && !dwarf_diename(die))
        return xstrdup("void");
    if (!points && (!die_is_alias(die) || tag == DW_TAG_typedef))
        return spell_named(die);
    bool known = depth < MAX_INDIRECTIONS && die_follow(die, DW_AT_type, &target);
    char *text = known ? spell(&target, depth + 1) : xstrdup("void");
    if (points)
        append(&text, "%s*", ends_with(text, "*") ? "" : " ");
    else if (tag == DW_TAG_const_type)
        append(&text, "%sconst", ends_with(text, "*") ? "" : " ");
    return text;
}

char *die_spelling(Dwarf_Die *die)
{
    Dwarf_Die bare = *die;
    for (int i = 0; i < MAX_INDIRECTIONS; i++)
        if (!die_is_alias(&bare) || dwarf_tag(&bare) == DW_TAG_typedef ||
            !die_follow(&bare, DW_AT_type, &bare))
            break;
    return spell(&bare, 0);
}
