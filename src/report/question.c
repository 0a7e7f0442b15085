/* Answers are printed as they come. Their JSON is collected in memory, so that a failure leaves no
 * half-written file. */
#include "report/question.h"

#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/path.h"
#include "job/workers.h"
#include "report/answers.h"
#include "report/output_checks.h"

/* One question on its way through the processes. */
struct inquiry {
    /* Answers for one process, to `terminal` and `json`. */
    bool (*answer)(struct inquiry *inquiry, const struct diagnosis *d, struct error *err);
    struct what_if *what_if;    /* for replay */
    const char *first, *second; /* for order */

    FILE *terminal; /* NULL if the JSON goes to standard output */
    json *json;
    bool is_answered;
    struct error refusal; /* of the last process that had no answer */
};

static bool ask_process(const struct diagnosis *d, void *closure, struct error *err)
{
    struct inquiry *inquiry = closure;

    (void)err;
    if (inquiry->answer(inquiry, d, &inquiry->refusal))
        inquiry->is_answered = true;
    return true;
}

static bool collect_answers(const struct question *q, struct inquiry *inquiry, const texts *files,
                            FILE *json_out, struct error *err)
{
    inquiry->terminal = is_stdout(q->json_path) ? NULL : stdout;
    inquiry->json = json_open(json_out, true);
    error_set(&inquiry->refusal, "the trace holds no process that used CUDA");

    json_object(inquiry->json, NULL);
    json_integer(inquiry->json, "schema", JSON_SCHEMA);
    json_array(inquiry->json, "processes");
    bool ok = job_diagnose_each(files, &q->settings.options, ask_process, inquiry, err);
    json_array_end(inquiry->json);
    json_object_end(inquiry->json);
    json_close(inquiry->json);

    if (ok && !inquiry->is_answered)
        return fail(err, "%s", inquiry->refusal.text);
    return ok;
}

static void write_text(const void *text, FILE *out)
{
    fputs(text, out);
}

static bool ask_files(const struct question *q, struct inquiry *inquiry, const texts *files,
                      struct error *err)
{
    char *text = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&text, &bytes);
    if (!memory)
        return fail(err, "out of memory");

    bool ok = collect_answers(q, inquiry, files, memory, err);
    fclose(memory);

    if (ok)
        ok = output_save(q->json_path, write_text, text, err);
    free(text);
    return ok;
}

static bool removes_by_number(const struct what_if *what_if)
{
    for (uint32_t i = 0; what_if && i < what_if->removals.count; i++)
        if (is_finding_number(what_if->removals.at[i]))
            return true;
    return false;
}

/* The numbers are those that `whywait report` shows for these files, so that report is made first.
 */
static bool ask_by_number(const struct question *q, struct inquiry *inquiry, const texts *files,
                          struct error *err)
{
    if (!is_regular_file(files->at[0]))
        return fail(err, "a pipe can be read only once; give --remove a cause or FILE:LINE");

    struct analysis *report = job_analyse(files, &q->settings.options, NULL, err);
    if (!report)
        return false;

    inquiry->what_if->report = report;
    bool ok = ask_files(q, inquiry, files, err);
    analysis_free(report);
    return ok;
}

static bool ask(struct question *q, struct inquiry *inquiry, struct error *err)
{
    if (!settings_load(&q->settings, err))
        return false;

    texts files = {0};
    bool ok = load_expand(q->trace, &files, err) &&
              check_output_writable(q->json_path, &files, err) &&
              check_output_not_in_settings(q->json_path, &q->settings, err);

    if (ok && removes_by_number(inquiry->what_if))
        ok = ask_by_number(q, inquiry, &files, err);
    else if (ok)
        ok = ask_files(q, inquiry, &files, err);

    texts_free(&files);
    return ok;
}

/* Allocated, as in "free removed, a queue of 16". NULL if nothing is changed. */
static char *describe_changes(const struct what_if *what_if)
{
    const struct scenario *s = &what_if->scenario;
    char *list = NULL;

    for (uint32_t i = 0; i < what_if->removals.count; i++)
        append(&list, ", %s removed", what_if->removals.at[i]);
    if (s->queue_depth)
        append(&list, ", a queue of %lld", (long long)s->queue_depth);
    if (s->per_thread_streams)
        append(&list, ", per-thread default streams");
    if (s->blocking_launches)
        append(&list, ", blocking launches");
    if (s->batch)
        append(&list, ", batches of %lld", (long long)s->batch);
    if (s->gpu_speed > 0)
        append(&list, ", a GPU %g times as fast", s->gpu_speed);
    if (s->host_speed > 0)
        append(&list, ", a host %g times as fast", s->host_speed);

    if (list)
        set_text(&list, "%s", list + strlen(", "));
    return list;
}

static bool answer_what_if(struct inquiry *inquiry, const struct diagnosis *d, struct error *err)
{
    struct prediction prediction;
    char *changes = describe_changes(inquiry->what_if);
    bool ok = predict(d, inquiry->what_if, &prediction, err);

    if (ok && inquiry->terminal)
        print_prediction(&prediction, changes, inquiry->terminal);
    if (ok)
        write_prediction(&prediction, inquiry->json);

    prediction_free(&prediction);
    free(changes);
    return ok;
}

bool ask_what_if(struct question *q, const struct what_if *what_if, struct error *err)
{
    struct what_if with_report = *what_if;
    struct inquiry inquiry = {.answer = answer_what_if, .what_if = &with_report};

    return ask(q, &inquiry, err);
}

static bool answer_order(struct inquiry *inquiry, const struct diagnosis *d, struct error *err)
{
    struct order order;
    bool ok = find_order(d, inquiry->first, inquiry->second, &order, err);

    if (ok && inquiry->terminal)
        print_order(&order, inquiry->terminal);
    if (ok)
        write_order(&order, inquiry->json);

    order_free(&order);
    return ok;
}

bool ask_order(struct question *q, const char *first, const char *second, struct error *err)
{
    struct inquiry inquiry = {.answer = answer_order, .first = first, .second = second};

    return ask(q, &inquiry, err);
}
