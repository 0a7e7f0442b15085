/* A hash table of keys, with a fixed size and no lock. An id is its slot's number plus one. A key
 * that finds no slot gets a fresh id each time, so a full table makes the trace larger, not wrong.
 */
#include "inject/record/ids.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "inject/record/hot_path.h"
#include "inject/record/log.h"

enum { SLOTS = 1 << 19, MAX_PROBES = 32 };

#define SLOT_IS_TAKEN (UINT64_C(1) << 63) /* set in each stored key, since 0 marks a free slot */
#define ID_MASK (2 * (uint64_t)SLOTS - 1) /* the bits of an id that has a slot */

static _Atomic uint64_t keys[SLOTS];
static _Atomic uint32_t ids_without_slot;
static uint64_t generation; /* added to each key, above the bits of an id */

static _Atomic bool definition_dropped[SLOTS + 1]; /* by id */
static _Atomic bool any_definition_dropped;        /* spares the usual case a cache miss */

/* Returns the key's id, or 0 if it has no slot. With `is_new` NULL, it adds nothing. */
static inline uint32_t find(uint64_t key, bool *is_new)
{
    key = (key + generation) | SLOT_IS_TAKEN;

    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t slot = (uint32_t)(key + probe) % SLOTS;
        uint64_t stored = atomic_load_explicit(&keys[slot], memory_order_relaxed);

        if (stored == 0) {
            if (!is_new)
                return 0;

            /* If another thread wins the slot, `stored` becomes its key, which may be ours too. */
            if (atomic_compare_exchange_strong(&keys[slot], &stored, key)) {
                *is_new = true;
                return slot + 1;
            }
        }
        if (stored == key)
            return slot + 1;
    }
    return 0;
}

APART uint32_t id_for(uint64_t key, bool *needs_definition)
{
    *needs_definition = false;

    uint32_t id = find(key, needs_definition);
    if (id == 0) {
        *needs_definition = true;
        return SLOTS + ++ids_without_slot;
    }

    if (atomic_load_explicit(&any_definition_dropped, memory_order_relaxed) &&
        definition_dropped[id])
        *needs_definition = true;
    return id;
}

/* A memo is the key, with the id in place of its lowest bits. The other 44 are enough to tell it
 * from the one key that it is compared with. */
uint32_t id_with_memo(uint64_t key, id_memo *memo, bool *needs_definition)
{
    uint64_t upper = (key + generation) & ~ID_MASK;
    uint64_t known = atomic_load_explicit(memo, memory_order_relaxed);
    uint32_t id = known & ID_MASK;

    bool is_same_key = id && known - id == upper;
    if (is_same_key && !atomic_load_explicit(&any_definition_dropped, memory_order_relaxed)) {
        *needs_definition = false;
        return id;
    }

    id = id_for(key, needs_definition);
    if (id <= SLOTS)
        atomic_store_explicit(memo, upper | id, memory_order_relaxed);
    return id;
}

void id_note_definition(uint32_t id, bool was_logged)
{
    if (!was_logged)
        any_definition_dropped = true;

    if (id <= SLOTS && any_definition_dropped)
        definition_dropped[id] = !was_logged;
}

APART uint32_t id_for_name(const char *text)
{
    if (!text)
        return 0;

    bool needs_definition;
    uint32_t id = id_for(hash_text(RECORD_NAME, text), &needs_definition);

    if (needs_definition) {
        struct id_record name = {.id = id};
        id_note_definition(id, log_texts(RECORD_NAME, 0, &name, sizeof name, text, NULL));
    }
    return id;
}

bool ids_add(uint64_t key)
{
    bool is_new;

    id_for(key, &is_new);
    return is_new;
}

bool ids_contain(uint64_t key)
{
    return find(key, NULL) != 0;
}

/* Writing zeros would copy every page of the table. Changing all keys costs nothing. */
void ids_forget(void)
{
    generation += ID_MASK + 1;
}
