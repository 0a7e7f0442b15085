/* Whose code an address lies in. These take only the loader's lock on its list of libraries, which
 * is not held while a constructor runs. The caller must hold none of ours. */
#ifndef WHYWAIT_INJECT_FIX_LIBRARIES_H
#define WHYWAIT_INJECT_FIX_LIBRARIES_H

#include <stdbool.h>

/* `library` is the start of a file's name. */
bool lies_in(const void *address, const char *library);

/* The driver, CUPTI or the recorder. */
bool is_tool_code(const void *address);

/* A library whose threads never run the program's code, nor end a kernel's wait: OpenBLAS, which
 * importing NumPy starts, and the helpers of MPI. */
bool is_background_code(const void *address);

/* A function of the library that the address lies in, or NULL. Unlike the others, it takes the
 * loader's main lock. */
void *function_beside(const void *address, const char *name);

#endif
