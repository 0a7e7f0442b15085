/* Whether `whywait --fix` would remove a finding's wait, and the command that does it. */
#include "diagnose/fix_advice.h"

#include <stdlib.h>

#include "api/hazards.h"
#include "diagnose/words.h"

static bool holds_host_visible_memory(const struct diagnosis *d, uint32_t index)
{
    int64_t allocations = 0;

    for (uint32_t i = 0; i < index; i++) {
        const struct call *call = call_at(d, i);

        if (call->result || (call->memory != MEMORY_PINNED && call->memory != MEMORY_MANAGED))
            continue;
        if (kind_at(d, i) == API_ALLOC)
            allocations++;
        if (kind_at(d, i) == API_FREE)
            allocations--;
    }
    return allocations > 0;
}

static bool is_removable(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    if (kind_at(d, index) == API_FREE)
        return call->memory != MEMORY_MANAGED;
    return call->direction == COPY_H2D && call->memory == MEMORY_PAGEABLE &&
           call_bytes(d->t, call) <= FIX_UPLOAD_BYTES && !call_api(d->t, call)->async;
}

static struct fix_advice advice_of(const struct diagnosis *d, enum fix_command command,
                                   struct finding *f)
{
    /* A note is not worth a run, and another tool's trace may be of a program that we cannot run.
     */
    if (!d->t->own_format || d->t->was_fixed || f->severity == SEVERITY_NOTE)
        return (struct fix_advice){0};

    return (struct fix_advice){
        .command = command,
        .is_beside_mpi = d->t->uses_mpi,
        .program = finding_keep(f, program_words(d->t)),
    };
}

struct fix_advice advise_removal(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    uint32_t call = g->worst.call;
    const struct frame *user = frame_at(d->t, site_at(d, call)->user);

    if (f->severity == SEVERITY_NOTE || !is_removable(d, call))
        return (struct fix_advice){0};
    if (!d->t->uses_mpi && !holds_host_visible_memory(d, call))
        return advice_of(d, FIX_COMMAND_PLAIN, f);
    if (user->line && user->kind == FRAME_NATIVE && d->needs.of_call[call] != NEED_SHARED_MEMORY)
        return advice_of(d, FIX_COMMAND_VOUCH, f);
    return (struct fix_advice){0};
}

struct fix_advice advise_clearing_setting(const struct diagnosis *d, struct finding *f)
{
    return advice_of(d, FIX_COMMAND_ENV, f);
}

void word_fix_advice(const struct fix_advice *advice, const struct finding *f, struct words *words)
{
    if (advice->command == FIX_COMMAND_PLAIN) {
        set_text(&words->command, "whywait --fix %s", advice->program);
    } else if (advice->command == FIX_COMMAND_ENV) {
        set_text(&words->command, "whywait --fix=env %s", advice->program);
    } else if (advice->command == FIX_COMMAND_VOUCH) {
        char *site = vouch_text(&f->site);

        add_detail(words,
                   "--fix keeps this wait beside %s, unless you vouch that nothing relies on it",
                   advice->is_beside_mpi ? "MPI or NCCL" : "pinned memory");
        set_text(&words->command, "whywait --fix --vouch %s %s", site, advice->program);
        free(site);
    }
}
