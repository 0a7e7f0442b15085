/* Words a chart's subjects. Each is worded once, however many bars it has. */
#include "report/timeline/labels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

struct labels labels_new(const struct chart *c)
{
    return (struct labels){.chart = c, .of_subject = new_indices(c->subjects.count)};
}

void labels_free(struct labels *labels)
{
    free(labels->all.at);
    free(labels->of_subject);
    names_free(&labels->texts);
    map_free(&labels->by_content);
}

static const char *name_of(const struct chart *c, const struct subject *subject)
{
    if (subject->kind == SUBJECT_MEMSET)
        return "memset";
    if (subject->kind != SUBJECT_COPY)
        return chart_text(c, subject->name);

    switch (subject->direction) {
    case COPY_H2D:
        return "copy to the GPU";
    case COPY_D2H:
        return "copy to the host";
    case COPY_D2D:
        return "copy on the GPU";
    default:
        return "copy";
    }
}

/* Each *_detail() returns allocated text, or NULL if there is nothing to say. */
static char *size_detail(uint64_t bytes)
{
    if (!bytes)
        return NULL;
    return xstrdup(size(bytes).text);
}

static char *result_detail(uint32_t code)
{
    const struct api_result *result = api_result(code);

    if (!result)
        return xasprintf("returned error %u", code);
    return xasprintf("returned %s", result->name);
}

static char *call_detail(const struct chart *c, const struct subject *subject)
{
    if (subject->call.is_unfinished)
        return xstrdup("had not returned when the program was stopped");
    if (subject->call.result)
        return result_detail(subject->call.result);
    if (subject->call.is_polling_loop)
        return xstrdup("a loop of such calls");
    if (subject->call.launched)
        return xstrdup(chart_text(c, subject->call.launched));
    return size_detail(subject->bytes);
}

static char *untimed_detail(uint32_t more)
{
    if (!more)
        return xstrdup("no GPU record");
    return xasprintf("with %s more, no GPU record", grouped(more).text);
}

static char *subject_detail(const struct chart *c, const struct subject *subject)
{
    switch (subject->kind) {
    case SUBJECT_CALL:
        return call_detail(c, subject);
    case SUBJECT_KERNEL:
    case SUBJECT_COLLECTIVE_KERNEL:
        return xstrdup(chart_text(c, subject->shape));
    case SUBJECT_COLLECTIVE:
    case SUBJECT_COPY:
    case SUBJECT_MEMSET:
        return size_detail(subject->bytes);
    case SUBJECT_UNTIMED:
        return untimed_detail(subject->more);
    default:
        return NULL;
    }
}

static enum bar_state state_of(const struct subject *subject)
{
    if (subject->kind != SUBJECT_CALL)
        return BAR_DONE;
    if (subject->call.is_unfinished)
        return BAR_UNFINISHED;

    /* "Not ready" is a query's answer, not a failure. */
    if (subject->call.result && subject->call.result != RESULT_NOT_READY)
        return BAR_FAILED;
    return BAR_DONE;
}

static uint32_t add_label(struct labels *labels, const struct subject *subject)
{
    const struct chart *c = labels->chart;
    char *detail = subject_detail(c, subject);
    struct label label = {
        /* Segments are drawn as a call that only waits. */
        .kind = subject->kind == SUBJECT_SEGMENTS ? SUBJECT_CALL : subject->kind,
        .state = state_of(subject),
        .role = subject->kind == SUBJECT_FRAME ? subject->role : 0,
        .name = names_add(&labels->texts, name_of(c, subject)),
        .site = names_add(&labels->texts, chart_text(c, subject->site)),
        .detail = names_add(&labels->texts, detail),
        .finding = subject->finding,
    };
    free(detail);

    uint32_t count = labels->all.count;
    uint32_t index = map_intern(&labels->by_content, labels->all.at, count, &label, sizeof label);
    if (index == count)
        VEC_PUSH(&labels->all, label);
    return index;
}

uint32_t label_of_subject(struct labels *labels, uint32_t subject)
{
    if (labels->of_subject[subject] == NONE)
        labels->of_subject[subject] = add_label(labels, &labels->chart->subjects.at[subject]);
    return labels->of_subject[subject];
}

const char *label_kind_name(const struct label *label)
{
    static const char *const names[] = {
        [SUBJECT_RANGE] = "range",
        [SUBJECT_CALL] = "call",
        [SUBJECT_KERNEL] = "kernel",
        [SUBJECT_COPY] = "copy",
        [SUBJECT_MEMSET] = "copy",
        [SUBJECT_UNTIMED] = "untimed",
        [SUBJECT_STREAM_DELAY] = "held",
        [SUBJECT_COLLECTIVE] = "collective",
        [SUBJECT_COLLECTIVE_KERNEL] = "nccl",
        [SUBJECT_IDLE] = "idle",
    };

    if (label->kind == SUBJECT_FRAME)
        return frame_role_name(label->role);
    return names[label->kind];
}

const char *frame_role_name(enum frame_role role)
{
    static const char *const names[] = {
        [ROLE_USERS] = "frame",
        [ROLE_LIBRARY] = "library",
        [ROLE_OPERATOR] = "operator",
        [ROLE_RANGE] = "range",
    };

    return names[role];
}

const char *cause_colour_name(uint32_t cause)
{
    static const char *const names[] = {
        [COLOUR_SYNC] = "wait-sync",         [COLOUR_FREE] = "wait-free",
        [COLOUR_READBACK] = "wait-readback", [COLOUR_COPY] = "wait-copy",
        [COLOUR_NEEDLESS] = "wait-needless", [COLOUR_LAUNCH] = "wait-launch",
        [COLOUR_DRIVER] = "wait-driver",     [COLOUR_START] = "wait-start",
        [COLOUR_FAILURE] = "wait-failure",   [COLOUR_INPUT] = "wait-input",
        [COLOUR_RUNTIME] = "wait-runtime",   [COLOUR_HOST] = "wait-host",
        [COLOUR_RANKS] = "wait-ranks",
    };

    if (cause == CAUSE_OVERHEAD)
        return "overhead";
    if (cause == IDLE_UNEXPLAINED || cause == CAUSE_UNEXPLAINED || cause == IDLE_NOT_JUDGED)
        return "unexplained";
    return names[cause_info(cause)->colour];
}

char *thread_name(const struct chart *c, uint32_t thread)
{
    int64_t id = c->threads.at[thread].id;
    const char *name = chart_text(c, c->threads.at[thread].name);

    /* PyTorch's profiler gives names that have this form already. */
    if (starts_with(name, "thread "))
        return xstrdup(name);
    if (!*name)
        return xasprintf("thread %" PRId64, id);
    return xasprintf("thread %" PRId64 " (%s)", id, name);
}

char *stream_name(const struct chart *c, uint32_t stream)
{
    const struct chart_stream *s = &c->streams.at[stream];
    if (s->kind == STREAM_LEGACY)
        return xstrdup("default stream");

    char *name = xstrdup(s->kind == STREAM_PER_THREAD ? "per-thread stream" : "stream");
    if (s->id != NONE)
        append(&name, " %u", s->id);
    return name;
}

char *gpu_name(const struct chart *c, uint32_t gpu)
{
    if (c->gpu_ids.count == 1)
        return xstrdup("GPU");
    return xasprintf("GPU %u", c->gpu_ids.at[gpu]);
}
