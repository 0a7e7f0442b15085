/* The program's threads, whether or not they have called CUDA. None of this needs a lock. */
#ifndef WHYWAIT_INJECT_FIX_THREAD_COUNT_H
#define WHYWAIT_INJECT_FIX_THREAD_COUNT_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

/* Those that live, less one and less the pool of OpenMP. */
extern atomic_int other_threads;

/* The pool's omp_in_parallel(); NULL until it has a thread. */
extern int (*_Atomic pool_is_active)(void);
extern THREAD_LOCAL bool thread_is_pooled;

/* Whether no other thread can be running the program's code now. */
bool thread_is_alone(void);

#endif
