/* Code that is not the user's, and what to do about its waits. To add a library, add its rows. */
#ifndef WHYWAIT_FRAMES_LIBRARIES_H
#define WHYWAIT_FRAMES_LIBRARIES_H

#include <stdbool.h>

#include "diagnose/causes.h"

/* Each of the last three is a `|`-separated list, or NULL. A frame is the library's if its module's
 * name or its function starts with one of those, or the path of its file or module holds one. */
struct library {
    const char *name; /* NULL for the system's and CUDA's own code, which reports do not name */
    const char *const *modules, *const *functions, *const *files;
};

/* NULL if no row claims the frame. */
const struct library *library_of(const char *module, const char *function, const char *file);
/* The same for a Python file's path as `import` sees it, such as torch/nn/init.py. */
const struct library *library_of_import(const char *path);
bool library_has_advice(const char *library);

/* Whether some frame between the user's and the call has one of the `|`-separated parts. */
typedef bool frame_test(const void *closure, const char *const *parts);

/* The library's own remedy, or NULL if the cause's general one applies. */
const char *library_advice(const char *library, enum cause cause, frame_test *passes_through,
                           const void *closure);

#endif
