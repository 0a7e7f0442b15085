/* The ring of commands, and the thread that submits them.
 *
 * Invariant: commands reach the driver in order, and with no further call of the program's. If the
 * submit thread is asleep or there is none, the thread that adds a command submits it. A position
 * counts the bytes of all commands before it. */
#ifndef WHYWAIT_INJECT_FIX_QUEUE_H
#define WHYWAIT_INJECT_FIX_QUEUE_H

#include "inject/fix/command.h"
#include "inject/fix/polling.h"

/* Guards the adding end of the ring, and all that is known about what may be added. Never take the
 * loader's lock while holding it. */
void queue_lock(void);
void queue_unlock(void);

/* These need that lock. */

/* Room for the largest command, or NULL if the ring is full. */
struct command *queue_reserve(void);
/* Adds the reserved command. With `is_waited_for`, the mark moves behind it. */
void queue_push(struct command *command, size_t data_bytes, const struct call_origin *origin,
                bool is_waited_for);
/* Moves the mark to the end. The mark's event is recorded just before the command that follows it,
 * in that command's stream; a mark that has moved on by then costs nothing. */
void queue_mark(void);
void queue_set_mark_event(CUevent event);
uint64_t queue_marked_position(void);
/* Whether any command that has not reached the driver passes the test. */
bool queue_holds(bool (*test)(const struct command *command, void *closure), void *closure);
/* Launches are searched for addresses of the host's as they are submitted, which spares the
 * program's thread the time. This searches now those that are still queued. */
void queue_search(void);

/* The rest need no lock. */

/* Only a hint, which makes the push cheaper the earlier it comes. */
void queue_expect_push(void);
/* Call it after each push. Returns the time for which the caller had to submit by itself. */
int64_t queue_start_work(void);
/* Returns false if the process has no core to spare for it, or it cannot be started. */
bool queue_start_thread(void);
bool queue_thread_is_awake(void);
void queue_wake_thread(void);

uint64_t queue_end(void);
bool queue_has_reached(uint64_t position);
bool queue_is_empty(void);
/* Once this is true, the exposure covers all that was queued before. */
bool queue_is_searched(void);
/* The position at which half of the ring is free. */
uint64_t queue_half_way(void);

/* Waits until all before the position has reached the driver. Returns false if that takes longer
 * than the limit. */
bool queue_wait(uint64_t position, int64_t limit_ns);

/* What submitting has spent so far on waiting for the GPU, as the program's own call would have, or
 * on building graphs, which have their own allowance. */
int64_t queue_excused_ns(void);

/* The first error that the driver has given for a command, or CUDA_SUCCESS. */
CUresult queue_error(void);

/* The queue must be empty. */
void queue_forget_graphs(void);

#endif
