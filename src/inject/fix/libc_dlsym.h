/* libc's own dlsym, which this library's export of that name hides. */
#ifndef WHYWAIT_INJECT_FIX_LIBC_DLSYM_H
#define WHYWAIT_INJECT_FIX_LIBC_DLSYM_H

/* A sanitizer's runtime calls dlsym before it can check anything. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

/* Its address, to jump to. */
void *libc_dlsym(void);
/* Calls it from this library, so that RTLD_NEXT means what comes after this library. */
void *find_symbol(void *library, const char *name);

#endif
