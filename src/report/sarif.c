/* The report as SARIF 2.1.0, from which code hosts annotate pull requests. Each cause is a rule,
 * and each finding a result. Start-up and suppressed findings are left out, since a host would show
 * them like the rest. It writes no fingerprints: hosts pair results across commits themselves. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/uri.h"

#define SCHEMA_URI                                                        \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
    "sarif-schema-2.1.0.json"

/* The name under which relative paths refer to the working folder. */
#define ROOT_ID "SRCROOT"

struct sarif {
    json *j;
    const struct analysis *a;
    char *root; /* the working folder, with a slash at its end */
};

static void write_uri(json *j, const char *path)
{
    char *uri = path_to_uri(path);

    json_text(j, "uri", uri);
    free(uri);
}

static void write_message(json *j, const char *key, const char *text)
{
    json_object(j, key);
    json_text(j, "text", text);
    json_object_end(j);
}

/* A host looks files up in its repository. So a path under the working folder is made relative,
 * and one like build/../src/a.cu, as compilers write it, is normalised. */
static void write_artifact(const struct sarif *s, const char *file)
{
    char *normalised = normalised_path(file);
    const char *path = normalised;
    if (starts_with(path, s->root))
        path += strlen(s->root);

    json_object(s->j, "artifactLocation");
    write_uri(s->j, path);
    if (*path != '/')
        json_text(s->j, "uriBaseId", ROOT_ID);
    json_object_end(s->j);

    free(normalised);
}

/* Hosts refuse a result without a file, so the binary or the trace stands in for a source. */
static const char *artifact_of(const struct sarif *s, const struct location *where)
{
    if (where->file)
        return where->file;
    if (where->module)
        return where->module;
    if (s->a->path)
        return s->a->path;
    return "unknown";
}

static void write_physical_location(const struct sarif *s, const struct location *where)
{
    json_object(s->j, "physicalLocation");
    write_artifact(s, artifact_of(s, where));

    if (where->file && where->line) {
        json_object(s->j, "region");
        json_integer(s->j, "startLine", where->line);
        json_object_end(s->j);
    }
    json_object_end(s->j);
}

static void write_logical_location(json *j, const struct location *where)
{
    if (!where->function)
        return;

    json_array(j, "logicalLocations");
    json_object(j, NULL);
    json_text(j, "fullyQualifiedName", where->function);
    json_text(j, "kind", "function");
    json_object_end(j);
    json_array_end(j);
}

static void write_site(const struct sarif *s, const struct finding *f)
{
    json_array(s->j, "locations");
    json_object(s->j, NULL);
    write_physical_location(s, &f->site);
    write_logical_location(s->j, &f->site);
    json_object_end(s->j);
    json_array_end(s->j);
}

/* The launches of the work that the finding waited for, as far as their source is known. */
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
        write_physical_location(s, &work->site);
        write_logical_location(s->j, &work->site);
        write_message(s->j, "message", text);
        json_object_end(s->j);
        free(text);
    }

    json_array_end(s->j);
}

static char *result_text(const struct finding *f)
{
    char *text = xasprintf("%s: %s.", f->words.message, f->words.evidence);

    if (f->library) {
        char *library = library_phrase(f);
        append(&text, " Inside %s.", library);
        free(library);
    }
    for (uint32_t i = 0; i < f->words.details.count; i++)
        append(&text, "\n%s.", f->words.details.at[i]);

    append(&text, "\nFix: %s.", f->words.fix);
    if (f->severity != SEVERITY_NOTE && f->saving_ns)
        append(&text, " Saves %s %s.", saving_qualifier(f->is_upper_bound),
               duration(f->saving_ns).text);
    return text;
}

static void write_result(const struct sarif *s, const struct finding *f)
{
    json *j = s->j;
    char *text = result_text(f);

    json_object(j, NULL);
    json_text(j, "ruleId", cause_info(f->cause)->name);
    json_integer(j, "ruleIndex", f->cause);
    json_text(j, "level", severity_names[f->severity]);
    write_message(j, "message", text);
    write_site(s, f);
    write_launches(s, f);

    /* The schema allows no count of 0, which a wait has that shows only after other fixes. */
    json_integer(j, "occurrenceCount", max64(1, (int64_t)f->count));

    json_object(j, "properties");
    json_integer(j, "blocked_ns", f->blocked_ns);
    json_integer(j, "saving_ns", f->saving_ns);
    json_object_end(j);

    json_object_end(j);
    free(text);
}

static void write_rule(json *j, enum cause cause)
{
    json_object(j, NULL);
    json_text(j, "id", cause_info(cause)->name);
    write_message(j, "fullDescription", cause_info(cause)->why);
    write_message(j, "help", cause_info(cause)->fix);

    json_object(j, "defaultConfiguration");
    json_text(j, "level", severity_names[cause_info(cause)->min_severity]);
    json_object_end(j);

    json_object_end(j);
}

static void write_tool(json *j)
{
    json_object(j, "tool");
    json_object(j, "driver");
    json_text(j, "name", "whywait");
    json_text(j, "version", WHYWAIT_VERSION);

    /* In the order of the causes, since a result's "ruleIndex" is its cause. */
    json_array(j, "rules");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        write_rule(j, cause);
    json_array_end(j);

    json_object_end(j);
    json_object_end(j);
}

/* Without this, a reader would take no results for a clean run. */
static void write_failed_invocation(json *j, const char *reason)
{
    json_array(j, "invocations");
    json_object(j, NULL);
    json_bool(j, "executionSuccessful", false);

    json_array(j, "toolExecutionNotifications");
    json_object(j, NULL);
    json_text(j, "level", "error");
    json_object(j, "message");
    json_text(j, "text", reason);
    json_object_end(j);
    json_object_end(j);
    json_array_end(j);

    json_object_end(j);
    json_array_end(j);
}

static void write_run(const struct sarif *s)
{
    json_object(s->j, NULL);
    write_tool(s->j);
    if (s->a->why_incomplete)
        write_failed_invocation(s->j, s->a->why_incomplete);

    json_object(s->j, "originalUriBaseIds");
    json_object(s->j, ROOT_ID);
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

/* Allocated, with a slash at its end. It is "/" if the folder cannot be found. */
static char *working_folder(void)
{
    char *folder = realpath(".", NULL);

    if (!folder || !ends_with(folder, "/"))
        append(&folder, "/");
    return folder;
}

void report_sarif(const struct analysis *a, FILE *out)
{
    struct sarif s = {.j = json_open(out, true), .a = a, .root = working_folder()};

    json_object(s.j, NULL);
    json_text(s.j, "$schema", SCHEMA_URI);
    json_text(s.j, "version", "2.1.0");
    json_array(s.j, "runs");
    write_run(&s);
    json_array_end(s.j);
    json_object_end(s.j);

    json_close(s.j);
    free(s.root);
}
