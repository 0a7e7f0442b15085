/* Says what each event of a chart is. The events of a loop share a few subjects, and each of those
 * is described once. */
#include "base/hash.h"
#include "diagnose/chart_builder.h"
#include "diagnose/shown_frames.h"
#include "symbols/kernel_name.h"

static uint32_t site_name(struct builder *b, uint32_t stack)
{
    struct location where = site_location(&b->d->sites, stack);
    uint32_t name = 0;

    if (where.is_known)
        name = keep_name(b, location_text(&where));
    location_free(&where);
    return name;
}

static void describe_call(struct builder *b, uint32_t index, struct subject *subject)
{
    const struct diagnosis *d = b->d;
    const struct call *call = call_at(d, index);

    subject->name = keep_name(b, api_text(d, index));
    subject->bytes = call_bytes(d->t, call);
    subject->call.result = call->result;
    subject->call.is_unfinished = call->flags & CALL_UNFINISHED;
    subject->call.is_polling_loop = call->flags & CALL_POLLED;

    if (launches_kernels(kind_at(d, index)))
        subject->call.launched = keep_name(b, work_text(d, index));
}

static void describe_kernel(struct builder *b, const struct op *op, struct subject *subject)
{
    const struct trace *t = b->d->t;
    const struct kernel *kernel = op->kernel == NONE ? NULL : &t->kernels.at[op->kernel];

    if (kernel && kernel->name)
        subject->name = keep_name(b, kernel_name(trace_text(t, kernel->name)));
    else
        subject->name = keep_name(b, work_text(b->d, op->call));

    if (kernel && kernel_is_collective(t, kernel))
        subject->kind = SUBJECT_COLLECTIVE_KERNEL;
    if (kernel && volume(kernel->grid))
        subject->shape = keep_name(b, shape_text(kernel));
}

static void describe_segments(struct builder *b, const struct occurrence *worst,
                              struct subject *subject)
{
    subject->name = names_add(&b->c->names, cause_info(worst->cause)->name);
    subject->site = site_name(b, worst->stack);
}

static void describe_collective(struct builder *b, const struct collective *collective,
                                struct subject *subject)
{
    subject->name = copy_name(b, collective->name);
    subject->site = site_name(b, collective->stack);
    subject->bytes = collective->bytes;
}

static void describe_frame(struct builder *b, const struct shown_frame *shown,
                           struct subject *subject)
{
    subject->name = keep_name(b, shown_frame_name(b->d->t, shown));
    subject->site = keep_name(b, shown_frame_place(b->d->t, shown));
    subject->role = shown->role;
}

static struct subject describe(struct builder *b, const struct event_source *source)
{
    const struct trace *t = b->d->t;
    struct subject subject = {.kind = source->kind};

    if (source->call != NONE)
        subject.site = site_name(b, t->calls.at[source->call].stack);

    switch (source->kind) {
    case SUBJECT_RANGE:
        subject.name = copy_name(b, t->ranges.at[source->range].name);
        break;
    case SUBJECT_COLLECTIVE:
        describe_collective(b, &t->collectives.at[source->collective], &subject);
        break;
    case SUBJECT_FRAME:
        describe_frame(b, &source->frame, &subject);
        break;
    case SUBJECT_IDLE:
        subject.name = names_add(&b->c->names, idling_name(source->idle.cause));
        subject.site = site_name(b, source->idle.stack);
        subject.turn = source->idle.turn;
        break;
    case SUBJECT_CALL:
        describe_call(b, source->call, &subject);
        break;
    case SUBJECT_SEGMENTS:
        describe_segments(b, &b->d->groups.at[source->segments.group].worst, &subject);
        break;
    case SUBJECT_KERNEL:
    case SUBJECT_COLLECTIVE_KERNEL:
        describe_kernel(b, &t->ops.at[source->op], &subject);
        break;
    case SUBJECT_COPY:
    case SUBJECT_MEMSET:
        subject.bytes = t->ops.at[source->op].bytes;
        subject.direction = t->ops.at[source->op].direction;
        break;
    case SUBJECT_UNTIMED:
        subject.name = keep_name(b, work_text(b->d, source->call));
        subject.more = source->untimed.more;
        break;
    case SUBJECT_STREAM_DELAY:
        subject.name = keep_name(b, work_text(b->d, source->call));
        break;
    }
    return subject;
}

/* A hash of all that describe() reads, so that it runs once for each subject and not for each
 * event.
 */
static uint64_t subject_key(const struct trace *t, const struct event_source *source,
                            uint32_t finding)
{
    uint64_t key = hash_word(0, key_pair(source->kind, finding));
    if (source->kind == SUBJECT_RANGE)
        return hash_word(key, t->ranges.at[source->range].name);
    if (source->kind == SUBJECT_SEGMENTS)
        return key;
    if (source->kind == SUBJECT_FRAME)
        return hash_word(key, source->frame.key);
    if (source->kind == SUBJECT_IDLE)
        return hash_word(hash_word(key, source->idle.turn),
                         key_pair(source->idle.cause, source->idle.stack));
    if (source->kind == SUBJECT_COLLECTIVE) {
        const struct collective *c = &t->collectives.at[source->collective];

        return hash_word(hash_word(key, key_pair(c->name, c->stack)), c->bytes);
    }

    const struct call *call = &t->calls.at[source->call];
    key = hash_word(key, key_pair(call->stack, call->kernel));
    key = hash_word(key, key_pair(call->name, call->direction));
    key = hash_word(key, key_pair(call->result, call->flags));
    key = hash_word(key, call_bytes(t, call));

    if (source->kind == SUBJECT_CALL || source->kind == SUBJECT_STREAM_DELAY)
        return key;
    if (source->kind == SUBJECT_UNTIMED)
        return hash_word(key, source->untimed.more);

    const struct op *op = &t->ops.at[source->op];
    key = hash_word(key, key_pair(op->kernel, op->direction));
    return hash_word(key, op->bytes);
}

static uint32_t finding_of(const struct builder *b, const struct event_source *source)
{
    uint32_t group = NONE;

    if (source->kind == SUBJECT_CALL)
        group = b->d->group_of[source->call];
    else if (source->kind == SUBJECT_STREAM_DELAY)
        group = source->delay.group;
    else if (source->kind == SUBJECT_SEGMENTS)
        group = source->segments.group;
    else if (source->kind == SUBJECT_IDLE)
        group = source->idle.group;

    if (group == NONE)
        return NONE;
    return b->finding_of_group[group];
}

uint32_t subject_of(struct builder *b, const struct event_source *source)
{
    uint32_t finding = finding_of(b, source);
    uint64_t key = subject_key(b->d->t, source, finding);
    uint32_t index = map_get(&b->subject_index, key);

    if (index == NONE) {
        struct subject subject = describe(b, source);

        subject.finding = finding;
        index = VEC_PUSH(&b->c->subjects, subject);
        map_set(&b->subject_index, key, index);
    }
    return index;
}
