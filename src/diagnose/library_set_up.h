/* cuBLAS and cuDNN call cudaFree(NULL) when they are first used, and load their code in it. A trace
 * without addresses shows that as any other free. */
#ifndef WHYWAIT_DIAGNOSE_LIBRARY_SET_UP_H
#define WHYWAIT_DIAGNOSE_LIBRARY_SET_UP_H

#include "diagnose/diagnosis.h"

/* The set of such calls, which the caller frees. */
struct map find_set_up_frees(const struct diagnosis *d);

#endif
