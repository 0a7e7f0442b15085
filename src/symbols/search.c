/* From a line or a function to its code: what the line table or the symbol table gives it, and
 * all that was inlined there. A range may be visited more than once. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/die.h"
#include "symbols/index.h"

struct search {
    const struct binary *binary;
    const char *name;
    unsigned line; /* 0 if `name` is a function */
    code_visitor *visit;
    void *closure;
};

static bool is_wanted_function(const struct search *s, const char *symbol)
{
    if (!symbol)
        return false;

    char *plain = plain_name(symbol);
    bool is_same = strcmp(plain, s->name) == 0;
    free(plain);
    return is_same;
}

/* The name must match whole parts of the path: "read.c" finds "io/read.c", but not "thread.c". */
static bool is_wanted_line(const struct search *s, const char *path, uint64_t line)
{
    if (!path || line != s->line || !ends_with(path, s->name))
        return false;

    size_t before = strlen(path) - strlen(s->name);
    return before == 0 || path[before - 1] == '/';
}

/* The linker points discarded code at 0. */
static bool is_linked_code(uint64_t from, uint64_t to)
{
    return from != 0 && from < to;
}

static void visit_pcs(const struct search *s, Dwarf_Addr from, Dwarf_Addr to)
{
    if (is_linked_code(from, to))
        s->visit(address_of_pc(s->binary, from), address_of_pc(s->binary, to), s->closure);
}

static void search_symbol_table(const struct search *s)
{
    for (uint32_t i = 0; i < s->binary->functions.count; i++) {
        const struct code_range *function = &s->binary->functions.at[i];

        if (is_linked_code(function->start, function->end) &&
            is_wanted_function(s, function->symbol))
            s->visit(function->start, function->end, s->closure);
    }
}

/* A row that ends a sequence only marks where the code of the row before it stops. */
static bool is_wanted_row(const struct search *s, Dwarf_Line *row)
{
    int line;
    bool ends_sequence;

    if (dwarf_lineno(row, &line) != 0 || dwarf_lineendsequence(row, &ends_sequence) != 0)
        return false;
    return !ends_sequence && is_wanted_line(s, dwarf_linesrc(row, NULL, NULL), line);
}

/* The code of a row reaches up to the next row's address. */
static void search_line_table(const struct search *s, Dwarf_Die *unit)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return;

    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        if (!is_wanted_row(s, row))
            continue;

        Dwarf_Line *next = dwarf_onesrcline(rows, i + 1);
        Dwarf_Addr from, to;
        if (dwarf_lineaddr(row, &from) == 0 && dwarf_lineaddr(next, &to) == 0)
            visit_pcs(s, from, to);
    }
}

/* Whether the entry is an inlined copy of the wanted function, or was inlined at the wanted line.
 */
static bool is_wanted_inlining(const struct search *s, Dwarf_Die *die, Dwarf_Files *files)
{
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine)
        return false;
    if (!s->line)
        return is_wanted_function(s, die_linkage_name(die));
    return is_wanted_line(s, die_call_file(die, files), die_number(die, DW_AT_call_line, 0));
}

static void visit_code_of(const struct search *s, Dwarf_Die *die)
{
    Dwarf_Addr base, from, to;
    ptrdiff_t next = dwarf_ranges(die, 0, &base, &from, &to);

    while (next > 0) {
        visit_pcs(s, from, to);
        next = dwarf_ranges(die, next, &base, &from, &to);
    }
}

static void search_inlined(const struct search *s, Dwarf_Die *parent, Dwarf_Files *files, int depth)
{
    if (depth == MAX_SCOPE_DEPTH)
        return;

    Dwarf_Die child;
    for (bool more = die_child(parent, &child); more; more = die_next(&child)) {
        if (is_wanted_inlining(s, &child, files))
            visit_code_of(s, &child);
        else
            search_inlined(s, &child, files, depth + 1);
    }
}

void binary_search(struct binary *b, const char *name, unsigned line, code_visitor *visit,
                   void *closure)
{
    struct search s = {.binary = b, .name = name, .line = line, .visit = visit, .closure = closure};

    if (!line)
        search_symbol_table(&s);

    for (Dwarf_Die *unit = index_next_unit(b, NULL); unit; unit = index_next_unit(b, unit)) {
        if (line)
            search_line_table(&s, unit);

        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(unit, &files, NULL);
        search_inlined(&s, unit, files, 0);
    }
}
