/* Each command is credited with what the driver would have taken for it. A program that then waits
 * for the queue as long as that has gained nothing, and pays for the hand-over besides. */
#include "inject/fix/pacing.h"

#include "api/hazards.h"
#include "inject/fix/settings.h"

/* Enough for a step of a large model, whose launches are then all proven when the trial starts. */
enum { LEARNING_CALLS = 1024 };

/* So many calls take about as long as waking a thread does. */
enum { WAKING_CALLS = 16 };

/* The cost of a class is a running mean, which starts at the least that was seen on an H100. */
enum { AVERAGED_CALLS = 16 };
static const int64_t usual_ns[CLASS_COUNT] = {
    [CLASS_LAUNCH] = 2500, [CLASS_EVENT] = 0, [CLASS_HOST_FUNCTION] = 2500};

/* What it costs to find that work cannot be queued. */
enum { REFUSING_NS = 2 * ADDING_NS };

/* An audit's turn without the queue is slower than the program would be with the queue set aside:
 * the submit thread still spins, and calls are still timed. */
enum { HANDICAP_PERCENT = 4 };

static uint64_t pause_calls(const struct pacing *p)
{
    if (p->verdict_calls)
        return p->verdict_calls;
    if (!p->has_had_trial && !is_eager())
        return CALLS_BEFORE_FIRST_TRIAL;
    return (uint64_t)FIRST_PAUSE_CALLS << p->failures;
}

bool pacing_is_learning(const struct pacing *p)
{
    return p->is_on || p->calls_aside + LEARNING_CALLS >= pause_calls(p);
}

bool pacing_nears_trial(const struct pacing *p)
{
    return !p->is_on && p->calls_aside + WAKING_CALLS == pause_calls(p);
}

uint64_t pacing_skip_pause(struct pacing *p)
{
    uint64_t calls = pause_calls(p) - LEARNING_CALLS - p->calls_aside;

    p->calls_aside += calls;
    return calls;
}

static bool was_tight_loop(const struct pacing *p, int64_t now_ns)
{
    int64_t calls = (int64_t)(p->calls_aside - p->calls_looked);
    int64_t runs = p->read_backs;

    return calls < runs * FIX_UNGAINFUL_CALLS && now_ns - p->looked_at_ns < runs * TIGHT_RUN_NS;
}

bool pacing_spare_tight_loop(struct pacing *p, int64_t now_ns)
{
    if (p->is_on || (p->looked_at_ns && p->calls_aside < p->calls_looked + CALLS_PER_LOOK))
        return false;

    /* The next look comes where learning would begin, so a tight loop never pays for that. */
    bool is_tight = p->looked_at_ns && was_tight_loop(p, now_ns);
    if (is_tight) {
        p->calls_aside = 0;
        p->verdict_calls = (uint64_t)2 * LEARNING_CALLS;
    }

    p->looked_at_ns = now_ns;
    p->calls_looked = p->calls_aside;
    p->read_backs = 0;
    return is_tight;
}

static int64_t call_ns(const struct pacing *p, enum call_class class)
{
    return p->call_ns[class] ? p->call_ns[class] : usual_ns[class];
}

bool pacing_note_direct(struct pacing *p, enum call_class class, int64_t took_ns)
{
    if (took_ns > 0 && took_ns <= SLOWEST_CALL_NS && !pacing_allows_queueing(p))
        p->call_ns[class] = call_ns(p, class) + (took_ns - call_ns(p, class)) / AVERAGED_CALLS;

    if (pacing_allows_queueing(p)) {
        pacing_charge(p, REFUSING_NS);
        return false;
    }
    if (p->is_on || ++p->calls_aside < pause_calls(p))
        return false;

    p->is_on = true;
    p->has_had_trial = true;
    p->balance_ns = TRIAL_CREDIT_NS;
    p->billed_at_ns = 0;
    p->verdict_calls = 0;
    return true;
}

static void stand_aside(struct pacing *p)
{
    p->is_on = false;
    p->calls_aside = 0;
    p->looked_at_ns = 0;
    audit_interrupt(&p->audit);
}

void pacing_end_turn(struct pacing *p, int64_t now_ns)
{
    if (!p->is_on)
        return;

    p->billed_at_ns = 0;
    p->verdict_calls =
        audit_end_turn(&p->audit, now_ns, call_ns(p, CLASS_LAUNCH), HANDICAP_PERCENT);
    if (p->verdict_calls)
        stand_aside(p);
}

void pacing_note_queued(struct pacing *p, enum call_class class)
{
    p->run_length++;
    p->unbilled++;
    p->balance_ns += call_ns(p, class) - ADDING_NS;
}

void pacing_note_bytes(struct pacing *p, uint64_t bytes)
{
    p->balance_ns += (int64_t)bytes / STAGED_BYTES_PER_NS;
}

void pacing_note_new_launch(struct pacing *p)
{
    if (p->balance_ns < TRIAL_CREDIT_NS)
        p->balance_ns = TRIAL_CREDIT_NS;
    p->billed_at_ns = 0;
}

void pacing_pay_rent(struct pacing *p, int64_t now_ns)
{
    int64_t rent_ns = (now_ns - p->billed_at_ns) / RENT_SHARE;

    if (p->billed_at_ns)
        pacing_charge(p, rent_ns < MAX_RENT_NS ? rent_ns : MAX_RENT_NS);
    p->billed_at_ns = now_ns;
    p->unbilled = 0;
}

void pacing_note_deferred_wait(struct pacing *p)
{
    p->balance_ns += ROUND_TRIP_NS;
}

void pacing_note_finished_wait(struct pacing *p)
{
    p->balance_ns -= ROUND_TRIP_NS;
}

void pacing_charge(struct pacing *p, int64_t lost_ns)
{
    p->balance_ns -= lost_ns;
    if (!p->is_on || p->balance_ns >= 0)
        return;

    stand_aside(p);
    if (p->failures < MAX_DOUBLINGS)
        p->failures++;
}

/* The balance is capped only here: within a run it also stands for work that is still queued. */
void pacing_end_run(struct pacing *p, int64_t lost_ns, bool is_relayed)
{
    if (p->run_length == 0 && !is_relayed)
        return;

    p->run_length = 0;
    pacing_charge(p, lost_ns + (is_relayed ? RELAY_NS : HAND_OVER_NS));

    if (p->balance_ns > MAX_BALANCE_NS) {
        p->balance_ns = MAX_BALANCE_NS;
        p->failures = 0;
    }
}
