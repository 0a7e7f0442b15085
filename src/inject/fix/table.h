/* A hash table of entries that carry their own links, so that adding one cannot fail. The caller
 * locks. All zero is empty. */
#ifndef WHYWAIT_INJECT_FIX_TABLE_H
#define WHYWAIT_INJECT_FIX_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* The first member of what is stored. */
struct entry {
    struct entry *next;
    uintptr_t key;
};

enum { TABLE_BUCKETS = 1 << 14 };

struct table {
    struct entry *buckets[TABLE_BUCKETS];
};

void *table_find(struct table *table, uintptr_t key);

/* Both return the entry that had the key, or NULL. */
void *table_put(struct table *table, struct entry *entry);
void *table_take(struct table *table, uintptr_t key);

/* Takes out each entry for which `drop` returns true; `drop` may free it then. */
void table_sweep(struct table *table, bool (*drop)(void *entry, void *closure), void *closure);

#endif
