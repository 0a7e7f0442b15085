/* A call on the host is unfinished until the record of its end comes. */
#include "load/wwt/collectives.h"

void recording_enter_collective(struct recording *r, uint16_t thread, unsigned flags,
                                const struct collective_record *record)
{
    struct trace *t = r->trace;
    struct collective collective = {
        .start_ns = record->at_ns,
        .end_ns = record->at_ns,
        .bytes = record->bytes,
        .request = record->request,
        .communicator = trace_communicator(t, record->communicator),
        .sequence = record->sequence,
        .peer = record->peer,
        .name = record->name,
        .stack = record->stack,
        .thread = thread,
        .kind = record->kind < COLLECTIVE_KIND_COUNT ? (uint8_t)record->kind : COLLECTIVE_OTHER,
        .flags = flags & (COLLECTIVE_ON_GPU | COLLECTIVE_POSTED),
    };

    if (flags & COLLECTIVE_ON_GPU) {
        VEC_PUSH(&t->collectives, collective);
        return;
    }

    collective.flags |= COLLECTIVE_UNFINISHED;
    uint32_t index = VEC_PUSH(&t->collectives, collective);

    /* If the last call has no end, it threw an exception, and is over. */
    uint32_t open = map_get(&r->open_collective_of, thread);
    if (open == NONE || t->collectives.at[open].start_ns != collective.start_ns)
        map_set(&r->open_collective_of, thread, index);
}

void recording_leave_collective(struct recording *r, uint16_t thread,
                                const struct collective_end_record *record)
{
    struct trace *t = r->trace;
    uint32_t first = map_get(&r->open_collective_of, thread);

    for (uint32_t i = first; i < t->collectives.count; i++) {
        struct collective *collective = &t->collectives.at[i];
        if (collective->thread != thread || !(collective->flags & COLLECTIVE_UNFINISHED))
            continue;

        collective->flags &= (uint8_t)~COLLECTIVE_UNFINISHED;
        collective->end_ns = record->at_ns;
        if (collective->flags & COLLECTIVE_POSTED)
            collective->request = record->request;
    }
    map_set(&r->open_collective_of, thread, NONE);
}

void convert_collectives(struct recording *r, const struct converted_ids *ids)
{
    struct trace *t = r->trace;

    for (uint32_t i = 0; i < t->collectives.count; i++) {
        struct collective *collective = &t->collectives.at[i];

        collective->name = recording_name(r, collective->name);
        collective->stack = map_get_or(&ids->frame_of_stack, collective->stack, 0);

        bool is_open = i >= map_get(&r->open_collective_of, collective->thread);
        if (is_open && collective->flags & COLLECTIVE_UNFINISHED)
            collective->end_ns = t->end_ns;
        else
            collective->flags &= (uint8_t)~COLLECTIVE_UNFINISHED;
    }
}
