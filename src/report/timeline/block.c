/* Packs data into the page. A block is built in memory, so all that can fail here is an allocation,
 * which ends the program as it does everywhere in the analyser. */
#include "report/timeline/block.h"

#include <stdarg.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/alloc.h"

void block_open(struct block *b)
{
    b->content = open_memstream(&b->bytes, &b->length);
    if (!b->content)
        out_of_memory();
}

void block_number(struct block *b, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1;
    if (number < 0)
        bits = ~bits;

    /* The top bit of a byte says that another one follows. */
    while (bits >= 0x80) {
        putc_unlocked((int)(bits & 0x7f) | 0x80, b->content);
        bits >>= 7;
    }
    putc_unlocked((int)bits, b->content);
}

/* Writes one to three bytes as four characters, padded with '='. */
static void write_base64_group(FILE *out, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint32_t)bytes[i] << (16 - 8 * i);

    for (size_t i = 0; i <= count; i++)
        putc_unlocked(digits[(bits >> (18 - 6 * i)) & 0x3f], out);
    for (size_t i = count; i < 3; i++)
        putc_unlocked('=', out);
}

static size_t write_deflated(FILE *out, const struct block *b)
{
    uLongf length = compressBound(b->length);
    uint8_t *deflated = xmalloc(length);
    if (compress2(deflated, &length, (const uint8_t *)b->bytes, b->length, Z_BEST_SPEED) != Z_OK)
        out_of_memory();

    for (size_t at = 0; at < length; at += 3)
        write_base64_group(out, deflated + at, (size_t)min64(3, (int64_t)(length - at)));
    free(deflated);
    return (length + 2) / 3 * 4;
}

size_t block_close(struct block *b, FILE *page, const char *id_format, ...)
{
    if (fclose(b->content) != 0)
        out_of_memory();

    va_list args;
    va_start(args, id_format);
    char *id = xvasprintf(id_format, args);
    va_end(args);

    fprintf(page, "<script type=\"text/plain\" id=\"%s\">", id);
    size_t bytes = write_deflated(page, b);
    fputs("</script>\n", page);

    free(id);
    free(b->bytes);
    return bytes;
}
