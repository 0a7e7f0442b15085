/* Where a loop repeats and the host sets its pace, most launches are only counted: they are
 * recorded like any other call, but CUPTI does not time their work on the GPU. Short timed
 * stretches take turns with long counted ones, and anything unusual ends a counted one. */
#ifndef WHYWAIT_INJECT_RECORD_COUNTING_H
#define WHYWAIT_INJECT_RECORD_COUNTING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "inject/record/statements.h"
#include "wire/trace_format.h"

/* A timed stretch lasts until nothing new has come for so long. */
#define TIMED_STRETCH_NS (30 * MS)

#define COUNTED_STRETCH_NS (225 * MS)

/* If that has held no surprise, these two take turns. So a thirty-second of what timing costs is
 * left, and any half of a second holds timed work. */
#define STEADY_COUNTED_STRETCH_NS (465 * MS)
#define STEADY_TIMED_STRETCH_NS (15 * MS)

/* Timing fewer launches than this costs under 2%. */
enum { MIN_LAUNCHES_PER_MS = 5 };

/* After so many counted launches with no copy between them, CUPTI stops looking out for copies.
 * Switching that off and on again costs about what it saves in as many launches. */
enum { LONG_ROW_LAUNCHES = 48 };

/* With the cold caches of a script, it costs 140 µs more than it saves in a row of 300. */
enum { LONG_SCRIPT_ROW_LAUNCHES = 4000 };

/* In compiled code, counting saves only a twentieth of a launch in a short row. That is not worth
 * the kernels' times, so this share of the launches must come later in their rows. */
enum { MIN_LONG_ROW_PERCENT = 50 };

/* A call is a surprise if it takes so many times as long as any in the timed stretch, and this much
 * more, which is the scheduler's jitter. */
enum { SURPRISE_FACTOR = 2 };
#define SURPRISE_MARGIN_NS (1 * MS)

/* Under Python, a counted launch takes the stack that its statement has always had. One in so many
 * checks that. The caches are cold by then, and checking one in 13 costs a decoding step 3%. */
enum { LAUNCHES_PER_CHECKED_STACK = 101 };

/* Until it is allowed, every launch is timed. After counting_forbid(), which is for good and may
 * come first, so is each from the next one on. */
void counting_allow(void);
void counting_forbid(void);

/* The next launch begins a timed stretch. */
void counting_interrupt(void);

/* Gives a launch its stack. `callee` is its kernel or its graph, and `kernel` the former's name. A
 * graph is always timed. Returns its statement's memo, or NULL. */
struct launch_memo *counting_enter_launch(struct call_record *call, uint64_t callee,
                                          const char *kernel);

/* Switches timing on or off if that is due, as a part of the launch, whose start is set. Not while
 * a graph is being captured, which any call of CUPTI's might break. */
void counting_switch(const struct call_record *call);

/* Whether the thread's launch may have gone untimed. */
bool counting_launch_was_counted(void);

/* For a copy or a memset, which is always timed, and for the start of a capture. */
void counting_enter_copy(void);

void counting_leave_call(const struct call_record *call);

#endif
