/* A program learns of a failure in two ways: its code reads the call's result, or it asks for the
 * last error later on. A failure is unchecked only if it is known to have done neither. */
#include "load/wwt/checks.h"

#include <stdlib.h>

/* What a thread does after some call. */
struct outlook {
    bool goes_on;       /* so its records from right after the call are on file */
    bool reads_error;   /* at some time */
    bool reads_at_once; /* before its next launch */
};

static void convert_use(struct trace *t, const struct raw_use *use, const struct converted_ids *ids)
{
    uint32_t stack = map_get_or(&ids->frame_of_stack, use->record.stack, 0);
    uint32_t start = map_get_or(&ids->frame_of_stack, use->record.start, 0);

    if (stack && (start || !use->record.start))
        map_set(&t->uses, key_pair(stack, start), use->is_made ? USE_MADE : USE_NONE);
}

/* A later look tells a loop of launches only that one of them failed, and so does not count. */
static uint16_t flag_of_failure(const struct recording *r, const struct call *call,
                                struct outlook next)
{
    enum use use = trace_use(r->trace, call->stack, 0);
    bool is_launch = call_kind(r->trace, call) == API_LAUNCH;

    if (use == USE_MADE || next.reads_at_once || (next.reads_error && !is_launch))
        return CALL_CHECKED;
    if (use == USE_NONE && r->sees_error_reads && next.goes_on)
        return CALL_UNCHECKED;
    return 0;
}

static int compare_error_reads(const void *left, const void *right)
{
    const struct error_read *a = left, *b = right;
    return compare64(a->at_ns, b->at_ns);
}

static void flag_failures(struct recording *r)
{
    struct trace *t = r->trace;
    struct outlook *outlooks = xcalloc(t->threads.count, sizeof *outlooks);
    uint32_t read = r->error_reads.count;

    VEC_SORT(&r->error_reads, compare_error_reads);
    for (uint32_t i = 0; i < t->threads.count; i++)
        outlooks[i].goes_on = t->ending == ENDING_EXIT;

    for (uint32_t i = t->calls.count; i-- > 0;) {
        struct call *call = &t->calls.at[i];
        struct outlook *next = &outlooks[call->thread];

        for (; read && r->error_reads.at[read - 1].at_ns >= call->start_ns; read--)
            outlooks[r->error_reads.at[read - 1].thread] = (struct outlook){true, true, true};

        if (call->result)
            call->flags |= flag_of_failure(r, call, *next);

        next->goes_on = true;
        if (call_kind(t, call) == API_LAUNCH)
            next->reads_at_once = false;
    }
    free(outlooks);
}

void convert_uses(struct recording *r, const struct converted_ids *ids)
{
    for (uint32_t i = 0; i < r->uses.count; i++)
        convert_use(r->trace, &r->uses.at[i], ids);

    if (r->sees_error_reads || r->uses.count)
        flag_failures(r);
}
