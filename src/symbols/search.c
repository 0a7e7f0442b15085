/* From a line or a function to its code: what the line table or the symbols give it, and all that
 * was inlined there. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/scopes.h"

struct search {
    const struct binary *b;
    const char *name;
    unsigned line;
    code_visitor *visit;
    void *closure;
};

static void add_range(const struct search *s, uint64_t from, uint64_t to, uint64_t bias)
{
    if (from && from < to) /* the linker points discarded code at 0 */
        s->visit(from + bias - s->b->elf_bias, to + bias - s->b->elf_bias, s->closure);
}

static bool is_function(const struct search *s, const char *name)
{
    char *plain = name ? plain_name(name) : NULL;
    bool same = plain && strcmp(plain, s->name) == 0;
    free(plain);
    return same;
}

static bool is_line(const struct search *s, const char *path, uint64_t line)
{
    if (!path || line != s->line || !ends_with(path, s->name))
        return false;
    size_t before = strlen(path) - strlen(s->name);
    return !before || path[before - 1] == '/';
}

static void search_lines(struct search *s, Dwarf_Die *unit)
{
    Dwarf_Lines *rows;
    size_t count = 0;
    dwarf_getsrclines(unit, &rows, &count);
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr from, to;
        int line;
        bool ends;
        if (!dwarf_lineno(row, &line) && is_line(s, dwarf_linesrc(row, NULL, NULL), line) &&
            !dwarf_lineendsequence(row, &ends) && !ends && !dwarf_lineaddr(row, &from) &&
            !dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &to))
            add_range(s, from, to, s->b->dwarf_bias);
    }
}

static bool is_inlined_site(const struct search *s, Dwarf_Die *die, Dwarf_Files *files)
{
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine)
        return false;
    if (s->line)
        return files &&
               is_line(s, dwarf_filesrc(files, die_value(die, DW_AT_call_file), NULL, NULL),
                       die_value(die, DW_AT_call_line));
    const char *linked = die_text(die, DW_AT_linkage_name);
    return is_function(s, linked ? linked : dwarf_diename(die));
}

static void search_inlined(struct search *s, Dwarf_Die *parent, Dwarf_Files *files, int depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || dwarf_child(parent, &child) != 0)
        return;
    do {
        Dwarf_Addr base, from, to;
        if (!is_inlined_site(s, &child, files))
            search_inlined(s, &child, files, depth + 1);
        else
            for (ptrdiff_t at = 0; (at = dwarf_ranges(&child, at, &base, &from, &to)) > 0;)
                add_range(s, from, to, s->b->dwarf_bias);
    } while (dwarf_siblingof(&child, &child) == 0);
}

void binary_search(struct binary *b, const char *name, unsigned line, code_visitor *visit,
                   void *closure)
{
    struct search s = {b, name, line, visit, closure};
    for (uint32_t i = 0; !line && i < b->functions.count; i++)
        if (is_function(&s, b->functions.at[i].function))
            add_range(&s, b->functions.at[i].start, b->functions.at[i].end, 0);
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(b->module, unit, &b->dwarf_bias));) {
        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(unit, &files, NULL);
        if (line)
            search_lines(&s, unit);
        search_inlined(&s, unit, files, 0);
    }
}
