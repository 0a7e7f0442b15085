/* An unwinder must look each frame up before it can find the next. A stack that a loop takes often
 * is cached instead as the words that the unwinder would read, with their offsets from the base.
 * It is then recognised by loads that do not wait for each other.
 *
 * The words are compared from the innermost frame outwards. A return address fixes the size of its
 * frame, unless alloca or realignment varies that; then the frame pointer does, and its saved copy
 * is compared too. So each match proves that the next offset is right, and no stale word is read.
 */
#include "inject/record/unwind_cache.h"

#include <stdatomic.h>
#include <unwind.h>

#include "base/hash.h"
#include "inject/common/guest.h"

enum { CACHE_SLOTS = 1 << 14, POOL_WORDS = 1 << 18 };

/* Making an entry takes the slow unwinder, which costs about as much as so many misses. */
enum { MISSES_PER_ENTRY = 256 };

/* Of x86-64: DWARF's number for rbp, and how many registers a callee may have to save. */
enum { FRAME_POINTER_REGISTER = 6, MAX_SAVED_REGISTERS = 6 };

/* Searching a frame may pass over AddressSanitizer's red zones. */
#define READS_STACK __attribute__((no_sanitize_address))

struct stack_word {
    uint64_t value;
    uint32_t offset; /* in words above the base */
    bool is_return_address;
};

/* It never changes once it is in a slot, and is never freed. */
struct entry {
    const uint64_t *base;
    size_t word_count;
    struct stack_word words[];
};

static const struct entry *_Atomic slots[CACHE_SLOTS];
static _Atomic uint16_t misses[CACHE_SLOTS];

static _Alignas(struct entry) char pool[POOL_WORDS * sizeof(struct stack_word)];
static _Atomic size_t pool_used_bytes;

/* The slow unwinder, which tells each frame's registers. If `walk` is NULL, nothing is cached. */
static struct {
    __typeof__(_Unwind_Backtrace) *walk;
    __typeof__(_Unwind_GetCFA) *get_stack_pointer;
    __typeof__(_Unwind_GetGR) *get_register;
} slow;

void unwind_cache_start(void *libunwind)
{
#ifdef __x86_64__
    if (guest_bind(libunwind, "_Unwind_GetCFA", &slow.get_stack_pointer) &&
        guest_bind(libunwind, "_Unwind_GetGR", &slow.get_register))
        guest_bind(libunwind, "_Unwind_Backtrace", &slow.walk);
#else
    (void)libunwind;
#endif
}

/* The making of an entry. A frame reaches from its `bottom` up to its `top`, where its return
 * address lies. */
struct walk {
    struct entry *entry;
    const uint64_t *addresses; /* those that the walk has yet to find */
    size_t addresses_left;

    /* Of the frame that is being left: */
    const uint64_t *bottom;
    const uint64_t *frame_pointer;
    const uint64_t *saved_frame_pointer; /* where a callee has pushed it, or NULL if unknown */
};

static void add_word(struct entry *entry, const uint64_t *place, bool is_return_address)
{
    entry->words[entry->word_count++] = (struct stack_word){
        .value = *place,
        .offset = (uint32_t)(place - entry->base),
        .is_return_address = is_return_address,
    };
}

/* A frame with a frame pointer may vary in size, so the saved pointer joins the entry. False if no
 * word that we can find fixes the size. */
static READS_STACK bool fix_frame_size(struct walk *walk, const uint64_t *top)
{
    const uint64_t *pointer = walk->frame_pointer;

    bool has_frame_pointer = pointer >= walk->bottom && pointer < top;
    if (!has_frame_pointer || pointer == walk->entry->base)
        return true;

    /* Some realigned frames put a copy of their return address above the frame pointer, and keep
     * their real top in a place of their own. */
    bool is_aligned = (uintptr_t)pointer % sizeof *pointer == 0;
    bool has_copied_return = is_aligned && pointer + 1 < top && pointer[1] == *top;
    if (has_copied_return || !walk->saved_frame_pointer)
        return false;

    add_word(walk->entry, walk->saved_frame_pointer, false);
    return true;
}

/* A function pushes the registers that it saves right below its return address. */
static READS_STACK const uint64_t *find_saved_register(const uint64_t *bottom, const uint64_t *top,
                                                       const void *value)
{
    for (ptrdiff_t i = 1; i <= MAX_SAVED_REGISTERS && i <= top - bottom; i++) {
        if (top[-i] == (uintptr_t)value)
            return top - i;
    }
    return NULL;
}

/* Adds the words of the frame that `caller` has called. */
static READS_STACK _Unwind_Reason_Code add_frame(struct _Unwind_Context *caller, void *closure)
{
    struct walk *walk = closure;
    const uint64_t *base = walk->entry->base;
    const uint64_t *top = (const uint64_t *)slow.get_stack_pointer(caller) - 1;
    const uint64_t *callers_pointer =
        (const uint64_t *)slow.get_register(caller, FRAME_POINTER_REGISTER);

    /* The walk begins in this file, below the base. */
    if (top <= base && walk->bottom == base)
        return _URC_NO_REASON;

    /* A signal's frame has no return address below its caller, and so ends the walk here. */
    bool is_in_reach = top >= walk->bottom && top - base <= UINT32_MAX;
    if (!is_in_reach || *top != *walk->addresses || !fix_frame_size(walk, top))
        return _URC_END_OF_STACK;
    add_word(walk->entry, top, true);

    if (callers_pointer != walk->frame_pointer)
        walk->saved_frame_pointer = find_saved_register(walk->bottom, top, callers_pointer);
    walk->frame_pointer = callers_pointer;
    walk->bottom = top + 1;

    walk->addresses++;
    walk->addresses_left--;
    if (walk->addresses_left == 0)
        return _URC_END_OF_STACK;
    return _URC_NO_REASON;
}

/* NULL if the pool is used up, or if this stack cannot be recognised safely. */
static const struct entry *make_entry(const uint64_t *base, const uint64_t *addresses, size_t count)
{
    /* A frame takes a return address, and at most one saved frame pointer. */
    size_t bytes = sizeof(struct entry) + 2 * count * sizeof(struct stack_word);
    size_t offset = atomic_fetch_add(&pool_used_bytes, bytes);
    if (offset + bytes > sizeof pool)
        return NULL;

    struct entry *entry = (struct entry *)(pool + offset);
    entry->base = base;

    struct walk walk = {
        .entry = entry,
        .addresses = addresses,
        .addresses_left = count,
        .bottom = base,
        .frame_pointer = base,
    };
    slow.walk(add_frame, &walk);

    if (walk.addresses_left > 0)
        return NULL;
    return entry;
}

static size_t slot_of(const uint64_t *base, uint32_t hint)
{
    return hash_word((uintptr_t)base << 16, hint) % CACHE_SLOTS;
}

size_t unwind_cache_find(const uint64_t *base, uint32_t hint, uint64_t *addresses)
{
    /* Acquire pairs with the store in unwind_cache_note_miss(). */
    const struct entry *entry =
        atomic_load_explicit(&slots[slot_of(base, hint)], memory_order_acquire);
    if (!entry || entry->base != base)
        return 0;

    const struct stack_word *end = entry->words + entry->word_count;
    size_t count = 0;

    for (const struct stack_word *word = entry->words; word < end; word++) {
        if (base[word->offset] != word->value)
            return 0;
        if (word->is_return_address)
            addresses[count++] = word->value;
    }
    return count;
}

void unwind_cache_note_miss(const uint64_t *base, uint32_t hint, const uint64_t *addresses,
                            size_t count)
{
    size_t slot = slot_of(base, hint);
    if (!slow.walk || ++misses[slot] % MISSES_PER_ENTRY != 0)
        return;

    const struct entry *entry = make_entry(base, addresses, count);
    if (entry)
        slots[slot] = entry;
}
