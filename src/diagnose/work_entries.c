/* Sums up the entries of slices and ranks. Demangling is slow, so it is left for the very end. */
#include "diagnose/work_entries.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "symbols/kernel_name.h"

const char *const work_class_names[WORK_CLASS_COUNT] = {"compute", "transfer", "communication"};

static uint64_t key_of(const struct work_entry *entry)
{
    return hash_text(hash_word(entry->site_key, entry->class), entry->name);
}

static void add_entry(struct work_entry *sum, struct work_entry more)
{
    sum->ns += more.ns;
    sum->count += more.count;
    sum->size += more.size;
    sum->run_ns += more.run_ns;
    sum->longest_ns = max64(sum->longest_ns, more.longest_ns);

    location_keep_first(&sum->site, more.site);
    free(more.name);
}

void work_entries_merge(work_entries *whole, work_entries *part)
{
    struct map index = {0};

    for (uint32_t i = 0; i < whole->count; i++)
        map_set(&index, key_of(&whole->at[i]), i);

    for (uint32_t i = 0; i < part->count; i++) {
        uint64_t key = key_of(&part->at[i]);
        uint32_t same = map_get(&index, key);

        if (same == NONE)
            map_set(&index, key, VEC_PUSH(whole, part->at[i]));
        else
            add_entry(&whole->at[same], part->at[i]);
    }

    part->count = 0;
    map_free(&index);
}

static int compare_entries(const void *left, const void *right)
{
    const struct work_entry *a = left, *b = right;

    if (a->ns != b->ns)
        return compare64(b->ns, a->ns);
    if (a->site_key != b->site_key)
        return compare64((int64_t)a->site_key, (int64_t)b->site_key);
    return strcmp(a->name, b->name);
}

void work_entries_finish(work_entries *entries, int64_t gpus)
{
    work_entries named = {0};

    for (uint32_t i = 0; i < entries->count; i++) {
        char *recorded = entries->at[i].name;

        entries->at[i].name = kernel_name(recorded);
        free(recorded);
    }
    work_entries_merge(&named, entries);
    free(entries->at);

    for (uint32_t i = 0; i < named.count; i++)
        named.at[i].ns /= gpus;
    VEC_SORT(&named, compare_entries);
    *entries = named;
}

void work_entries_free(work_entries *entries)
{
    for (uint32_t i = 0; i < entries->count; i++) {
        free(entries->at[i].name);
        location_free(&entries->at[i].site);
    }
    free(entries->at);
}
