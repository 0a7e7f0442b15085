/* Data inside the page. What is written to a block is deflated, and lands in an element as base64,
 * so that no text of the user's is ever seen by the HTML parser. */
#ifndef WHYWAIT_REPORT_TIMELINE_BLOCK_H
#define WHYWAIT_REPORT_TIMELINE_BLOCK_H

#include <stdint.h>
#include <stdio.h>

struct block {
    FILE *content;
    char *bytes;
    size_t length;
};

void block_open(struct block *b);
/* The sign in the lowest bit, then seven bits to a byte, the lowest first. */
void block_number(struct block *b, int64_t number);
/* Writes the element, whose id must need no escaping, and frees the block. */
void block_close(struct block *b, FILE *page, const char *id, ...)
    __attribute__((format(printf, 3, 4)));

#endif
