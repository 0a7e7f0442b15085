/* Reads a JSON report. Members that it does not know are skipped, and their order is free, so that
 * a baseline survives both a newer whywait and a formatter. */
#include "report/baseline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/json_scan.h"
#include "base/text.h"
#include "load/import.h"

/* Exactly one of the targets is set. A table ends with an entry that has no key. */
struct member {
    const char *key;
    char **text;
    int64_t *number;
    bool *flag;
    void (*read)(struct json_scanner *s, void *into);
    void *into;
};

static char *read_text(struct json_scanner *s)
{
    bool is_string = json_scan_peek(s) == '"';
    struct json_token token = json_scan_value(s);
    return is_string && s->state == JSON_SCAN_OK ? xstrndup(token.text, token.length) : NULL;
}

static void read_member(struct json_scanner *s, const struct member *m)
{
    if (m->read) {
        m->read(s, m->into);
    } else if (m->text) {
        free(*m->text);
        *m->text = read_text(s);
    } else if (m->flag) {
        *m->flag = json_token_is(json_scan_value(s), "true");
    } else if (m->number) {
        *m->number = json_token_number(json_scan_value(s), 0, m->number) ? max64(0, *m->number) : 0;
    } else {
        json_scan_value(s);
    }
}

static bool read_object(struct json_scanner *s, const struct member *members)
{
    if (!json_scan_enter(s, '{'))
        return false;
    for (struct json_token key; json_scan_member(s, &key);) {
        const struct member *m = members;
        while (m->key && !json_token_is(key, m->key))
            m++;
        read_member(s, m);
    }
    return true;
}

static void read_site(struct json_scanner *s, void *into)
{
    struct location *site = into;
    int64_t line = 0;
    site->is_known = read_object(s, (struct member[]){{"file", .text = &site->file},
                                                      {"line", .number = &line},
                                                      {"function", .text = &site->function},
                                                      {"module", .text = &site->module},
                                                      {0}});
    site->line = (uint32_t)line;
}

static void read_awaited(struct json_scanner *s, void *into)
{
    struct finding *f = into;
    for (bool is_array = json_scan_enter(s, '['); is_array && json_scan_element(s);) {
        struct awaited work = {0};
        read_object(s, (struct member[]){{"name", .text = &work.name},
                                         {"site", .read = read_site, &work.site},
                                         {0}});
        work.name = work.name ? work.name : xstrdup("");
        VEC_PUSH(&f->waited_for, work);
    }
}

static void read_finding(struct json_scanner *s, struct finding *f)
{
    char *cause = NULL, *severity = NULL;
    int64_t count = 0;
    read_object(s, (struct member[]){{"cause", .text = &cause},
                                     {"severity", .text = &severity},
                                     {"api", .text = &f->api},
                                     {"count", .number = &count},
                                     {"blocked_ns", .number = &f->blocked_ns},
                                     {"saving_ns", .number = &f->saving_ns},
                                     {"upper_bound", .flag = &f->is_upper_bound},
                                     {"start_up", .flag = &f->is_start_up},
                                     {"message", .text = &f->words.message},
                                     {"evidence", .text = &f->words.evidence},
                                     {"fix", .text = &f->words.fix},
                                     {"site", .read = read_site, &f->site},
                                     {"source", .text = &f->source_line},
                                     {"source_before", .text = &f->source_before},
                                     {"library", .text = &f->library},
                                     {"inside", .text = &f->inside},
                                     {"kernel", .text = &f->kernel},
                                     {"waited_for", .read = read_awaited, f},
                                     {0}});
    f->cause = cause ? cause_named(cause) : CAUSE_COUNT;
    f->severity = severity_named(severity);
    f->count = (uint64_t)count;
    free(cause);
    free(severity);
}

struct report {
    struct analysis *a;
    bool has_findings;
};

static void read_findings(struct json_scanner *s, void *into)
{
    struct report *report = into;
    report->has_findings = json_scan_enter(s, '[');
    while (report->has_findings && json_scan_element(s)) {
        struct finding f = {.id = report->a->findings.count + 1};
        read_finding(s, &f);
        VEC_PUSH(&report->a->findings, f);
    }
}

static bool check_findings(const struct analysis *a, struct error *err)
{
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        if (f->cause == CAUSE_COUNT || f->severity == SEVERITY_COUNT)
            return fail(err, "%s: finding %u has no cause or severity that this whywait knows",
                        a->path, f->id);
        if (!f->words.message || !f->words.evidence || !f->words.fix ||
            (f->cause == CAUSE_NARROW_LAUNCH && !f->kernel))
            return fail(err, "%s: finding %u is incomplete; write the report again", a->path,
                        f->id);
    }
    return true;
}

static bool read_report(struct json_scanner *s, struct analysis *a, struct error *err)
{
    struct report report = {a, false};
    int64_t schema = 0;
    read_object(s, (struct member[]){{"schema", .number = &schema},
                                     {"wall_ns", .number = &a->wall_ns},
                                     {"host_wait_ns", .number = &a->host_wait_ns},
                                     {"findings", .read = read_findings, &report},
                                     {0}});
    if (s->state != JSON_SCAN_OK)
        return s->state == JSON_SCAN_CUT ? fail(err, "%s is cut off; write it again", a->path)
                                         : false;
    if (schema != JSON_SCHEMA || !report.has_findings)
        return fail(err, "%s is no report of schema %d, as `whywait report --json` writes it",
                    a->path, JSON_SCHEMA);
    return check_findings(a, err);
}

/* By its first key or, if a formatter has moved that, by others near the start. A pipe cannot be
 * tasted. */
bool is_baseline(const char *path)
{
    struct input *in = input_open_regular(path);
    const char *head = in ? in->head : "";
    bool is_ours =
        json_begins_with(head, "schema") || json_begins_with(head, "command") ||
        (head[strspn(head, " \t\r\n")] == '{' &&
         contains_any(head, LIST("\"findings\"", "\"host_wait_ns\"", "\"suppressed\"")) &&
         import_format(path) == FORMAT_NONE);
    input_close(in);
    return is_ours;
}

struct analysis *baseline_load(const char *path, struct error *err)
{
    struct input *in = input_open(path, err);
    if (!in)
        return NULL;
    struct analysis *a = xcalloc(1, sizeof *a);
    struct json_scanner s;
    a->path = xstrdup(path);
    json_scan_open(&s, in, err);
    bool done = read_report(&s, a, err);
    json_scan_close(&s);
    input_close(in);
    if (done)
        return a;
    analysis_free(a);
    return NULL;
}
