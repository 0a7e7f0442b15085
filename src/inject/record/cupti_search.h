/* Where a CUPTI may be installed: in a toolkit, a conda environment or a pip wheel. */
#ifndef WHYWAIT_INJECT_RECORD_CUPTI_SEARCH_H
#define WHYWAIT_INJECT_RECORD_CUPTI_SEARCH_H

#include <stdbool.h>

/* Gets a name for dlopen(), which may not exist. Returns true to end the search. */
typedef bool cupti_visitor(const char *path, void *closure);

/* Visits the candidates for libcupti.so.MAJOR, best first. Returns whether `visit` ended it. */
bool cupti_search(int major, cupti_visitor *visit, void *closure);

#endif
