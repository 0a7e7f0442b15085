/* Finds the driver's functions in libcuda.so.1. */
#include "tools/probe/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "base/alloc.h"

#define AS_NEEDED(name, version, parameters) {#name #version, offsetof(struct driver, name), true},
#define AS_WANTED(name, version, parameters) {#name #version, offsetof(struct driver, name), false},
static const struct {
    const char *symbol;
    size_t offset;
    bool needed;
} entries[] = {DRIVER_CALLS(AS_NEEDED) NEWER_DRIVER_CALLS(AS_WANTED)};

bool driver_load(struct driver *driver, struct error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, "no GPU to probe: NVIDIA's driver is missing or broken (%s)", dlerror());
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        void *function = dlsym(library, entries[i].symbol);
        if (!function && entries[i].needed)
            return fail(err, "libcuda.so.1 lacks %s; the probe needs a driver for CUDA 10 or later",
                        entries[i].symbol);
        memcpy((char *)driver + entries[i].offset, &function, sizeof function);
    }
    return true;
}
