/* Work on several cores. */
#ifndef WHYWAIT_BASE_THREADS_H
#define WHYWAIT_BASE_THREADS_H

#include <pthread.h>
#include <stdint.h>

/* Each worker holds a trace, or a slice of one, so more would multiply the peak of memory. */
enum { MAX_WORKERS = 4 };

/* The cores that this process may use, up to MAX_WORKERS. */
uint32_t usable_workers(void);

/* Calls `work` on so many threads, and returns when all have. The calling thread is one of them, so
 * the work gets done even if no other can be started. */
void run_workers(uint32_t workers, void *(*work)(void *closure), void *closure);

/* Lets the workers of numbered tasks do one part of each in the order of the numbers. Tasks must be
 * begun in that order, and each must take its turn. */
struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint32_t next;
};

#define TURNS_INITIALIZER                                                      \
    (struct turns)                                                             \
    {                                                                          \
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
    }

void turn_begin(struct turns *turns, uint32_t task);
void turn_end(struct turns *turns);

#endif
