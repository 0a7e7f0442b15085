/* Sorted indices that replace two look-ups of libdw. dwfl_module_addrname scans all symbols each
 * time, of which PyTorch has half a million. dwfl_module_addrdie needs .debug_aranges, which clang
 * does not write. libdw has no index of a unit's functions, and a walk over the entries of a unit
 * full of templates takes tens of milliseconds. */
#include "symbols/index.h"

#include <stdlib.h>

#include "symbols/die.h"

static int compare_starts(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return compare_unsigned(a->start, b->start);
}

/* Several symbols may name one function. A look-up finds the last in the index, so the table is
 * read backwards to let its first one win. */
static void index_functions(struct binary *b)
{
    for (int i = dwfl_module_getsymtab(b->module) - 1; i >= 0; i--) {
        GElf_Sym symbol;
        GElf_Addr biased;
        const char *name =
            dwfl_module_getsym_info(b->module, i, &symbol, &biased, NULL, NULL, NULL);

        if (!name || !symbol.st_size || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;

        uint64_t start = biased - b->elf_bias;
        struct code_range range = {.start = start, .end = start + symbol.st_size, .symbol = name};
        VEC_PUSH(&b->functions, range);
    }
    VEC_SORT(&b->functions, compare_starts);
}

static void index_unit(struct binary *b, Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = dwarf_ranges(unit, 0, &base, &start, &end);

    while (next > 0) {
        /* The linker points discarded code at 0. */
        if (start)
            VEC_PUSH(&b->units, (struct code_range){.start = start, .end = end, .unit = unit});
        next = dwarf_ranges(unit, next, &base, &start, &end);
    }
}

Dwarf_Die *index_next_unit(struct binary *b, Dwarf_Die *unit)
{
    return dwfl_module_nextcu(b->module, unit, &b->dwarf_bias);
}

void index_build(struct binary *b)
{
    index_functions(b);

    for (Dwarf_Die *unit = index_next_unit(b, NULL); unit; unit = index_next_unit(b, unit))
        index_unit(b, unit);
    VEC_SORT(&b->units, compare_starts);
}

static const struct code_range *range_around(const code_ranges *sorted, uint64_t place)
{
    uint32_t started = VEC_BELOW(sorted, start, (int64_t)(place + 1));
    if (!started || place >= sorted->at[started - 1].end)
        return NULL;
    return &sorted->at[started - 1];
}

const char *index_symbol_at(const struct binary *b, uint64_t address)
{
    const struct code_range *range = range_around(&b->functions, address);
    if (!range)
        return NULL;
    return range->symbol;
}

Dwarf_Die *index_unit_at(const struct binary *b, Dwarf_Addr pc)
{
    const struct code_range *range = range_around(&b->units, pc);
    if (!range)
        return NULL;
    return range->unit;
}

static void index_function(struct binary *b, Dwarf_Die *function, code_ranges *ranges)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = dwarf_ranges(function, 0, &base, &start, &end);
    if (next <= 0)
        return;

    uint32_t entry = VEC_PUSH(&b->entries, *function);
    for (; next > 0; next = dwarf_ranges(function, next, &base, &start, &end))
        if (start && start < end)
            VEC_PUSH(ranges, (struct code_range){.start = start, .end = end, .entry = entry});
}

/* A function may be described inside a namespace, a module, a class, or another function. */
static void index_scope(struct binary *b, Dwarf_Die *scope, code_ranges *ranges, int depth)
{
    if (depth == MAX_SCOPE_DEPTH)
        return;

    Dwarf_Die child;
    for (bool more = die_child(scope, &child); more; more = die_next(&child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            index_function(b, &child, ranges);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            index_scope(b, &child, ranges, depth + 1);
    }
}

/* Of several entries for the same code, the first is to be found, and so must come last. */
static int compare_entries(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;

    if (a->start != b->start)
        return compare_starts(a, b);
    return compare_unsigned(b->entry, a->entry);
}

static const code_ranges *functions_of_unit(struct binary *b, Dwarf_Die *unit)
{
    uint32_t index = map_get(&b->unit_functions_of, (uintptr_t)unit);

    if (index == NONE) {
        code_ranges ranges = {0};
        index_scope(b, unit, &ranges, 0);
        VEC_SORT(&ranges, compare_entries);

        index = VEC_PUSH(&b->unit_functions, ranges);
        map_set(&b->unit_functions_of, (uintptr_t)unit, index);
    }
    return &b->unit_functions.at[index];
}

Dwarf_Die *index_function_at(struct binary *b, Dwarf_Addr pc)
{
    Dwarf_Die *unit = index_unit_at(b, pc);
    if (!unit)
        return NULL;

    const struct code_range *range = range_around(functions_of_unit(b, unit), pc);
    if (!range)
        return NULL;
    return &b->entries.at[range->entry];
}

void index_free(struct binary *b)
{
    for (uint32_t i = 0; i < b->unit_functions.count; i++)
        free(b->unit_functions.at[i].at);

    free(b->unit_functions.at);
    map_free(&b->unit_functions_of);
    free(b->entries.at);
    free(b->functions.at);
    free(b->units.at);
}
