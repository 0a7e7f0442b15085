/* The report as SARIF 2.1.0, from which code hosts annotate pull requests. Start-up and what is
 * suppressed are left out, since a host would show them like the rest. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "report/report.h"

#define SCHEMA                                                            \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
    "sarif-schema-2.1.0.json"
#define ROOT "SRCROOT"

struct sarif {
    json *j;
    const struct analysis *a;
    char *root; /* the working folder, with a slash at its end */
};

/* Compilers write such paths as build/../src/a.cu, which no host would find in its repository. */
static char *without_dots(const char *path)
{
    char *plain = xstrdup(path), *to = plain;
    while (*path) {
        size_t length = strcspn(path, "/");
        bool goes_up = starts_with(path, "../") && *plain == '/';
        length += path[length] == '/';
        if (goes_up && to > plain + 1)
            to = (char *)memrchr(plain, '/', (size_t)(to - plain - 1)) + 1;
        else if (!goes_up && !starts_with(path, "./") && !(*path == '/' && to > plain))
            to = mempcpy(to, path, length);
        path += length;
    }
    *to = '\0';
    return plain;
}

static void write_uri(json *j, const char *path)
{
    char *uri = xstrdup(*path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        append(&uri, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    json_text(j, "uri", uri);
    free(uri);
}

static void write_artifact(const struct sarif *s, const char *file)
{
    char *plain = without_dots(file);
    const char *path = plain + (starts_with(plain, s->root) ? strlen(s->root) : 0);
    json_object(s->j, "artifactLocation");
    write_uri(s->j, path);
    if (*path != '/')
        json_text(s->j, "uriBaseId", ROOT);
    json_object_end(s->j);
    free(plain);
}

static void write_message(json *j, const char *key, const char *text)
{
    json_object(j, key);
    json_text(j, "text", text);
    json_object_end(j);
}

/* Hosts refuse a result without a file, so the binary or the trace stands in for a source. */
static void write_place(const struct sarif *s, const struct location *where)
{
    const char *stand_in = where->module ? where->module : s->a->path ? s->a->path : "unknown";
    json_object(s->j, "physicalLocation");
    write_artifact(s, where->file ? where->file : stand_in);
    if (where->file && where->line) {
        json_object(s->j, "region");
        json_integer(s->j, "startLine", where->line);
        json_object_end(s->j);
    }
    json_object_end(s->j);
    if (!where->function)
        return;
    json_array(s->j, "logicalLocations");
    json_object(s->j, NULL);
    json_text(s->j, "fullyQualifiedName", where->function);
    json_text(s->j, "kind", "function");
    json_object_end(s->j);
    json_array_end(s->j);
}

static void write_launches(const struct sarif *s, const struct finding *f)
{
    json_array(s->j, "relatedLocations");
    for (uint32_t i = 0; i < f->waited_for.count; i++) {
        const struct awaited *work = &f->waited_for.at[i];
        if (!work->site.file)
            continue;
        char *text = xasprintf("the awaited work starts here: %s", work->name);
        json_object(s->j, NULL);
        json_integer(s->j, "id", i + 1);
        write_place(s, &work->site);
        write_message(s->j, "message", text);
        json_object_end(s->j);
        free(text);
    }
    json_array_end(s->j);
}

static char *result_text(const struct finding *f)
{
    char *text = xasprintf("%s: %s.", f->words.message, f->words.evidence);
    if (f->library)
        append(&text, " Inside %s%s%s.", f->library, f->inside ? ": " : "",
               f->inside ? f->inside : "");
    for (uint32_t i = 0; i < f->words.details.count; i++)
        append(&text, "\n%s.", f->words.details.at[i]);
    append(&text, "\nFix: %s.", f->words.fix);
    if (f->severity != SEVERITY_NOTE && f->saving_ns)
        append(&text, " Saves %s %s.", f->is_upper_bound ? "up to" : "about",
               duration(f->saving_ns).text);
    return text;
}

static void write_result(const struct sarif *s, const struct finding *f)
{
    json *j = s->j;
    char *text = result_text(f);
    json_object(j, NULL);
    json_text(j, "ruleId", causes[f->cause].name);
    json_integer(j, "ruleIndex", f->cause);
    json_text(j, "level", severity_names[f->severity]);
    write_message(j, "message", text);
    json_array(j, "locations");
    json_object(j, NULL);
    write_place(s, &f->site);
    json_object_end(j);
    json_array_end(j);
    write_launches(s, f);
    json_integer(j, "occurrenceCount", max64(1, (int64_t)f->count));
    json_object(j, "properties");
    json_integer(j, "blocked_ns", f->blocked_ns);
    json_integer(j, "saving_ns", f->saving_ns);
    json_object_end(j);
    json_object_end(j);
    free(text);
}

static void write_tool(json *j)
{
    json_object(j, "tool");
    json_object(j, "driver");
    json_text(j, "name", "whywait");
    json_text(j, "version", WHYWAIT_VERSION);
    json_array(j, "rules");
    for (const struct cause_text *cause = causes; cause < causes + CAUSE_COUNT; cause++) {
        json_object(j, NULL);
        json_text(j, "id", cause->name);
        write_message(j, "fullDescription", cause->why);
        write_message(j, "help", cause->fix);
        json_object(j, "defaultConfiguration");
        json_text(j, "level", severity_names[cause->least]);
        json_object_end(j);
        json_object_end(j);
    }
    json_array_end(j);
    json_object_end(j);
    json_object_end(j);
}

static void write_run(const struct sarif *s)
{
    json_object(s->j, NULL);
    write_tool(s->j);
    json_object(s->j, "originalUriBaseIds");
    json_object(s->j, ROOT);
    write_uri(s->j, s->root);
    json_object_end(s->j);
    json_object_end(s->j);
    json_array(s->j, "results");
    for (uint32_t i = 0; i < s->a->findings.count; i++)
        if (!s->a->findings.at[i].is_start_up)
            write_result(s, &s->a->findings.at[i]);
    json_array_end(s->j);
    json_object_end(s->j);
}

void report_sarif(const struct analysis *a, FILE *out)
{
    char *here = realpath(".", NULL);
    struct sarif s = {json_open(out, true), a, xasprintf("%s/", here && here[1] ? here : "")};
    json_object(s.j, NULL);
    json_text(s.j, "$schema", SCHEMA);
    json_text(s.j, "version", "2.1.0");
    json_array(s.j, "runs");
    write_run(&s);
    json_array_end(s.j);
    json_object_end(s.j);
    json_close(s.j);
    free(s.root);
    free(here);
}
