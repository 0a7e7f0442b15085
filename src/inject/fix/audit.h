/* Never slower, by measurement: the program runs in turns with and without the queue, and the time
 * that it takes for each call decides. The account of pacing.h is quicker, but sees only the costs
 * that it knows of. All of this needs queue_lock.
 *
 * A turn starts and ends at the first call after a wait, where no work is in flight that could
 * flatter it. A round is a turn of each kind, and an audit as many rounds as a verdict needs. */
#ifndef WHYWAIT_INJECT_FIX_AUDIT_H
#define WHYWAIT_INJECT_FIX_AUDIT_H

#include <stdbool.h>
#include <stdint.h>

/* The first audit comes when the graphs are built. A turn lasts some milliseconds at least, and in
 * a program that never waits it ends by itself. */
enum { FIRST_AUDIT_CALLS = 2048, TURN_CALLS = 256, OVERTIME_CALLS = 1024 };

/* A round's score is the percentage of time that the queue saved, up to a limit that keeps a stray
 * pause of the program's from deciding. One clear round wins, and it takes three to lose. A queue
 * that has not won after MAX_ROUNDS needs a percent for each to keep its core. */
enum { MAX_SCORE = 20, WINNING_SCORE = 12, LOSING_SCORE = -3 * MAX_SCORE, MAX_ROUNDS = 8 };

/* A queue that has lost each of so many rounds needs no more. */
enum { LOSING_ROUNDS = 3 };

/* A verdict holds for so many times the audit's calls. So the worse way gets 1.5% of all calls.
 * Each win in a row doubles that, up to a limit. */
enum { VERDICT_FACTOR = 32, MAX_WINS = 3 };

/* Where one turn takes so many times as long as the other, the program has done something else in
 * it, such as compiling. That round is left out of the times that are reported. */
enum { STRAY_FACTOR = 4 };

enum audit_turn { TURN_NONE, TURN_QUEUED, TURN_DIRECT };

struct audit {
    enum audit_turn turn;
    uint64_t calls;      /* of this turn, or since the last audit */
    uint64_t rest_calls; /* between the last audit and the next; 0 before the first */
    bool follows_wait;
    int64_t start_ns;
    int64_t queued_call_ns; /* by the last turn with the queue */

    unsigned turn_calls; /* 0 for TURN_CALLS */
    unsigned wins;       /* of audits in a row */

    unsigned rounds;
    unsigned lost_rounds;
    int score;
    uint64_t audit_calls;

    /* What all direct turns took, and what as many calls took with the queue. */
    int64_t direct_ns;
    int64_t queued_ns;
};

static inline unsigned audit_turn_calls(const struct audit *a)
{
    return a->turn_calls ? a->turn_calls : TURN_CALLS;
}

static inline void audit_note_wait(struct audit *a)
{
    a->follows_wait = true;
}

/* The program makes a launch, a copy or a memset. Returns true if a turn ends before it. The caller
 * must then drain the queue and call the next. */
static inline bool audit_note_call(struct audit *a)
{
    uint64_t length = audit_turn_calls(a);
    if (a->turn == TURN_NONE)
        length = a->rest_calls ? a->rest_calls : FIRST_AUDIT_CALLS;

    if (!a->follows_wait)
        length += OVERTIME_CALLS;
    a->follows_wait = false;
    return ++a->calls >= length;
}

/* `launch_ns` is what the driver takes for a launch, and `handicap` is taken off a round's score.
 * Returns the number of calls for which the queue must stand aside, or 0. */
uint64_t audit_end_turn(struct audit *a, int64_t now_ns, int64_t launch_ns, int handicap);

/* The queue stands aside for another reason. The round is repeated when it is back. */
void audit_interrupt(struct audit *a);

#endif
