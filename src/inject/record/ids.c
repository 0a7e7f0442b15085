/* Gives each distinct stack, name and shape one id, so that it is written once. The table has a
 * fixed size and no lock; an id is a slot's number. What finds no slot gets a new id each time. */
#include "inject/record/ids.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "inject/record/log.h"

enum { SLOTS = 1 << 19, MAX_PROBES = 32 };

static _Atomic uint64_t keys[SLOTS];
static _Atomic bool owed[SLOTS + 1], any_owed; /* by id: its definition was dropped */
static _Atomic uint32_t overflowed;
static uint64_t epoch;

/* Returns the key's slot plus one, or 0 if it has none. */
static uint32_t find(uint64_t key, bool may_add, bool *is_new)
{
    key = (key + epoch) | UINT64_C(1) << 63; /* 0 marks a free slot */
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t slot = (uint32_t)(key + probe) & (SLOTS - 1);
        uint64_t there = atomic_load_explicit(&keys[slot], memory_order_relaxed);
        if (!there && !may_add)
            break;
        *is_new = !there && atomic_compare_exchange_strong(&keys[slot], &there, key);
        if (*is_new || there == key)
            return slot + 1;
    }
    return 0;
}

uint32_t log_id(uint64_t key, bool *is_new)
{
    uint32_t id = find(key, true, is_new);
    *is_new |= !id || (atomic_load_explicit(&any_owed, memory_order_relaxed) && owed[id]);
    return id ? id : SLOTS + ++overflowed;
}

void log_defined(uint32_t id, bool has_room)
{
    if (!has_room)
        any_owed = true;
    if (id <= SLOTS && any_owed)
        owed[id] = !has_room;
}

bool log_knows(uint64_t key)
{
    return find(key, false, &(bool){false});
}

uint32_t log_name(const char *text)
{
    if (!text)
        return 0;
    bool is_new;
    struct id_record name = {log_id(hash_bytes(RECORD_NAME, text, strlen(text)), &is_new)};
    if (is_new)
        log_defined(name.id, log_texts(RECORD_NAME, 0, &name, sizeof name, text, NULL));
    return name.id;
}

/* Writing zeros would copy every page of the table; changing all keys costs nothing. */
void log_forget_ids(void)
{
    epoch++;
}
