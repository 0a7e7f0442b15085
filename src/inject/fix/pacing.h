/* Never slower: the queue keeps an account of the time that it saves the program and the time that
 * it costs, and stands aside for a while when that is overdrawn. A run is the commands between two
 * calls that had to drain the queue. All of this but pacing_count_read_backs() needs queue_lock. */
#ifndef WHYWAIT_INJECT_FIX_PACING_H
#define WHYWAIT_INJECT_FIX_PACING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "inject/fix/audit.h"

/* Calls that cost the driver about the same. Copies and memsets count as launches. */
enum call_class { CLASS_LAUNCH, CLASS_EVENT, CLASS_HOST_FUNCTION, CLASS_COUNT };

struct pacing {
    uint64_t calls_aside; /* that have gone straight to the driver since the queue was last on */
    unsigned failures;    /* trials in a row that ended overdrawn */
    bool is_on;
    bool has_had_trial;
    int64_t balance_ns;
    int64_t call_ns[CLASS_COUNT]; /* what the driver takes for one; 0 until one was timed */
    unsigned run_length;

    unsigned unbilled;    /* commands since the last rent */
    int64_t billed_at_ns; /* 0 at the start of a trial */

    struct audit audit;
    uint64_t verdict_calls; /* the length of this pause if an audit or a look has set it, or 0 */

    /* Since the last look at the program in this pause. */
    int64_t looked_at_ns;  /* 0 before the first */
    uint64_t calls_looked; /* calls_aside, as it was then */
    _Atomic int64_t read_backs;
};

/* The queue stands aside for FIRST_PAUSE_CALLS, and twice as long after each failed trial. A trial
 * loses little more than its credit, which is a thousandth of the longest pause. */
enum { FIRST_PAUSE_CALLS = 32, MAX_DOUBLINGS = 9, TRIAL_CREDIT_NS = 60000 };
/* The first trial starts the submit thread, which costs about as much as queueing so many launches
 * saves. A program that makes fewer is spared it. */
enum { CALLS_BEFORE_FIRST_TRIAL = 256 };
/* A tight loop reads a result back after fewer than FIX_UNGAINFUL_CALLS, and has no time for other
 * work that they could hide behind: on an H100, four launches and a read-back take 25 µs. Even
 * failed trials would slow such a loop by 4%, so it gets none. A look judges so many calls. */
enum { TIGHT_RUN_NS = 30000, CALLS_PER_LOOK = 128 };
/* A call that takes longer has waited for something, and says nothing about the driver's cost. With
 * cold caches, as under JAX, a launch takes 10 µs. */
enum { SLOWEST_CALL_NS = 15000 };
/* Savings up to this are remembered, to carry a program over a phase that gains nothing. */
enum { MAX_BALANCE_NS = 2000000 };

/* Measured on an H100: what it costs the program's thread to add a command; how much slower the
 * calls are that follow when another core has used the driver; what a relayed call costs instead;
 * how much longer a launch takes with a wait; and the bytes that the driver stages in a nanosecond.
 */
enum {
    ADDING_NS = 150,
    HAND_OVER_NS = 8000,
    RELAY_NS = 1500,
    ROUND_TRIP_NS = 5000,
    STAGED_BYTES_PER_NS = 10,
};

/* The account does not see all that a busy second thread costs, such as contention for the driver's
 * locks. So the queue must also save a share of all the time that passes: its rent, which is due
 * after so many commands. One long pause of the program's raises it only up to a limit. */
enum { RENT_SHARE = 25, COMMANDS_PER_RENT = 64, MAX_RENT_NS = 400000 };

static inline bool pacing_allows_queueing(const struct pacing *p)
{
    return p->is_on && p->audit.turn != TURN_DIRECT;
}

/* Ends a turn of the audit, and acts on its verdict. */
void pacing_end_turn(struct pacing *p, int64_t now_ns);

/* Whether the queue is on, or soon will be. Only then is it worth collecting proofs and times. */
bool pacing_is_learning(const struct pacing *p);

/* True once, shortly before a trial. Waking the submit thread during it would use up its credit. */
bool pacing_nears_trial(const struct pacing *p);

/* While it is not learning: takes all calls until it will be as made, and returns their number. */
uint64_t pacing_skip_pause(struct pacing *p);

/* A blocking download counts 1. An explicit wait counts -1, since deferring it saves as much. Two
 * threads may lose a count. */
static inline void pacing_count_read_backs(struct pacing *p, int change)
{
    int64_t count = atomic_load_explicit(&p->read_backs, memory_order_relaxed);

    atomic_store_explicit(&p->read_backs, count + change, memory_order_relaxed);
}

/* Puts the next trial off if the program is in a tight loop, and then returns true. */
bool pacing_spare_tight_loop(struct pacing *p, int64_t now_ns);

/* Work has gone straight to the driver. `took_ns` is 0 unless it was timed. Returns true if a trial
 * starts now. */
bool pacing_note_direct(struct pacing *p, enum call_class class, int64_t took_ns);

void pacing_note_queued(struct pacing *p, enum call_class class);
/* Of an upload that is queued. */
void pacing_note_bytes(struct pacing *p, uint64_t bytes);
/* A launch went straight to the driver for being the first of its kind. A program that is still
 * starting up shows little of what it will gain, so a trial starts anew. */
void pacing_note_new_launch(struct pacing *p);

static inline bool pacing_owes_rent(const struct pacing *p)
{
    return p->unbilled >= COMMANDS_PER_RENT;
}

void pacing_pay_rent(struct pacing *p, int64_t now_ns);

void pacing_note_deferred_wait(struct pacing *p);
void pacing_note_finished_wait(struct pacing *p);
/* The program's thread has spent this long on the queue's work, or waiting for it. */
void pacing_charge(struct pacing *p, int64_t lost_ns);
/* Likewise, at the end of a run, or at any call that is relayed. */
void pacing_end_run(struct pacing *p, int64_t lost_ns, bool is_relayed);

#endif
