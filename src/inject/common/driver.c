/* Finds the driver, and the functions in it. */
#include "inject/common/driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "base/macros.h"

enum { CUDA_ERROR_NOT_SUPPORTED = 801 };

#define AS_BASIC(name, parameters) {"cu" #name, &driver.name, .is_basic = true},
#define AS_OPTIONAL(name, parameters) {"cu" #name, &driver.name, .is_basic = false},

struct driver driver;
static atomic_bool is_bound;

static const struct {
    const char *symbol;
    void *member;
    bool is_basic;
} functions[] = {
    /* clang-format off */
    DRIVER_BASIC_CALLS(AS_BASIC)
    DRIVER_OPTIONAL_CALLS(AS_OPTIONAL)
    DRIVER_12_5_CALLS(AS_OPTIONAL)
    /* clang-format on */
};

unsigned driver_unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *driver_library(void)
{
    static _Atomic(void *) library;

    if (!library)
        library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

void *driver_open(void)
{
    return dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

/* Not under pthread_once: a thread that waited for it inside a library's constructor would hold
 * the loader's lock, which dlsym needs. Threads that race here store the same values. */
const char *driver_bind(void *library, void *(*lookup)(void *library, const char *symbol))
{
    const char *first_missing = NULL;

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = NULL;
        if (library)
            function = lookup(library, functions[i].symbol);

        if (!function) {
            dlerror(); /* the program must not find our failure there */
            function = (void *)driver_unsupported;
            if (functions[i].is_basic && !first_missing)
                first_missing = functions[i].symbol;
        }
        memcpy(functions[i].member, &function, sizeof function);
    }

    is_bound = true;
    return first_missing;
}

bool driver_is_bound(void)
{
    return is_bound;
}
