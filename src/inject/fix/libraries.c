/* dladdr() would wait for a constructor, which may itself be waiting for the caller. */
#include "inject/fix/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "inject/fix/libc_dlsym.h"
#include "wire/environment.h"

struct search {
    uintptr_t address;
    const char *path;
};

/* A callback of dl_iterate_phdr(), which stops at the first that returns 1. */
static int look_in(struct dl_phdr_info *library, size_t size, void *closure)
{
    struct search *search = closure;
    (void)size;

    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t offset = search->address - library->dlpi_addr - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
            search->path = library->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* Empty if the address lies in the program itself, or in no file. */
static const char *path_at(const void *address)
{
    struct search search = {.address = (uintptr_t)address, .path = ""};

    dl_iterate_phdr(look_in, &search);
    return search.path;
}

static const char *library_at(const void *address)
{
    return basename(path_at(address));
}

static bool is_named(const char *name, const char *library)
{
    return strncmp(name, library, strlen(library)) == 0;
}

bool lies_in(const void *address, const char *library)
{
    return is_named(library_at(address), library);
}

bool is_tool_code(const void *address)
{
    const char *name = library_at(address);

    return is_named(name, "libcuda.so") || is_named(name, "libcupti.so") ||
           is_named(name, RECORD_LIBRARY);
}

/* MPI's threads touch the GPU only for memory that the driver was asked about, and from then on
 * every wait is kept. */
bool is_background_code(const void *address)
{
    const char *name = library_at(address);

    return strstr(name, "openblas") || is_named(name, "libopen-pal") ||
           is_named(name, "libopen-rte") || is_named(name, "libpmix") || is_named(name, "libucs.");
}

void *function_beside(const void *address, const char *name)
{
    void *library = dlopen(path_at(address), RTLD_LAZY | RTLD_NOLOAD);
    void *function = library ? find_symbol(library, name) : NULL;

    if (!function)
        dlerror(); /* the program must not find our failure there */
    return function;
}
