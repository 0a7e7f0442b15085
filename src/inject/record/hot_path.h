/* A script runs so much code between two launches that ours has left the processor's caches and its
 * branch predictor by the next one. Each jump then costs as much as a dozen instructions. So the
 * way of a launch is laid out in one piece, across files where the recorder is optimised at link
 * time. */
#ifndef WHYWAIT_INJECT_RECORD_HOT_PATH_H
#define WHYWAIT_INJECT_RECORD_HOT_PATH_H

/* All that the function calls becomes a part of it, but for these two: */
#define HOT_PATH __attribute__((flatten, hot))

/* What few launches need. It is also kept out of the way. */
#define RARE __attribute__((noinline, cold))

/* What is too large. */
#define APART __attribute__((noinline))

#endif
