/* An importer knows when each operator or function ran, and its samples cover their time exactly.
 * The recorder's samples are instants, a millisecond or more apart. Each of those stands for the
 * part of its pause that is nearest to it.
 *
 * Most pauses are shorter than that, and get no sample. But a loop makes the same pause again and
 * again: between the same two lines, and about as long. So a sample of one stands for the others.
 */
#include "model/samples.h"

#include <stdlib.h>

/* The samples of one thread that touch a pause. */
struct sample_run {
    const struct sample *first, *end;
};

struct sample_reader sample_reader_new(const struct pauses *pauses)
{
    const struct trace *t = pauses->m->trace;
    struct sample_reader reader = {
        .pauses = pauses,
        .first_of_thread = xcalloc(t->threads.count + 1, sizeof(uint32_t)),
    };

    reader.script_thread = t->calls.count ? t->calls.at[0].thread : 0;
    for (uint32_t i = 0; t->slice.outline && i < t->threads.count; i++)
        if (t->threads.at[i].id == t->slice.outline->first_thread)
            reader.script_thread = i;

    for (uint32_t i = 0; i < t->samples.count; i++)
        reader.first_of_thread[t->samples.at[i].thread + 1]++;
    for (uint32_t i = 0; i < t->threads.count; i++)
        reader.first_of_thread[i + 1] += reader.first_of_thread[i];
    return reader;
}

void sample_reader_free(struct sample_reader *reader)
{
    free(reader->first_of_thread);
    map_free(&reader->last_like);
}

static struct sample_run samples_in(const struct sample_reader *reader, uint32_t thread,
                                    struct span span)
{
    uint32_t count = reader->first_of_thread[thread + 1] - reader->first_of_thread[thread];

    if (!count)
        return (struct sample_run){0};

    const struct sample *all =
        reader->pauses->m->trace->samples.at + reader->first_of_thread[thread];
    uint32_t ended =
        count_below(all, count, sizeof *all, offsetof(struct sample, end_ns), span.start_ns + 1);
    uint32_t begun =
        count_below(all, count, sizeof *all, offsetof(struct sample, start_ns), span.end_ns);

    return (struct sample_run){all + ended, all + max64(ended, begun)};
}

static bool is_mostly_running(struct sample_run run)
{
    int64_t lead_ns = 0;

    for (const struct sample *sample = run.first; sample != run.end; sample++) {
        int64_t weight_ns = max64(1, sample->end_ns - sample->start_ns);

        lead_ns += sample->state == HOST_RUNNING ? weight_ns : -weight_ns;
    }
    return lead_ns > 0;
}

static bool has_python(const struct trace *t, struct sample_run run)
{
    uint32_t frame = run.first == run.end ? 0 : run.first[(run.end - run.first) / 2].stack;

    while (frame && t->frames.at[frame].kind != FRAME_PYTHON)
        frame = t->frames.at[frame].outer;
    return frame != 0;
}

/* A framework's pool, such as XLA's, sleeps until the script gives it work. */
static struct sample_run samples_behind_pool(const struct sample_reader *reader,
                                             struct sample_run own, struct span pause)
{
    const struct model *m = reader->pauses->m;

    if (own.first == own.end || is_mostly_running(own) || has_python(m->trace, own))
        return own;

    struct sample_run script = samples_in(reader, reader->script_thread, pause);

    return has_python(m->trace, script) ? script : own;
}

/* Where one thread hands over to another, as to autograd's, the second sleeps until the first has
 * done its part. The time is then the first one's. */
static struct sample_run samples_of_pause(const struct sample_reader *reader, uint32_t call,
                                          struct pause pause)
{
    const struct model *m = reader->pauses->m;
    uint32_t thread = model_call(m, call)->thread;
    struct sample_run own = samples_in(reader, thread, pause.span);

    if (pause.after == NONE || model_call(m, pause.after)->thread == thread ||
        is_mostly_running(own))
        return samples_behind_pool(reader, own, pause.span);

    struct sample_run other = samples_in(reader, model_call(m, pause.after)->thread, pause.span);

    if (own.first == own.end || is_mostly_running(other))
        own = other;
    return samples_behind_pool(reader, own, pause.span);
}

/* Equal for pauses between the same two calls of the source, whose lengths have as many bits. */
static uint64_t kind_of_pause(const struct model *m, uint32_t call, struct pause pause)
{
    uint32_t stack_before = pause.after == NONE ? 0 : model_call(m, pause.after)->stack;
    uint64_t ns = (uint64_t)(pause.span.end_ns - pause.span.start_ns);

    return hash_word(hash_word(0, key_pair(stack_before, model_call(m, call)->stack)),
                     (uint64_t)__builtin_clzll(ns | 1));
}

static bool is_instant(const struct sample *sample)
{
    return sample->start_ns == sample->end_ns;
}

/* A sample whose stack could not be read stands for other pauses only if no better one can. */
static void remember(struct sample_reader *reader, uint64_t kind, struct sample_run run)
{
    const struct sample *all = reader->pauses->m->trace->samples.at;
    const struct sample *middle = run.first + (run.end - run.first) / 2;

    if (is_instant(middle) && (middle->stack || map_get(&reader->last_like, kind) == NONE))
        map_set(&reader->last_like, kind, (uint32_t)(middle - all));
}

void sample_reader_preview(struct sample_reader *reader, uint32_t call)
{
    struct pause pause = pause_before(reader->pauses, call);
    struct sample_run run = samples_of_pause(reader, call, pause);

    if (run.first != run.end)
        remember(reader, kind_of_pause(reader->pauses->m, call, pause), run);
}

void sample_reader_share(const struct sample_reader *reader, struct known_pauses *known)
{
    for (uint32_t i = 0; i < reader->last_like.room; i++) {
        const struct map_slot *like = &reader->last_like.slots[i];

        if (!like->taken)
            continue;

        struct sample sample = reader->pauses->m->trace->samples.at[like->index];
        if (sample.stack || map_get(&known->by_kind, like->key) == NONE)
            map_set(&known->by_kind, like->key, VEC_PUSH(&known->samples, sample));
    }
}

void known_pauses_free(struct known_pauses *known)
{
    free(known->samples.at);
    map_free(&known->by_kind);
}

/* NULL if no pause of that kind has a sample. */
static const struct sample *sample_like(const struct sample_reader *reader, uint64_t kind)
{
    const struct trace *t = reader->pauses->m->trace;
    uint32_t own = map_get(&reader->last_like, kind);
    uint32_t other = reader->of_run ? map_get(&reader->of_run->by_kind, kind) : NONE;

    if (other != NONE && (own == NONE || !t->samples.at[own].stack))
        return &reader->of_run->samples.at[other];
    return own == NONE ? NULL : &t->samples.at[own];
}

static struct span part_of(const struct sample *sample, struct sample_run run, struct span pause)
{
    struct span part = pause;

    if (!is_instant(sample))
        return (struct span){max64(pause.start_ns, sample->start_ns),
                             min64(pause.end_ns, sample->end_ns)};

    if (sample != run.first)
        part.start_ns = sample[-1].end_ns;
    if (sample != run.first && is_instant(&sample[-1]))
        part.start_ns = (sample[-1].end_ns + sample->start_ns) / 2;

    if (sample + 1 != run.end)
        part.end_ns = sample[1].start_ns;
    if (sample + 1 != run.end && is_instant(&sample[1]))
        part.end_ns = (sample->end_ns + sample[1].start_ns) / 2;
    return part;
}

void sample_reader_read(struct sample_reader *reader, uint32_t call, sampled_parts *parts)
{
    const struct model *m = reader->pauses->m;
    struct pause pause = pause_before(reader->pauses, call);
    struct sample_run run = samples_of_pause(reader, call, pause);
    uint64_t kind = kind_of_pause(m, call, pause);

    parts->count = 0;

    if (run.first == run.end) {
        const struct sample *like = sample_like(reader, kind);

        if (like)
            VEC_PUSH(parts, (struct sampled_part){pause.span, like});
        return;
    }

    remember(reader, kind, run);
    for (const struct sample *sample = run.first; sample != run.end; sample++)
        VEC_PUSH(parts, (struct sampled_part){part_of(sample, run, pause.span), sample});
}
