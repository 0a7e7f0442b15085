/* A binary's machine code, as its file has it. */
#include "symbols/code.h"

#include <gelf.h>
#include <string.h>

#include "base/macros.h"
#include "symbols/index.h"

size_t binary_read_x86(const struct binary *b, uint64_t address, uint8_t *to, size_t bytes)
{
    GElf_Addr bias;
    GElf_Ehdr head;
    size_t file_bytes;
    Elf *elf = dwfl_module_getelf(b->module, &bias);
    const char *file = elf_rawfile(elf, &file_bytes);

    if (!file || !gelf_getehdr(elf, &head) || head.e_machine != EM_X86_64)
        return 0;

    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        bool is_code = segment.p_type == PT_LOAD && segment.p_flags & PF_X;
        bool is_in_file =
            segment.p_offset <= file_bytes && segment.p_filesz <= file_bytes - segment.p_offset;

        if (!is_code || !is_in_file || into >= segment.p_filesz)
            continue;

        if (bytes > segment.p_filesz - into)
            bytes = segment.p_filesz - into;
        memcpy(to, file + segment.p_offset + into, bytes);
        return bytes;
    }
    return 0;
}

uint64_t binary_function_start(const struct binary *b, uint64_t address)
{
    uint32_t after = VEC_BELOW(&b->functions, start, address + 1);

    if (!after || address >= b->functions.at[after - 1].end)
        return 0;
    return b->functions.at[after - 1].start;
}
