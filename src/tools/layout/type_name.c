/* Spells types, such that the declaration of a struct of arrays can use the result. */
#include "tools/layout/type_name.h"

#include <stdlib.h>

#include "base/text.h"

/* Ends the walk along pointers and qualifiers if damaged DWARF links them in a circle. */
enum { MAX_INDIRECTIONS = 16 };

char *qualified_name(Dwarf_Die *die)
{
    if (!dwarf_diename(die))
        return NULL;

    /* A nested class may be defined outside its scope, and then refers to its declaration there. */
    Dwarf_Die declared = *die;
    die_follow(die, DW_AT_specification, &declared);

    /* The scopes are innermost first, and the first is the entry itself. */
    Dwarf_Die *scopes = NULL;
    char *name = NULL;
    for (int i = dwarf_getscopes_die(&declared, &scopes) - 1; i > 0; i--) {
        const char *scope = die_scope_name(&scopes[i]);
        if (scope)
            append(&name, "%s::", scope);
    }
    free(scopes);

    append(&name, "%s", dwarf_diename(die));
    return name;
}

const char *blank_after(const char *type)
{
    if (ends_with(type, "*"))
        return "";
    return " ";
}

/* NULL for a type that C names without a keyword. */
static const char *keyword_of(Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_union_type)
        return "union";
    if (dwarf_tag(die) == DW_TAG_enumeration_type)
        return "enum";
    if (die_is_record(die))
        return "struct";
    return NULL;
}

static char *spell_unnamed(Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_enumeration_type)
        return xasprintf("int%d_t", 8 * (int)die_number(die, DW_AT_byte_size, 4));
    if (die_is_record(die))
        return xstrdup(keyword_of(die));
    return xstrdup("void");
}

/* clang calls them all just "complex", so the size has to tell. */
static char *spell_complex(Dwarf_Die *die)
{
    switch (die_number(die, DW_AT_byte_size, 0)) {
    case 8:
        return xstrdup("_Complex float");
    case 16:
        return xstrdup("_Complex double");
    default:
        return xstrdup("_Complex long double");
    }
}

static char *spell_named(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    const char *keyword = keyword_of(die);
    enum language language = die_language(die);

    if (language == LANGUAGE_FORTRAN && keyword)
        return xasprintf("type(%s)", name);
    if (language == LANGUAGE_FORTRAN)
        return xstrdup(name);

    if (language == LANGUAGE_C && keyword)
        return xasprintf("%s %s", keyword, name);
    if (die_number(die, DW_AT_encoding, 0) == DW_ATE_complex_float)
        return spell_complex(die);
    if (language == LANGUAGE_CXX && dwarf_tag(die) != DW_TAG_base_type)
        return qualified_name(die);
    return xstrdup(name);
}

static char *spell(Dwarf_Die *die, int depth);

/* Spells the type that a pointer or qualifier applies to, followed by `suffix` if there is one. */
static char *spell_target(Dwarf_Die *die, const char *suffix, int depth)
{
    Dwarf_Die target;
    char *text;

    if (depth < MAX_INDIRECTIONS && die_follow(die, DW_AT_type, &target))
        text = spell(&target, depth + 1);
    else
        text = xstrdup("void");

    if (suffix)
        append(&text, "%s%s", blank_after(text), suffix);
    return text;
}

/* `depth` counts the pointers and qualifiers that lead here. */
static char *spell(Dwarf_Die *die, int depth)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return spell_target(die, "*", depth);
    case DW_TAG_const_type:
        return spell_target(die, "const", depth);
    case DW_TAG_string_type:
        return xasprintf("character(len=%d)", (int)die_number(die, DW_AT_byte_size, 1));
    case DW_TAG_ptr_to_member_type:
        return xstrdup("pointer to member");
    default:
        break;
    }

    if (die_is_qualifier(die))
        return spell_target(die, NULL, depth);
    if (dwarf_diename(die))
        return spell_named(die);

    /* "struct *" would not compile. */
    if (depth > 0 && die_is_record(die))
        return xstrdup("void");
    return spell_unnamed(die);
}

char *type_name(Dwarf_Die *die)
{
    Dwarf_Die unqualified = *die;

    for (int i = 0; i < MAX_INDIRECTIONS; i++)
        if (!die_is_qualifier(&unqualified) || !die_follow(&unqualified, DW_AT_type, &unqualified))
            break;
    return spell(&unqualified, 0);
}
