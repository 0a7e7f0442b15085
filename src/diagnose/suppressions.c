/* Reads a suppressions file, and holds findings against it. Whatever is doubtful in the file is an
 * error, since an entry that is misread would open the gate. */
#include "diagnose/suppressions.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, LONGEST_LINE = 1000 };
#define BLANKS " \t\r\n"

enum key { CAUSE, PATH, FUNCTION, LINE, SOURCE, API, LIBRARY, INSIDE, REASON, KEY_COUNT };
static const char *const keys[KEY_COUNT] = {"cause", "file",    "function", "line",  "source",
                                            "api",   "library", "inside",   "reason"};

struct entry {
    uint32_t line;
    char *values[KEY_COUNT];
};

struct suppressions {
    char *path;
    VEC(struct entry) entries;
};

struct reader {
    struct suppressions *s;
    struct error *err;
    uint32_t line;
    bool has_version, in_entry;
};

static bool refuse(const struct reader *r, uint32_t line, char *problem)
{
    error_set(r->err, "%s:%u: %s", r->s->path, line, problem);
    free(problem);
    return false;
}

#define REFUSE(r, ...) refuse(r, (r)->line, xasprintf(__VA_ARGS__))

static bool is_count(const char *text)
{
    return *text != '0' && strlen(text) <= 9 && *text && !text[strspn(text, "0123456789")];
}

static bool read_version(struct reader *r, const char *key, const char *value)
{
    if (strcmp(key, "version") != 0 || !is_count(value))
        return REFUSE(r, "a suppressions file begins with the line `version %d`", VERSION);
    r->has_version = true;
    return strtol(value, NULL, 10) <= VERSION ||
           REFUSE(r, "this whywait reads version %d, not %s; use a newer one", VERSION, value);
}

static bool end_entry(struct reader *r)
{
    if (!r->in_entry)
        return true;
    r->in_entry = false;
    const struct entry *entry = &r->s->entries.at[r->s->entries.count - 1];
    if (!entry->values[REASON])
        return refuse(r, entry->line, xstrdup("this entry has no `reason` line"));
    for (enum key key = 0; key < REASON; key++)
        if (entry->values[key])
            return true;
    return refuse(
        r, entry->line,
        xstrdup("this entry would suppress everything; give a cause, a file or a function"));
}

static bool refuse_key(const struct reader *r, const char *name)
{
    char *problem = xasprintf("no key is called '%.40s'; the keys are", name);
    for (enum key key = 0; key < KEY_COUNT; key++)
        append(&problem, "%s %s", key ? "," : "", keys[key]);
    return refuse(r, r->line, problem);
}

static bool read_field(struct reader *r, const char *name, const char *value)
{
    enum key key = 0;
    while (key < KEY_COUNT && strcmp(keys[key], name) != 0)
        key++;
    if (key == KEY_COUNT)
        return refuse_key(r, name);
    if (!*value)
        return REFUSE(r, "`%s` has no value", name);
    if (key == CAUSE && cause_named(value) == CAUSE_COUNT)
        return REFUSE(r, "no cause is called '%.40s'; `whywait explain` lists them", value);
    if (key == LINE && !is_count(value))
        return REFUSE(r, "`line` takes a number from 1, not '%.40s'", value);
    if (!r->in_entry)
        VEC_PUSH(&r->s->entries, (struct entry){.line = r->line});
    r->in_entry = true;
    char **slot = &r->s->entries.at[r->s->entries.count - 1].values[key];
    if (*slot)
        return REFUSE(r, "a second `%s` in one entry; an empty line separates entries", name);
    *slot = xstrdup(value);
    return true;
}

static bool read_line(struct reader *r, char *text)
{
    if (r->line == 1 && starts_with(text, "\xef\xbb\xbf")) /* a byte order mark */
        text += 3;
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    char *key = text + strspn(text, BLANKS), *gap = key + strcspn(key, BLANKS);
    const char *value = gap + strspn(gap, BLANKS);
    *gap = '\0';
    if (*key == '#')
        return true;
    if (!*key)
        return end_entry(r);
    return r->has_version ? read_field(r, key, value) : read_version(r, key, value);
}

static bool read_lines(struct reader *r, FILE *file)
{
    for (int c = 0; c != EOF;) {
        char text[LONGEST_LINE + 1];
        size_t length = 0;
        r->line++;
        for (; (c = getc(file)) != EOF && c != '\n'; text[length++] = (char)c) {
            if (!c)
                return REFUSE(r, "this is no text; a suppressions file is UTF-8");
            if (length == LONGEST_LINE)
                return REFUSE(r, "the line is longer than %d bytes", LONGEST_LINE);
        }
        text[length] = '\0';
        if (ferror(file))
            return fail(r->err, "cannot read %s: %s", r->s->path, strerror(errno));
        if (!read_line(r, text))
            return false;
    }
    return r->has_version ? end_entry(r) : read_version(r, "", "");
}

struct suppressions *suppressions_load(const char *path, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(err, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct suppressions *s = xcalloc(1, sizeof *s);
    s->path = xstrdup(path);
    bool done = read_lines(&(struct reader){.s = s, .err = err}, file);
    fclose(file);
    if (done)
        return s;
    suppressions_free(s);
    return NULL;
}

void suppressions_free(struct suppressions *s)
{
    if (!s)
        return;
    for (uint32_t i = 0; i < s->entries.count; i++)
        for (enum key key = 0; key < KEY_COUNT; key++)
            free(s->entries.at[i].values[key]);
    free(s->entries.at);
    free(s->path);
    free(s);
}

/* Names such as operator[] are no patterns, so equality is tried first. */
static bool fits(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

/* Checkouts lie in different places, so any number of leading folders may be left out. */
static bool fits_path(const char *pattern, const char *path)
{
    while (path && !fits(pattern, path))
        if ((path = strchr(path, '/')))
            path++;
    return path;
}

static bool meets(enum key key, const char *value, const struct finding *f)
{
    switch (key) {
    case CAUSE:
        return strcmp(value, causes[f->cause].name) == 0;
    case PATH:
        return fits_path(value, f->site.file);
    case FUNCTION:
        return fits(value, f->site.function);
    case LINE:
        return strtoul(value, NULL, 10) == f->site.line;
    case SOURCE:
        return f->source_line && strstr(f->source_line, value);
    case API:
        return fits(value, f->api);
    case LIBRARY:
        return fits(value, f->library);
    case INSIDE:
        return f->inside && strstr(f->inside, value);
    default:
        return true;
    }
}

static bool covers(const struct entry *entry, const struct finding *f)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (entry->values[key] && !meets(key, entry->values[key], f))
            return false;
    return true;
}

const char *suppressions_reason(const struct suppressions *s, const struct finding *f)
{
    for (uint32_t i = 0; i < s->entries.count; i++)
        if (covers(&s->entries.at[i], f))
            return s->entries.at[i].values[REASON];
    return NULL;
}

static bool is_used(const struct entry *entry, const struct analysis *a)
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
    uint32_t kept = 0;
    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding f = a->findings.at[i];
        const char *reason = suppressions_reason(s, &f);
        f.suppressed = reason ? xstrdup(reason) : NULL;
        if (reason)
            VEC_PUSH(&a->suppressed, f);
        else
            a->findings.at[kept++] = f;
    }
    a->findings.count = kept;
    analysis_rank(a);
    for (uint32_t i = 0; i < a->suppressed.count; i++)
        a->suppressed.at[i].id = kept + i + 1;
    for (uint32_t i = 0; i < s->entries.count; i++)
        if (!is_used(&s->entries.at[i], a))
            texts_add(&a->notices, xasprintf("%s:%u: this suppression matched nothing", s->path,
                                             s->entries.at[i].line));
}
