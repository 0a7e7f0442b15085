/* Where a CUPTI may be installed: in a toolkit, a conda environment or a pip wheel. */
#ifndef WHYWAIT_INJECT_COMMON_CUPTI_SEARCH_H
#define WHYWAIT_INJECT_COMMON_CUPTI_SEARCH_H

#include <stdbool.h>

enum { MIN_CUDA_MAJOR = 12 };

/* Gets a name for dlopen(), which may not exist. Returns true to end the search. */
typedef bool cupti_visitor(const char *path, void *closure);

/* Visits the candidates for libcupti.so.MAJOR, best first. Returns whether `visit` ended it.
 * `program` is the path of the program that needs it, or NULL for this process. */
bool cupti_search(int major, const char *program, cupti_visitor *visit, void *closure);

/* What to `pip install` for CUDA of that major version. */
const char *cupti_wheel(int major);

#endif
