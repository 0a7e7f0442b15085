/* An unwinder must look each frame up before it can find the next. A stack that a loop takes often
 * is remembered instead as the words that the unwinder would read, with their places, and
 * recognised by loads that do not wait for each other.
 *
 * The words are compared from the inside out. A return address fixes the size of its frame, unless
 * alloca or realignment varies it; then the frame pointer does, and its saved copy is compared too.
 * So each word that matches vouches for the next place, and no stale word is ever read. */
#include "inject/record/unwind_cache.h"

#include <stdatomic.h>
#include <unwind.h>

#include "base/hash.h"

enum { GUESSES = 1 << 14, MAX_WORDS = 1 << 18 };
/* Finding the places takes the slow unwinder, which costs about as much as so many misses. */
enum { MISSES_TO_LEARN = 256 };
enum {
    FRAME_POINTER = 6,
    MAX_PUSHES = 6
}; /* of x86-64: rbp, and the registers that a callee saves */

/* The search may pass over AddressSanitizer's red zones. */
#define READS_STACK __attribute__((no_sanitize_address))

/* A remembered stack is an array of these that never changes. The first holds the base, and in
 * `place` the number of words. */
struct word {
    uint64_t value;
    uint32_t place; /* in words above the base */
    bool is_return_address;
};

static struct word remembered[MAX_WORDS];
static _Atomic size_t words_taken;
static const struct word *_Atomic guesses[GUESSES];
static _Atomic uint16_t misses[GUESSES];

static struct {
    __typeof__(_Unwind_Backtrace) *walk; /* or NULL, and then nothing is remembered */
    __typeof__(_Unwind_GetCFA) *stack_pointer;
    __typeof__(_Unwind_GetGR) *reg;
} slow;

void recall_start(void *library)
{
#ifdef __x86_64__
    if (guest_bind(library, "_Unwind_GetCFA", &slow.stack_pointer) &&
        guest_bind(library, "_Unwind_GetGR", &slow.reg))
        guest_bind(library, "_Unwind_Backtrace", &slow.walk);
#endif
    (void)library;
}

struct lesson {
    const uint64_t *base, *next, *end; /* the last two are the addresses yet to be placed */
    struct word *words;
    /* Of the frame that is being left: */
    const uint64_t *bottom, *pointer, *pointer_saved_at;
};

static void add_word(struct lesson *l, const uint64_t *place, bool is_return_address)
{
    l->words[l->words->place++] =
        (struct word){*place, (uint32_t)(place - l->base), is_return_address};
}

/* `top` is the place of the frame's return address. False if nothing that we can find fixes it. */
static READS_STACK bool fix_size(struct lesson *l, const uint64_t *top)
{
    if (l->pointer == l->base || l->pointer < l->bottom || l->pointer >= top)
        return true;
    /* Some realigned frames copy their return address, and keep their top in a place of their own.
     */
    bool is_copy =
        l->pointer + 1 < top && (uintptr_t)l->pointer % sizeof *top == 0 && l->pointer[1] == *top;
    if (is_copy || !l->pointer_saved_at)
        return false;
    add_word(l, l->pointer_saved_at, false);
    return true;
}

static READS_STACK const uint64_t *find_pushed(const uint64_t *bottom, const uint64_t *top,
                                               const void *value)
{
    for (const uint64_t *place = top - 1; place >= bottom && top - place <= MAX_PUSHES; place--)
        if (*place == (uintptr_t)value)
            return place;
    return NULL;
}

/* A signal's frame has no return address below its caller, and so ends the lesson. */
static READS_STACK _Unwind_Reason_Code enter_caller(struct _Unwind_Context *caller, void *closure)
{
    struct lesson *l = closure;
    const uint64_t *top = (const uint64_t *)slow.stack_pointer(caller) - 1;
    const uint64_t *pointer = (const uint64_t *)slow.reg(caller, FRAME_POINTER);
    if (top <= l->base && l->bottom == l->base)
        return _URC_NO_REASON; /* the walk begins below the base */
    if (top < l->bottom || top - l->base > UINT32_MAX || *top != *l->next || !fix_size(l, top))
        return _URC_END_OF_STACK;
    add_word(l, top, true);
    if (pointer != l->pointer)
        l->pointer_saved_at = find_pushed(l->bottom, top, pointer);
    l->pointer = pointer;
    l->bottom = top + 1;
    return ++l->next < l->end ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const struct word *learn(const uint64_t *base, const uint64_t *addresses, size_t count)
{
    size_t room = 1 + 2 * count, first = atomic_fetch_add(&words_taken, room);
    if (first + room > MAX_WORDS)
        return NULL;
    struct lesson l = {base, addresses, addresses + count, &remembered[first], base, base, NULL};
    l.words[0] = (struct word){(uintptr_t)base, 1, false};
    slow.walk(enter_caller, &l);
    return l.next == l.end ? l.words : NULL;
}

static size_t index_of(const uint64_t *base, uint32_t hint)
{
    return hash_word((uintptr_t)base << 16, hint) % GUESSES;
}

size_t recall_stack(const uint64_t *base, uint32_t hint, uint64_t *addresses)
{
    /* Acquire pairs with the store in recall_note(). */
    const struct word *words =
        atomic_load_explicit(&guesses[index_of(base, hint)], memory_order_acquire);
    if (!words || words->value != (uintptr_t)base)
        return 0;
    size_t count = 0;
    for (const struct word *word = words + 1; word < words + words->place; word++) {
        if (base[word->place] != word->value)
            return 0;
        addresses[count] = word->value;
        count += word->is_return_address;
    }
    return count;
}

void recall_note(const uint64_t *base, uint32_t hint, const uint64_t *addresses, size_t count)
{
    size_t index = index_of(base, hint);
    bool is_due = slow.walk && count && ++misses[index] % MISSES_TO_LEARN == 0;
    const struct word *words = is_due ? learn(base, addresses, count) : NULL;
    if (words)
        guesses[index] = words;
}
