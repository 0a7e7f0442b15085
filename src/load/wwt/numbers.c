/* Restores each call's full number from that of the call before it, which differs by far less than
 * half of the range of 32 bits. An op's or a mark's follows from the last call before its start. */
#include "load/wwt/numbers.h"

#include <stdlib.h>

/* The driver's calls within one call of the runtime's may share its number, but never so many. */
enum { MAX_CALLS_OF_ONE_NUMBER = 64 };

/* The number that has these low bits, and is nearest to `near`. */
static int64_t full_number(uint32_t correlation, int64_t near)
{
    return near + (int32_t)(correlation - (uint32_t)near);
}

/* Stores each call's full number, if `numbers` is not NULL. Returns whether any exceeds 32 bits. A
 * call without a correlation has that of the one before it. */
static bool restore_numbers(const struct recording *r, int64_t *numbers)
{
    int64_t number = 0;
    bool has_overflowed = false;

    for (uint32_t i = 0; i < r->calls.count; i++) {
        uint32_t correlation = r->calls.at[i].record.correlation;

        if (correlation)
            number = number ? full_number(correlation, number) : correlation;
        if (numbers)
            numbers[i] = number;
        has_overflowed |= number > UINT32_MAX;
    }
    return has_overflowed;
}

struct numbering {
    const struct recording *recording;
    const int64_t *numbers;    /* by call */
    struct map correlation_of; /* the new one, by full number */
};

/* 0 if the recording lacks that call. */
static uint32_t new_correlation(const struct numbering *n, uint32_t correlation, int64_t at_ns)
{
    if (!correlation)
        return 0;

    uint32_t started = VEC_BELOW(&n->recording->calls, record.start_ns, at_ns);
    int64_t near = n->numbers[started ? started - 1 : 0];
    return map_get_or(&n->correlation_of, (uint64_t)full_number(correlation, near), 0);
}

void renumber_calls(struct recording *r)
{
    if (!restore_numbers(r, NULL))
        return;

    struct trace *t = r->trace;
    int64_t *numbers = xcalloc(r->calls.count, sizeof *numbers);
    struct numbering n = {.recording = r, .numbers = numbers};
    restore_numbers(r, numbers);

    for (uint32_t i = 0; i < r->calls.count; i++) {
        struct call_record *call = &r->calls.at[i].record;
        if (!call->correlation)
            continue;

        call->correlation = i + 1;
        map_set(&n.correlation_of, (uint64_t)numbers[i], call->correlation);
    }

    for (uint32_t i = 0; i < t->ops.count; i++)
        t->ops.at[i].call = new_correlation(&n, t->ops.at[i].call, t->ops.at[i].start_ns);

    for (uint32_t i = 0; i < t->marks.count; i++) {
        struct mark *mark = &t->marks.at[i];
        mark->correlation = new_correlation(&n, mark->correlation, mark->start_ns);
    }

    map_free(&n.correlation_of);
    free(numbers);
}

void check_numbers(struct recording *r)
{
    struct row {
        uint32_t correlation, calls;
    } *of_thread = xcalloc(r->trace->threads.count, sizeof *of_thread);

    for (uint32_t i = 0; i < r->calls.count; i++) {
        const struct raw_call *call = &r->calls.at[i];
        struct row *row = &of_thread[call->thread];

        /* The runtime's first call may load any number of modules. */
        if (!call->record.stream)
            continue;

        if (call->record.correlation != row->correlation)
            *row = (struct row){.correlation = call->record.correlation};
        if (row->correlation && ++row->calls == MAX_CALLS_OF_ONE_NUMBER + 1)
            trace_incomplete(r->trace, NOTICE_PLAIN,
                             "CUPTI ceased to number a thread's calls, so the GPU's work "
                             "cannot be matched with them");
    }
    free(of_thread);
}
