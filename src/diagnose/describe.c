/* Turns a group into a finding: the parts that all causes share, and the words for calls and work.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"
#include "frames/stacks.h"
#include "symbols/demangle.h"

enum { MAX_AWAITED = 5, MAX_FRAMES = 48, MAX_CALLERS = 2 };

void add_detail(struct finding *f, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    texts_add(&f->words.details, xvasprintf(format, args));
    va_end(args);
}

/* What the user wrote: the runtime's function, where the stack shows one. */
char *api_text(const struct diagnosis *d, uint32_t call)
{
    const struct trace *t = d->t;
    const struct site *site = site_of(&d->sites, call_at(d, call)->stack);
    const char *name = trace_text(t, t->frames.at[site->runtime].function);
    if (!site->runtime || !t->own_format)
        name = trace_text(t, t->call_names.at[call_at(d, call)->name].name);
    else if (*name == '_')
        name = site->is_launch ? "cudaLaunchKernel" : name;
    return xstrndup(name, api_stem(name));
}

static char *kernel_text(const struct diagnosis *d, const struct call *call)
{
    const struct site *site = site_of(&d->sites, call->stack);
    uint32_t name = call_kernel_name(d->t, call);
    name = name ? name : d->t->frames.at[site->kernel].function;
    return name ? plain_name(trace_text(d->t, name)) : NULL;
}

char *work_text(const struct diagnosis *d, uint32_t call)
{
    static const char *const copies[] = {"a copy", "a copy to the GPU", "a copy to the host",
                                         "a copy on the GPU", "a copy"};
    char *kernel = kernel_text(d, call_at(d, call));
    if (kernel)
        return kernel;
    switch (kind_at(d, call)) {
    case API_COPY:
        return xstrdup(copies[call_at(d, call)->direction]);
    case API_MEMSET:
        return xstrdup("a memset");
    case API_GRAPH_LAUNCH:
        return xstrdup("a graph");
    case API_HOST_FUNCTION:
        return xstrdup("a host function");
    case API_LAUNCH:
        return xstrdup("a kernel");
    default:
        return api_text(d, call);
    }
}

char *stream_text(const struct diagnosis *d, uint32_t stream)
{
    const struct stream *s = &d->t->streams.at[stream];
    char *text = s->kind == STREAM_LEGACY       ? xstrdup("the default stream")
                 : s->kind == STREAM_PER_THREAD ? xstrdup("a per-thread default stream")
                 : s->id == NONE                ? xstrdup("a stream")
                                                : xasprintf("stream %u", s->id);
    if (d->t->devices.count > 1)
        append(&text, " of GPU %u", d->t->devices.at[d->t->contexts.at[s->context].device].id);
    return text;
}

char *site_text(const struct diagnosis *d, uint32_t stack)
{
    struct location where = location_of(d->t, site_of(&d->sites, stack)->user);
    char *place = location_text(&where);
    char *text =
        where.is_known ? xasprintf(" %s %s", where.line ? "at" : "in", place) : xstrdup("");
    free(place);
    location_free(&where);
    return text;
}

static char *with_site(const struct diagnosis *d, char *text, const char *suffix, uint32_t call)
{
    char *site = site_text(d, call_at(d, call)->stack);
    append(&text, "%s%s", suffix, site);
    free(site);
    return text;
}

char *call_text(const struct diagnosis *d, uint32_t call)
{
    return with_site(d, api_text(d, call), "", call);
}

char *launch_text(const struct diagnosis *d, uint32_t call)
{
    char *work = work_text(d, call);
    return with_site(d, work, starts_with(work, "a ") ? "" : "()", call);
}

static void append_sizes(char **text, const uint32_t sizes[3])
{
    if (sizes[2] != 1)
        append(text, "dim3(%u, %u, %u)", sizes[0], sizes[1], sizes[2]);
    else if (sizes[1] != 1)
        append(text, "dim3(%u, %u)", sizes[0], sizes[1]);
    else
        append(text, "%u", sizes[0]);
}

char *shape_text(const struct kernel *k)
{
    char *text = xstrdup("<<<");
    append_sizes(&text, k->grid);
    append(&text, ", ");
    append_sizes(&text, k->block);
    append(&text, ">>>");
    return text;
}

char *program_words(const struct trace *t)
{
    char *command = xstrdup(t->command ? trace_text(t, t->command) : "PROGRAM");
    if (!t->own_format) /* other tools keep all words, and the importer has quoted them */
        return command;
    char *space = strstr(command, ".py") ? strchr(command, ' ') : NULL; /* before the script */
    if (space)
        *space = '\0';
    char *line = as_shell_word(command), *script = space ? as_shell_word(space + 1) : NULL;
    append(&line, "%s%s", script ? " " : "", script ? script : "");
    free(script);
    free(command);
    return line;
}

bool group_is_finding(const struct group *g)
{
    return g->count || g->hidden_ns;
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static void add_place(const struct diagnosis *d, uint32_t stack, struct finding *f)
{
    const struct trace *t = d->t;
    const struct site *site = site_of(&d->sites, stack);
    const struct frame *user = &t->frames.at[site->user];
    f->site = location_of(t, site->user);
    f->source_line = copy_or_null(trace_source(t, user->file, user->line));
    f->source_before = copy_or_null(trace_source(t, user->file, user->line - 1));
    for (uint32_t outer = user->outer; outer && f->callers.count < MAX_CALLERS;
         outer = t->frames.at[outer].outer) {
        struct location caller = location_of(t, outer);
        if (caller.line && frame_is_users(&d->sites, outer) && !is_fortran_main(&caller))
            texts_add(&f->callers, location_text(&caller));
        location_free(&caller);
    }
    f->library = copy_or_null(site->library);
    f->inside = site_inside_text(t, site);
    /* Deep in a framework, the frames near the user's say more than those near the driver. */
    uint32_t frame = site->runtime ? site->runtime : stack;
    for (uint32_t depth = stack_depth(t, frame) - stack_depth(t, site->user);
         site->user && depth > MAX_FRAMES / 2; depth--)
        frame = t->frames.at[frame].outer;
    for (; frame && f->stack.count < MAX_FRAMES; frame = t->frames.at[frame].outer)
        VEC_PUSH(&f->stack, location_of(t, frame));
}

static void add_range(const struct diagnosis *d, const struct call *call, struct finding *f)
{
    const struct range *ranges = d->t->ranges.at, *innermost = NULL;
    for (uint32_t i = 0; i < d->t->ranges.count && ranges[i].start_ns <= call->start_ns; i++)
        if (ranges[i].thread == call->thread && ranges[i].end_ns >= call->end_ns && ranges[i].name)
            innermost = &ranges[i];
    f->range = innermost ? xstrdup(trace_text(d->t, innermost->name)) : NULL;
}

/* The tallies are sorted by group, the longest first. */
static void add_awaited(const struct diagnosis *d, uint32_t group, struct finding *f)
{
    for (uint32_t i = d->groups.at[group].first_tally;
         i < d->tallies.count && d->tallies.at[i].group == group &&
         f->waited_for.count < MAX_AWAITED;
         i++) {
        const struct tally *tally = &d->tallies.at[i];
        const struct call *call = call_at(d, tally->call);
        VEC_PUSH(&f->waited_for,
                 (struct awaited){work_text(d, tally->call), stream_text(d, call->stream),
                                  d->t->streams.at[call->stream].id,
                                  location_of(d->t, site_of(&d->sites, call->stack)->user),
                                  tally->ns});
    }
}

static char *usual_evidence(const struct diagnosis *d, const struct group *g,
                            const struct finding *f)
{
    char *text = xasprintf("%s call%s, ", grouped(f->count).text, plural(f->count));
    bool only_asked = g->worst.describe == describe_wait && g->worst.is_certain &&
                      !f->waited_for.count && g->blocked_ns < MIN_WAIT_NS * (int64_t)g->count;
    if (g->blocked_ns && !only_asked)
        append(&text, "%s", duration(g->blocked_ns).text);
    else if (g->count && !(g->hidden_ns && f->waited_for.count))
        append(&text, "but the GPU happened to be idle");
    else
        append(&text, "no wait yet: once the waits before it are gone, it will be");
    if (!f->waited_for.count)
        return text;
    const struct awaited *first = &f->waited_for.at[0];
    char *site = site_text(d, call_at(d, d->tallies.at[g->first_tally].call)->stack);
    append(&text, " waiting for %s%s%s%s on %s", first->name,
           starts_with(first->name, "a ") ? "" : "()", *site ? ", launched" : "", site,
           first->stream);
    if (f->waited_for.count > 1 && first->ns < g->blocked_ns / 10 * 9)
        append(&text, ", and for other work");
    free(site);
    return text;
}

static void add_saving(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    f->promises_saving = g->edit != EDIT_NONE;
    f->saving_ns = g->saving_ns;
    f->saving_alone_ns = g->saving_alone_ns;
    f->saving_percent = 100.0 * (double)g->saving_ns / (double)max64(1, judged_ns(d));
    if (f->severity == SEVERITY_NOTE && f->saving_ns >= warning_ns(d))
        f->severity = SEVERITY_WARNING;
    if (g->is_estimated && f->saving_ns)
        add_detail(f, "the saving is estimated from the GPU's idle time, not replayed");
    for (uint32_t i = 0; i < g->pays_with.count; i++) {
        const struct sighting *other = &d->groups.at[g->pays_with.at[i]].worst;
        char *call = call_text(d, other->call);
        texts_add(&f->words.pays_with, xasprintf("%s (%s)", call, causes[other->cause].name));
        free(call);
    }
}

void describe_group(const struct diagnosis *d, uint32_t group, struct finding *f)
{
    struct group shown = d->groups.at[group], *g = &shown;
    g->edit = g->declined == EDIT_NONE ? g->edit : g->declined;
    const struct call *call = call_at(d, g->worst.call);
    *f = (struct finding){.cause = g->worst.cause,
                          .severity = causes[g->worst.cause].least,
                          .api = api_text(d, g->worst.call),
                          .words.fix = xstrdup(causes[g->worst.cause].fix),
                          .kernel = kernel_text(d, call),
                          .count = g->count + g->hidden_count ? g->count + g->hidden_count : 1,
                          .blocked_ns = g->blocked_ns,
                          .idle_after_ns = g->idle_after_ns,
                          .is_start_up = g->worst.is_start_up,
                          .rank = d->t->rank,
                          .processes = 1,
                          .group = group};
    if (g->worst.is_certain) /* the calls that other waits hid are counted already */
        f->count = g->count;
    else if (f->count > g->sightings)
        f->count = g->sightings;
    add_place(d, g->worst.stack, f);
    add_range(d, call, f);
    add_awaited(d, group, f);
    add_saving(d, g, f);
    f->words.evidence = usual_evidence(d, g, f);
    g->worst.describe(d, g, f);
    if (g->locked_out_ns >= MS)
        add_detail(f,
                   "it holds a lock in the driver meanwhile, which kept other threads' calls "
                   "waiting for %s",
                   duration(g->locked_out_ns).text);
    advise_library(d, g, f);
    advise_fortran(d, g, f);
}
