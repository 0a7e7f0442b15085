/* Takes native stacks with libunwind, whose cached unwinder is some fifteen times as fast as
 * glibc's. */
#include "inject/record/unwind.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "inject/record/log.h"
#include "inject/record/unwind_cache.h"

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
    } else {
        recall_start(library);
    }
}

__attribute__((noinline)) size_t unwind_here(uint64_t addresses[MAX_ADDRESSES], uint32_t hint)
{
    _Static_assert(sizeof(void *) == sizeof(uint64_t), "CUDA is 64-bit");
    const uint64_t *base = __builtin_frame_address(0);
    size_t count = recall_stack(base, hint, addresses);
    if (count)
        return count;
    void *found[1 + MAX_ADDRESSES]; /* the first lies in this function */
    int unwound = unwind(found, COUNT_OF(found));
    count = unwound > 1 ? (size_t)unwound - 1 : 0;
    memcpy(addresses, found + 1, count * sizeof *found);
    recall_note(base, hint, addresses, count);
    return count;
}
