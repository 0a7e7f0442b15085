/* Follows the calls and the tail calls that DWARF describes. */
#include <stdlib.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/scopes.h"

struct call_site {
    Dwarf_Addr after;
    const char *callee;
    bool is_jump;
};
typedef VEC(struct call_site) call_sites;

/* DWARF 5 has what GCC's extension to DWARF 4 has, under other names. */
static void add_call_site(Dwarf_Die *die, call_sites *sites)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    struct call_site site = {.is_jump = dwarf_hasattr(die, DW_AT_call_tail_call) ||
                                        dwarf_hasattr(die, DW_AT_GNU_tail_call)};
    if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_return_pc, &attribute), &site.after) != 0 &&
        dwarf_lowpc(die, &site.after) != 0) {
        if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute), &site.after) != 0)
            return;
        site.after++; /* clang gives a jump's own address */
    }
    if (dwarf_formref_die(dwarf_attr(die, DW_AT_call_origin, &attribute), &origin) ||
        dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin)) {
        site.callee = die_text(&origin, DW_AT_linkage_name);
        site.callee = site.callee ? site.callee : die_text(&origin, DW_AT_name);
    }
    if (site.callee)
        VEC_PUSH(sites, site);
}

static void collect_call_sites(Dwarf_Die *parent, call_sites *sites, int depth)
{
    Dwarf_Die child;
    for (bool more = depth < DEEPEST_SCOPE && dwarf_child(parent, &child) == 0; more;
         more = dwarf_siblingof(&child, &child) == 0) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_call_site(&child, sites);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            collect_call_sites(&child, sites, depth + 1);
    }
}

/* Those of the function around an address, with addresses as the ELF file has them. */
static call_sites call_sites_around(struct binary *b, uint64_t address)
{
    Dwarf_Addr pc = address + b->elf_bias - b->dwarf_bias;
    const struct span *span = span_around(&b->units, pc);
    Dwarf_Die functions[DEEPEST_SCOPE];
    call_sites sites = {0};
    if (span && find_functions(span->unit, pc, functions, 0))
        collect_call_sites(&functions[0], &sites, 0);
    for (uint32_t i = 0; i < sites.count; i++)
        sites.at[i].after += address - pc;
    return sites;
}

/* DWARF has only the plain name of a static C++ function, and a symbol may have a suffix. */
static bool is_called(const char *symbol, const char *name)
{
    if (strcmp(symbol, ANY_DRIVER_CALL) == 0)
        return strncmp(name, "cu", 2) == 0 && name[2] >= 'A' && name[2] <= 'Z';
    if (!strstr(symbol, name))
        return false;
    char *plain = plain_name(symbol);
    const char *colon = strrchr(plain, ':');
    bool is = strcspn(symbol, ".") == strlen(name) || strcmp(colon ? colon + 1 : plain, name) == 0;
    free(plain);
    return is;
}

/* Returns the number of ways from `function` to `callee`, and leaves one of them in `found`. */
static uint32_t follow_jumps(struct binary *b, const char *function, const char *callee,
                             struct jumps *found, uint32_t depth)
{
    uint32_t ways = 0;
    for (uint32_t f = 0; depth < COUNT_OF(found->after) && f < b->functions.count; f++) {
        if (!is_called(b->functions.at[f].function, function))
            continue;
        call_sites sites = call_sites_around(b, b->functions.at[f].start - b->elf_bias);
        for (const struct call_site *site = sites.at; site && site < sites.at + sites.count;
             site++) {
            struct jumps rest = {0};
            uint32_t more = !site->is_jump ? 0
                            : is_called(callee, site->callee)
                                ? 1
                                : follow_jumps(b, site->callee, callee, &rest, depth + 1);
            if (more) {
                rest.after[rest.count++] = site->after;
                *found = rest;
            }
            ways += more;
        }
        free(sites.at);
    }
    return ways;
}

struct jumps binary_jumps(struct binary *b, uint64_t return_address, const char *callee)
{
    struct jumps found = {0};
    call_sites sites = call_sites_around(b, return_address - 1);
    for (const struct call_site *site = sites.at; site && site < sites.at + sites.count; site++)
        if (site->after == return_address && !is_called(callee, site->callee) &&
            follow_jumps(b, site->callee, callee, &found, 0) != 1)
            found.count = 0;
    free(sites.at);
    return found;
}
