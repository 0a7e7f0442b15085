/* A pause counts for the stack that was sampled in it. The time in a call, and on the way to it,
 * counts for that call's stack. */
#include "diagnose/idle_flame.h"

#include <stdlib.h>

#include "diagnose/idling.h"

/* The idle time of one cause on one stack. */
struct stack_tally {
    uint32_t stack, cause;
    uint32_t call; /* one in which the time went, or NONE */
    bool is_sampled;
    int64_t ns;
};

struct stack_tallies {
    const struct diagnosis *d;
    VEC(struct stack_tally) list;
    struct map index;
};

static struct stack_tally tally_of(const struct diagnosis *d, const struct idle_part *part,
                                   const struct idle_tally *tally)
{
    struct stack_tally of = {.cause = tally ? tally->cause : IDLE_UNEXPLAINED, .call = NONE};

    if (!tally || tally->cause == CAUSE_OVERHEAD)
        return of;

    if (part->reason == IDLE_IN_SEGMENT) {
        of.stack = d->m->segments.list.at[part->index].stack;
        of.is_sampled = true;
        return of;
    }

    /* A launch may be late because of a wait before it, which the budget then names. */
    uint32_t own_stack = call_at(d, part->index)->stack;

    of.stack = tally->stack ? tally->stack : own_stack;
    if (part->reason == IDLE_IN_CALL && tally->cause != CAUSE_LAUNCH_BOUND && of.stack == own_stack)
        of.call = part->index;
    return of;
}

static void take_part(const struct idle_part *part, const struct idle_tally *tally, void *closure)
{
    struct stack_tallies *all = closure;
    struct stack_tally more = tally_of(all->d, part, tally);
    uint32_t api = more.call == NONE ? NONE : call_at(all->d, more.call)->name;
    uint64_t key = hash_word(hash_word(more.is_sampled, key_pair(more.stack, more.cause)), api);
    uint32_t index = map_get(&all->index, key);

    if (index == NONE) {
        index = VEC_PUSH(&all->list, more);
        map_set(&all->index, key, index);
    }
    all->list.at[index].ns += part->ns;
}

/* Finds the node or adds it, and adds its time. */
static uint32_t add_node(struct idle_flame *flame, struct flame_node node, const char *name,
                         const char *place)
{
    node.name = names_add(&flame->names, name);
    node.place = names_add(&flame->names, place);

    uint64_t key =
        hash_word(hash_word(0, key_pair(node.parent, node.cause)), key_pair(node.name, node.place));
    uint32_t index = map_get(&flame->index, key);

    if (index != NONE) {
        flame->nodes.at[index].ns += node.ns;
        return index;
    }

    index = VEC_PUSH(&flame->nodes, node);
    map_set(&flame->index, key, index);
    return index;
}

static void add_stack(struct idle_flame *flame, const struct diagnosis *d,
                      struct frame_filter *filter, const struct stack_tally *tally)
{
    uint32_t parent = NONE;

    if (tally->is_sampled)
        filter_sampled_stack(filter, tally->stack);
    else
        filter_call_stack(filter, tally->stack);

    for (uint32_t i = 0; i < filter->list.count; i++) {
        const struct shown_frame *shown = &filter->list.at[i];
        struct flame_node frame = {.parent = parent, .cause = NONE, .role = shown->role};
        char *name = shown_frame_name(d->t, shown);
        char *place = shown_frame_place(d->t, shown);

        parent = add_node(flame, frame, name, place);
        free(name);
        free(place);
    }

    struct flame_node tip = {.parent = parent, .cause = tally->cause, .ns = tally->ns};
    char *api = tally->call == NONE ? NULL : api_text(d, tally->call);

    add_node(flame, tip, idling_name(tally->cause), api);
    free(api);
}

struct idle_flame idle_flame_of(const struct diagnosis *d)
{
    struct idle_flame flame = {.gpus = d->idle.devices.count};
    struct stack_tallies tallies = {.d = d};
    struct frame_filter filter = frame_filter_new(&d->sites, true);

    /* The budget counts the time in collectives as communication, and not as idle. */
    spans outside = spans_outside(&d->span, &d->stops.on_host);

    for (uint32_t gpu = 0; gpu < d->t->devices.count; gpu++)
        explain_device_time(d, gpu, &outside, take_part, &tallies);
    for (uint32_t i = 0; i < tallies.list.count; i++)
        add_stack(&flame, d, &filter, &tallies.list.at[i]);

    frame_filter_free(&filter);
    free(outside.at);
    free(tallies.list.at);
    map_free(&tallies.index);
    return flame;
}

void idle_flame_add(struct idle_flame *whole, const struct idle_flame *part)
{
    uint32_t *in_whole = new_indices(part->nodes.count);

    for (uint32_t i = 0; i < part->nodes.count; i++) {
        struct flame_node node = part->nodes.at[i];

        if (node.parent != NONE)
            node.parent = in_whole[node.parent];
        in_whole[i] = add_node(whole, node, names_text(&part->names, node.name),
                               names_text(&part->names, node.place));
    }

    whole->gpus = (uint32_t)max64(whole->gpus, part->gpus);
    free(in_whole);
}

void idle_flame_free(struct idle_flame *flame)
{
    free(flame->nodes.at);
    names_free(&flame->names);
    map_free(&flame->index);
}
