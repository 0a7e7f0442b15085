/* libunwind's cached unwinder is some fifteen times as fast as glibc's, but it must still look up
 * each frame before it can find the next. So a stack that a loop takes often is remembered with the
 * place of each return address, and recognised by loads that do not wait for each other.
 *
 * That is exact. From the same base, a return address fixes the size of its frame, and so the place
 * of the next. Where alloca varies a frame, the same holds from the outermost frame inwards. */
#include "record/unwind.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unwind.h>

#include "base/hash.h"
#include "record/log.h"

enum { GUESSES = 1 << 14, MOST_REMEMBERED = 1 << 18 };
/* Finding the places takes the slow unwinder, which costs about as much as so many misses. */
enum { MISSES_TO_LEARN = 256 };

/* A remembered stack is an array of these that never changes. The first stands for unwind_here():
 * its place is the base. One with no place ends it. */
struct word {
    const uint64_t *place;
    uint64_t address;
};

static struct word remembered[MOST_REMEMBERED];
static _Atomic size_t remembered_count;
static const struct word *_Atomic guesses[GUESSES];
static _Atomic uint16_t misses[GUESSES];

static int (*unwind)(void **addresses, int most) = backtrace;
static struct {
    __typeof__(_Unwind_Backtrace) *walk; /* or NULL, and then nothing is remembered */
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetCFA) *stack_pointer;
} slow;

/* RTLD_LOCAL matters: in the global scope libunwind takes over the program's C++ exceptions. */
static void *open_libunwind(void)
{
    static const char name[] = "libunwind.so.8";
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    Dl_info self;
    if (library || !dladdr(&unwind, &self) || !strrchr(self.dli_fname, '/'))
        return library;
    char bundled[PATH_MAX]; /* the tarball carries one */
    int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    snprintf(bundled, sizeof bundled, "%.*s/bundled/%s", folder, self.dli_fname, name);
    return dlopen(bundled, RTLD_NOW | RTLD_LOCAL);
}

void unwind_start(void)
{
    /* libunwind cleans up after a thread later than ThreadSanitizer, and then crashes in it. */
    void (*sanitizer)(void);
    if (guest_bind(RTLD_DEFAULT, "__tsan_init", &sanitizer))
        return;
    void *library = open_libunwind();
    if (!library || !guest_bind(library, "unw_backtrace", &unwind)) {
        dlerror();
        unwind = backtrace;
        log_notice(0, "libunwind is missing, so each launch cost about 3 µs more to record; "
                      "install libunwind8");
    } else if (guest_bind(library, "_Unwind_GetIP", &slow.address) &&
               guest_bind(library, "_Unwind_GetCFA", &slow.stack_pointer)) {
        guest_bind(library, "_Unwind_Backtrace", &slow.walk);
    }
}

struct lesson {
    struct word *words;
    size_t placed, count;
};

/* A signal's frame, or a processor that keeps return addresses elsewhere, ends the lesson. */
static _Unwind_Reason_Code place_word(struct _Unwind_Context *frame, void *closure)
{
    struct lesson *lesson = closure;
    struct word *word = &lesson->words[lesson->placed];
    const uint64_t *place = (const uint64_t *)slow.stack_pointer(frame) - 1;
    if (place <= lesson->words->place && lesson->placed == 1)
        return _URC_NO_REASON; /* one of the frames below the base */
    if (place <= word[-1].place || slow.address(frame) != word->address || *place != word->address)
        return _URC_END_OF_STACK;
    word->place = place;
    return ++lesson->placed < lesson->count ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const struct word *remember(const uint64_t *base, const uint64_t *addresses, size_t count)
{
    size_t first = atomic_fetch_add(&remembered_count, count + 1);
    if (first + count >= MOST_REMEMBERED)
        return NULL;
    struct lesson lesson = {&remembered[first], 1, count};
    for (size_t i = 0; i < count; i++)
        lesson.words[i] = (struct word){i ? NULL : base, addresses[i]};
    slow.walk(place_word, &lesson);
    return lesson.placed == count ? lesson.words : NULL;
}

/* Returns 0 if this is another stack, in which a place may be anything, even a red zone. */
static __attribute__((no_sanitize_address)) size_t
recognise(const struct word *words, const uint64_t *base, uint64_t *addresses)
{
    if (!words || words->place != base)
        return 0;
    size_t count = 0;
    do {
        addresses[count] = words[count].address;
        if (!words[++count].place)
            return count;
    } while (*words[count].place == words[count].address);
    return 0;
}

__attribute__((noinline)) size_t unwind_here(uint64_t addresses[MOST_ADDRESSES], uint32_t hint)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "CUDA is 64-bit");
    const uint64_t *base = __builtin_frame_address(0);
    size_t index = hash_word((uintptr_t)base << 16, hint) % GUESSES;
    /* Acquire pairs with the store below. */
    size_t count =
        recognise(atomic_load_explicit(&guesses[index], memory_order_acquire), base, addresses);
    if (count)
        return count;
    int unwound = unwind((void **)addresses, MOST_ADDRESSES);
    count = unwound > 0 ? (size_t)unwound : 0;
    bool is_due = ++misses[index] % MISSES_TO_LEARN == 0 && slow.walk && count > 1;
    const struct word *words = is_due ? remember(base, addresses, count) : NULL;
    if (words)
        guesses[index] = words;
    return count;
}
