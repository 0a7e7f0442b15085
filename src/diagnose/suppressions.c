/* Holds findings against the entries of a suppressions file. */
#include "diagnose/suppressions.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/suppression_file.h"

struct suppressions *suppressions_load(const char *path, struct error *err)
{
    struct suppressions *s = xcalloc(1, sizeof *s);

    s->path = xstrdup(path);
    if (suppression_file_read(s, err))
        return s;

    suppressions_free(s);
    return NULL;
}

void suppressions_free(struct suppressions *s)
{
    if (!s)
        return;

    for (uint32_t i = 0; i < s->entries.count; i++)
        for (enum suppression_key key = 0; key < KEY_COUNT; key++)
            free(s->entries.at[i].values[key]);

    free(s->entries.at);
    free(s->path);
    free(s);
}

/* Names such as operator[] are no patterns, so equality is tried first. */
static bool matches(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

/* Checkouts lie in different places, so a pattern may leave out any number of leading folders. */
static bool matches_path(const char *pattern, const char *path)
{
    while (path && !matches(pattern, path)) {
        const char *slash = strchr(path, '/');

        path = slash ? slash + 1 : NULL;
    }
    return path != NULL;
}

static bool meets(const struct finding *f, enum suppression_key key, const char *value)
{
    switch (key) {
    case KEY_CAUSE:
        return strcmp(value, cause_info(f->cause)->name) == 0;
    case KEY_FILE:
        return matches_path(value, f->site.file);
    case KEY_FUNCTION:
        return matches(value, f->site.function);
    case KEY_LINE:
        return strtoul(value, NULL, 10) == f->site.line;
    case KEY_SOURCE:
        return f->source_line && strstr(f->source_line, value);
    case KEY_API:
        return matches(value, f->api);
    case KEY_LIBRARY:
        return matches(value, f->library) || matches(value, f->library_evidence.framework);
    case KEY_INSIDE:
        return f->inside && strstr(f->inside, value);
    default:
        return true;
    }
}

static bool covers(const struct suppression *entry, const struct finding *f)
{
    for (enum suppression_key key = 0; key < KEY_REASON; key++)
        if (entry->values[key] && !meets(f, key, entry->values[key]))
            return false;
    return true;
}

const char *suppressions_reason(const struct suppressions *s, const struct finding *f)
{
    for (uint32_t i = 0; i < s->entries.count; i++)
        if (covers(&s->entries.at[i], f))
            return s->entries.at[i].values[KEY_REASON];
    return NULL;
}

static void set_aside(const struct suppressions *s, struct analysis *a)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding f = a->findings.at[i];
        const char *reason = suppressions_reason(s, &f);

        if (reason) {
            f.suppressed = xstrdup(reason);
            VEC_PUSH(&a->suppressed, f);
        } else {
            a->findings.at[kept++] = f;
        }
    }
    a->findings.count = kept;
}

static bool is_used(const struct suppression *entry, const struct analysis *a)
{
    for (uint32_t i = 0; i < a->suppressed.count; i++)
        if (covers(entry, &a->suppressed.at[i]))
            return true;
    return false;
}

void suppressions_apply(const struct suppressions *s, struct analysis *a)
{
    if (!s)
        return;

    set_aside(s, a);
    analysis_rank(a);
    for (uint32_t i = 0; i < a->suppressed.count; i++)
        a->suppressed.at[i].id = a->findings.count + i + 1;

    for (uint32_t i = 0; i < s->entries.count; i++)
        if (!is_used(&s->entries.at[i], a))
            notices_add(&a->notices, NOTICE_PLAIN,
                        xasprintf("%s:%u: this suppression matched nothing", s->path,
                                  s->entries.at[i].line));
}
