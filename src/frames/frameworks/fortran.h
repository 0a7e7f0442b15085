/* What Fortran's sources tell, and what CUDA Fortran's compiler does behind a line. */
#ifndef WHYWAIT_FRAMES_FRAMEWORKS_FORTRAN_H
#define WHYWAIT_FRAMES_FRAMEWORKS_FORTRAN_H

#include "frames/library.h"
#include "frames/location.h"

/* Calls that the compiler makes, though the source shows none. */
enum fortran_idiom {
    FORTRAN_NO_IDIOM,
    FORTRAN_SECTION,    /* a non-contiguous section is passed through a temporary */
    FORTRAN_DESCRIPTOR, /* an assumed-shape argument needs a descriptor on the device */
    FORTRAN_ASSIGNMENT, /* Xdev = X */
};

struct fortran_advice {
    const char *detail; /* or NULL */
    const char *fix;
};

/* By idiom. */
extern const struct fortran_advice fortran_advice[];

/* Whether a call may be the work of CUDA Fortran's compiler. `library` is whose code made it, or
 * NULL. */
bool may_be_cuda_fortran(const struct location *site, const struct library *library);
/* The main() that gfortran writes around a program. */
bool is_fortran_main(const struct location *where);
/* Whether a line, which may be NULL, is an assignment rather than a call of CUDA or a wrapper. */
bool is_fortran_assignment(const char *line);

#endif
