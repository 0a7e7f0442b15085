/* A block of data inside the page. What is written to it is deflated, and stored in a <script>
 * element as base64, so that the HTML parser never sees a name from a trace. */
#ifndef WHYWAIT_REPORT_TIMELINE_BLOCK_H
#define WHYWAIT_REPORT_TIMELINE_BLOCK_H

#include <stdint.h>
#include <stdio.h>

struct block {
    FILE *content; /* write here, between block_open() and block_close() */
    char *bytes;
    size_t length;
};

void block_open(struct block *b);

/* Appends a zigzag varint: the sign in the lowest bit, then seven bits to a byte, the lowest first.
 * Numbers.next() in page/data.js reads it. */
void block_number(struct block *b, int64_t number);

/* Writes the element to the page, frees the block, and returns the bytes of the element's text. Its
 * id must need no escaping. */
size_t block_close(struct block *b, FILE *page, const char *id_format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
