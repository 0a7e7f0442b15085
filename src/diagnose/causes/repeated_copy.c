/* repeated-copy: an upload brings the very bytes that the last copy to or from that place on the
 * device had. A large copy is known by the hash of a sample. So one whose whole hash differs, where
 * the samples agree, shows that the samples miss changes, and clears its whole line. */
#include "diagnose/causes/copies.h"
#include "diagnose/significance.h"
#include "frames/libraries.h"

/* One repeat may be a second phase of the program. Two are a loop. */
enum { MIN_REPEATS = 2 };

struct repeat {
    uint32_t upload, previous;
    uint32_t line;
    bool has_kernel_between;
};

struct line {
    uint64_t repeats, confirmed;
    uint64_t changes; /* uploads that brought other bytes than the copy before them */
    int64_t cost_ns, waiting_ns;
    bool is_refuted;
};

struct repeats {
    VEC(struct repeat) list;
    VEC(struct line) lines;
    struct map line_of_site;
};

struct repeat_details {
    struct repeat repeat;
    bool is_confirmed;
    uint64_t changes;
};

struct repeated_copy_evidence {
    const struct call_summary *download; /* NULL if the bytes were uploaded before */
    uint64_t worst_bytes, bytes, changes;
    bool has_kernel_between, is_confirmed;
};

/* The recorder hashed an Async upload at its call, which may be before its source was written. */
static bool has_sure_hash(const struct diagnosis *d, uint32_t call)
{
    const struct account *account = &d->needs.account;
    const struct touch *touch = call_touch(d->t, call);
    uint32_t host = account->host_allocation_of[call];

    if (host != NONE && call_api(d->t, call_at(d, call))->async &&
        account->allocations.at[host].is_written_by_gpu)
        return false;
    return touch->sample_hash || touch->whole_hash;
}

static bool seem_equal(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    const struct touch *first = call_touch(d->t, a), *second = call_touch(d->t, b);

    if (call_bytes(d->t, call_at(d, a)) != call_bytes(d->t, call_at(d, b)) ||
        !has_sure_hash(d, a) || !has_sure_hash(d, b))
        return false;
    if (first->sample_hash || second->sample_hash)
        return first->sample_hash == second->sample_hash;
    return first->whole_hash == second->whole_hash;
}

/* For how long the call was held up by earlier work. */
static int64_t waiting_ns(const struct diagnosis *d, uint32_t call)
{
    uint32_t node = call_waits_at(d->m, call);

    if (node == NONE)
        return 0;
    return max64(0, node_ready_ns(d->m, node) - call_start_ns(d->m, call));
}

/* What the copy itself takes, on the host or on the GPU. */
static int64_t cost_ns(const struct diagnosis *d, uint32_t call)
{
    const struct node *work = call_work(d->m, call);

    return max64(call_duration_ns(d->m, call) - waiting_ns(d, call), work->end_ns - work->start_ns);
}

static uint32_t line_of(const struct diagnosis *d, struct repeats *all, uint32_t upload)
{
    uint64_t site = site_at(d, upload)->key;

    if (map_get(&all->line_of_site, site) == NONE)
        map_set(&all->line_of_site, site, VEC_PUSH(&all->lines, (struct line){0}));
    return map_get(&all->line_of_site, site);
}

static void add_repeat(const struct diagnosis *d, struct repeats *all, struct repeat repeat)
{
    uint64_t before = call_touch(d->t, repeat.previous)->whole_hash;
    uint64_t now = call_touch(d->t, repeat.upload)->whole_hash;

    VEC_PUSH(&all->list, repeat);

    struct line *line = &all->lines.at[repeat.line];
    line->repeats++;
    line->cost_ns += cost_ns(d, repeat.upload);
    line->waiting_ns += waiting_ns(d, repeat.upload);
    line->confirmed += before && before == now;
    line->is_refuted |= before && now && before != now;
}

/* What another rank has sent since `last_work` may equal the message before it, as a halo does
 * until the solution gets there, and must go up all the same. */
static bool may_bring_message(const struct diagnosis *d, uint32_t upload, uint32_t last_work)
{
    const spans *stops = &d->stops.on_host;
    uint32_t before = VEC_BELOW(stops, start_ns, call_at(d, upload)->start_ns);

    return before && stops->at[before - 1].start_ns >= call_at(d, last_work)->start_ns;
}

/* The user has no say in how a runtime passes a region's arguments. */
static bool is_runtimes_argument(const struct diagnosis *d, uint32_t upload)
{
    const struct call *call = call_at(d, upload);

    return call_bytes(d->t, call) <= SMALL_COPY_BYTES && site_at(d, upload)->library &&
           is_inserted_call(site_route(&d->sites, call->stack));
}

static struct repeats find_repeats(const struct diagnosis *d)
{
    struct repeats all = {0};
    struct map last_copy_at = {0}; /* by address on the device */
    uint32_t last_other_work = 0;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        enum direction direction = call_at(d, i)->direction;
        bool crosses_bus = direction == COPY_H2D || direction == COPY_D2H;

        if (!call_work(d->m, i) || !(call_work(d->m, i)->flags & NODE_HAS_DURATION))
            continue;
        if (kind_at(d, i) != API_COPY || !crosses_bus) {
            last_other_work = i;
            continue;
        }

        uint32_t previous = map_get(&last_copy_at, copy_device_side(d->t, i));
        map_set(&last_copy_at, copy_device_side(d->t, i), i);
        if (direction != COPY_H2D || previous == NONE || may_bring_message(d, i, last_other_work))
            continue;

        uint32_t line = line_of(d, &all, i);

        if (seem_equal(d, previous, i))
            add_repeat(d, &all, (struct repeat){i, previous, line, last_other_work > previous});
        else
            all.lines.at[line].changes += is_own_call(d, i);
    }

    map_free(&last_copy_at);
    return all;
}

/* Where the copies mostly wait for other work, the wait is the problem, and has its own cause. */
static bool is_worth_reporting(const struct line *line)
{
    return !line->is_refuted && line->repeats >= MIN_REPEATS && line->cost_ns >= SIGNIFICANT_NS &&
           line->cost_ns > line->waiting_ns;
}

static void detect(struct diagnosis *d)
{
    if (!d->t->touches.shows_handed)
        return;

    struct repeats all = find_repeats(d);

    for (uint32_t i = 0; i < all.list.count; i++) {
        struct repeat repeat = all.list.at[i];
        const struct line *line = &all.lines.at[repeat.line];

        if (line->is_refuted)
            refute_occurrence(
                d, (struct occurrence){.cause = CAUSE_REPEATED_COPY, .call = repeat.upload});
        if (!is_worth_reporting(line) || d->group_of[repeat.upload] != NONE ||
            is_runtimes_argument(d, repeat.upload))
            continue;

        struct repeat_details details = {repeat, line->confirmed > 0, line->changes};
        struct occurrence occurrence = {
            .cause = CAUSE_REPEATED_COPY,
            .call = repeat.upload,
            .lost_ns = cost_ns(d, repeat.upload),
            .always_counts = true,
            OCCURRENCE_DETAILS(details),
        };
        uint32_t group = add_occurrence(d, occurrence);
        if (group == NONE)
            continue;

        add_call_to_group(d, group, repeat.upload, EDIT_NO_COPY);
        if (is_download(d->m, repeat.previous) && d->group_of[repeat.previous] == NONE)
            add_call_to_group(d, group, repeat.previous, EDIT_NO_COPY);
    }

    free(all.list.at);
    free(all.lines.at);
    map_free(&all.line_of_site);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct repeat_details *details = g->worst.details;
    struct repeated_copy_evidence *evidence = f->evidence;

    if (is_download(d->m, details->repeat.previous))
        evidence->download = finding_keep_call(f, d, details->repeat.previous);
    evidence->worst_bytes = call_bytes(d->t, call_at(d, g->worst.call));
    evidence->bytes = g->bytes;
    evidence->changes = details->changes;
    evidence->has_kernel_between = details->repeat.has_kernel_between;
    evidence->is_confirmed = details->is_confirmed;

    f->is_inferred = !evidence->is_confirmed;
    /* Where samples show some changes, they miss others. */
    f->is_upper_bound = evidence->download || evidence->changes;
}

static void add(struct finding *sum, const struct finding *part)
{
    struct repeated_copy_evidence *evidence = sum->evidence;
    const struct repeated_copy_evidence *more = part->evidence;

    evidence->bytes += more->bytes;
    evidence->changes += more->changes;
}

static void word(const struct finding *f, struct words *words)
{
    const struct repeated_copy_evidence *evidence = f->evidence;

    begin_evidence(f, words);
    append(&words->evidence, ", %s uploading %s", duration(f->blocked_ns).text,
           size(evidence->bytes).text);

    if (evidence->download) {
        char *download = summary_as_call(evidence->download);

        set_text(&words->message, "%s uploads the %s that were just downloaded", f->api,
                 size(evidence->worst_bytes).text);
        add_detail(words,
                   "the saving includes that download, %s, which can go only if the host does "
                   "not read its bytes",
                   download);
        set_text(&words->fix, "keep the data on the GPU, and download it only to use it");
        free(download);
    } else {
        set_text(&words->message, "%s uploads the same %s to the same place again", f->api,
                 size(evidence->worst_bytes).text);
    }

    if (evidence->changes) {
        add_detail(words, "%s other call%s brought new bytes, so the upload cannot leave the loop",
                   grouped(evidence->changes).text, plural(evidence->changes));
        set_text(&words->fix, "set a flag wherever the host changes the buffer, and upload only "
                              "when it is set");
    }

    if (evidence->has_kernel_between)
        add_detail(words,
                   "kernels run between the uploads: if one overwrites these bytes, keep a second "
                   "copy on the GPU and restore them from that");
    if (!evidence->is_confirmed)
        add_detail(words, "inferred: only samples of the bytes were compared, so check that the "
                          "host changes none");
}

const struct cause_info repeated_copy_cause = {
    .name = "repeated-copy",
    .traits = TRAIT_LOSES_WHOLE_CALL,
    .topic = TOPIC_REPEATED_COPY,
    .colour = COLOUR_COPY,

    .calls = CALLS(COPY),
    .why = "An upload brings bytes that the GPU has had already: they are unchanged since the last "
           "upload, or were just downloaded.",
    .fix = "upload once, before the loop, and again only if the host changes the bytes",
    .before = "for (...) {\n"
              "    cudaMemcpy(d_table, table, n, cudaMemcpyDefault);\n"
              "    step<<<g, b>>>(d_table);\n"
              "}",
    .after = "cudaMemcpy(d_table, table, n, cudaMemcpyDefault);\n"
             "for (...)\n"
             "    step<<<g, b>>>(d_table);",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct repeated_copy_evidence),
    .gather = gather,
    .add = add,
    .word = word,
};
