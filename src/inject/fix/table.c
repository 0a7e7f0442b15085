/* Chains in a fixed number of buckets. No two entries have the same key. */
#include "inject/fix/table.h"

#include "base/hash.h"

/* The link that points to the key's entry, or else the NULL at the end of its chain. */
static struct entry **link_to(struct table *table, uintptr_t key)
{
    struct entry **link = &table->buckets[hash_word(0, key) % TABLE_BUCKETS];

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
    struct entry **link = link_to(table, entry->key);
    struct entry *replaced = *link;

    entry->next = replaced ? replaced->next : NULL;
    *link = entry;
    return replaced;
}

void *table_take(struct table *table, uintptr_t key)
{
    struct entry **link = link_to(table, key);
    struct entry *entry = *link;

    if (entry)
        *link = entry->next;
    return entry;
}

void table_sweep(struct table *table, bool (*drop)(void *entry, void *closure), void *closure)
{
    for (size_t i = 0; i < TABLE_BUCKETS; i++) {
        struct entry **link = &table->buckets[i];

        while (*link) {
            struct entry *next = (*link)->next; /* before `drop` frees the entry */
            if (drop(*link, closure))
                *link = next;
            else
                link = &(*link)->next;
        }
    }
}
