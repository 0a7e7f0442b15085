/* The probe's kernels, as PTX that any driver since CUDA 9 compiles for the GPU at hand. */
#ifndef WHYWAIT_TOOLS_PROBE_KERNELS_H
#define WHYWAIT_TOOLS_PROBE_KERNELS_H

/* What the spin kernel writes into its state. The PTX has these numbers. */
enum spin_state { SPIN_QUEUED = 0, SPIN_RUNNING = 1, SPIN_ENDED = 2 };

/* The size of the wide kernel's arguments, close to the 4 KiB that every driver allows. The PTX has
 * this number too. */
enum { WIDE_ARGUMENT_BYTES = 4000 };

extern const char probe_ptx[];

#endif
