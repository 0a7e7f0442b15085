/* serialized: independent work ran in turn. There are three forms.
 *
 *   - One stream takes chunk after chunk, each an upload, kernels and perhaps a download. Chunks
 *     whose copies have no byte in common could overlap.
 *   - The driver runs all host functions on one thread, so those of several streams queue up.
 *   - There are more streams than hardware queues, so one stream's kernels hold up another's. */
#include "diagnose/causes/cause.h"
#include "model/shared_queues.h"

/* With an upload, a kernel and a download under way at once, more streams gain nothing. */
enum { CHUNKS_AT_ONCE = 3, MAX_COPIES_IN_CHUNK = 8 };

/* An upload and a download that run at once take so much longer. It depends on the host: an H100
 * in a virtual machine showed 55%, and a public run of nvbandwidth on an A100 40% for their sum. */
enum { BOTH_WAYS_PERCENT = 40 };

/* A shorter copy gains less by overlapping than the further streams and events cost. */
#define MIN_OVERLAPPED_COPY_NS (20 * US)
/* The times of host functions are inferred from the work after them, to about this. */
#define MIN_QUEUEING_NS (100 * US)

struct chunk {
    uint32_t copies[MAX_COPIES_IN_CHUNK]; /* calls; the first is an upload */
    uint32_t copy_count;
    uint32_t launch;    /* its first, or NONE */
    uint32_t last_node; /* in its stream */
    bool is_unfit;      /* it holds other work, or a copy that cannot overlap */
};

/* The latest chunks of a stream, the newest first. */
struct pipeline {
    struct chunk chunks[CHUNKS_AT_ONCE + 1];
    uint32_t count;
};

struct serialized_evidence {
    bool is_host_function;
    bool copies_both_ways;
    struct queue_sharing {
        uint32_t streams, queues;
    } sharing; /* zero in the other forms */
};

static bool is_overlappable_copy(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    return kind_at(d, index) == API_COPY && call->memory == MEMORY_PINNED &&
           call_api(d->t, call)->async && call_touch(d->t, index)->from &&
           (call->direction == COPY_H2D || call->direction == COPY_D2H);
}

static bool ranges_meet(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes)
{
    return a < b + b_bytes && b < a + a_bytes;
}

static bool copies_meet(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    uint64_t a_bytes = call_bytes(d->t, call_at(d, a));
    uint64_t b_bytes = call_bytes(d->t, call_at(d, b));
    bool writes_host = is_download(d->m, a) || is_download(d->m, b);

    if (ranges_meet(copy_device_side(d->t, a), a_bytes, copy_device_side(d->t, b), b_bytes))
        return true;
    return writes_host &&
           ranges_meet(copy_host_side(d->t, a), a_bytes, copy_host_side(d->t, b), b_bytes);
}

static bool are_independent(const struct diagnosis *d, const struct chunk *a, const struct chunk *b)
{
    if (a->is_unfit || b->is_unfit || a->launch == NONE || b->launch == NONE)
        return false;

    for (uint32_t i = 0; i < a->copy_count; i++)
        for (uint32_t j = 0; j < b->copy_count; j++)
            if (copies_meet(d, a->copies[i], b->copies[j]))
                return false;
    return true;
}

/* Uploads will run beside another chunk's downloads, for as long as the shorter side lasts. */
static void slow_down_both_ways(struct diagnosis *d, uint32_t group, const struct chunk *chunk)
{
    int64_t upload_ns = 0, download_ns = 0;

    for (uint32_t i = 0; i < chunk->copy_count; i++) {
        int64_t ns = call_work(d->m, chunk->copies[i])->work_ns;

        if (is_download(d->m, chunk->copies[i]))
            download_ns += ns;
        else
            upload_ns += ns;
    }

    uint32_t upload = chunk->copies[0], download = chunk->copies[chunk->copy_count - 1];
    int64_t added_ns = min64(upload_ns, download_ns) / 100 * BOTH_WAYS_PERCENT;

    changes_add(&d->changes, upload)->work_cut_ns = -added_ns;
    changes_add(&d->changes, download)->work_cut_ns = -added_ns;
    edit_call(d, group, download, EDIT_TAILORED);
}

/* Lets the newest chunk start once the last one that it may depend on has ended. */
static void close_chunk(struct diagnosis *d, const struct pipeline *p)
{
    const struct chunk *chunk = &p->chunks[0];
    uint32_t awaited = 1;

    while (awaited + 1 < p->count && are_independent(d, chunk, &p->chunks[awaited]))
        awaited++;
    if (awaited == 1)
        return;

    uint32_t upload = chunk->copies[0];
    const struct node *work = call_work(d->m, upload);
    int64_t queued_ns = work->start_ns - call_at(d, upload)->end_ns;
    int64_t lost_ns = min64(queued_ns, work->end_ns - work->start_ns);
    if (lost_ns < MIN_OVERLAPPED_COPY_NS)
        return;

    struct serialized_evidence details = {
        .copies_both_ways = is_download(d->m, chunk->copies[chunk->copy_count - 1])};
    struct occurrence occurrence = {CAUSE_SERIALIZED, chunk->launch, .lost_ns = lost_ns,
                                    OCCURRENCE_DETAILS(details)};

    uint32_t group = add_occurrence(d, occurrence);
    if (group == NONE)
        return;

    changes_add(&d->changes, upload)->follows = p->chunks[awaited].last_node;
    d->changes.has_new_order = true;
    edit_call(d, group, upload, EDIT_TAILORED);
    if (details.copies_both_ways)
        slow_down_both_ways(d, group, chunk);
}

static void add_to_pipeline(struct diagnosis *d, struct pipeline *p, uint32_t call)
{
    bool is_copy = is_overlappable_copy(d, call);
    bool is_upload = is_copy && !is_download(d->m, call);
    struct chunk *chunk = &p->chunks[0];

    if (is_upload && (!p->count || chunk->launch != NONE || chunk->is_unfit)) {
        if (p->count)
            close_chunk(d, p);

        memmove(&p->chunks[1], chunk, CHUNKS_AT_ONCE * sizeof *chunk);
        *chunk = (struct chunk){.launch = NONE};
        p->count = (uint32_t)min64(p->count + 1, CHUNKS_AT_ONCE + 1);
    }

    chunk->last_node = d->m->work_of[call];
    if (is_copy && chunk->copy_count < MAX_COPIES_IN_CHUNK)
        chunk->copies[chunk->copy_count++] = call;
    else if (kind_at(d, call) == API_LAUNCH)
        chunk->launch = (uint32_t)min64(chunk->launch, call);
    else if (kind_at(d, call) != API_EVENT_RECORD)
        chunk->is_unfit = true;
}

static bool has_overlappable_copy(const struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->first_fault; i++)
        if (kind_at(d, i) == API_COPY && is_overlappable_copy(d, i))
            return true;
    return false;
}

static void detect_chunks(struct diagnosis *d)
{
    if (!has_overlappable_copy(d))
        return;

    struct pipeline *pipelines = xcalloc(d->t->streams.count, sizeof *pipelines);
    uint32_t copying = NONE; /* the stream of the latest copy */

    for (uint32_t i = 0; i < d->first_fault; i++) {
        uint32_t stream = call_at(d, i)->stream;
        if (!call_work(d->m, i))
            continue;

        add_to_pipeline(d, &pipelines[stream], i);
        if (!is_overlappable_copy(d, i))
            continue;

        /* The program deals its chunks out to several streams already. */
        if (copying != NONE && copying != stream)
            pipelines[stream].chunks[0].is_unfit = true;
        copying = stream;
    }

    for (uint32_t i = 0; i < d->t->streams.count; i++)
        if (pipelines[i].count)
            close_chunk(d, &pipelines[i]);
    free(pipelines);
}

struct host_function {
    int64_t ready_ns, end_ns;
    uint32_t call;
};

static int compare_ends(const void *left, const void *right)
{
    const struct host_function *a = left, *b = right;

    return compare64(a->end_ns, b->end_ns);
}

static void add_host_function(struct diagnosis *d, const struct host_function *function,
                              int64_t own_ns)
{
    int64_t queued_ns = function->end_ns - function->ready_ns - own_ns;
    if (queued_ns < MIN_QUEUEING_NS)
        return;

    uint32_t group = add_occurrence(
        d, (struct occurrence){CAUSE_SERIALIZED, function->call, .lost_ns = queued_ns});
    if (group == NONE)
        return;

    changes_add(&d->changes, function->call)->work_cut_ns = queued_ns;
    edit_call(d, group, function->call, EDIT_TAILORED);
}

/* A host function cannot have started before the one that ended before it. Those that seem to end
 * together share the time since then. */
static void detect_host_functions(struct diagnosis *d)
{
    VEC(struct host_function) all = {0};

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct node *work = call_work(d->m, i);

        if (work && kind_at(d, i) == API_HOST_FUNCTION && work->end_ns > work->start_ns)
            VEC_PUSH(&all, (struct host_function){work->start_ns, work->end_ns, i});
    }
    VEC_SORT(&all, compare_ends);

    for (uint32_t first = 1, end; first < all.count; first = end) {
        int64_t end_ns = all.at[first].end_ns;

        for (end = first + 1; end < all.count; end++)
            if (all.at[end].end_ns - end_ns >= MIN_QUEUEING_NS)
                break;

        int64_t shared_ns = end_ns - all.at[first - 1].end_ns;
        for (uint32_t i = first; i < end && shared_ns >= MIN_QUEUEING_NS; i++)
            if (all.at[i].ready_ns < all.at[first - 1].end_ns)
                add_host_function(d, &all.at[i], shared_ns / (end - first));
    }
    free(all.at);
}

static void detect_shared_queues(struct diagnosis *d)
{
    struct shared_queues found = shared_queues_find(d->m);
    struct serialized_evidence details = {.sharing = {found.streams, found.queues}};

    for (uint32_t i = 0; i < found.held.count && found.held.at[i].call < d->first_fault; i++) {
        struct held_kernel kernel = found.held.at[i];
        struct occurrence occurrence = {CAUSE_SERIALIZED, kernel.call, .lost_ns = kernel.late_ns,
                                        OCCURRENCE_DETAILS(details)};

        uint32_t group = add_occurrence(d, occurrence);
        if (group == NONE)
            continue;

        changes_add(&d->changes, kernel.call)->delay_cut_ns = kernel.late_ns;
        edit_call(d, group, kernel.call, EDIT_TAILORED);
    }
    free(found.held.at);
}

static void detect(struct diagnosis *d)
{
    detect_shared_queues(d);
    detect_chunks(d);
    detect_host_functions(d);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct serialized_evidence *evidence = f->evidence;

    if (g->worst.details)
        *evidence = *(const struct serialized_evidence *)g->worst.details;
    evidence->is_host_function = kind_at(d, g->worst.call) == API_HOST_FUNCTION;
    f->is_inferred = true;
}

static void word_sharing(const struct finding *f, struct queue_sharing sharing, struct words *words)
{
    set_text(&words->message, "%u streams share %u hardware queue%s, and hold each other up",
             sharing.streams, sharing.queues, sharing.queues == 1 ? "" : "s");
    append(&words->evidence, ", %s in which a kernel was ready and the GPU had room",
           duration(f->blocked_ns).text);
    add_detail(words, "inferred: each started together with an earlier kernel of another stream");

    set_text(&words->fix, "launch one kernel into each stream before the next into any");
    if (sharing.streams <= MAX_QUEUES)
        append(&words->fix, ", or set CUDA_DEVICE_MAX_CONNECTIONS=%d", MAX_QUEUES);
}

static void word(const struct finding *f, struct words *words)
{
    const struct serialized_evidence *evidence = f->evidence;

    begin_evidence(f, words);
    if (evidence->sharing.queues) {
        word_sharing(f, evidence->sharing, words);
        return;
    }

    if (evidence->is_host_function) {
        set_text(&words->message, "host functions of several streams run one at a time");
        append(&words->evidence, ", %s queued behind other streams' host functions",
               duration(f->blocked_ns).text);
        add_detail(words, "inferred from the work after them, since they leave no record");
        set_text(&words->fix, "give each stream a thread that waits for it and then does this "
                              "work, if the functions may run side by side");
        return;
    }

    set_text(&words->message, "independent chunks share one stream, so copies and kernels never "
                              "overlap");
    append(&words->evidence, ", %s of uploads that could have run beside earlier chunks",
           duration(f->blocked_ns).text);
    add_detail(words, "inferred from the copies' ranges: check that a chunk's kernels use no other "
                      "chunk's bytes, and share no scratch memory or sum");
    if (evidence->copies_both_ways)
        add_detail(words,
                   "the saving assumes that copies take %d%% longer while they go both ways, which "
                   "differs by host",
                   BOTH_WAYS_PERCENT);
}

const struct cause_info serialized_cause = {
    .name = "serialized",
    .traits = TRAIT_SHOWS_WORK | TRAIT_PER_KERNEL,
    .colour = COLOUR_LAUNCH,

    .calls = CALLS(LAUNCH) | CALLS(HOST_FUNCTION),
    .why = "Independent work ran in turn. A stream runs in order, so its copies never overlap its "
           "kernels; streams beyond the eighth share hardware queues; and the driver runs the "
           "host functions of all streams on one thread.",
    .fix =
        "spread the chunks over three or four streams, with each chunk's copies and kernels in one",
    .before = "for (int i = 0; i < n; i++)\n"
              "    upload_compute_download(i, stream);",
    .after = "for (int i = 0; i < n; i++)\n"
             "    upload_compute_download(i, streams[i % 4]);",

    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct serialized_evidence),
    .gather = gather,
    .word = word,
};
