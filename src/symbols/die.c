/* Attributes of DWARF entries, and the search for the functions at an address. */
#include "symbols/die.h"

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word value;

    if (dwarf_formudata(dwarf_attr(die, attribute, &found), &value) != 0)
        return otherwise;
    return value;
}

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

const char *die_linkage_name(Dwarf_Die *die)
{
    const char *linkage_name = die_text(die, DW_AT_linkage_name);
    if (linkage_name)
        return linkage_name;
    return die_text(die, DW_AT_name);
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *to)
{
    Dwarf_Attribute found;
    Dwarf_Die target;

    if (!dwarf_formref_die(dwarf_attr(die, attribute, &found), &target))
        return false;
    *to = target;

    /* With -fdebug-types-section, the target is a stub that names the unit with the real type. */
    if (dwarf_formref_die(dwarf_attr(to, DW_AT_signature, &found), &target))
        *to = target;
    return true;
}

static size_t find_inlined(Dwarf_Die *parent, Dwarf_Addr pc, Dwarf_Die *found, int depth)
{
    if (depth == MAX_SCOPE_DEPTH)
        return 0;

    Dwarf_Die child;
    for (bool more = die_child(parent, &child); more; more = die_next(&child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, pc) > 0) {
            *found = child;
            return 1 + find_inlined(&child, pc, found + 1, depth + 1);
        }

        /* A block need not say where its code is, so it is searched although it lacks `pc`. */
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram)
            continue;

        size_t count = find_inlined(&child, pc, found, depth + 1);
        if (count)
            return count;
    }
    return 0;
}

size_t die_functions_at(Dwarf_Die *function, Dwarf_Addr pc, Dwarf_Die found[MAX_SCOPE_DEPTH])
{
    found[0] = *function;
    return 1 + find_inlined(function, pc, found + 1, 1);
}

const char *die_call_file(Dwarf_Die *inlined, Dwarf_Files *files)
{
    if (!files)
        return NULL;
    return dwarf_filesrc(files, die_number(inlined, DW_AT_call_file, 0), NULL, NULL);
}
