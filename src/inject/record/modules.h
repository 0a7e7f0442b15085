/* The program and the libraries that are loaded, which give addresses their meaning. */
#ifndef WHYWAIT_INJECT_RECORD_MODULES_H
#define WHYWAIT_INJECT_RECORD_MODULES_H

#include "inject/record/guest.h"

struct extent {
    uint64_t start, end;
};

/* Records those that are not on file yet. */
void modules_record_new(void);
/* The addresses of the module that holds `address`; empty if none does. */
struct extent module_around(const void *address);
/* The path of a loaded library whose file name starts so, or NULL. */
const char *module_named(const char *prefix);

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.start < extent.end - extent.start;
}

#endif
