/* Questions about files and folders. */
#ifndef WHYWAIT_BASE_PATH_H
#define WHYWAIT_BASE_PATH_H

#include "base/text.h"

/* The entries of a folder whose names start and end so, each with the folder before it. Numbers
 * sort by value: rank2 comes before rank10. Hidden entries count only if `prefix` asks for them. */
texts files_in(const char *folder, const char *prefix, const char *suffix);

/* Whether both paths lead to one existing file or folder. */
bool is_same_file(const char *a, const char *b);
/* Whether both name one entry of one folder, which need not exist yet. Either may be NULL. */
bool is_same_place(const char *a, const char *b);
/* Allocated: "a/b/." for "a/b/c", and "." for "c". */
char *folder_of(const char *path);

#endif
