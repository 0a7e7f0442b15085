/* Picks from a fat binary what the driver may run, unpacks it and reads it. */
#include "inject/common/image.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/hash.h"
#include "inject/common/cubin.h"

#define WRAPPER_MAGIC 0x466243b1u
#define FATBIN_MAGIC 0xba55ed50u
enum { PART_PTX = 1, PART_CUBIN = 2, PACKED_LZ4 = 0x2000, PACKED_ZSTD = 0x8000 };
enum { SYMBOL_IS_MANAGED = 4, MAX_UNPACKED_BYTES = 1 << 30 };

struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
};

struct fatbin_head {
    uint32_t magic;
    uint16_t version, head_bytes;
    uint64_t bytes;
};

struct part_head {
    uint16_t kind, version;
    uint32_t head_bytes;
    uint64_t bytes;
    uint32_t packed_bytes, unused[2], architecture, name[2];
    uint64_t flags, unused_too, unpacked_bytes;
};

static uint64_t name_hash(const char *name)
{
    return hash_bytes(0, name, strlen(name));
}

bool code_prints(const struct code *code, const char *kernel)
{
    uint64_t hash = name_hash(kernel);
    for (size_t i = 0; i < code->printer_count; i++)
        if (code->printers[i] == hash)
            return true;
    return code->all_print;
}

/* Of the functions that the driver supplies, all count as printing but the few known not to. An
 * assertion prints only with a fault. */
static bool may_print(const Elf64_Sym *symbol, const char *name)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx == SHN_UNDEF &&
           strcmp(name, "malloc") != 0 && strcmp(name, "free") != 0 &&
           strcmp(name, "__assertfail") != 0;
}

static bool add_printers(struct code *code, const struct cubin *cubin, const uint32_t *prints)
{
    Elf64_Sym symbol;
    size_t room = code->printer_count + cubin->symbol_count;
    uint64_t *grown = realloc(code->printers, room * sizeof *grown);
    if (!grown)
        return false;
    code->printers = grown;
    for (size_t i = 0; i < cubin->symbol_count; i++)
        if (prints[i])
            grown[code->printer_count++] = name_hash(cubin_symbol(cubin, i, &symbol));
    return true;
}

static void read_cubin(struct code *code, struct span file)
{
    struct cubin cubin;
    uint32_t *prints = cubin_open(&cubin, file) ? calloc(cubin.symbol_count, sizeof *prints) : NULL;
    bool any = false, launches = false;
    for (size_t i = 0; prints && i < cubin.symbol_count; i++) {
        Elf64_Sym symbol;
        const char *name = cubin_symbol(&cubin, i, &symbol);
        prints[i] = may_print(&symbol, name) ? UINT32_MAX : 0;
        any |= prints[i] != 0;
        launches |= strstr(name, "LaunchDevice") != NULL;
        code->has_managed |=
            ELF64_ST_TYPE(symbol.st_info) != STT_FUNC && symbol.st_other & SYMBOL_IS_MANAGED;
    }
    code->unread |= !prints;
    if (any &&
        (launches || !cubin_mark_callers(&cubin, prints) || !add_printers(code, &cubin, prints)))
        code->all_print = true;
    free(prints);
}

static void read_ptx(struct code *code, struct span text)
{
    size_t bytes = strnlen((const char *)text.at, text.bytes);
#define HAS(word) (memmem(text.at, bytes, word, sizeof(word) - 1) != NULL)
    code->unread |= !HAS(".version") || !HAS(".target");
    code->all_print |= HAS("vprintf");
    code->has_managed |= HAS(".managed");
#undef HAS
}

/* A length in an LZ4 block: a nibble, continued in bytes while they are full. */
static size_t lz4_length(struct span from, size_t *at, size_t nibble)
{
    size_t length = nibble;
    for (bool more = nibble == 15; more && *at < from.bytes; ++*at) {
        length += from.at[*at];
        more = from.at[*at] == 255;
    }
    return length;
}

/* Returns the bytes written before the block ended or went wrong. */
static size_t unpack_lz4(unsigned char *to, size_t room, struct span from)
{
    size_t done = 0;
    for (size_t at = 0; at < from.bytes;) {
        unsigned token = from.at[at++];
        size_t literals = lz4_length(from, &at, token >> 4);
        uint16_t distance;
        if (literals > room - done || !read_at(from, at, to + done, literals))
            break;
        done += literals;
        if (!read_at(from, at + literals, &distance, sizeof distance))
            break;
        at += literals + sizeof distance;
        size_t repeated = lz4_length(from, &at, token & 15) + 4;
        if (!distance || distance > done || repeated > room - done)
            break;
        for (; repeated; repeated--, done++)
            to[done] = to[done - distance];
    }
    return done;
}

static void read_part(struct code *code, const struct part_head *head, struct span content)
{
    unsigned char *unpacked = NULL;
    if (head->flags & (PACKED_LZ4 | PACKED_ZSTD)) {
        struct span packed = part_of(content, 0, head->packed_bytes);
        size_t bytes = head->unpacked_bytes;
        unpacked = packed.at && bytes && bytes <= MAX_UNPACKED_BYTES ? malloc(bytes) : NULL;
        bool whole =
            unpacked && bytes == (head->flags & PACKED_LZ4
                                      ? unpack_lz4(unpacked, bytes, packed)
                                      : ZSTD_decompress(unpacked, bytes, packed.at, packed.bytes));
        content = whole ? (struct span){unpacked, bytes} : (struct span){0};
    }
    if (content.at && head->kind == PART_CUBIN)
        read_cubin(code, content);
    else if (content.at && head->kind == PART_PTX)
        read_ptx(code, content);
    else
        code->unread = true;
    free(unpacked);
}

/* Steps `parts` past the next one. */
static bool next_part(struct span *parts, struct part_head *head, struct span *content)
{
    if (!read_at(*parts, 0, head, sizeof *head) || head->head_bytes < sizeof *head)
        return false;
    *content = part_of(*parts, head->head_bytes, head->bytes);
    if (!content->at)
        return false;
    size_t taken = head->head_bytes + head->bytes;
    *parts = part_of(*parts, taken, parts->bytes - taken);
    return true;
}

/* Reads the cubins that run on the architecture or, for 0, all that is no cubin. */
static bool read_parts(struct code *code, struct span parts, unsigned architecture)
{
    struct part_head head;
    struct span content;
    bool any = false;
    while (next_part(&parts, &head, &content)) {
        bool runs =
            head.architecture / 10 == architecture / 10 && head.architecture <= architecture;
        if (architecture ? head.kind == PART_CUBIN && runs : head.kind != PART_CUBIN) {
            read_part(code, &head, content);
            any = true;
        }
    }
    code->unread |= parts.bytes != 0;
    return any;
}

/* `is_partial`: its PTX would be linked with other fat binaries, which we do not see. */
static void read_fatbin(struct code *code, struct span file, const struct targets *targets,
                        bool is_partial)
{
    struct fatbin_head head;
    bool is_fatbin = read_at(file, 0, &head, sizeof head) && head.magic == FATBIN_MAGIC;
    struct span parts = is_fatbin ? part_of(file, head.head_bytes, head.bytes) : (struct span){0};
    bool needs_ptx = targets->prefers_ptx || !targets->count;
    for (size_t i = 0; i < targets->count; i++)
        needs_ptx |= !read_parts(code, parts, targets->architectures[i]);
    if (needs_ptx && (!read_parts(code, parts, 0) || is_partial))
        code->unread = true;
}

struct code image_read(const void *image, size_t bytes, const struct targets *targets)
{
    struct code code = {0};
    struct span file = {image, bytes};
    struct wrapper wrapper;
    uint32_t magic;
    if (!read_at(file, 0, &magic, sizeof magic))
        code.unread = true;
    else if (magic == WRAPPER_MAGIC && bytes == IMAGE_UNBOUNDED &&
             read_at(file, 0, &wrapper, sizeof wrapper))
        read_fatbin(&code, (struct span){wrapper.fatbin, bytes}, targets, wrapper.version != 1);
    else if (magic == FATBIN_MAGIC)
        read_fatbin(&code, file, targets, false);
    else if (memcmp(image, ELFMAG, SELFMAG) == 0)
        read_cubin(&code, file);
    else
        read_ptx(&code, file);
    return code;
}
