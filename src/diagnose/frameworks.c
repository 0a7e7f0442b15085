/* What a finding inside a library says beyond the cause's own words. */
#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"
#include "frames/libraries.h"

struct route {
    const struct sites *sites;
    uint32_t stack;
};

static bool passes_through(const void *closure, const char *const *parts)
{
    const struct route *route = closure;
    return stack_passes_through(route->sites, route->stack, parts);
}

bool is_autograd_call(const struct diagnosis *d, uint32_t call)
{
    const struct thread *thread = &d->t->threads.at[call_at(d, call)->thread];
    return strstr(trace_text(d->t, thread->name), "autograd");
}

/* backward() makes its first gradient on the caller's thread, unless it is given one. */
static uint32_t stack_of_backward(const struct diagnosis *d, uint32_t call)
{
    while (call && is_autograd_call(d, call))
        call--;
    uint32_t stack = call_at(d, call)->stack;
    return stack_passes_through(&d->sites, stack, LIST("_make_grads")) ? stack : 0;
}

/* torch::autograd::generated::IndexBackward0::apply stands for the node IndexBackward0. */
static void append_node(const struct trace *t, uint32_t frame, char **text)
{
    static const char prefix[] = "torch::autograd::generated::";
    for (; frame; frame = t->frames.at[frame].outer) {
        const char *name = trace_text(t, t->frames.at[frame].function);
        if (starts_with(name, prefix) && ends_with(name, "::apply")) {
            name += strlen(prefix);
            append(text, ", in %.*s", (int)strcspn(name, ":"), name);
            return;
        }
    }
}

static void explain_autograd(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    char *site = site_text(d, stack_of_backward(d, g->worst.call));
    char *text = xasprintf("this is on autograd's thread, during backward()%s", site);
    append_node(d->t, g->worst.stack, &text);
    texts_add(&f->words.details, text);
    free(site);
}

/* A package between the user and the framework chose to wait, as Transformers does with PyTorch. */
static bool is_others_line(const struct diagnosis *d, const struct site *site)
{
    return d->t->frames.at[site->inside].kind == FRAME_PYTHON && site->library && site->advisor &&
           !library_has_advice(site->library);
}

void advise_library(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct route route = {&d->sites, g->worst.stack};
    bool is_violation = f->cause == CAUSE_NO_WAIT_VIOLATED;
    enum cause cause = is_violation ? (enum cause)g->worst.reason : f->cause;
    const struct site *site = site_of(&d->sites, route.stack);
    const char *advice = library_advice(site->advisor, cause, passes_through, &route);
    advice = advice ? advice : library_advice(site->maker, cause, passes_through, &route);
    bool is_teardown = kind_at(d, g->worst.call) == API_TEARDOWN;
    if (advice &&
        (g->edit != EDIT_NONE || f->cause == CAUSE_SYNC || f->cause == CAUSE_NARROW_LAUNCH ||
         is_violation || (f->is_start_up && !is_teardown)))
        set_text(&f->words.fix, "%s", advice);
    if (advice && g->edit != EDIT_NONE && is_others_line(d, site))
        add_detail(
            f, "that line is not yours: the fix needs a patch, or an option that avoids the line");
    if (advice && f->library && passes_through(&route, LIST("GOACC_parallel", "GOMP_target_ext")))
        add_detail(f, "the %s runtime inserted this call", f->library);
    /* Else XLA's autotuning would be the longest wait of every short run. */
    f->is_start_up |=
        f->severity == SEVERITY_NOTE && passes_through(&route, LIST("xla::gpu::GpuProfiler"));
    if (is_autograd_call(d, g->worst.call) ||
        (!f->site.is_known && passes_through(&route, LIST("autograd::"))))
        explain_autograd(d, g, f);
}
