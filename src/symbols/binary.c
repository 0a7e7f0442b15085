/* Addresses into frames, with libdw. Two of its look-ups are replaced by sorted indices:
 * dwfl_module_addrname scans all symbols each time, of which PyTorch has half a million, and
 * dwfl_module_addrdie needs .debug_aranges, which clang does not write. */
#include "symbols/scopes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "symbols/demangle.h"

/* The standard search would also ask debuginfod servers, and take minutes over CUDA's libraries. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    int file = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc, found);
    for (int in_subfolder = 0; file < 0 && path && link && in_subfolder < 2; in_subfolder++) {
        char *beside = xasprintf("%.*s%s%s", (int)(base_name(path) - path), path,
                                 in_subfolder ? ".debug/" : "", link);
        file = strcmp(beside, path) != 0 ? open(beside, O_RDONLY | O_CLOEXEC) : -1;
        if (file >= 0)
            *found = beside;
        else
            free(beside);
    }
    return file;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

const struct span *span_around(const spans *sorted, uint64_t address)
{
    uint32_t low = VEC_BELOW(sorted, start, (int64_t)(address + 1));
    return low && address < sorted->at[low - 1].end ? &sorted->at[low - 1] : NULL;
}

static void index_functions(struct binary *b)
{
    for (int i = dwfl_module_getsymtab(b->module); i-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(b->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            VEC_PUSH(&b->functions,
                     (struct span){address, address + symbol.st_size, .function = name});
    }
    VEC_SORT(&b->functions, compare_spans);
}

static void index_units(struct binary *b)
{
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(b->module, unit, &b->dwarf_bias));) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
            if (start) /* the linker points discarded code at 0 */
                VEC_PUSH(&b->units, (struct span){start, end, .unit = unit});
    }
    VEC_SORT(&b->units, compare_spans);
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr unused;
    char *hex = xstrdup("");
    for (int i = 0, count = dwfl_module_build_id(module, &bytes, &unused); i < count; i++)
        append(&hex, "%02x", bytes[i]);
    bool same = !*wanted || strcmp(hex, wanted) == 0;
    free(hex);
    return same;
}

static bool load(struct binary *b, const char *path, const char *build_id, struct error *err)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(err, "%s is not on this machine", path);
    b->dwfl = dwfl_begin(&callbacks);
    b->module = b->dwfl ? dwfl_report_elf(b->dwfl, path, path, -1, 0, true) : NULL;
    if (!b->module || dwfl_report_end(b->dwfl, NULL, NULL) != 0 ||
        !dwfl_module_getelf(b->module, &b->elf_bias))
        return fail(err, "%s cannot be read (%s)", path, dwfl_errmsg(-1));
    return has_build_id(b->module, build_id) || fail(err, "%s has changed since the run", path);
}

struct binary *binary_open(const char *path, const char *build_id, struct error *err)
{
    struct binary *b = xcalloc(1, sizeof *b);
    if (!load(b, path, build_id, err)) {
        binary_close(b);
        return NULL;
    }
    index_functions(b);
    index_units(b);
    return b;
}

void binary_close(struct binary *b)
{
    if (!b)
        return;
    dwfl_end(b->dwfl);
    free(b->functions.at);
    free(b->units.at);
    free(b);
}

static bool is_function(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

size_t find_functions(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *found, int depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || dwarf_child(parent, &child) != 0)
        return 0;
    do {
        int tag = dwarf_tag(&child);
        if (is_function(tag) && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return 1 + find_functions(&child, address, found + 1, depth + 1);
        }
        bool may_hold_code = tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type;
        size_t count = may_hold_code ? find_functions(&child, address, found, depth + 1) : 0;
        if (count)
            return count;
    } while (dwarf_siblingof(&child, &child) == 0);
    return 0;
}

const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

Dwarf_Word die_value(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static void visit_frame(Dwarf_Die *unit, struct source_frame frame, frame_visitor *visit,
                        void *closure)
{
    const char *folder =
        unit && frame.file && *frame.file != '/' ? die_text(unit, DW_AT_comp_dir) : NULL;
    char *function = plain_name(frame.function ? frame.function : "");
    char *file =
        folder ? xasprintf("%s/%s", folder, frame.file) : xstrdup(frame.file ? frame.file : "");
    frame.function = function;
    frame.file = file;
    visit(&frame, closure);
    free(function);
    free(file);
}

void binary_look_up(struct binary *b, uint64_t address, frame_visitor *visit, void *closure)
{
    Dwarf_Addr pc = address + b->elf_bias - b->dwarf_bias;
    const struct span *symbol = span_around(&b->functions, address + b->elf_bias);
    const struct span *span = span_around(&b->units, pc);
    Dwarf_Die *unit = span ? span->unit : NULL, functions[DEEPEST_SCOPE];
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, pc) : NULL;
    int line = 0;
    dwarf_lineno(row, &line);
    struct source_frame frame = {symbol ? symbol->function : NULL,
                                 row ? dwarf_linesrc(row, NULL, NULL) : NULL, (uint32_t)line,
                                 false};
    size_t count = unit ? find_functions(unit, pc, functions, 0) : 0;
    if (!count && (symbol || row))
        visit_frame(unit, frame, visit, closure);
    Dwarf_Files *files = NULL;
    if (count)
        dwarf_getsrcfiles(unit, &files, NULL);
    while (count--) {
        Dwarf_Die *die = &functions[count];
        const char *linked = die_text(die, DW_AT_linkage_name), *name = die_text(die, DW_AT_name);
        bool is_main_program = dwarf_hasattr(die, DW_AT_main_subprogram);
        /* Fortran's external procedures gain only an underscore. */
        bool says_more = linked && (!name || *linked == '_' || !ends_with(linked, "_"));
        frame.function = says_more && !is_main_program ? linked : name;
        if (!count && symbol &&
            (!frame.function || (!linked && starts_with(symbol->function, "_Z"))))
            frame.function = symbol->function; /* a lambda's tells more than "operator()" */
        frame.returns_nothing = !dwarf_hasattr_integrate(die, DW_AT_type);
        visit_frame(unit, frame, visit, closure);
        frame.file =
            files ? dwarf_filesrc(files, die_value(die, DW_AT_call_file), NULL, NULL) : NULL;
        frame.line = (uint32_t)die_value(die, DW_AT_call_line);
    }
}

const char *binary_function_at(const struct binary *b, uint64_t address)
{
    const struct span *symbol = span_around(&b->functions, address + b->elf_bias);
    return symbol ? symbol->function : NULL;
}
