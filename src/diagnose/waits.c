/* Offers each call that waits for the GPU, or could, to the causes. */
#include "diagnose/waits.h"

#include "api/hazards.h"
#include "diagnose/groups.h"
#include "frames/frameworks/pytorch.h"

bool is_small_download(const struct diagnosis *d, uint32_t call)
{
    return is_download(d->m, call) && call_bytes(d->t, call_at(d, call)) <= READBACK_BYTES;
}

enum replay_edit copy_edit(const struct diagnosis *d, const struct host_wait *wait)
{
    const uint8_t *needs = d->needs.of_call;
    bool has_partner = wait->partner != NONE;

    if (has_partner && needs[wait->partner] == NEED_LAST)
        return EDIT_NONE;
    if (needs[wait->call] == NEED_LAST && (!has_partner || is_download(d->m, wait->call)))
        return EDIT_NONE;
    return EDIT_ASYNC;
}

/* Whether a library made both calls for one line of the user's, as PyTorch does for .cpu(). */
static bool is_one_statement(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    const struct site *site = site_at(d, a);

    return site->key && site->library && site->key == site_at(d, b)->key;
}

/* A large copy that the user follows with a wait of their own is two matters, with two fixes. A
 * library's wait belongs to its copy even after a pause, since the user cannot drop it. */
static uint32_t find_partner(const struct diagnosis *d, uint32_t copy, bool blocks)
{
    if (!call_work(d->m, copy))
        return NONE;

    struct next_wait wait = wait_after(d->m, copy);

    if (wait.call == NONE)
        return NONE;
    if (call_at(d, copy)->direction != COPY_D2D && is_one_statement(d, copy, wait.call))
        return wait.call;
    return wait.is_at_once && (blocks || is_small_download(d, copy)) ? wait.call : NONE;
}

/* --fix makes small uploads Async, and the driver stages those without waiting. One that blocks all
 * the same has met the stall of recording under --fix. */
static bool is_stall_under_fix(const struct diagnosis *d, const struct call *copy)
{
    return d->t->was_fixed && copy->direction == COPY_H2D &&
           call_bytes(d->t, copy) <= FIX_UPLOAD_BYTES;
}

static void examine_copy(const struct diagnosis *d, struct host_wait *wait)
{
    const struct call *call = call_at(d, wait->call);
    bool blocks = wait->reason == BLOCK_BY_RULE;

    if (call_api(d->t, call)->async) {
        wait->partner = find_partner(d, wait->call, blocks);
        wait->is_blocking_copy = wait->partner != NONE;
    } else {
        wait->is_blocking_copy = blocks;
    }

    if (blocks && !wait->is_blocking_copy && is_stall_under_fix(d, call))
        wait->reason = BLOCK_UNEXPLAINED;
    else
        wait->is_copy = true;
}

/* Fills `wait`, and returns the cause that claims it, or CAUSE_COUNT. */
static enum cause classify(const struct diagnosis *d, uint32_t index, struct host_wait *wait)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);
    enum block_reason reason = call_wait(d->m, index)->block_reason;

    if (reason == BLOCK_NONE && kind != API_COPY)
        return CAUSE_COUNT;

    *wait = (struct host_wait){.call = index, .kind = kind, .reason = reason, .partner = NONE};

    bool ran = !call->result && !(call->flags & (CALL_CAPTURED | CALL_UNSEEN));

    if (kind == API_COPY && ran && (reason == BLOCK_NONE || reason == BLOCK_BY_RULE))
        examine_copy(d, wait);

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_info *info = cause_info(cause);

        if (info->claim_wait && info->claim_wait(d, wait)) {
            wait->loses_whole_call |= has_trait(cause, TRAIT_LOSES_WHOLE_CALL);
            return cause;
        }
    }
    return CAUSE_COUNT;
}

enum cause cause_of_wait(const struct diagnosis *d, uint32_t call)
{
    struct host_wait wait;

    return classify(d, call, &wait);
}

bool is_lost_whole(const struct diagnosis *d, uint32_t call)
{
    struct host_wait wait = {0};

    if (d->group_of[call] == NONE)
        return false;

    const struct occurrence *worst = &d->groups.at[d->group_of[call]].worst;

    if (has_trait(worst->cause, TRAIT_LOSES_WHOLE_CALL))
        return true;
    if (worst->is_start_up)
        return !blocked_ns_at(d, call);
    return classify(d, call, &wait) == worst->cause && wait.loses_whole_call;
}

/* A script is often so slow that the GPU is idle, and it hides its waits in innocent lines. So they
 * are listed even then. A call that costs time by itself is left to the cause for that. */
static bool counts_when_idle(const struct diagnosis *d, enum cause cause,
                             const struct host_wait *wait)
{
    bool always_waits =
        wait->partner != NONE || call_wait(d->m, wait->call)->block_reason == BLOCK_BY_RULE;

    if (!always_waits)
        return false;
    if (d->options->every_wait)
        return true;

    bool is_script = frame_at(d->t, site_at(d, wait->call)->user)->kind == FRAME_PYTHON ||
                     is_autograd_thread(d->t, call_at(d, wait->call)->thread);

    return is_script && !has_trait(cause, TRAIT_COSTS_WHEN_IDLE);
}

/* Returns its partner if the slice before has been charged with that, and else NONE. */
static uint32_t add_wait(struct diagnosis *d, enum cause cause, struct host_wait wait)
{
    struct occurrence occurrence = {
        .cause = cause,
        .call = wait.call,
        .lost_ns = blocked_ns_at(d, wait.call),
        .always_counts = counts_when_idle(d, cause, &wait),
        OCCURRENCE_DETAILS(wait),
    };

    /* A framework finds the queue full on dozens of its lines, and the advice is one for all. */
    if (wait.reason == BLOCK_QUEUE_FULL && d->t->own_format)
        occurrence.grouping = GROUP_BY_USER_LINE;

    /* Of several downloads before one wait, the first is charged with it. */
    if (wait.partner != NONE && d->group_of[wait.partner] != NONE)
        wait.partner = NONE;

    if (wait.loses_whole_call)
        occurrence.lost_ns = call_duration_ns(d->m, wait.call);
    if (wait.partner != NONE)
        occurrence.lost_ns += blocked_ns_at(d, wait.partner);

    uint32_t group = add_occurrence(d, occurrence);

    if (group == NONE)
        return is_own_call(d, wait.call) ? NONE : wait.partner;

    add_call_to_group(d, group, wait.call, wait.edit);
    if (wait.partner != NONE)
        add_call_to_group(d, group, wait.partner, wait.edit);
    return NONE;
}

void detect_waits(struct diagnosis *d)
{
    struct map charged = {0}; /* a set of calls */

    for (uint32_t nth = 0; nth < d->t->calls.count; nth++) {
        uint32_t call = call_in_driver_order(d->m, nth);
        bool has_returned = call < d->first_fault && !(call_at(d, call)->flags & CALL_UNFINISHED);

        if (has_returned && d->group_of[call] == NONE) {
            struct host_wait wait;
            enum cause cause = classify(d, call, &wait);

            if (cause != CAUSE_COUNT && map_get(&charged, call) == NONE) {
                uint32_t partner = add_wait(d, cause, wait);

                if (partner != NONE)
                    map_set(&charged, partner, true);
            }
        }

        if (d->group_of[call] != NONE)
            d->groups.at[d->group_of[call]].locked_out_ns += call_locked_out_ns(d->m, call);
    }
    map_free(&charged);
}
