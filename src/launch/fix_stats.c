/* The stacks go into a trace that has nothing but frames, so that one set of rules finds the
 * user's line. The files lay in the program's memory, so nothing in them is trusted. */
#include "launch/fix_stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "frames/sites.h"
#include "symbols/binary.h"
#include "wire/fix_stats.h"

/* Far beyond any real figure, and small enough that sums of damaged ones do not overflow. */
#define COUNT_MASK (UINT64_MAX >> 16)
#define WAITED_NS_MASK (UINT64_MAX >> 10)

struct reader {
    struct fixes *fixes;
    struct trace *trace;
    struct sites sites;
    VEC(struct binary *) binaries; /* NULL for one that cannot be read */
    struct map binary_of;          /* by the name of its path */
    VEC(struct frame) inlined;     /* at one address, innermost first */
};

/* NULL if it cannot be read. Its frames then have offsets alone. */
static struct binary *binary_at(struct reader *r, uint32_t path)
{
    uint32_t index = map_get(&r->binary_of, path);

    if (index == NONE) {
        struct error ignored;
        index = VEC_PUSH(&r->binaries, binary_open(trace_text(r->trace, path), "", &ignored));
        map_set(&r->binary_of, path, index);
    }
    return r->binaries.at[index];
}

static void add_inlined(const struct source_frame *source, void *closure)
{
    struct reader *r = closure;
    struct frame frame = {
        .function = trace_name(r->trace, source->function),
        .file = trace_name(r->trace, source->file),
        .line = source->line,
    };

    VEC_PUSH(&r->inlined, frame);
}

/* Returns the stack with the frames at this address added inside it. */
static uint32_t push_address(struct reader *r, uint32_t stack, const char *path, uint64_t offset)
{
    uint32_t module = trace_name(r->trace, path);
    struct binary *binary = binary_at(r, module);

    r->inlined.count = 0;
    if (binary)
        binary_look_up(binary, offset, add_inlined, r);
    if (!r->inlined.count)
        VEC_PUSH(&r->inlined, (struct frame){0});

    for (uint32_t i = r->inlined.count; i-- > 0;) {
        struct frame frame = r->inlined.at[i];
        frame.offset = offset;
        frame.module = module;
        frame.outer = stack;
        stack = trace_frame(r->trace, frame);
    }
    return stack;
}

static struct site resolve(struct reader *r, const struct fix_stats *stats,
                           const struct fix_site *counted)
{
    /* The call lies just before its return address. */
    uint32_t stack = 0;
    for (int64_t i = min64(counted->frame_count, FIX_MAX_FRAMES); i-- > 0;)
        if (counted->modules[i] < FIX_MAX_MODULES)
            stack = push_address(r, stack, stats->modules[counted->modules[i]],
                                 counted->offsets[i] - 1);

    /* The trace has grown, so the table of sites is made anew each time. */
    r->sites = sites_new(r->trace, r->sites.libraries, r->sites.mine);
    struct site site = *site_of(&r->sites, stack);
    free(r->sites.by_stack);
    return site;
}

/* The runtime's name for the call if it came through the runtime, else the driver's. */
static char *api_name(const struct reader *r, const struct site *site, const char *driver_call)
{
    const char *name = trace_text(r->trace, r->trace->frames.at[site->runtime].function);
    if (!starts_with(name, "cuda"))
        name = driver_call;

    if (!name[0]) /* the site that stands for all that found no room */
        return xstrdup("other calls");
    return xstrndup(name, api_stem(name));
}

static char *culprit_of(const struct fix_stats *stats, enum keep_reason reason)
{
    if (reason == KEEP_LIBRARY)
        return xstrdup(stats->library);
    if (reason == KEEP_UNKNOWN_CALL)
        return xstrdup(stats->unknown_call);
    return NULL;
}

/* One site of one file. Many have no counts, so its stack is resolved only when one is found. */
struct site_reader {
    const struct fix_stats *stats;
    const struct fix_site *counted;
    struct site site;
};

static void add_wait(struct reader *r, struct site_reader *from, struct wait_verdict verdict,
                     struct wait_total total)
{
    if (!total.count)
        return;
    if (!from->site.is_resolved)
        from->site = resolve(r, from->stats, from->counted);

    struct fixed_wait wait = {
        .outcome = verdict.outcome,
        .reason = verdict.reason,
        .culprit = culprit_of(from->stats, verdict.reason),
        .can_vouch = verdict.can_vouch,
        .api = api_name(r, &from->site, from->counted->call),
        .site = location_of(r->trace, from->site.user),
        .count = total.count & COUNT_MASK,
        .blocked_ns = (int64_t)(total.waited_ns & WAITED_NS_MASK),
    };
    fixes_add(r->fixes, wait);
}

static void read_site(struct reader *r, const struct fix_stats *stats,
                      const struct fix_site *counted)
{
    struct site_reader from = {.stats = stats, .counted = counted};

    for (int outcome = 0; outcome < WAIT_OUTCOME_COUNT; outcome++)
        if (outcome != WAIT_KEPT)
            add_wait(r, &from, (struct wait_verdict){.outcome = outcome},
                     counted->by_outcome[outcome]);

    for (int reason = KEEP_NONE + 1; reason < KEEP_REASON_COUNT; reason++) {
        struct wait_verdict verdict = verdict_keep(reason);
        verdict.can_vouch = counted->vouchable & HAZARD(reason);
        add_wait(r, &from, verdict, counted->kept_for[reason]);
    }
}

static void terminate_texts(struct fix_stats *stats)
{
    stats->library[FIX_NAME_BYTES - 1] = '\0';
    stats->unknown_call[FIX_NAME_BYTES - 1] = '\0';

    for (size_t i = 0; i < FIX_MAX_MODULES; i++)
        stats->modules[i][FIX_PATH_BYTES - 1] = '\0';
    for (size_t i = 0; i < FIX_MAX_SITES; i++)
        stats->sites[i].call[FIX_NAME_BYTES - 1] = '\0';
}

static bool load_file(const char *path, struct fix_stats *stats)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    bool is_whole = fread(stats, sizeof *stats, 1, file) == 1;
    fclose(file);
    if (!is_whole || memcmp(stats->magic, FIX_STATS_MAGIC, sizeof stats->magic) != 0)
        return false;

    terminate_texts(stats);
    return true;
}

static void add_queue(struct queue_stats *sum, const struct queue_stats *one)
{
    sum->queued_launches += one->queued_launches & COUNT_MASK;
    sum->direct_launches += one->direct_launches & COUNT_MASK;
    sum->queued_uploads += one->queued_uploads & COUNT_MASK;
    sum->audited_direct_ns += one->audited_direct_ns & COUNT_MASK;
    sum->audited_queued_ns += one->audited_queued_ns & COUNT_MASK;
    sum->deferred_waits += one->deferred_waits & COUNT_MASK;
    sum->kept_waits += one->kept_waits & COUNT_MASK;
    sum->trials += one->trials & COUNT_MASK;
    sum->spared_trials += one->spared_trials & COUNT_MASK;
    sum->graphed_launches += one->graphed_launches & COUNT_MASK;
    sum->graphs_built += one->graphs_built & COUNT_MASK;

    if (one->aside_for != ASIDE_NONE && one->aside_for < ASIDE_REASON_COUNT)
        sum->aside_for = one->aside_for;
    if (one->sync_kept_for != KEEP_NONE && one->sync_kept_for < KEEP_REASON_COUNT)
        sum->sync_kept_for = one->sync_kept_for;
}

static void add_process(struct reader *r, const struct fix_stats *stats)
{
    add_queue(&r->fixes->queue, &stats->queue);
    r->fixes->allocations += stats->allocations;
    r->fixes->reused += stats->reused;
    r->fixes->direct_frees += stats->direct_frees & COUNT_MASK;
    r->fixes->direct_uploads += stats->direct_uploads & COUNT_MASK;
    if (stats->cleared_blocking)
        r->fixes->cleared_blocking = true;

    const struct api_result *fault = api_result((int)stats->fault_at_exit);
    if (fault)
        r->fixes->fault_at_exit = fault->name;

    int64_t site_count = min64(stats->site_count, FIX_MAX_SITES);
    for (int64_t i = 0; i < site_count; i++)
        read_site(r, stats, &stats->sites[i]);
}

static void reader_close(struct reader *r)
{
    for (uint32_t i = 0; i < r->binaries.count; i++)
        binary_close(r->binaries.at[i]);
    free(r->binaries.at);
    free(r->inlined.at);
    map_free(&r->binary_of);
    trace_close(r->trace);
}

struct fixes *fix_stats_read(const texts *files, const word_list *libraries, const word_list *mine)
{
    struct reader r = {.fixes = xcalloc(1, sizeof *r.fixes), .trace = trace_new("")};
    r.sites = (struct sites){.t = r.trace, .libraries = libraries, .mine = mine};

    struct fix_stats *stats = xmalloc(sizeof *stats);
    for (uint32_t i = 0; i < files->count; i++)
        if (load_file(files->at[i], stats))
            add_process(&r, stats);
    free(stats);

    reader_close(&r);
    fixes_sort(r.fixes);
    return r.fixes;
}
