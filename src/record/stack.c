/* Takes stacks with libunwind, whose cached unwinder is some fifteen times as fast as glibc's. */
#include "record/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "record/ids.h"
#include "record/log.h"
#include "record/modules.h"
#include "record/python.h"

enum { MOST_ADDRESSES = 96, MOST_PYTHON_FRAMES = 160 };

static int (*unwind)(void **addresses, int most) = backtrace;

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

void stack_start(void)
{
    /* libunwind cleans up after a thread later than ThreadSanitizer does, and then crashes in it.
     */
    void (*sanitizer)(void);
    bool is_sanitized = guest_bind(RTLD_DEFAULT, "__tsan_init", &sanitizer);
    void *library = is_sanitized ? NULL : open_libunwind();
    if (!library || !guest_bind(library, "unw_backtrace", &unwind)) {
        dlerror();
        unwind = backtrace;
        if (!is_sanitized)
            log_notice(0, "libunwind is missing, so each launch cost about 3 µs more to record; "
                          "install libunwind8");
    }
    python_start();
}

static uint32_t stack_id(const uint64_t *words, size_t addresses, size_t python_frames)
{
    size_t count = addresses + python_frames;
    uint64_t key = RECORD_STACK;
    for (size_t i = 0; i < count; i++) /* cheaper than hash_word(), and this is every launch */
        key = ((key << 23 | key >> 41) ^ words[i]) * 0x9e3779b97f4a7c15u;
    bool is_new;
    uint32_t id = log_id(hash_word(key, addresses), &is_new);
    if (is_new) {
        modules_record_new();
        struct stack_record stack = {now_ns(), id, (uint16_t)addresses, (uint16_t)python_frames};
        log_defined(
            id, log_record(RECORD_STACK, 0, &stack, sizeof stack, words, count * sizeof *words));
    }
    return id;
}

uint32_t stack_here(void)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "CUDA is 64-bit");
    union {
        void *addresses[MOST_ADDRESSES];
        uint64_t words[MOST_ADDRESSES + MOST_PYTHON_FRAMES];
    } stack;
    uint64_t python[MOST_PYTHON_FRAMES];
    size_t python_frames = python_stack(python, MOST_PYTHON_FRAMES);
    int unwound = unwind(stack.addresses, MOST_ADDRESSES);
    size_t addresses = 0; /* Python's frames stand for the interpreter's and all beyond */
    while ((int)addresses < unwound && !(python_frames && python_owns(stack.words[addresses])))
        addresses++;
    memcpy(stack.words + addresses, python, python_frames * sizeof *python);
    return stack_id(stack.words, addresses, python_frames);
}

uint32_t stack_of_caller(void *address)
{
    return stack_id(&(uint64_t){(uintptr_t)address}, 1, 0);
}
