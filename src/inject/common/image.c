/* Picks from a fat binary the parts that the driver may run, decompresses them and reads them. */
#include "inject/common/image.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/hash.h"
#include "inject/common/lz4.h"
#include "inject/common/printers.h"

#define WRAPPER_MAGIC 0x466243b1u
#define FATBIN_MAGIC 0xba55ed50u

enum { WRAPPER_SELF_CONTAINED = 1 }; /* the version of one that needs no other fat binary */
enum { PART_PTX = 1, PART_CUBIN = 2 };
enum { COMPRESSED_LZ4 = 0x2000, COMPRESSED_ZSTD = 0x8000 };
enum { MAX_DECOMPRESSED_BYTES = 1 << 30 };

/* What nvcc's generated code hands to the runtime. */
struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

/* A fat binary is this head and a row of parts, each with a head of its own. */
struct fatbin_head {
    uint32_t magic;
    uint16_t version;
    uint16_t head_bytes;
    uint64_t bytes;
};

struct part_head {
    uint16_t kind;
    uint16_t version;
    uint32_t head_bytes;
    uint64_t bytes;
    uint32_t compressed_bytes;
    uint32_t unused[2];
    uint32_t architecture;
    uint32_t name[2];
    uint64_t flags;
    uint64_t unused_too;
    uint64_t decompressed_bytes;
};

/* In place of an architecture: the parts that the driver compiles when no cubin fits. */
enum { NO_ARCHITECTURE = 0 };

uint64_t code_name(const char *kernel)
{
    return hash_text(0, kernel);
}

bool code_prints(const struct code *code, const char *kernel)
{
    return code_prints_named(code, code_name(kernel));
}

bool code_prints_named(const struct code *code, uint64_t name)
{
    for (size_t i = 0; i < code->printer_count; i++) {
        if (code->printers[i] == name)
            return true;
    }
    return code->all_print;
}

void code_free(struct code *code)
{
    free(code->printers);
    code->printers = NULL;
    code->printer_count = 0;
}

static void add_printers(struct code *code, const struct cubin *cubin,
                         const struct printers *printers)
{
    size_t capacity = code->printer_count + cubin->symbol_count;
    uint64_t *hashes = realloc(code->printers, capacity * sizeof *hashes);
    if (!hashes) {
        code->all_print = true;
        return;
    }

    code->printers = hashes;
    for (size_t i = 0; i < cubin->symbol_count; i++) {
        if (printers_include(printers, i))
            hashes[code->printer_count++] = code_name(cubin_symbol(cubin, i).name);
    }
}

static void read_cubin(struct code *code, struct span file)
{
    struct cubin cubin;
    struct printers printers;

    if (!cubin_open(&cubin, file) || !printers_find(&printers, &cubin, PRINTS_POSSIBLY)) {
        code->unread = true;
        return;
    }

    if (printers.is_any_function)
        code->all_print = true;
    else if (printers.marks)
        add_printers(code, &cubin, &printers);
    printers_free(&printers);

    for (size_t i = 0; i < cubin.symbol_count; i++) {
        if (cubin_symbol(&cubin, i).is_managed)
            code->has_managed = true;
    }
}

static bool contains(struct span text, const char *word)
{
    return memmem(text.at, text.bytes, word, strlen(word)) != NULL;
}

/* PTX is not parsed, so one printf counts for all of its kernels. */
static void read_ptx(struct code *code, struct span text)
{
    text.bytes = strnlen((const char *)text.at, text.bytes);

    if (!contains(text, ".version") || !contains(text, ".target"))
        code->unread = true;
    if (contains(text, DEVICE_PRINTF))
        code->all_print = true;
    if (contains(text, ".managed"))
        code->has_managed = true;
}

/* Returns head->decompressed_bytes of allocated memory, or NULL. */
static unsigned char *decompress(const struct part_head *head, struct span content)
{
    struct span compressed = span_part(content, 0, head->compressed_bytes);
    size_t bytes = head->decompressed_bytes;
    if (!compressed.at || bytes == 0 || bytes > MAX_DECOMPRESSED_BYTES)
        return NULL;

    unsigned char *plain = malloc(bytes);
    if (!plain)
        return NULL;

    size_t written;
    if (head->flags & COMPRESSED_LZ4)
        written = lz4_decompress(plain, bytes, compressed);
    else
        written = ZSTD_decompress(plain, bytes, compressed.at, compressed.bytes);

    if (written != bytes) {
        free(plain);
        return NULL;
    }
    return plain;
}

static void read_part(struct code *code, const struct part_head *head, struct span content)
{
    unsigned char *plain = NULL;

    if (head->flags & (COMPRESSED_LZ4 | COMPRESSED_ZSTD)) {
        plain = decompress(head, content);
        content = (struct span){.at = plain, .bytes = head->decompressed_bytes};
    }

    if (content.at && head->kind == PART_CUBIN)
        read_cubin(code, content);
    else if (content.at && head->kind == PART_PTX)
        read_ptx(code, content);
    else
        code->unread = true;
    free(plain);
}

/* Takes the first part off `parts`. False at their end, or if the part is damaged. */
static bool take_part(struct span *parts, struct part_head *head, struct span *content)
{
    if (!span_read(*parts, 0, head, sizeof *head) || head->head_bytes < sizeof *head)
        return false;

    *content = span_part(*parts, head->head_bytes, head->bytes);
    if (!content->at)
        return false;

    size_t taken = head->head_bytes + head->bytes;
    *parts = span_part(*parts, taken, parts->bytes - taken);
    return true;
}

/* A cubin runs on devices of its major version and at least its minor one: sm_80 runs on sm_86. */
static bool is_part_for(const struct part_head *head, unsigned architecture)
{
    if (architecture == NO_ARCHITECTURE)
        return head->kind != PART_CUBIN;

    bool same_major = head->architecture / 10 == architecture / 10;
    return head->kind == PART_CUBIN && same_major && head->architecture <= architecture;
}

/* Reads the parts for one architecture, and returns whether there were any. */
static bool read_parts(struct code *code, struct span parts, unsigned architecture)
{
    struct part_head head;
    struct span content;
    bool found = false;

    while (take_part(&parts, &head, &content)) {
        if (is_part_for(&head, architecture)) {
            read_part(code, &head, content);
            found = true;
        }
    }

    if (parts.bytes > 0)
        code->unread = true;
    return found;
}

/* Unless it is self-contained, its PTX would be linked with fat binaries that we do not see. */
static void read_fatbin(struct code *code, struct span file, const struct targets *targets,
                        bool is_self_contained)
{
    struct fatbin_head head;
    struct span parts = {0};
    if (span_read(file, 0, &head, sizeof head) && head.magic == FATBIN_MAGIC)
        parts = span_part(file, head.head_bytes, head.bytes);

    bool needs_ptx = targets->prefers_ptx || targets->count == 0;
    for (size_t i = 0; i < targets->count; i++) {
        if (!read_parts(code, parts, targets->architectures[i]))
            needs_ptx = true;
    }
    if (!needs_ptx)
        return;

    bool has_ptx = read_parts(code, parts, NO_ARCHITECTURE);
    if (!has_ptx || !is_self_contained)
        code->unread = true;
}

struct code image_read(const void *image, size_t bytes, const struct targets *targets)
{
    struct span file = {.at = image, .bytes = bytes};
    uint32_t magic;
    if (!span_read(file, 0, &magic, sizeof magic))
        return (struct code){.unread = true};

    /* A wrapper holds a pointer, which means nothing in a file, and only files have a size. */
    struct code code = {0};
    if (magic == WRAPPER_MAGIC && bytes == IMAGE_UNBOUNDED) {
        struct wrapper wrapper;
        memcpy(&wrapper, image, sizeof wrapper);
        file.at = wrapper.fatbin;
        read_fatbin(&code, file, targets, wrapper.version == WRAPPER_SELF_CONTAINED);
    } else if (magic == FATBIN_MAGIC) {
        read_fatbin(&code, file, targets, true);
    } else if (memcmp(image, ELFMAG, SELFMAG) == 0) {
        read_cubin(&code, file);
    } else {
        read_ptx(&code, file);
    }
    return code;
}

size_t fat_binary_bytes(const void *image)
{
    uint32_t magic;
    memcpy(&magic, image, sizeof magic);

    if (magic == WRAPPER_MAGIC) {
        struct wrapper wrapper;
        memcpy(&wrapper, image, sizeof wrapper);
        image = wrapper.fatbin;
        memcpy(&magic, image, sizeof magic);
    }
    if (magic != FATBIN_MAGIC)
        return 0;

    struct fatbin_head head;
    memcpy(&head, image, sizeof head);
    return head.bytes;
}
