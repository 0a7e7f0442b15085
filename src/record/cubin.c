/* Reads a cubin, which is an ELF file. Its section .nv.callgraph lists pairs of symbols, caller
 * and callee. Every offset is checked: the image may be anything that a program loads. */
#include "record/cubin.h"

#include <elf.h>
#include <string.h>

#include "record/printing.h"

struct image {
    const char *data;
    size_t bytes;
    Elf64_Ehdr head;
    Elf64_Shdr symbols, calls;
};

static bool read_at(const struct image *image, uint64_t offset, void *to, size_t bytes)
{
    if (offset > image->bytes || bytes > image->bytes - offset)
        return false;
    memcpy(to, image->data + offset, bytes);
    return true;
}

static bool read_section(const struct image *image, size_t index, Elf64_Shdr *section)
{
    return read_at(image, image->head.e_shoff + index * sizeof *section, section, sizeof *section);
}

static const char *string_at(const struct image *image, size_t table_index, uint32_t offset)
{
    Elf64_Shdr table;
    uint64_t at = read_section(image, table_index, &table) ? table.sh_offset + offset : UINT64_MAX;
    return at < image->bytes && memchr(image->data + at, 0, image->bytes - at) ? image->data + at
                                                                               : "";
}

/* NULL past the last symbol, and "" for one that is no function. */
static const char *function_name(const struct image *image, uint64_t index)
{
    Elf64_Sym symbol;
    if (index >= image->symbols.sh_size / sizeof symbol ||
        !read_at(image, image->symbols.sh_offset + index * sizeof symbol, &symbol, sizeof symbol))
        return NULL;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
        return "";
    return string_at(image, image->symbols.sh_link, symbol.st_name);
}

static void find_sections(struct image *image)
{
    Elf64_Shdr section;
    for (size_t i = 0; i < image->head.e_shnum && read_section(image, i, &section); i++) {
        const char *name = string_at(image, image->head.e_shstrndx, section.sh_name);
        if (section.sh_type == SHT_SYMTAB)
            image->symbols = section;
        else if (strcmp(name, ".nv.callgraph") == 0)
            image->calls = section;
    }
}

static void record_printer(const char *name)
{
    if (name && *name)
        printing_note_kernel(name);
}

/* The depth bounds both recursive device functions and the work. */
static void record_callers(const struct image *image, uint32_t callee, int depth)
{
    uint32_t pair[2];
    for (uint64_t at = 0; depth && at < image->calls.sh_size &&
                          read_at(image, image->calls.sh_offset + at, pair, sizeof pair);
         at += sizeof pair) {
        if (pair[1] == callee && pair[0] != callee) {
            record_printer(function_name(image, pair[0]));
            record_callers(image, pair[0], depth - 1);
        }
    }
}

void cubin_record_printers(const char *cubin, size_t bytes)
{
    struct image image = {.data = cubin, .bytes = cubin ? bytes : 0};
    if (!read_at(&image, 0, &image.head, sizeof image.head) ||
        memcmp(image.head.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    find_sections(&image);
    const char *name;
    uint32_t index = 0;
    while ((name = function_name(&image, index)) && strcmp(name, "vprintf") != 0)
        index++;
    if (name && image.calls.sh_size)
        record_callers(&image, index, 3);
    else if (name) /* with no call graph, any function might */
        for (index = 0; (name = function_name(&image, index)); index++)
            record_printer(name);
}
