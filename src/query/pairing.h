/* Pairs the items of two runs, such as findings or lines, in passes. In each pass the items are
 * offered with a key, and those that are still single are paired where their keys are equal. */
#ifndef WHYWAIT_QUERY_PAIRING_H
#define WHYWAIT_QUERY_PAIRING_H

#include "base/alloc.h"

enum which_run { OLD, NEW, RUN_COUNT };

struct offer {
    uint64_t key;
    uint32_t line, item;
};

struct pairing {
    uint32_t *partner[RUN_COUNT]; /* by item: its index in the other run, or NONE */
    VEC(struct offer) offers[RUN_COUNT];
};

struct pairing pairing_new(uint32_t old_items, uint32_t new_items);
void pairing_free(struct pairing *p);

/* An item that has a partner is ignored. */
void pairing_offer(struct pairing *p, enum which_run run, uint32_t item, uint64_t key,
                   uint32_t line);
/* Ends a pass. Items with one key are paired in the order of their lines. */
void pairing_match(struct pairing *p);

/* For keys. The text may be NULL, and its blanks do not count, so that formatting changes nothing.
 */
uint64_t hash_without_blanks(uint64_t key, const char *text);
/* The same, up to the character `stop`. */
uint64_t hash_until(uint64_t key, const char *text, char stop);

#endif
