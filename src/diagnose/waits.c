/* Names the cause of each call that waits for the GPU, or could. The model has already said how
 * long it waited, and by which mechanism. */
#include <stdlib.h>

#include "api/hazards.h"
#include "diagnose/diagnosis.h"
#include "wire/trace_format.h"

#define AT_ONCE_NS (200 * US)
enum { READBACK_BYTES = 4096, MAX_CALLS_BETWEEN = 16 };
/* Below this, staging a pageable copy costs about as much as the call itself. */
enum { STAGING_TELLS_BYTES = 1 << 18 };

static bool is_download(const struct diagnosis *d, uint32_t index)
{
    return kind_at(d, index) == API_COPY && call_at(d, index)->direction == COPY_D2H;
}

uint32_t wait_at_once(const struct diagnosis *d, uint32_t index)
{
    for (int between = 0; between < MAX_CALLS_BETWEEN; between++) {
        uint32_t next = d->m->next_call[index];
        if (next == NONE || next >= d->fault ||
            call_at(d, next)->start_ns - call_at(d, index)->end_ns > AT_ONCE_NS)
            return NONE;
        enum api_kind kind = kind_at(d, next);
        if (api_is_explicit_wait(kind))
            return next;
        if (kind != API_TRIVIAL && kind != API_EVENT_RECORD && !is_download(d, next))
            return NONE;
        index = next;
    }
    return NONE;
}

static bool is_one_statement(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    const struct site *site = site_of(&d->sites, call_at(d, a)->stack);
    return site->key && site->library && site->key == site_of(&d->sites, call_at(d, b)->stack)->key;
}

/* An Async copy and a wait can add up to a blocking one. *partner is then that wait. */
static enum cause cause_of_copy(const struct diagnosis *d, uint32_t index, uint32_t *partner)
{
    const struct call *call = call_at(d, index);
    bool blocks = call_wait(d->m, index)->block_reason == BLOCK_BY_RULE,
         is_async = call_api(d->t, call)->async;
    bool is_small_download = is_download(d, index) && call_bytes(d->t, call) <= READBACK_BYTES;
    uint32_t wait = is_async && d->m->work_of[index] != NONE ? wait_at_once(d, index) : NONE;
    if (wait != NONE && (is_small_download || blocks ||
                         (call->direction != COPY_D2D && is_one_statement(d, index, wait))))
        *partner = wait;
    if (*partner != NONE || (blocks && !is_async))
        return is_small_download ? CAUSE_READBACK : CAUSE_BLOCKING_COPY;
    if (blocks && d->t->was_fixed && call->direction == COPY_H2D &&
        call_bytes(d->t, call) <= FIX_UPLOAD_BYTES)
        return CAUSE_UNEXPLAINED; /* see describe_unexplained() */
    if (call->memory == MEMORY_PAGEABLE && is_async &&
        (blocks || call_bytes(d->t, call) >= STAGING_TELLS_BYTES))
        return CAUSE_PAGEABLE_COPY;
    return blocks ? CAUSE_BLOCKING_COPY : CAUSE_COUNT;
}

static enum cause cause_of(const struct diagnosis *d, uint32_t index, uint32_t *partner)
{
    static const enum cause by_hold[] = {[BLOCK_SYNC_LAUNCH] = CAUSE_LAUNCH_BLOCKING,
                                         [BLOCK_QUEUE_FULL] = CAUSE_QUEUE_FULL,
                                         [BLOCK_LOAD] = CAUSE_MODULE_LOAD,
                                         [BLOCK_RECONFIGURE] = CAUSE_RECONFIGURE,
                                         [BLOCK_UNEXPLAINED] = CAUSE_UNEXPLAINED};
    const struct call *call = call_at(d, index);
    enum block_reason hold = call_wait(d->m, index)->block_reason;
    enum api_kind kind = kind_at(d, index);
    *partner = NONE;
    if (hold > BLOCK_BY_RULE)
        return hold == BLOCK_SYNC_LAUNCH && d->t->pinpointed ? CAUSE_COUNT : by_hold[hold];
    if (kind == API_COPY && !call->result && !(call->flags & (CALL_CAPTURED | CALL_UNSEEN)))
        return cause_of_copy(d, index, partner);
    if (hold == BLOCK_NONE || kind == API_TEARDOWN)
        return CAUSE_COUNT;
    if (kind == API_FREE || kind == API_MEMSET)
        return kind == API_FREE ? CAUSE_FREE : CAUSE_BLOCKING_COPY;
    return d->needs[index] || call->flags & CALL_POLLED ? CAUSE_SYNC : CAUSE_NEEDLESS_SYNC;
}

enum cause cause_of_wait(const struct diagnosis *d, uint32_t call)
{
    uint32_t partner;
    return cause_of(d, call, &partner);
}

/* Whether a free is all that keeps the host from memory or output that is not ready yet. */
static bool free_is_relied_on(const struct diagnosis *d, uint32_t index)
{
    if (d->needs[index] != NEED_DOWNLOAD && d->needs[index] != NEED_HOST_FUNCTION)
        return d->needs[index] == NEED_LAST;
    for (int between = 0; between < MAX_CALLS_BETWEEN && (index = d->m->next_call[index]) != NONE;
         between++)
        if (api_is_explicit_wait(kind_at(d, index)) || d->m->work_of[index] != NONE)
            return !api_is_explicit_wait(kind_at(d, index));
    return true;
}

static enum replay_edit remedy_for(const struct diagnosis *d, enum cause cause, uint32_t index,
                                   uint32_t partner)
{
    bool is_last = (partner != NONE && d->needs[partner] == NEED_LAST) ||
                   (d->needs[index] == NEED_LAST && (partner == NONE || is_download(d, index)));
    switch (cause) {
    case CAUSE_FREE:
        return free_is_relied_on(d, index) ? EDIT_NONE : EDIT_REMOVE;
    case CAUSE_NEEDLESS_SYNC:
        return EDIT_REMOVE;
    case CAUSE_READBACK:
    case CAUSE_BLOCKING_COPY:
    case CAUSE_PAGEABLE_COPY:
        return is_last ? EDIT_NONE : EDIT_ASYNC;
    case CAUSE_SYNC:
    case CAUSE_UNEXPLAINED:
        return EDIT_NONE;
    default:
        return EDIT_NO_WAIT;
    }
}

/* A pageable copy's own transfer holds the host too, and an explicit wait does nothing but wait. */
bool is_all_wait(const struct diagnosis *d, enum cause cause, uint32_t call)
{
    return cause == CAUSE_PAGEABLE_COPY || (cause == CAUSE_SYNC && d->needs[call] == NEED_UNKNOWN);
}

/* A script is often so slow that the GPU is idle, and hides its waits in innocent lines; so they
 * are listed even then. Frees that take no time are left to `slow-alloc`. */
static bool counts_when_idle(const struct diagnosis *d, enum cause cause, uint32_t index,
                             uint32_t partner)
{
    uint32_t user = site_of(&d->sites, call_at(d, index)->stack)->user;
    bool is_script = d->t->frames.at[user].kind == FRAME_PYTHON || is_autograd_call(d, index);
    return (partner != NONE || call_wait(d->m, index)->block_reason == BLOCK_BY_RULE) &&
           ((is_script && cause != CAUSE_FREE) || d->options->every_wait);
}

void diagnose_waits(struct diagnosis *d)
{
    for (uint32_t i = 0, partner; i < d->fault; i++) {
        if (d->group_of[i] != NONE || call_at(d, i)->flags & CALL_UNFINISHED)
            continue;
        enum cause cause = cause_of(d, i, &partner);
        if (cause == CAUSE_COUNT)
            continue;
        enum replay_edit remedy = remedy_for(d, cause, i, partner);
        bool is_certain = counts_when_idle(d, cause, i, partner);
        /* Of several downloads before one wait, the first is charged with it. */
        if (partner != NONE && d->group_of[partner] != NONE)
            partner = NONE;
        int64_t ns =
            is_all_wait(d, cause, i) ? call_ns(call_at(d, i)) : call_wait(d->m, i)->blocked_ns;
        ns += partner == NONE ? 0 : call_wait(d->m, partner)->blocked_ns;
        uint32_t group =
            sight(d, (struct sighting){cause, describe_wait, i, .ns = ns, .is_certain = is_certain,
                                       .reason = d->needs[i], .other = partner});
        if (group != NONE)
            sight_also(d, group, i, remedy);
        if (group != NONE && partner != NONE)
            sight_also(d, group, partner, remedy);
    }
    for (const struct lockout *l = d->t->lockouts.at;
         l && l < d->t->lockouts.at + d->t->lockouts.count; l++)
        if (d->group_of[l->holder] != NONE)
            d->groups.at[d->group_of[l->holder]].locked_out_ns +=
                call_at(d, l->call)->start_ns - l->since_ns;
}
