/* The words on a chart. Bars that read the same share a label, which is worded only once. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "diagnose/charting.h"
#include "symbols/demangle.h"

/* Takes an allocated text, or NULL. */
static uint32_t keep(struct charting *b, char *text)
{
    uint32_t name = names_add(&b->c->names, text);
    free(text);
    return name;
}

uint32_t thread_name(struct charting *b, uint32_t thread)
{
    const struct thread *it = &b->d->t->threads.at[thread];
    const char *name = trace_text(b->d->t, it->name);
    if (starts_with(name, "thread "))
        return keep(b, xstrdup(name));
    return keep(b, *name ? xasprintf("thread %" PRId64 " (%s)", it->id, name)
                         : xasprintf("thread %" PRId64, it->id));
}

uint32_t stream_name(struct charting *b, uint32_t stream)
{
    const struct stream *s = &b->d->t->streams.at[stream];
    const char *kind = s->kind == STREAM_PER_THREAD ? "per-thread stream" : "stream";
    if (s->kind == STREAM_LEGACY)
        return keep(b, xstrdup("default stream"));
    return keep(b, s->id == NONE ? xstrdup(kind) : xasprintf("%s %u", kind, s->id));
}

uint32_t gpu_name(struct charting *b, uint32_t gpu)
{
    const struct trace *t = b->d->t;
    return keep(b,
                t->devices.count > 1 ? xasprintf("GPU %u", t->devices.at[gpu].id) : xstrdup("GPU"));
}

static uint32_t site_name(struct charting *b, uint32_t stack)
{
    struct location where = location_of(b->d->t, site_of(&b->d->sites, stack)->user);
    uint32_t name = where.is_known ? keep(b, location_text(&where)) : 0;
    location_free(&where);
    return name;
}

static char *call_detail(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    const struct api_result *result = api_result(call->result);
    if (call->flags & CALL_UNFINISHED)
        return xstrdup("had not returned when the program was stopped");
    if (call->result)
        return result ? xasprintf("returned %s", result->name)
                      : xasprintf("returned error %u", call->result);
    if (call->flags & CALL_POLLED)
        return xstrdup("a loop of such calls");
    if (launches_kernels(kind_at(d, index)))
        return work_text(d, index);
    return call_bytes(d->t, call) ? xstrdup(size(call_bytes(d->t, call)).text) : NULL;
}

static void word_call(struct charting *b, uint32_t index, struct label *label)
{
    const struct call *call = call_at(b->d, index);
    label->name = keep(b, api_text(b->d, index));
    label->detail = keep(b, call_detail(b->d, index));
    if (call->flags & CALL_UNFINISHED)
        label->state = BAR_UNFINISHED;
    else if (call->result && call->result != RESULT_NOT_READY)
        label->state = BAR_FAILED;
}

static void word_op(struct charting *b, const struct op *op, struct label *label)
{
    static const char *const copies[] = {[COPY_UNKNOWN] = "copy",
                                         [COPY_H2D] = "copy to the GPU",
                                         [COPY_D2H] = "copy to the host",
                                         [COPY_D2D] = "copy on the GPU",
                                         [COPY_H2H] = "copy"};
    const struct kernel *k = op->kernel == NONE ? NULL : &b->d->t->kernels.at[op->kernel];
    if (op->kind != OP_KERNEL) {
        label->name = keep(b, xstrdup(op->kind == OP_MEMSET ? "memset" : copies[op->direction]));
        label->detail = keep(b, op->bytes ? xstrdup(size(op->bytes).text) : NULL);
        return;
    }
    label->name = keep(b, k && k->name ? plain_name(trace_text(b->d->t, k->name))
                                       : work_text(b->d, op->call));
    label->detail = keep(b, k && volume(k->grid) ? shape_text(k) : NULL);
}

static char *untimed_detail(const struct draft *draft)
{
    return draft->more ? xasprintf("with %s more, no GPU record", grouped(draft->more).text)
                       : xstrdup("no GPU record");
}

static struct label word(struct charting *b, const struct draft *draft, uint32_t feature)
{
    const struct diagnosis *d = b->d;
    struct label label = {draft->kind, BAR_DONE, .feature = feature};
    if (draft->kind == BAR_RANGE) {
        label.name = names_add(&b->c->names, trace_text(d->t, d->t->ranges.at[draft->source].name));
        return label;
    }
    uint32_t call = call_of_draft(d, draft);
    label.site = site_name(b, call_at(d, call)->stack);
    if (draft->kind == BAR_CALL) {
        word_call(b, call, &label);
    } else if (draft->kind == BAR_KERNEL || draft->kind == BAR_COPY) {
        word_op(b, &d->t->ops.at[draft->source], &label);
    } else {
        label.name = keep(b, work_text(d, call));
        label.detail = keep(b, draft->kind == BAR_UNTIMED ? untimed_detail(draft) : NULL);
    }
    return label;
}

/* All that the words depend on. */
static uint64_t key_of(const struct diagnosis *d, const struct draft *draft, uint32_t feature)
{
    uint64_t key = hash_word(draft->kind, key_pair(feature, draft->more));
    if (draft->kind == BAR_RANGE)
        return hash_word(key, d->t->ranges.at[draft->source].name);
    const struct call *call = call_at(d, call_of_draft(d, draft));
    key = hash_word(hash_word(key, key_pair(call->stack, call->kernel)), call_bytes(d->t, call));
    key = hash_word(key, key_pair(call->name, call->direction));
    key = hash_word(key, key_pair(call->result, call->flags));
    if (draft->kind != BAR_KERNEL && draft->kind != BAR_COPY)
        return key;
    const struct op *op = &d->t->ops.at[draft->source];
    return hash_word(hash_word(key, op->bytes),
                     key_pair(op->kernel, op->kind << 8 | op->direction));
}

static uint32_t feature_of(const struct charting *b, const struct draft *draft)
{
    if (draft->kind == BAR_HELD)
        return b->feature_of_group[group_of_hold(b->d, draft->source, draft->other)];
    return draft->kind == BAR_CALL ? b->feature_of_call[draft->source] : NONE;
}

uint32_t label_of(struct charting *b, const struct draft *draft)
{
    uint32_t feature = feature_of(b, draft);
    uint64_t key = key_of(b->d, draft, feature);
    uint32_t index = map_get(&b->label_cache, key);
    if (index != NONE)
        return index;
    struct label label = word(b, draft, feature);
    index = map_intern(&b->label_index, b->c->labels.at, b->c->labels.count, &label, sizeof label);
    if (index == b->c->labels.count)
        VEC_PUSH(&b->c->labels, label);
    map_set(&b->label_cache, key, index);
    return index;
}
