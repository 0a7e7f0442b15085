/* An entry is one word, so it is always whole. Of two threads that change it at once, one loses its
 * change, and makes it again at its next launch. The rest of its slot only saves time. */
#include "inject/record/statements.h"
#include "inject/record/hot_path.h"

#include <stdatomic.h>
#include <stddef.h>

#include "base/macros.h"

enum { SLOTS = 1 << 16, MAX_PROBES = 8 };

/* From the highest bits down, an entry holds a tag, which is never 0, a stack and a count. */
enum { COUNT_BITS = 2, STACK_BITS = 32, TAG_SHIFT = STACK_BITS + COUNT_BITS };
_Static_assert(MIN_TIMED_RUNS < 1 << COUNT_BITS, "the count fits its bits");

struct slot {
    _Atomic uint64_t entry;
    struct slot *_Atomic next;
    struct launch_memo memo;
};

/* No slot lies in two cache lines. */
static _Alignas(sizeof(struct slot)) struct slot slots[SLOTS];

static uint64_t tag_of(uint64_t key)
{
    return key >> TAG_SHIFT | 1;
}

static uint32_t stack_of(uint64_t entry)
{
    return (uint32_t)(entry >> COUNT_BITS);
}

static uint32_t count_of(uint64_t entry)
{
    return entry % (1 << COUNT_BITS);
}

/* The key's slot, or a free one, with what it holds. NULL if there is neither. */
static struct slot *slot_of(uint64_t key, uint64_t *entry)
{
    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        struct slot *slot = &slots[(key + probe) % SLOTS];

        *entry = atomic_load_explicit(&slot->entry, memory_order_relaxed);
        if (!*entry || *entry >> TAG_SHIFT == tag_of(key))
            return slot;
    }
    return NULL;
}

static void follow(struct slot *slot)
{
    static THREAD_LOCAL struct slot *previous;

    if (previous && atomic_load_explicit(&previous->next, memory_order_relaxed) != slot)
        atomic_store_explicit(&previous->next, slot, memory_order_relaxed);
    previous = slot;

    /* The layout is read once the driver has taken the launch. */
    __builtin_prefetch(atomic_load_explicit(&slot->memo.layout, memory_order_relaxed));
    __builtin_prefetch(atomic_load_explicit(&slot->next, memory_order_relaxed));
}

struct statement statement_find(uint64_t key)
{
    uint64_t entry;
    struct slot *slot = slot_of(key, &entry);
    if (!slot)
        return (struct statement){0};

    follow(slot);
    return (struct statement){stack_of(entry), count_of(entry) == MIN_TIMED_RUNS, &slot->memo};
}

APART void statement_note_timed(uint64_t key, uint32_t stack)
{
    uint64_t entry;
    struct slot *slot = slot_of(key, &entry);
    if (!slot)
        return;

    uint64_t count = count_of(entry);
    if (count < MIN_TIMED_RUNS)
        count++;
    if (entry && stack_of(entry) != stack)
        stack = 0;

    uint64_t changed = tag_of(key) << TAG_SHIFT | (uint64_t)stack << COUNT_BITS | count;
    if (changed != entry)
        atomic_store_explicit(&slot->entry, changed, memory_order_relaxed);
}
