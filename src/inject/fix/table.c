/* Chains in a fixed number of buckets. */
#include "inject/fix/table.h"

#include "base/hash.h"

#define BUCKETS(table) (sizeof(table)->buckets / sizeof *(table)->buckets)

static struct entry **link_to(struct table *table, uintptr_t key)
{
    struct entry **link = &table->buckets[hash_word(0, key) % BUCKETS(table)];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

void *table_find(struct table *table, uintptr_t key)
{
    return *link_to(table, key);
}

void *table_put(struct table *table, struct entry *entry)
{
    struct entry **link = link_to(table, entry->key), *before = *link;
    entry->next = before ? before->next : NULL;
    *link = entry;
    return before;
}

void *table_take(struct table *table, uintptr_t key)
{
    struct entry **link = link_to(table, key), *entry = *link;
    if (entry)
        *link = entry->next;
    return entry;
}

void table_sweep(struct table *table, bool (*drop)(void *entry, void *closure), void *closure)
{
    for (size_t i = 0; i < BUCKETS(table); i++) {
        for (struct entry **link = &table->buckets[i]; *link;) {
            struct entry *next = (*link)->next;
            if (drop(*link, closure))
                *link = next;
            else
                link = &(*link)->next;
        }
    }
}
