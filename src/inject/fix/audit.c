/* Turns are compared by their time for each call, since they seldom have equally many. */
#include "inject/fix/audit.h"

static uint64_t end_audit(struct audit *a, bool has_won)
{
    uint64_t verdict_calls = a->audit_calls * VERDICT_FACTOR;

    a->turn = TURN_NONE;
    a->rest_calls = has_won ? verdict_calls << a->wins : audit_turn_calls(a);
    if (!has_won)
        a->wins = 0;
    else if (a->wins < MAX_WINS)
        a->wins++;

    a->rounds = 0;
    a->lost_rounds = 0;
    a->score = 0;
    a->audit_calls = 0;
    return has_won ? 0 : verdict_calls;
}

static int score_of(int64_t queued_ns, int64_t direct_ns, int handicap)
{
    int64_t percent = 100 * (direct_ns - queued_ns) / (direct_ns + 1) - handicap;

    if (percent > MAX_SCORE)
        return MAX_SCORE;
    return percent < -MAX_SCORE ? -MAX_SCORE : (int)percent;
}

static uint64_t end_round(struct audit *a, int64_t queued_ns, int64_t direct_ns, int handicap)
{
    if (queued_ns < STRAY_FACTOR * direct_ns && direct_ns < STRAY_FACTOR * queued_ns) {
        a->queued_ns += queued_ns;
        a->direct_ns += direct_ns;
    }

    int score = score_of(queued_ns, direct_ns, handicap);
    a->score += score;
    a->rounds++;
    a->lost_rounds += score < 0;

    if (a->lost_rounds == LOSING_ROUNDS && a->rounds == LOSING_ROUNDS)
        return end_audit(a, false);
    if (a->score >= WINNING_SCORE || a->score <= LOSING_SCORE)
        return end_audit(a, a->score > 0);
    if (a->rounds == MAX_ROUNDS)
        return end_audit(a, a->score >= MAX_ROUNDS);

    a->turn = TURN_QUEUED;
    return 0;
}

uint64_t audit_end_turn(struct audit *a, int64_t now_ns, int64_t launch_ns, int handicap)
{
    int64_t calls = (int64_t)a->calls;
    int64_t took_ns = now_ns - a->start_ns;

    a->calls = 0;
    a->start_ns = now_ns;
    if (a->turn == TURN_NONE) {
        a->turn = TURN_QUEUED;
        return 0;
    }

    a->audit_calls += calls;
    if (a->turn == TURN_DIRECT)
        return end_round(a, a->queued_call_ns * calls, took_ns, handicap);

    /* A program that runs faster than the driver can launch needs no comparison. */
    a->queued_call_ns = took_ns / calls;
    if (a->queued_call_ns < launch_ns)
        return end_audit(a, true);

    a->turn = TURN_DIRECT;
    return 0;
}

void audit_interrupt(struct audit *a)
{
    if (a->turn == TURN_NONE)
        return;

    a->turn = TURN_NONE;
    a->calls = 0;
    a->rest_calls = TURN_CALLS;
}
