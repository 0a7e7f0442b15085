/* Follows the call sites that DWARF describes. DWARF 5 and GCC's extension to DWARF 4 hold the
 * same facts under different names, and both are read. */
#include "symbols/tail_calls.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/die.h"
#include "symbols/index.h"
#include "symbols/name_index.h"

struct call_site {
    uint64_t return_address;
    const char *callee;
    bool is_tail_call;
};
typedef VEC(struct call_site) call_sites;

static bool read_return_pc(Dwarf_Die *site, Dwarf_Addr *pc)
{
    Dwarf_Attribute attribute;

    if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute), pc) == 0)
        return true;
    if (dwarf_lowpc(site, pc) == 0)
        return true;

    /* clang gives the address of the jump itself. One byte on will do, since a return address is
     * always looked up one byte back. */
    if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &attribute), pc) != 0)
        return false;
    *pc += 1;
    return true;
}

/* NULL for a call through a pointer. */
static const char *callee_of(Dwarf_Die *site)
{
    Dwarf_Die callee;

    if (die_follow(site, DW_AT_call_origin, &callee))
        return die_linkage_name(&callee);
    if (die_follow(site, DW_AT_abstract_origin, &callee))
        return die_linkage_name(&callee);
    return NULL;
}

static void add_call_site(const struct binary *b, Dwarf_Die *die, call_sites *sites)
{
    const char *callee = callee_of(die);
    Dwarf_Addr return_pc;
    if (!callee || !read_return_pc(die, &return_pc))
        return;

    struct call_site site = {
        .return_address = address_of_pc(b, return_pc),
        .callee = callee,
        .is_tail_call =
            dwarf_hasattr(die, DW_AT_call_tail_call) || dwarf_hasattr(die, DW_AT_GNU_tail_call),
    };
    VEC_PUSH(sites, site);
}

static void collect_call_sites(const struct binary *b, Dwarf_Die *scope, call_sites *sites,
                               int depth)
{
    if (depth == MAX_SCOPE_DEPTH)
        return;

    Dwarf_Die child;
    for (bool more = die_child(scope, &child); more; more = die_next(&child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_call_site(b, &child, sites);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            collect_call_sites(b, &child, sites, depth + 1);
    }
}

/* The call sites of the function around an address, with those of the code inlined into it. */
static call_sites call_sites_around(struct binary *b, uint64_t address)
{
    Dwarf_Die *function = index_function_at(b, pc_of_address(b, address));
    call_sites sites = {0};

    if (function)
        collect_call_sites(b, function, &sites, 0);
    return sites;
}

/* Whether `callee` is the function that DWARF calls `name`. */
static bool callee_has_name(const char *callee, const char *name)
{
    if (strcmp(callee, ANY_DRIVER_CALL) == 0)
        return starts_with(name, "cu") && isupper((unsigned char)name[2]);
    return symbol_has_name(callee, name);
}

/* A search for the chains of tail calls that end in `callee`. */
struct path_search {
    struct binary *binary;
    const char *callee;
    struct tail_calls path; /* the jumps taken so far, outermost first */
    struct tail_calls found;
    uint32_t paths_found;
};

static void note_path(struct path_search *s)
{
    uint32_t count = s->path.count;

    for (uint32_t i = 0; i < count; i++)
        s->found.return_addresses[i] = s->path.return_addresses[count - 1 - i];
    s->found.count = count;
    s->paths_found++;
}

static void search_function(struct path_search *s, const char *name);

static void follow_jump(struct path_search *s, const struct call_site *jump)
{
    s->path.return_addresses[s->path.count++] = jump->return_address;

    if (callee_has_name(s->callee, jump->callee))
        note_path(s);
    else if (s->path.count < MAX_TAIL_CALLS)
        search_function(s, jump->callee);

    s->path.count--;
}

/* Follows each tail call of each function with this name. Static functions may share one. */
static void search_function(struct path_search *s, const char *name)
{
    struct named_functions functions = functions_named(s->binary, name);

    for (uint32_t f = 0; f < functions.count; f++) {
        call_sites sites = call_sites_around(s->binary, functions.starts[f]);
        for (uint32_t i = 0; i < sites.count; i++)
            if (sites.at[i].is_tail_call)
                follow_jump(s, &sites.at[i]);
        free(sites.at);
    }
}

struct tail_calls find_tail_calls(struct binary *b, uint64_t return_address, const char *callee)
{
    struct path_search s = {.binary = b, .callee = callee};
    call_sites sites = call_sites_around(b, return_address - 1);

    for (uint32_t i = 0; i < sites.count; i++) {
        const struct call_site *site = &sites.at[i];
        if (site->return_address != return_address || callee_has_name(callee, site->callee))
            continue;

        s.paths_found = 0;
        search_function(&s, site->callee);
    }
    free(sites.at);

    if (s.paths_found != 1)
        return (struct tail_calls){0};
    return s.found;
}
