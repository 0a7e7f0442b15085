/* How much of what has been freed malloc keeps. What it gives back, the kernel must clear again. */
#ifndef WHYWAIT_BASE_FREED_MEMORY_H
#define WHYWAIT_BASE_FREED_MEMORY_H

enum reuse {
    FOR_REPLAYS, /* each frees what the next allocates; larger arrays still grow without a copy */
    FOR_SLICES,  /* each needs all that the one before has freed; this saves a fifth of the time */
};

void keep_freed_memory(enum reuse reuse);

#endif
