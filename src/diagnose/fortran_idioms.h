/* Recognises what a CUDA Fortran compiler does behind a line, from the calls that the line makes.
 */
#ifndef WHYWAIT_DIAGNOSE_FORTRAN_IDIOMS_H
#define WHYWAIT_DIAGNOSE_FORTRAN_IDIOMS_H

#include "diagnose/diagnosis.h"
#include "diagnose/finding.h"

enum fortran_idiom find_fortran_idiom(const struct diagnosis *d, const struct group *g,
                                      const struct finding *f);

#endif
