/* Reads a suppressions file. Whatever is doubtful in it is an error, since an entry that is misread
 * could let a finding through the gate. */
#include "diagnose/suppression_file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/causes.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { SUPPRESSIONS_VERSION = 1 };
/* A longer line is a sign of the wrong file, such as a JSON report. */
enum { MAX_LINE_BYTES = 1000 };
/* So that a number fits 32 bits. */
enum { MAX_DIGITS = 9 };

static const char *const key_names[KEY_COUNT] = {
    [KEY_CAUSE] = "cause",     [KEY_FILE] = "file",     [KEY_FUNCTION] = "function",
    [KEY_LINE] = "line",       [KEY_SOURCE] = "source", [KEY_API] = "api",
    [KEY_LIBRARY] = "library", [KEY_INSIDE] = "inside", [KEY_REASON] = "reason",
};

struct reader {
    struct suppressions *s;
    struct error *err;
    uint32_t line;
    bool has_version;
    struct suppression *entry; /* being read, or NULL */
};

/* Sets the error, with the place before it, and returns false. */
__attribute__((format(printf, 3, 4))) static bool refuse(const struct reader *r, uint32_t line,
                                                         const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *problem = xvasprintf(format, args);
    va_end(args);

    error_set(r->err, "%s:%u: %s", r->s->path, line, problem);
    free(problem);
    return false;
}

static bool is_positive_number(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits && digits <= MAX_DIGITS && !text[digits] && text[0] != '0';
}

static bool read_version(struct reader *r, const char *key, const char *value)
{
    if (strcmp(key, "version") != 0 || !is_positive_number(value))
        return refuse(r, r->line, "a suppressions file begins with the line `version %d`",
                      SUPPRESSIONS_VERSION);
    if (strtol(value, NULL, 10) > SUPPRESSIONS_VERSION)
        return refuse(r, r->line, "this whywait reads version %d, not %s; use a newer one",
                      SUPPRESSIONS_VERSION, value);

    r->has_version = true;
    return true;
}

static bool end_entry(struct reader *r)
{
    const struct suppression *entry = r->entry;

    r->entry = NULL;
    if (!entry)
        return true;
    if (!entry->values[KEY_REASON])
        return refuse(r, entry->line, "this entry has no `reason` line");

    for (enum suppression_key key = 0; key < KEY_REASON; key++)
        if (entry->values[key])
            return true;
    return refuse(r, entry->line,
                  "this entry would suppress everything; give a cause, a file or a function");
}

static bool refuse_key(const struct reader *r, const char *name)
{
    char *known = xstrdup(key_names[0]);

    for (enum suppression_key key = 1; key < KEY_COUNT; key++)
        append(&known, ", %s", key_names[key]);

    refuse(r, r->line, "no key is called '%.40s'; the keys are %s", name, known);
    free(known);
    return false;
}

static bool read_field(struct reader *r, const char *name, const char *value)
{
    enum suppression_key key = 0;

    while (key < KEY_COUNT && strcmp(key_names[key], name) != 0)
        key++;

    if (key == KEY_COUNT)
        return refuse_key(r, name);
    if (!*value)
        return refuse(r, r->line, "`%s` has no value", name);
    if (key == KEY_CAUSE && cause_named(value) == CAUSE_COUNT)
        return refuse(r, r->line, "no cause is called '%.40s'; `whywait explain` lists them",
                      value);
    if (key == KEY_LINE && !is_positive_number(value))
        return refuse(r, r->line, "`line` takes a number from 1, not '%.40s'", value);

    if (!r->entry) {
        uint32_t index = VEC_PUSH(&r->s->entries, (struct suppression){.line = r->line});

        r->entry = &r->s->entries.at[index];
    }
    if (r->entry->values[key])
        return refuse(r, r->line, "a second `%s` in one entry; an empty line separates entries",
                      name);

    r->entry->values[key] = xstrdup(value);
    return true;
}

/* A line is a key, blanks, and a value that runs to the end of the line. */
static bool read_line(struct reader *r, char *text)
{
    size_t length = strlen(text);

    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    if (r->line == 1 && starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);

    char *key = text + strspn(text, BLANKS);
    char *key_end = key + strcspn(key, BLANKS);
    const char *value = key_end + strspn(key_end, BLANKS);

    *key_end = '\0';
    if (*key == '#')
        return true;
    if (!*key)
        return end_entry(r);
    if (!r->has_version)
        return read_version(r, key, value);
    return read_field(r, key, value);
}

/* Unlike getline(), this stops at once on a file without line ends, such as /dev/zero. */
static bool next_line(struct reader *r, FILE *file, char text[MAX_LINE_BYTES + 1])
{
    size_t length = 0;

    r->line++;
    for (int c = getc(file); c != EOF && c != '\n'; c = getc(file)) {
        if (!c)
            return refuse(r, r->line, "this is no text; a suppressions file is UTF-8");
        if (length == MAX_LINE_BYTES)
            return refuse(r, r->line, "the line is longer than %d bytes", MAX_LINE_BYTES);
        text[length++] = (char)c;
    }
    text[length] = '\0';

    if (ferror(file))
        return fail(r->err, "cannot read %s: %s", r->s->path, strerror(errno));
    return true;
}

static bool read_lines(struct reader *r, FILE *file)
{
    char text[MAX_LINE_BYTES + 1] = "";

    while (!feof(file))
        if (!next_line(r, file, text) || !read_line(r, text))
            return false;

    if (!r->has_version)
        return read_version(r, "", "");
    return end_entry(r);
}

bool suppression_file_read(struct suppressions *s, struct error *err)
{
    struct reader reader = {.s = s, .err = err};
    FILE *file = fopen(s->path, "re");

    if (!file)
        return fail(err, "cannot read %s: %s", s->path, strerror(errno));

    bool done = read_lines(&reader, file);
    fclose(file);
    return done;
}
