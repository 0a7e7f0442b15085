/* From an address to its frames. The line table gives the innermost frame's line; each inlined
 * function's entry gives the line of the frame that called it. Without DWARF, only the symbol
 * table's name is known. */
#include <stdlib.h>

#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/die.h"
#include "symbols/index.h"

struct look_up {
    const char *symbol; /* or NULL */
    Dwarf_Die *unit;    /* or NULL */
    frame_visitor *visit;
    void *closure;
};

/* Allocated. A relative path counts from the folder in which the unit was compiled. */
static char *full_path(Dwarf_Die *unit, const char *file)
{
    if (!file)
        return xstrdup("");
    if (*file == '/')
        return xstrdup(file);

    const char *folder = die_text(unit, DW_AT_comp_dir);
    if (!folder)
        return xstrdup(file);
    return xasprintf("%s/%s", folder, file);
}

/* `frame` has the binary's own texts, which may be mangled, relative or NULL. */
static void visit_frame(const struct look_up *look, struct source_frame frame)
{
    char *function = plain_name(frame.function ? frame.function : "");
    char *file = full_path(look->unit, frame.file);

    frame.function = function;
    frame.file = file;
    look->visit(&frame, look->closure);

    free(function);
    free(file);
}

/* The linkage name is preferred, since it includes namespaces, classes and modules. */
static const char *function_name(Dwarf_Die *function)
{
    const char *name = die_text(function, DW_AT_name);
    const char *linkage_name = die_text(function, DW_AT_linkage_name);

    if (!linkage_name || dwarf_hasattr(function, DW_AT_main_subprogram))
        return name;

    /* Fortran links an external procedure `solve` as "solve_", which adds nothing. */
    bool is_fortran_external = name && *linkage_name != '_' && ends_with(linkage_name, "_");
    if (is_fortran_external)
        return name;
    return linkage_name;
}

/* The function that is not inlined has a symbol too, which may be the better name: DWARF calls a
 * lambda just "operator()". */
static const char *outermost_name(Dwarf_Die *function, const char *symbol)
{
    const char *name = function_name(function);
    if (!symbol)
        return name;

    bool only_symbol_is_mangled =
        starts_with(symbol, "_Z") && !die_text(function, DW_AT_linkage_name);
    if (!name || only_symbol_is_mangled)
        return symbol;
    return name;
}

/* `functions` is outermost first. `frame` has the file and line of the innermost. */
static void visit_functions(const struct look_up *look, Dwarf_Die *functions, size_t count,
                            struct source_frame frame)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(look->unit, &files, NULL);

    for (size_t i = count; i-- > 0;) {
        Dwarf_Die *function = &functions[i];

        if (i == 0)
            frame.function = outermost_name(function, look->symbol);
        else
            frame.function = function_name(function);
        frame.returns_nothing = !dwarf_hasattr_integrate(function, DW_AT_type);
        visit_frame(look, frame);

        frame.file = die_call_file(function, files);
        frame.line = (uint32_t)die_number(function, DW_AT_call_line, 0);
    }
}

/* Sets the frame's file and line from the line table. False if that has no row for `pc`. */
static bool find_line(Dwarf_Die *unit, Dwarf_Addr pc, struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, pc);
    if (!row)
        return false;

    int line = 0;
    dwarf_lineno(row, &line);
    frame->file = dwarf_linesrc(row, NULL, NULL);
    frame->line = (uint32_t)line;
    return true;
}

void binary_look_up(struct binary *b, uint64_t address, frame_visitor *visit, void *closure)
{
    Dwarf_Addr pc = pc_of_address(b, address);
    struct look_up look = {
        .symbol = index_symbol_at(b, address),
        .unit = index_unit_at(b, pc),
        .visit = visit,
        .closure = closure,
    };

    struct source_frame frame = {.function = look.symbol};
    Dwarf_Die functions[MAX_SCOPE_DEPTH];
    size_t count = 0;
    bool has_line = false;

    if (look.unit)
        has_line = find_line(look.unit, pc, &frame);

    Dwarf_Die *function = index_function_at(b, pc);
    if (function)
        count = die_functions_at(function, pc, functions);

    if (count)
        visit_functions(&look, functions, count, frame);
    else if (look.symbol || has_line)
        visit_frame(&look, frame);
}
