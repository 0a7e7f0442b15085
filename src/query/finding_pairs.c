/* A finding's `identity` is of no use here. It joins the processes of one job, which run the same
 * code, while between two runs the source may have been edited. So findings are paired by
 * resemblance: the first pass pairs those that agree in the most respects, and each further pass
 * asks less of the rest. Line numbers shift with every edit, and only break ties. */
#include "query/finding_pairs.h"

#include "base/hash.h"

/* What two findings may agree in. In their cause, their call and the library's function that made
 * it, they always must. */
enum resemblance {
    SAME_FUNCTION = 1 << 0, /* and the same name of its file */
    SAME_SOURCE = 1 << 1,   /* the text of the line */
    SAME_SOURCE_BEFORE = 1 << 2,
    SAME_COUNT = 1 << 3,
    SAME_AWAITED = 1 << 4, /* the work that they waited for longest */
    SAME_KERNEL = 1 << 5,  /* with its template arguments, which older baselines lack */

    /* Its cause alone, for one whose site is merely the line with the most launches. */
    ONE_OF_A_KIND = 1 << 6,
};

static const unsigned passes[] = {
    SAME_FUNCTION | SAME_SOURCE | SAME_SOURCE_BEFORE | SAME_COUNT,
    SAME_FUNCTION | SAME_SOURCE | SAME_SOURCE_BEFORE,
    SAME_FUNCTION | SAME_SOURCE | SAME_COUNT,
    SAME_FUNCTION | SAME_SOURCE,

    /* The line has moved to another function or file: */
    SAME_SOURCE,

    /* The line was edited, or the source is not known: */
    SAME_FUNCTION | SAME_KERNEL | SAME_COUNT | SAME_AWAITED,
    SAME_FUNCTION | SAME_COUNT | SAME_AWAITED,
    SAME_FUNCTION | SAME_KERNEL | SAME_COUNT,
    SAME_FUNCTION | SAME_COUNT,
    SAME_FUNCTION,

    ONE_OF_A_KIND,
};

/* Folders are left out, since a checkout may move. Without a stack, only the kernel tells two
 * launches apart. */
static const char *container_name(const struct finding *f)
{
    if (f->site.file)
        return base_name(f->site.file);
    if (f->site.module)
        return base_name(f->site.module);
    return f->kernel;
}

/* Equal for findings that agree in what a pass asks for. */
static uint64_t resemblance_key(const struct finding *f, unsigned pass)
{
    if (pass & ONE_OF_A_KIND)
        return f->cause;

    uint64_t key = hash_without_blanks(f->cause, f->api);

    /* A bracket in `inside` holds a line of the library's, and those shift too. */
    key = hash_until(key, f->inside, '(');

    if (pass & SAME_FUNCTION) {
        key = hash_until(key, container_name(f), '<');
        key = hash_without_blanks(key, f->site.function);
    }
    if (pass & SAME_SOURCE)
        key = hash_without_blanks(key, f->source_line);
    if (pass & SAME_SOURCE_BEFORE)
        key = hash_without_blanks(key, f->source_before);
    if (pass & SAME_COUNT)
        key = hash_word(key, f->count);
    if ((pass & SAME_AWAITED) && f->waited_for.count)
        key = hash_until(key, f->waited_for.at[0].name, '<');
    if (pass & SAME_KERNEL)
        key = hash_without_blanks(key, f->kernel);
    return key;
}

static bool takes_part(const struct finding *f, unsigned pass)
{
    if (pass & ONE_OF_A_KIND)
        return f->cause == CAUSE_LAUNCH_BOUND;
    return !f->is_start_up && (f->source_line || !(pass & SAME_SOURCE));
}

struct pairing pair_findings(const struct analysis *const runs[RUN_COUNT])
{
    struct pairing p = pairing_new(runs[OLD]->findings.count, runs[NEW]->findings.count);

    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        for (enum which_run run = OLD; run < RUN_COUNT; run++) {
            for (uint32_t i = 0; i < runs[run]->findings.count; i++) {
                const struct finding *f = &runs[run]->findings.at[i];

                if (takes_part(f, passes[pass]))
                    pairing_offer(&p, run, i, resemblance_key(f, passes[pass]), f->site.line);
            }
        }
        pairing_match(&p);
    }
    return p;
}
