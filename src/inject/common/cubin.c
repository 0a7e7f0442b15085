/* Finds the sections of a cubin that matter to us, and reads them through bytes.h. */
#include "inject/common/cubin.h"

#define CALL_GRAPH_SECTION ".nv.callgraph"
#define VARIABLES_SECTION ".nv.global" /* and .nv.global.init, for those with a first value */

enum { SYMBOL_IS_MANAGED = 4 }; /* a bit of st_other */

/* The call graph is a row of these, with indexes of symbols. A pair (0, -N) starts list N. */
struct call_pair {
    int32_t caller;
    int32_t callee;
};

enum { DIRECT_CALLS_LIST = -1 };

struct section {
    Elf64_Shdr head;
    struct span content;
};

/* All zeros if the file is too short. */
static struct section section_at(struct span file, const Elf64_Ehdr *elf, size_t index)
{
    struct section section = {0};

    span_read(file, elf->e_shoff + index * sizeof section.head, &section.head, sizeof section.head);
    section.content = span_part(file, section.head.sh_offset, section.head.sh_size);
    return section;
}

/* Empty unless the string ends inside the table. */
static const char *string_at(struct span table, size_t offset)
{
    if (offset >= table.bytes || !memchr(table.at + offset, '\0', table.bytes - offset))
        return "";

    return (const char *)table.at + offset;
}

bool cubin_open(struct cubin *cubin, struct span file)
{
    Elf64_Ehdr elf;

    *cubin = (struct cubin){0};
    if (!span_read(file, 0, &elf, sizeof elf))
        return false;
    if (memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_machine != EM_CUDA)
        return false;

    struct span section_names = section_at(file, &elf, elf.e_shstrndx).content;
    for (size_t i = 0; i < elf.e_shnum; i++) {
        struct section section = section_at(file, &elf, i);
        const char *name = string_at(section_names, section.head.sh_name);

        if (strcmp(name, CALL_GRAPH_SECTION) == 0) {
            cubin->call_graph = section.content;
        } else if (strncmp(name, VARIABLES_SECTION, strlen(VARIABLES_SECTION)) == 0) {
            cubin->has_variables = true;
        } else if (section.head.sh_type == SHT_SYMTAB) {
            cubin->symbols = section.content;
            cubin->symbol_names = section_at(file, &elf, section.head.sh_link).content;
        }
    }

    cubin->symbol_count = cubin->symbols.bytes / sizeof(Elf64_Sym);
    return cubin->symbol_count > 0 && cubin->symbol_names.bytes > 0;
}

struct cubin_symbol cubin_symbol(const struct cubin *cubin, size_t index)
{
    Elf64_Sym symbol;
    memcpy(&symbol, cubin->symbols.at + index * sizeof symbol, sizeof symbol);

    bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
    return (struct cubin_symbol){
        .name = string_at(cubin->symbol_names, symbol.st_name),
        .is_function = is_function,
        .is_defined = symbol.st_shndx != SHN_UNDEF,
        .is_managed = !is_function && (symbol.st_other & SYMBOL_IS_MANAGED),
    };
}

/* One pass over the call graph. Returns whether any mark grew. */
static bool spread_marks(const struct cubin *cubin, uint32_t *marks, bool *is_complete)
{
    struct call_pair pair;
    int32_t list = 0;
    bool grew = false;

    for (size_t at = 0; span_read(cubin->call_graph, at, &pair, sizeof pair); at += sizeof pair) {
        if (pair.caller == 0 && pair.callee < 0) {
            list = pair.callee;
            continue;
        }

        size_t caller = (uint32_t)pair.caller;
        size_t callee = (uint32_t)pair.callee;
        bool names_symbols = caller < cubin->symbol_count && callee < cubin->symbol_count;

        if (list != DIRECT_CALLS_LIST || !names_symbols) {
            *is_complete = false;
        } else if (marks[callee] > 0 && marks[callee] - 1 > marks[caller]) {
            marks[caller] = marks[callee] - 1;
            grew = true;
        }
    }
    return grew;
}

bool cubin_mark_callers(const struct cubin *cubin, uint32_t *marks)
{
    bool is_complete = cubin->call_graph.bytes > 0;

    while (spread_marks(cubin, marks, &is_complete))
        continue;
    return is_complete;
}
