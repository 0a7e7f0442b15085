/* A kernel that has lost its slot to another is recorded once more, which does no harm. Nor does a
 * new kernel that has the handle of an old one: its load takes time, and is recorded for that. */
#include "inject/record/repeats.h"

#include <stdatomic.h>

#include "base/hash.h"

enum { PREPARED_SLOTS = 1 << 10 };

bool kernel_was_prepared(uint64_t kernel, uint32_t context)
{
    static _Atomic uint64_t prepared[PREPARED_SLOTS];

    uint64_t key = hash_word(hash_word(context, kernel), 1);
    _Atomic uint64_t *slot = &prepared[key % PREPARED_SLOTS];
    if (atomic_load_explicit(slot, memory_order_relaxed) == key)
        return true;

    atomic_store_explicit(slot, key, memory_order_relaxed);
    return false;
}
