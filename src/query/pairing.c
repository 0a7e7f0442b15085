/* A pass sorts the offers of either run, and walks both lists at once. */
#include "query/pairing.h"

#include <stdlib.h>

#include "base/hash.h"

struct pairing pairing_new(uint32_t old_items, uint32_t new_items)
{
    return (struct pairing){.partner = {new_indices(old_items), new_indices(new_items)}};
}

void pairing_free(struct pairing *p)
{
    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        free(p->partner[run]);
        free(p->offers[run].at);
    }
}

void pairing_offer(struct pairing *p, enum which_run run, uint32_t item, uint64_t key,
                   uint32_t line)
{
    if (p->partner[run][item] == NONE)
        VEC_PUSH(&p->offers[run], (struct offer){key, line, item});
}

static int compare_offers(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return compare64(a->line, b->line);
}

void pairing_match(struct pairing *p)
{
    VEC_SORT(&p->offers[OLD], compare_offers);
    VEC_SORT(&p->offers[NEW], compare_offers);

    for (uint32_t i = 0, j = 0; i < p->offers[OLD].count && j < p->offers[NEW].count;) {
        struct offer was = p->offers[OLD].at[i];
        struct offer now = p->offers[NEW].at[j];

        if (was.key == now.key) {
            p->partner[OLD][was.item] = now.item;
            p->partner[NEW][now.item] = was.item;
        }
        i += was.key <= now.key;
        j += now.key <= was.key;
    }

    p->offers[OLD].count = p->offers[NEW].count = 0;
}

uint64_t hash_until(uint64_t key, const char *text, char stop)
{
    for (; text && *text && *text != stop; text++)
        if (*text != ' ' && *text != '\t')
            key = hash_word(key, (unsigned char)*text);
    return hash_word(key, 0);
}

uint64_t hash_without_blanks(uint64_t key, const char *text)
{
    return hash_until(key, text, '\0');
}
