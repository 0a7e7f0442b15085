/* Packs data into the page. */
#include "report/timeline/block.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/alloc.h"

/* All that can fail here is memory, and the analyser may die of that. */
static void need(bool has_memory)
{
    if (!has_memory)
        out_of_memory();
}

void block_open(struct block *b)
{
    b->content = open_memstream(&b->bytes, &b->length);
    need(b->content != NULL);
}

void block_number(struct block *b, int64_t number)
{
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    for (; bits >= 0x80; bits >>= 7)
        putc_unlocked((int)(bits & 0x7f) | 0x80, b->content);
    putc_unlocked((int)bits, b->content);
}

static void write_base64(FILE *out, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= length ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

void block_close(struct block *b, FILE *page, const char *id, ...)
{
    need(fclose(b->content) == 0);
    uLongf length = compressBound(b->length);
    uint8_t *packed = xmalloc(length);
    need(compress2(packed, &length, (const uint8_t *)b->bytes, b->length, Z_BEST_SPEED) == Z_OK);
    va_list args;
    va_start(args, id);
    fputs("<script type=\"text/plain\" id=\"", page);
    vfprintf(page, id, args);
    fputs("\">", page);
    va_end(args);
    write_base64(page, packed, length);
    fputs("</script>\n", page);
    free(packed);
    free(b->bytes);
}
