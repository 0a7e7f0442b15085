/* Work on the legacy default stream that stands between work on other streams: it waits for some,
 * and others wait for it. A fan-out after set-up, or a fan-in at the end, is only one of the two.
 */
#include <stdlib.h>

#include "diagnose/diagnosis.h"

enum { LONGEST_RUN = 64 };

static bool is_legacy(const struct diagnosis *d, uint32_t node)
{
    const struct node *n = &d->m->nodes.at[node];
    return !(n->flags & NODE_SYNC) &&
           d->t->streams.at[call_at(d, n->call)->stream].kind == STREAM_LEGACY;
}

/* The node that alone held `node` back past its launch and its own stream, by the legacy rule. */
static uint32_t held_by(const struct diagnosis *d, uint32_t node, int64_t *delay_ns)
{
    const struct graph *g = &d->m->graph;
    int64_t free_ns = call_at(d, d->m->nodes.at[node].call)->end_ns, held_ns = 0;
    uint32_t holder = NONE;
    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        int64_t end_ns = d->m->nodes.at[g->edges.at[e].from].end_ns;
        if (g->edges.at[e].kind != EDGE_LEGACY) {
            free_ns = max64(free_ns, end_ns);
        } else if (end_ns > held_ns) {
            held_ns = end_ns;
            holder = g->edges.at[e].from;
        }
    }
    *delay_ns = held_ns - free_ns;
    return holder;
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    char *held = launch_text(d, g->worst.other),
         *stream = stream_text(d, call_at(d, g->worst.other)->stream);
    set_text(&f->words.message, "%s on the legacy default stream keeps other streams apart",
             f->api);
    set_text(&f->words.evidence, "%s call%s; work on other streams was held back for %s in all",
             grouped(g->count).text, plural(g->count), duration(g->blocked_ns).text);
    add_detail(f, "%s, on %s, had to wait for it", held, stream);
    add_detail(f, "the saving assumes that the streams' work is independent");
    f->blocked_ns = 0; /* the streams waited, not the host */
    free(held);
    free(stream);
}

/* Blames the run of legacy work that ends in `last`, if it began by waiting for another stream. */
static void blame_run(struct diagnosis *d, uint32_t last, uint32_t victim, int64_t delay_ns)
{
    uint32_t first = last, cause = NONE;
    for (int64_t unused_ns; first != NONE && d->fix_of[d->m->nodes.at[first].call] == NONE;
         first = d->m->nodes.at[first].before) {
        cause = held_by(d, first, &unused_ns);
        if (cause != NONE || last - first > LONGEST_RUN)
            break;
    }
    if (cause == NONE || d->m->nodes.at[cause].end_ns <= call_at(d, victim)->start_ns)
        return;
    for (uint32_t node = last; node != NONE && node >= first; node = d->m->nodes.at[node].before) {
        uint32_t call = d->m->nodes.at[node].call;
        if (call_wait(d->m, call)->block_reason != BLOCK_NONE)
            continue;
        uint32_t group = sight(d, (struct sighting){CAUSE_DEFAULT_STREAM, describe, call,
                                                    .ns = delay_ns, .other = victim});
        uint32_t work =
            d->m->nodes.at[cause].flags & NODE_HAS_DURATION ? cause : lasting_before(d, cause);
        if (group != NONE)
            sight_also(d, group, call, EDIT_OWN_STREAM);
        if (group != NONE && work != NONE)
            tally_work(d, group, d->m->nodes.at[work].call, delay_ns);
    }
}

void diagnose_default_stream(struct diagnosis *d)
{
    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];
        if (node->flags & NODE_SYNC || is_legacy(d, id))
            continue;
        int64_t delay_ns;
        uint32_t holder = held_by(d, id, &delay_ns);
        if (holder != NONE && delay_ns >= MIN_HOLD_NS)
            blame_run(d, holder, node->call, delay_ns);
    }
}
