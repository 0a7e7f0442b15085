#include "inject/common/cubin.h"

static struct span section_at(const struct cubin *cubin, size_t index, Elf64_Shdr *section)
{
    *section = (Elf64_Shdr){0};
    read_at(cubin->file, cubin->head.e_shoff + index * sizeof *section, section, sizeof *section);
    return part_of(cubin->file, section->sh_offset, section->sh_size);
}

static const char *string_at(struct span table, size_t offset)
{
    bool ends = offset < table.bytes && memchr(table.at + offset, 0, table.bytes - offset);
    return ends ? (const char *)table.at + offset : "";
}

bool cubin_open(struct cubin *cubin, struct span file)
{
    Elf64_Shdr section;
    *cubin = (struct cubin){.file = file};
    if (!read_at(cubin->file, 0, &cubin->head, sizeof cubin->head) ||
        memcmp(cubin->head.e_ident, ELFMAG, SELFMAG) != 0 || cubin->head.e_machine != EM_CUDA)
        return false;
    struct span titles = section_at(cubin, cubin->head.e_shstrndx, &section);
    for (size_t i = 0; i < cubin->head.e_shnum; i++) {
        struct span content = section_at(cubin, i, &section);
        if (strcmp(string_at(titles, section.sh_name), ".nv.callgraph") == 0) {
            cubin->calls = content;
        } else if (section.sh_type == SHT_SYMTAB) {
            cubin->symbols = content;
            cubin->names = section_at(cubin, section.sh_link, &section);
        }
    }
    cubin->symbol_count = cubin->symbols.bytes / sizeof(Elf64_Sym);
    return cubin->symbol_count && cubin->names.bytes;
}

const char *cubin_symbol(const struct cubin *cubin, size_t index, Elf64_Sym *symbol)
{
    memcpy(symbol, cubin->symbols.at + index * sizeof *symbol, sizeof *symbol);
    return string_at(cubin->names, symbol->st_name);
}

/* The call graph is pairs of caller and callee, in lists that each start with (0, -N). The first
 * holds direct calls. */
bool cubin_mark_callers(const struct cubin *cubin, uint32_t *marks)
{
    bool is_whole = cubin->calls.bytes;
    for (bool grew = true; grew;) {
        int32_t pair[2], list = 0;
        grew = false;
        for (size_t at = 0; read_at(cubin->calls, at, pair, sizeof pair); at += sizeof pair) {
            size_t caller = (uint32_t)pair[0], callee = (uint32_t)pair[1];
            if (caller == 0 && pair[1] < 0) {
                list = pair[1];
            } else if (list != -1 || caller >= cubin->symbol_count ||
                       callee >= cubin->symbol_count) {
                is_whole = false;
            } else if (marks[callee] && marks[callee] - 1 > marks[caller]) {
                marks[caller] = marks[callee] - 1;
                grew = true;
            }
        }
    }
    return is_whole;
}
