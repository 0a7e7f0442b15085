/* Pairs the findings of two runs. Line numbers shift with every edit, so they only break ties:
 * each pass pairs what agrees in some traits, and the next asks for fewer of the rest. */
#include "query/diff.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

const char *const change_names[CHANGE_COUNT] = {"new", "worse", "better", "gone", "same"};

enum trait { PLACE = 1, TEXT = 2, TEXT_BEFORE = 4, CALLS = 8, AWAITED = 16 };

static const unsigned passes[] = {
    PLACE | TEXT | TEXT_BEFORE | CALLS,
    PLACE | TEXT | TEXT_BEFORE,
    PLACE | TEXT | CALLS,
    PLACE | TEXT,
    TEXT,                    /* the line has moved to another function or file */
    PLACE | CALLS | AWAITED, /* it was edited, or there is no source */
    PLACE | CALLS,
    PLACE,
};

struct candidate {
    uint64_t key;
    uint32_t line, index;
};
typedef VEC(struct candidate) candidates;

/* Blanks do not count, so that indenting or formatting changes nothing. */
static uint64_t hash_text(uint64_t key, const char *text, const char *stops)
{
    for (; text && *text && !strchr(stops, *text); text++)
        if (*text != ' ' && *text != '\t')
            key = hash_word(key, (unsigned char)*text);
    return hash_word(key, 0);
}

static uint64_t key_of(const struct finding *f, unsigned traits)
{
    const char *home = f->site.file ? f->site.file : f->site.module;
    /* Up to the bracket, since a library's lines shift too. */
    uint64_t key = hash_text(hash_text(f->cause, f->api, ""), f->inside, "(");
    if (traits & PLACE)
        key =
            hash_text(hash_text(key, home ? base_name(home) : f->kernel, ""), f->site.function, "");
    if (traits & TEXT)
        key = hash_text(key, f->source_line, "");
    if (traits & TEXT_BEFORE)
        key = hash_text(key, f->source_before, "");
    if (traits & AWAITED)
        key = hash_text(key, f->waited_for.count ? f->waited_for.at[0].name : NULL, "");
    return hash_word(key, traits & CALLS ? f->count : 0);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->line != b->line ? compare64(a->line, b->line) : compare64(a->index, b->index);
}

static candidates unpaired(const struct analysis *a, const uint32_t *partner, unsigned traits)
{
    candidates list = {0};
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        if (partner[i] == NONE && !f->is_start_up && (f->source_line || !(traits & TEXT)))
            VEC_PUSH(&list, (struct candidate){key_of(f, traits), f->site.line, i});
    }
    VEC_SORT(&list, compare_candidates);
    return list;
}

static void pair(const struct comparison *c, uint32_t *successor, uint32_t *origin, unsigned traits)
{
    candidates was = unpaired(c->before, successor, traits);
    candidates now = unpaired(c->after, origin, traits);
    for (uint32_t i = 0, j = 0; i < was.count && j < now.count;) {
        uint64_t old_key = was.at[i].key, new_key = now.at[j].key;
        if (old_key == new_key) {
            successor[was.at[i].index] = now.at[j].index;
            origin[now.at[j].index] = was.at[i].index;
        }
        i += old_key <= new_key;
        j += new_key <= old_key;
    }
    free(was.at);
    free(now.at);
}

/* Other notes come and go with the timing of a run. */
static bool is_steady(const struct finding *f)
{
    enum cause cause = f->cause;
    bool waits_by_rule = cause == CAUSE_FREE || cause == CAUSE_READBACK ||
                         cause == CAUSE_BLOCKING_COPY || cause == CAUSE_PAGEABLE_COPY ||
                         cause == CAUSE_NEEDLESS_SYNC || cause == CAUSE_SYNC ||
                         cause == CAUSE_LAUNCH_BLOCKING;
    return !f->is_start_up && (waits_by_rule || f->severity != SEVERITY_NOTE);
}

static void add_change(struct comparison *c, const struct finding *was, const struct finding *now)
{
    if (!(was && is_steady(was)) && !(now && is_steady(now)))
        return;
    enum change_kind kind = !was                            ? CHANGE_NEW
                            : !now                          ? CHANGE_GONE
                            : now->severity > was->severity ? CHANGE_WORSE
                            : now->severity < was->severity ? CHANGE_BETTER
                                                            : CHANGE_SAME;
    VEC_PUSH(&c->changes, (struct change){kind, was, now});
    c->counts[kind]++;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->kind != b->kind)
        return compare64(a->kind, b->kind);
    return a->now ? compare64(a->now->id, b->now->id) : compare64(a->was->id, b->was->id);
}

struct comparison compare_analyses(const struct analysis *before, const struct analysis *after)
{
    struct comparison c = {.before = before, .after = after};
    uint32_t *successor = new_indices(before->findings.count);
    uint32_t *origin = new_indices(after->findings.count);
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        pair(&c, successor, origin, passes[i]);
    for (uint32_t i = 0; i < after->findings.count; i++)
        add_change(&c, origin[i] == NONE ? NULL : &before->findings.at[origin[i]],
                   &after->findings.at[i]);
    for (uint32_t i = 0; i < before->findings.count; i++)
        if (successor[i] == NONE)
            add_change(&c, &before->findings.at[i], NULL);
    VEC_SORT(&c.changes, compare_changes);
    free(successor);
    free(origin);
    return c;
}
