/* Hooks on the start of threads, which keep what thread_count.h has. */
#ifndef WHYWAIT_INJECT_FIX_THREADS_H
#define WHYWAIT_INJECT_FIX_THREADS_H

/* libc is about to be told to run this function on threads that no hook sees start. */
void threads_note_unseen(const void *routine);

#endif
