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
#include "inject/record/loader_walks.h"

enum { CACHE_SLOTS = 1 << 15, POOL_BYTES = 1 << 22 };

/* A hint may come with a few different stacks. Trying more costs as much as unwinding. */
enum { ENTRIES_PER_SLOT = 4 };

/* Making an entry takes the slow unwinder, which costs about as much as so many misses. A slot gets
 * its next one after twice as many, so stacks that cannot be cached waste little. */
enum { MISSES_FOR_ENTRY = 16 };

/* A word fits in 8 bytes, so that a deep stack takes few cache lines. Linux hands out no higher
 * address unless it is asked to. */
enum { ADDRESS_BITS = 47, OFFSET_BITS = 16 };

/* A frame takes a return address, and seldom more than a saved frame pointer besides. */
enum { MAX_WORDS = 256 };

/* Of x86-64: DWARF's number for rbp, and how many registers a callee may have to save. */
enum { FRAME_POINTER_REGISTER = 6, MAX_SAVED_REGISTERS = 6 };

/* Searching a frame may pass over AddressSanitizer's red zones. */
#define READS_STACK __attribute__((no_sanitize_address))

struct stack_word {
    uint64_t value : ADDRESS_BITS;
    uint64_t is_return_address : 1;
    uint64_t offset : OFFSET_BITS; /* in words above the base */
};

/* It never changes once it is in a slot, and is never freed. */
struct entry {
    const struct entry *older; /* of the same slot, or NULL */
    const uint64_t *base;
    uint64_t hint;
    uint32_t older_count, word_count;
    struct stack_word words[];
};

static const struct entry *_Atomic slots[CACHE_SLOTS];
static _Atomic uint32_t misses[CACHE_SLOTS];

static _Alignas(struct entry) char pool[POOL_BYTES];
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
    const uint64_t *base;
    struct stack_word words[MAX_WORDS];
    uint32_t word_count;

    const uint64_t *addresses; /* those that the walk has yet to find */
    size_t addresses_left;

    /* Of the frame that is being left: */
    const uint64_t *bottom;
    const uint64_t *frame_pointer;
    const uint64_t *saved_frame_pointer; /* where a callee has pushed it, or NULL if unknown */
    const uint64_t *realigned_pointer;   /* its frame pointer if it is realigned, else NULL */
};

/* False if it does not fit. */
static READS_STACK bool add_word(struct walk *walk, const uint64_t *place, bool is_return_address)
{
    uint64_t offset = (uint64_t)(place - walk->base);
    if (*place >> ADDRESS_BITS || offset >> OFFSET_BITS || walk->word_count == MAX_WORDS)
        return false;

    walk->words[walk->word_count++] = (struct stack_word){
        .value = *place,
        .is_return_address = is_return_address,
        .offset = offset,
    };
    return true;
}

/* A realigned frame, as cuBLAS has them, may keep its caller's stack pointer among the registers
 * that it pushes below its frame pointer. Each word that could be that one joins the entry. */
static READS_STACK bool add_saved_top(struct walk *walk, const uint64_t *top)
{
    const uint64_t *pointer = walk->frame_pointer;
    bool is_found = false;

    for (ptrdiff_t i = 1; i <= MAX_SAVED_REGISTERS && i <= pointer - walk->bottom; i++) {
        if (pointer[-i] != (uintptr_t)(top + 1))
            continue;

        if (!add_word(walk, pointer - i, false))
            return false;
        is_found = true;
    }
    return is_found;
}

/* A frame with a frame pointer may vary in size, so the saved pointer joins the entry. False if no
 * word that we can find fixes the size. */
static READS_STACK bool fix_frame_size(struct walk *walk, const uint64_t *top)
{
    const uint64_t *pointer = walk->frame_pointer;

    bool has_frame_pointer = pointer >= walk->bottom && pointer < top;
    if (!has_frame_pointer || pointer == walk->base)
        return true;

    if (!walk->saved_frame_pointer || !add_word(walk, walk->saved_frame_pointer, false))
        return false;

    /* Such a frame is known by a copy of its return address above the frame pointer. */
    bool is_aligned = (uintptr_t)pointer % sizeof *pointer == 0;
    bool has_copied_return = is_aligned && pointer + 1 < top && pointer[1] == *top;
    if (!has_copied_return)
        return true;

    if (!add_saved_top(walk, top))
        return false;
    walk->realigned_pointer = pointer;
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
    const uint64_t *base = walk->base;
    const uint64_t *top = (const uint64_t *)slow.get_stack_pointer(caller) - 1;
    const uint64_t *callers_pointer =
        (const uint64_t *)slow.get_register(caller, FRAME_POINTER_REGISTER);

    /* The walk begins in this file, below the base. */
    if (top <= base && walk->bottom == base)
        return _URC_NO_REASON;

    /* A signal's frame has no return address below its caller, and so ends the walk here. */
    bool is_in_reach = top >= walk->bottom && top - base < 1 << OFFSET_BITS;
    if (!is_in_reach || *top != *walk->addresses)
        return _URC_END_OF_STACK;
    walk->realigned_pointer = NULL;
    if (!fix_frame_size(walk, top) || !add_word(walk, top, true))
        return _URC_END_OF_STACK;

    if (walk->realigned_pointer && *walk->realigned_pointer == (uintptr_t)callers_pointer)
        walk->saved_frame_pointer = walk->realigned_pointer;
    else if (callers_pointer != walk->frame_pointer)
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
static struct entry *make_entry(const uint64_t *base, const uint64_t *addresses, size_t count)
{
    struct walk walk = {
        .base = base,
        .addresses = addresses,
        .addresses_left = count,
        .bottom = base,
        .frame_pointer = base,
    };
    loader_walk_begin();
    slow.walk(add_frame, &walk);
    loader_walk_end();
    if (walk.addresses_left > 0)
        return NULL;

    size_t word_bytes = walk.word_count * sizeof *walk.words;
    size_t bytes = sizeof(struct entry) + word_bytes;
    size_t offset = atomic_fetch_add(&pool_used_bytes, bytes);
    if (offset + bytes > sizeof pool)
        return NULL;

    struct entry *entry = (struct entry *)(pool + offset);
    *entry = (struct entry){.base = base, .word_count = walk.word_count};
    memcpy(entry->words, walk.words, word_bytes);
    return entry;
}

static size_t slot_of(const uint64_t *base, uint64_t hint)
{
    return hash_word((uintptr_t)base, hint) % CACHE_SLOTS;
}

/* Returns how many addresses it stored, or 0 if the thread's stack is not the entry's. */
static READS_STACK size_t match(const struct entry *entry, uint64_t *addresses)
{
    const uint64_t *base = entry->base;
    size_t count = 0;

    for (uint32_t i = 0, words = entry->word_count; i < words; i++) {
        struct stack_word word = entry->words[i];
        if (base[word.offset] != word.value)
            return 0;

        if (word.is_return_address)
            addresses[count++] = word.value;
    }
    return count;
}

size_t unwind_cache_find(const uint64_t *base, uint64_t hint, uint64_t *addresses)
{
    /* Acquire pairs with the store in unwind_cache_note_miss(). */
    const struct entry *entry =
        atomic_load_explicit(&slots[slot_of(base, hint)], memory_order_acquire);

    for (; entry; entry = entry->older) {
        if (entry->base != base || entry->hint != hint)
            continue;

        size_t count = match(entry, addresses);
        if (count > 0)
            return count;
    }
    return 0;
}

void unwind_cache_note_miss(const uint64_t *base, uint64_t hint, const uint64_t *addresses,
                            size_t count)
{
    size_t slot = slot_of(base, hint);
    uint32_t missed = ++misses[slot];

    bool is_due = missed >= MISSES_FOR_ENTRY && (missed & (missed - 1)) == 0;
    if (!slow.walk || !is_due || pool_used_bytes >= sizeof pool)
        return;

    struct entry *entry = make_entry(base, addresses, count);
    if (!entry)
        return;
    entry->hint = hint;

    /* A full slot starts afresh. Of two threads that race here, one loses its entry. */
    const struct entry *older = slots[slot];
    if (older && older->older_count + 1 < ENTRIES_PER_SLOT) {
        entry->older = older;
        entry->older_count = older->older_count + 1;
    }
    slots[slot] = entry;
}
