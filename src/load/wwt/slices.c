/* A slice is read like a file that held only the lasting records, the events of its time, and what
 * the slice before hands over. Only that handing over is done in turn. */
#include "load/wwt/slices.h"

#include <stdlib.h>

#include "base/threads.h"
#include "load/wwt/carry.h"
#include "load/wwt/convert.h"
#include "load/wwt/outline.h"
#include "load/wwt/own_cost.h"
#include "load/wwt/records.h"
#include "load/wwt/stacks.h"
#include "load/wwt/timed_runs.h"

/* A set of correlations goes by so many of their low bits: far more than a slice has calls. */
enum { CORRELATION_BITS = 1 << 23 };

/* So many hold the first steps, which are all timed, and enough counted ones to compare. */
enum { FIRST_SLICES = 3 };

struct recorded_slices {
    struct slices base; /* its cuts are borrowed */
    const struct survey *survey;
    const struct recording *whole; /* as the survey has left it */
    const struct block_file *file;

    /* Stacks become frames once for all slices. */
    struct recording *stacks;

    /* As the first slices have shown them: */
    struct own_cost own_cost;
    struct map stack_of_stretch;

    struct turns turns;
    struct carry carry; /* for the slice whose turn it is */
};

static bool holds(const struct slice_cut *cut, enum record_role role, struct record_head head,
                  const char *body)
{
    struct extent extent = extent_of(role, head, body);

    /* By a hash, since threads take turns in the file. */
    if (head.kind == RECORD_SAMPLE && hash_word(0, (uint64_t)extent.start_ns) % cut->thinning)
        return false;

    if (role == ROLE_OP)
        return overlaps(extent, cut->seen.start_ns, cut->work_end_ns);
    return overlaps(extent, cut->seen.start_ns, cut->seen.end_ns);
}

static void take_events(struct recording *r, const struct slice_cut *cut, uint32_t thread,
                        struct record_cursor records)
{
    struct record_head head;
    bool has_clock_read = false;

    for (const char *body; (body = next_record(&records, &head));) {
        enum record_role role = role_of(head.kind, head.flags);
        bool is_taken = role == ROLE_RIDER || (role == ROLE_SEQUEL && has_clock_read);

        if (role >= ROLE_INSTANT)
            is_taken = holds(cut, role, head, body);
        if (head.kind == RECORD_CLOCK)
            has_clock_read = is_taken;
        if (is_taken)
            recording_take(r, thread, head, body);
    }
}

static void read_events(const struct recorded_slices *all, const struct slice_cut *cut,
                        struct recording *r)
{
    struct block_reader *reader = block_reader_new(all->file);

    for (uint32_t i = 0; i < all->survey->blocks.count; i++) {
        const struct block_times *times = &all->survey->blocks.at[i];
        struct record_cursor records;

        if (!overlaps(times->of_ops, cut->seen.start_ns, cut->work_end_ns) &&
            !overlaps(times->of_others, cut->seen.start_ns, cut->seen.end_ns))
            continue;

        if (read_block(reader, i, &records))
            take_events(r, cut, all->file->blocks.at[i].head.thread, records);
        else
            trace_incomplete(r->trace, NOTICE_PLAIN, "the file changed while it was being read");
    }
    block_reader_free(reader);
}

/* In the margins, work whose call lies further out would only pass for a lost record. */
static void drop_work_of_other_calls(struct recording *r, const struct slice_cut *cut)
{
    struct trace *t = r->trace;
    uint8_t *has_call = xcalloc(CORRELATION_BITS / 8, 1);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < r->calls.count; i++) {
        uint32_t bit = r->calls.at[i].record.correlation % CORRELATION_BITS;

        has_call[bit / 8] |= 1 << bit % 8;
    }

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        uint32_t bit = op->call % CORRELATION_BITS;

        if (has_call[bit / 8] >> bit % 8 & 1 ||
            overlaps((struct extent){op->start_ns, op->end_ns}, cut->own.start_ns, cut->own.end_ns))
            t->ops.at[kept++] = *op;
    }

    t->ops.count = kept;
    free(has_call);
}

/* What the survey has found out about the file, or has summed up. */
static void copy_totals(const struct recording *whole, struct recording *r)
{
    const struct trace *t = whole->trace;

    if (t->why_incomplete)
        r->trace->why_incomplete = trace_name(r->trace, trace_text(t, t->why_incomplete));
    for (uint32_t i = 0; i < t->notices.count; i++)
        trace_notice(r->trace, t->notices.at[i].kind, "%s", trace_text(t, t->notices.at[i].text));

    r->trace->dropped_records = t->dropped_records;
    r->is_cut = whole->is_cut;
    r->alive_ns = whole->alive_ns;
}

static void copy_open_calls(const struct recording *whole, struct recording *r)
{
    for (uint32_t i = 0; i < whole->open_calls.count; i++) {
        struct raw_call call = whole->open_calls.at[i];

        call.thread = trace_thread(r->trace, whole->trace->threads.at[call.thread].id);
        VEC_PUSH(&r->open_calls, call);
    }
}

/* To all slices but the last, the program goes on. */
static void end_at(struct recording *r, int64_t ns)
{
    r->is_snapshot = true;
    r->alive_ns = ns;
    r->exit_ns = 0;
    r->trace->late_fault = 0;
}

static struct recording *read_slice(const struct recorded_slices *all, const struct slice_cut *cut)
{
    struct recording *r = recording_new(all->whole->path);

    survey_replay(all->survey, r, false);
    borrow_stacks(r, all->stacks);
    copy_totals(all->whole, r);
    r->cost_of_run = &all->own_cost;
    r->stack_of_stretch = map_copy(&all->stack_of_stretch);

    /* A trace of one slice may have far fewer. */
    uint32_t launches = all->base.cuts.count > 1 ? (uint32_t)all->survey->density.launches : 0;
    VEC_RESERVE(&r->calls, launches);
    VEC_RESERVE(&r->trace->ops, launches);

    read_events(all, cut, r);
    drop_work_of_other_calls(r, cut);
    recording_sort(r);

    if (!is_last_cut(cut))
        end_at(r, cut->seen.end_ns);
    else
        copy_open_calls(all->whole, r);
    return r;
}

/* A call or an op that reaches into the slice may have begun long before it. */
static int64_t earliest_ns(const struct recording *r, int64_t ns)
{
    if (r->calls.count)
        ns = min64(ns, r->calls.at[0].record.start_ns);
    for (uint32_t i = 0; i < r->open_calls.count; i++)
        if (r->open_calls.at[i].record.end_ns >= r->alive_ns)
            ns = min64(ns, r->open_calls.at[i].record.start_ns);
    for (uint32_t i = 0; i < r->trace->ops.count; i++)
        ns = min64(ns, r->trace->ops.at[i].start_ns);
    return ns;
}

static struct trace *finish_slice(const struct recorded_slices *all, const struct slice_cut *cut,
                                  struct recording *r, const struct carry *carry)
{
    int64_t start_ns = earliest_ns(r, max64(cut->seen.start_ns, all->base.start_ns));

    carry_into(carry, r, start_ns);
    r->trace->start_ns = start_ns;

    struct trace *t = recording_to_trace(r);
    carry_finish(carry, t);

    slice_place(&all->base, cut, start_ns, t);
    return t;
}

static struct trace *load_slice(struct slices *slices, uint32_t index)
{
    struct recorded_slices *all = (struct recorded_slices *)slices;
    const struct slice_cut *cut = &all->base.cuts.at[index];
    struct recording *r = read_slice(all, cut);
    struct extent handed_on = {cut->seen.start_ns, INT64_MIN};

    if (index + 1 < all->base.cuts.count)
        handed_on.end_ns = all->base.cuts.at[index + 1].seen.start_ns;

    turn_begin(&all->turns, index);
    struct carry carry = all->carry;
    all->carry = carry_after(&carry, r, handed_on);
    if (all->survey->has_counted_launches)
        all->carry.runs = timed_runs_after(&carry.runs, r, handed_on);
    turn_end(&all->turns);

    /* No other thread waits for a turn after the last. */
    if (index + 1 == slices->cuts.count) {
        carry_free(&all->carry);
        all->carry = (struct carry){0};
        all->turns.next = 0;
    }

    struct trace *t = finish_slice(all, cut, r, &carry);
    recording_close(r);
    carry_free(&carry);
    return t;
}

static struct trace *preview_slice(struct slices *slices, const struct slice_cut *cut)
{
    const struct recorded_slices *all = (struct recorded_slices *)slices;
    struct recording *r = read_slice(all, cut);
    struct trace *t = finish_slice(all, cut, r, &(struct carry){0});

    recording_close(r);
    return t;
}

/* A single slice may have too few timed launches to tell the recorder's cost, and no sample with a
 * stack in some stretch of code. */
static void learn_from_first_slices(struct recorded_slices *all)
{
    struct cost_tally *tally = cost_tally_new(all->whole);

    for (uint32_t i = 0; i < min64(slices_count(&all->base), FIRST_SLICES); i++) {
        const struct slice_cut *cut = &all->base.cuts.at[i];
        struct recording *r = read_slice(all, cut);
        struct trace *t = finish_slice(all, cut, r, &(struct carry){0});

        map_free(&all->stack_of_stretch);
        all->stack_of_stretch = map_copy(&r->stack_of_stretch);
        recording_close(r);

        cost_tally_add(tally, t);
        trace_close(t);
    }
    all->own_cost = cost_tally_finish(tally);
}

/* As in a whole trace, a call before the start of the process moves that start. */
static int64_t start_of_run_ns(const struct survey *s, const struct recording *r)
{
    int64_t start_ns = r->trace->start_ns;

    for (uint32_t i = 0; !r->window_start_ns && i < s->statements.list.count; i++)
        start_ns = min64(start_ns, s->statements.list.at[i].seen.first_ns);
    return start_ns;
}

struct slices *recorded_slices_new(const struct survey *s, const struct recording *r,
                                   const struct block_file *file, const slice_cuts *cuts)
{
    struct recorded_slices *all = xmalloc(sizeof *all);
    *all = (struct recorded_slices){
        .survey = s,
        .whole = r,
        .file = file,
        .base = {start_of_run_ns(s, r), *cuts, .load = load_slice, .preview = preview_slice},
        .stacks = recording_new(r->path),
        .turns = TURNS_INITIALIZER,
    };

    survey_replay(s, all->stacks, true);
    convert_stacks(all->stacks);
    all->base.outline = outline_of(s, all->stacks, all->base.start_ns);
    if (r->costs.count || r->counted_costs.count || s->has_samples)
        learn_from_first_slices(all);
    return &all->base;
}

void recorded_slices_free(struct slices *slices)
{
    struct recorded_slices *all = (struct recorded_slices *)slices;
    if (!all)
        return;

    outline_free(&all->base.outline);
    recording_close(all->stacks);
    carry_free(&all->carry);
    map_free(&all->stack_of_stretch);
    free(all);
}
