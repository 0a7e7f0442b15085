/* Sorted indices that replace two look-ups of libdw. dwfl_module_addrname scans all symbols each
 * time, of which PyTorch has half a million. dwfl_module_addrdie needs .debug_aranges, which clang
 * does not write. */
#include "symbols/index.h"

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
