/* A block is a row of sequences. Each has a token, some literal bytes, and then a match: the
 * distance back to earlier output that is to be repeated. The last sequence has no match. */
#include "inject/common/lz4.h"

enum {
    NIBBLE_BITS = 4,
    FULL_NIBBLE = 15,
    MIN_MATCH_BYTES = 4,
};

/* A length starts as a nibble of the token. If that is full, bytes are added while they are. */
static size_t read_length(struct span block, size_t *at, size_t nibble)
{
    size_t length = nibble;
    bool continues = nibble == FULL_NIBBLE;

    while (continues && *at < block.bytes) {
        unsigned char byte = block.at[(*at)++];
        length += byte;
        continues = byte == UINT8_MAX;
    }
    return length;
}

size_t lz4_decompress(unsigned char *to, size_t capacity, struct span block)
{
    size_t written = 0;
    size_t at = 0;

    while (at < block.bytes) {
        unsigned token = block.at[at++];

        size_t literals = read_length(block, &at, token >> NIBBLE_BITS);
        if (literals > capacity - written || !span_read(block, at, to + written, literals))
            break;
        at += literals;
        written += literals;

        uint16_t distance;
        if (!span_read(block, at, &distance, sizeof distance))
            break;
        at += sizeof distance;

        size_t match = read_length(block, &at, token & FULL_NIBBLE) + MIN_MATCH_BYTES;
        if (distance == 0 || distance > written || match > capacity - written)
            break;

        /* Byte by byte, since a match may overlap its own output. */
        for (size_t i = written; i < written + match; i++)
            to[i] = to[i - distance];
        written += match;
    }
    return written;
}
