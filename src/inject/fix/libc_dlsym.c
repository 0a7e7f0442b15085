/* dlsym cannot be found with dlsym, so it is found with dlvsym, which is not interposed. */
#include "inject/fix/libc_dlsym.h"

#include <dlfcn.h>
#include <stdatomic.h>

BEFORE_SANITIZERS void *libc_dlsym(void)
{
    static _Atomic(void *) found;

    if (!found)
        found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return found;
}

void *find_symbol(void *library, const char *name)
{
    /* Volatile, or the call becomes a jump, and RTLD_NEXT starts from whoever called us. */
    void *volatile address = ((__typeof__(dlsym) *)libc_dlsym())(library, name);
    return address;
}
