/* Matches a selector against a trace's launches. A whole name is preferred to a part of one: "scan"
 * selects scan_blocks only if no kernel is called scan. */
#include "query/launches.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/work.h"
#include "symbols/demangle.h"
#include "symbols/kernel_name.h"

/* What a refusal lists, so that it stays within a few lines. */
enum { MAX_NAMES_LISTED = 8, MAX_LISTED_NAME_BYTES = 60 };

struct selector {
    char *text;         /* the kernel's name, or the file */
    uint32_t line;      /* 0 if it names a kernel */
    uint32_t nth;       /* 0 for all */
    bool *names_kernel; /* by kernel */
};

/* Cuts `mark` and a number off the end of a text. Returns the number, or 0 if there is none. */
static uint32_t cut_number(char *text, char mark)
{
    char *at = strrchr(text, mark);
    if (!at)
        return 0;

    const char *digits = at + 1;
    if (!*digits || strspn(digits, "0123456789") != strlen(digits))
        return 0;

    *at = '\0';
    return (uint32_t)strtoul(digits, NULL, 10);
}

enum match { MATCH_NONE, MATCH_PART, MATCH_WHOLE };

/* A name may be given as it is in the trace or in a report, and then without its namespaces or its
 * template arguments too. */
static enum match match_name(const char *recorded, const char *wanted)
{
    char *plain = plain_name(recorded);
    char *shown = kernel_name(recorded);
    const char *colon = strrchr(plain, ':');
    size_t scope_bytes = colon ? (size_t)(colon + 1 - plain) : 0;
    const char *const spellings[] = {recorded, plain, plain + scope_bytes, shown,
                                     shown + scope_bytes};
    enum match match = MATCH_NONE;

    for (size_t i = 0; i < COUNT_OF(spellings) && match != MATCH_WHOLE; i++)
        if (strstr(spellings[i], wanted))
            match = strcmp(spellings[i], wanted) == 0 ? MATCH_WHOLE : MATCH_PART;

    free(plain);
    free(shown);
    return match;
}

/* Allocated, by kernel: whether no other matches better. */
static bool *matching_kernels(const struct trace *t, const char *wanted)
{
    enum match *matches = xcalloc(t->kernels.count, sizeof *matches);
    enum match best = MATCH_PART;

    for (uint32_t i = 0; i < t->kernels.count; i++) {
        matches[i] = match_name(trace_text(t, t->kernels.at[i].name), wanted);
        if (matches[i] > best)
            best = matches[i];
    }

    bool *is_best = xcalloc(t->kernels.count, sizeof *is_best);
    for (uint32_t i = 0; i < t->kernels.count; i++)
        is_best[i] = matches[i] == best;

    free(matches);
    return is_best;
}

static struct selector parse_selector(const struct trace *t, const char *text)
{
    struct selector s = {.text = xstrdup(text)};

    s.nth = cut_number(s.text, '#');
    s.line = cut_number(s.text, ':');
    s.names_kernel = matching_kernels(t, s.text);
    return s;
}

/* Whether any frame of a stack is at the selector's line. Folders do not count. */
static bool stack_has_line(const struct trace *t, uint32_t stack, const struct selector *s)
{
    for (uint32_t id = stack; id; id = t->frames.at[id].outer) {
        const struct frame *frame = &t->frames.at[id];
        if (frame->line != s->line)
            continue;

        if (strcmp(base_name(trace_text(t, frame->file)), base_name(s->text)) == 0)
            return true;
    }
    return false;
}

static bool names_kernel(const struct selector *s, uint32_t kernel)
{
    return kernel != NONE && s->names_kernel[kernel];
}

/* Whether the selector means a call. If so, it sets launch->op. */
static bool matches_launch(const struct trace *t, const struct selector *s,
                           struct selected_launch *launch)
{
    const struct call *call = &t->calls.at[launch->call];
    uint32_t ops = call_ops(t, launch->call);

    launch->op = ops ? call->first_op : NONE;
    if (s->line)
        return stack_has_line(t, call->stack, s);
    if (names_kernel(s, call->kernel))
        return true;

    /* A graph's launch matches through the first of its kernels that does. */
    for (uint32_t op = call->first_op; op < call->first_op + ops; op++) {
        if (names_kernel(s, t->ops.at[op].kernel)) {
            launch->op = op;
            return true;
        }
    }
    return false;
}

static bool refuse(const struct trace *t, const char *selector, struct error *err)
{
    texts names = {0};
    for (uint32_t i = 0; i < t->kernels.count && names.count <= MAX_NAMES_LISTED; i++)
        texts_add(&names, kernel_name(trace_text(t, t->kernels.at[i].name)));

    char *text = xasprintf("no launch in the trace matches '%s'", selector);
    const char *separator = "; its kernels are ";
    for (uint32_t i = 0; i < names.count && i < MAX_NAMES_LISTED; i++) {
        append(&text, "%s%.*s", separator, MAX_LISTED_NAME_BYTES, names.at[i]);
        separator = ", ";
    }
    if (names.count > MAX_NAMES_LISTED)
        append(&text, ", and more");

    error_set(err, "%s", text);
    texts_free(&names);
    free(text);
    return false;
}

bool select_launches(const struct model *m, const char *selector, selected_launches *found,
                     struct error *err)
{
    const struct trace *t = m->trace;
    struct selector s = parse_selector(t, selector);
    uint32_t matches = 0;

    for (uint32_t nth = 0; nth < t->calls.count; nth++) {
        struct selected_launch launch = {.call = call_in_driver_order(m, nth)};
        const struct node *work = call_work(m, launch.call);
        if (!work || !(work->flags & NODE_HAS_DURATION) || !matches_launch(t, &s, &launch))
            continue;

        matches++;
        if (!s.nth || matches == s.nth)
            VEC_PUSH(found, launch);
    }

    free(s.text);
    free(s.names_kernel);
    if (!found->count)
        return refuse(t, selector, err);
    return true;
}
