/* Time that the driver takes for itself while no GPU work is pending. No saving is promised. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"

#define SLOW_START_NS (1 * MS)
/* Other tools do not show the driver's calls, so a context's start hides in the first slow call. */
#define HIDDEN_START_NS (20 * MS)

static void describe_start(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    bool ends = kind_at(d, g->worst.call) == API_TEARDOWN;
    set_text(&f->words.message,
             ends ? "%s destroys a context" : "%s starts the driver and a context", f->api);
    set_text(&f->words.evidence, "%s, once", duration(g->blocked_ns).text);
    if (ends)
        set_text(&f->words.fix, "keep one context for the whole run");
    f->is_inferred = !ends && kind_at(d, g->worst.call) != API_INIT;
}

static void describe_load(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    bool unloads = ends_with(f->api, "Unload");
    set_text(&f->words.message, unloads ? "%s unloads code" : "%s loads or compiles code", f->api);
    if (unloads)
        set_text(&f->words.fix, "keep code loaded for as long as the program may use it");
    f->is_inferred = !(call->flags & CALL_LOADED) && call_kind(d->t, call) != API_LOAD;
}

static bool is_first_launch(const struct diagnosis *d, const struct call *call,
                            struct map *launched)
{
    if (call->kernel == NONE || map_get(launched, d->t->kernels.at[call->kernel].name) != NONE)
        return false;
    map_set(launched, d->t->kernels.at[call->kernel].name, true);
    return true;
}

void diagnose_start_up(struct diagnosis *d)
{
    struct map launched = {0};
    bool *has_started = xcalloc(d->t->contexts.count, sizeof *has_started);
    for (uint32_t i = 0; i < d->fault; i++) {
        const struct call *call = call_at(d, i);
        enum api_kind kind = kind_at(d, i);
        struct sighting s = {CAUSE_FIRST_CALL, describe_start, i,
                             .ns = call_ns(call) - call_wait(d->m, i)->tool_us * US,
                             .is_start_up = true};
        bool starts =
            kind == API_INIT || kind == API_TEARDOWN ||
            (!d->t->own_format && !has_started[call->context] && s.ns > HIDDEN_START_NS &&
             !api_is_explicit_wait(kind) && kind != API_LOAD && !call_wait(d->m, i)->blocked_ns &&
             (kind != API_COPY || d->t->evidence & SHOWS_START));
        bool loads = is_first_launch(d, call, &launched) && !d->t->own_format;
        loads |= kind == API_LOAD || call->flags & CALL_LOADED;
        has_started[call->context] |= call_ops(d->t, i) > 0;
        if (!starts)
            s = (struct sighting){CAUSE_MODULE_LOAD, describe_load, i,
                                  .ns = s.ns - call_wait(d->m, i)->blocked_ns, .is_start_up = true};
        if ((starts || (loads && call_wait(d->m, i)->block_reason == BLOCK_NONE)) &&
            s.ns >= SLOW_START_NS && !(call->flags & CALL_UNFINISHED))
            d->group_of[i] = sight(d, s);
    }
    map_free(&launched);
    free(has_started);
}
