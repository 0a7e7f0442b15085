/* Pairs the findings of two runs, and says what became of each.
 *
 * A finding's `identity` is of no use here. It joins the processes of one job, which run the same
 * code, while between two runs the source may have been edited. So findings are paired by
 * resemblance: the first pass pairs those that agree in the most respects, and each further pass
 * asks less of the rest. Line numbers shift with every edit, and only break ties. */
#include "query/diff.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

const char *const change_names[CHANGE_COUNT] = {
    [CHANGE_NEW] = "new",   [CHANGE_WORSE] = "worse", [CHANGE_BETTER] = "better",
    [CHANGE_GONE] = "gone", [CHANGE_SAME] = "same",
};

/* What two findings may agree in. In their cause, their call and the library's function that made
 * it, they always must. */
enum resemblance {
    SAME_FUNCTION = 1 << 0, /* and the same name of its file */
    SAME_SOURCE = 1 << 1,   /* the text of the line */
    SAME_SOURCE_BEFORE = 1 << 2,
    SAME_COUNT = 1 << 3,
    SAME_AWAITED = 1 << 4, /* the work that they waited for longest */
    SAME_KERNEL = 1 << 5,  /* with its template arguments, which older baselines lack */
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
};

/* Hashes a text, which may be NULL, up to the character `stop`. Blanks do not count, so that
 * indenting or formatting changes nothing. */
static uint64_t hash_until(uint64_t key, const char *text, char stop)
{
    if (!text)
        text = "";

    for (; *text && *text != stop; text++)
        if (*text != ' ' && *text != '\t')
            key = hash_word(key, (unsigned char)*text);
    return hash_word(key, 0);
}

static uint64_t hash_without_blanks(uint64_t key, const char *text)
{
    return hash_until(key, text, '\0');
}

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

/* One of the two runs. */
struct side {
    const struct analysis *a;
    uint32_t *partner; /* by finding: its index in the other run, or NONE */
};

struct candidate {
    uint64_t key;
    uint32_t line;
    uint32_t finding;
};
typedef VEC(struct candidate) candidates;

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->line != b->line)
        return compare64(a->line, b->line);
    return compare64(a->finding, b->finding);
}

/* The findings that have no partner yet and can take part in a pass, by key and then by line. */
static candidates find_candidates(const struct side *side, unsigned pass)
{
    candidates list = {0};

    for (uint32_t i = 0; i < side->a->findings.count; i++) {
        const struct finding *f = &side->a->findings.at[i];
        bool lacks_source = (pass & SAME_SOURCE) && !f->source_line;
        if (side->partner[i] != NONE || f->is_start_up || lacks_source)
            continue;

        uint64_t key = resemblance_key(f, pass);
        VEC_PUSH(&list, (struct candidate){.key = key, .line = f->site.line, .finding = i});
    }

    VEC_SORT(&list, compare_candidates);
    return list;
}

/* Walks both sorted lists at once. Findings with one key are paired in the order of their lines. */
static void pair_findings(struct side *old, struct side *new, unsigned pass)
{
    candidates was = find_candidates(old, pass);
    candidates now = find_candidates(new, pass);
    uint32_t i = 0;
    uint32_t j = 0;

    while (i < was.count && j < now.count) {
        if (was.at[i].key < now.at[j].key) {
            i++;
        } else if (was.at[i].key > now.at[j].key) {
            j++;
        } else {
            old->partner[was.at[i].finding] = now.at[j].finding;
            new->partner[now.at[j].finding] = was.at[i].finding;
            i++;
            j++;
        }
    }

    free(was.at);
    free(now.at);
}

/* Start-up is left out, and so are notes that come and go with the timing of a run. */
static bool is_compared(const struct finding *f)
{
    if (!f || f->is_start_up)
        return false;
    return f->severity != SEVERITY_NOTE || has_trait(f->cause, TRAIT_IS_STEADY);
}

static enum change_kind kind_of_change(const struct finding *was, const struct finding *now)
{
    if (!was)
        return CHANGE_NEW;
    if (!now)
        return CHANGE_GONE;
    if (now->severity > was->severity)
        return CHANGE_WORSE;
    if (now->severity < was->severity)
        return CHANGE_BETTER;
    return CHANGE_SAME;
}

static void add_change(struct comparison *c, const struct finding *was, const struct finding *now)
{
    if (!is_compared(was) && !is_compared(now))
        return;

    enum change_kind kind = kind_of_change(was, now);
    VEC_PUSH(&c->changes, (struct change){.kind = kind, .was = was, .now = now});
    c->counts[kind]++;
}

static void add_changes(struct comparison *c, const struct side *old, const struct side *new)
{
    for (uint32_t i = 0; i < new->a->findings.count; i++) {
        const struct finding *was = NULL;

        if (new->partner[i] != NONE)
            was = &old->a->findings.at[new->partner[i]];
        add_change(c, was, &new->a->findings.at[i]);
    }

    for (uint32_t i = 0; i < old->a->findings.count; i++)
        if (old->partner[i] == NONE)
            add_change(c, &old->a->findings.at[i], NULL);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;

    if (a->kind != b->kind)
        return compare64(a->kind, b->kind);
    if (a->kind == CHANGE_GONE)
        return compare64(a->was->id, b->was->id);
    return compare64(a->now->id, b->now->id);
}

struct comparison compare_analyses(const struct analysis *before, const struct analysis *after)
{
    struct side old = {.a = before, .partner = new_indices(before->findings.count)};
    struct side new = {.a = after, .partner = new_indices(after->findings.count)};

    for (size_t i = 0; i < COUNT_OF(passes); i++)
        pair_findings(&old, &new, passes[i]);

    struct comparison c = {.before = before, .after = after};
    add_changes(&c, &old, &new);
    VEC_SORT(&c.changes, compare_changes);

    free(old.partner);
    free(new.partner);
    return c;
}
