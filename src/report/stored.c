/* Paths are expanded first, so that no output can replace a trace that is still to be read. The
 * terminal's report goes to standard output, unless one of the files does. */
#include "report/stored.h"

#include <stdlib.h>

#include "base/output.h"
#include "job/workers.h"
#include "report/diff/baseline.h"
#include "report/diff/writers.h"

static bool report_files(struct outputs *o, const texts *files, struct error *err)
{
    if (!outputs_prepare(o, files, err))
        return false;

    struct analysis *a = job_analyse(files, &o->settings.options, NULL, err);
    if (!a)
        return false;

    FILE *terminal = outputs_use_stdout(o) ? NULL : stdout;
    bool ok = outputs_write(o, a, terminal, NULL, err);
    analysis_free(a);
    return ok;
}

bool report_stored(struct outputs *o, const word_list *paths, struct error *err)
{
    texts files = {0};
    bool ok = false;

    for (uint32_t i = 0; i < paths->count; i++)
        if (!load_expand(paths->at[i], &files, err))
            goto out;
    ok = report_files(o, &files, err);

out:
    texts_free(&files);
    return ok;
}

/* One of the two runs of a comparison. */
struct side {
    const char *path;
    texts files;
    struct analysis *analysis;
};

static bool prepare_sides(struct outputs *o, struct side *old, struct side *new, struct error *err)
{
    if (!load_expand(old->path, &old->files, err) || !load_expand(new->path, &new->files, err))
        return false;

    /* Unlike a single run, a comparison may fail on notes: on any wait that is new. */
    o->gate.allows_note = true;

    /* A baseline lacks the waits that found the GPU idle, so a trace is read without them too. */
    o->settings.options.every_wait = !is_baseline(old->path) && !is_baseline(new->path);

    texts inputs = {0};
    for (uint32_t i = 0; i < old->files.count; i++)
        VEC_PUSH(&inputs, old->files.at[i]);
    for (uint32_t i = 0; i < new->files.count; i++)
        VEC_PUSH(&inputs, new->files.at[i]);

    bool ok = outputs_prepare(o, &inputs, err);
    free(inputs.at); /* the paths belong to the sides */

    o->settings.options.pictures = 0; /* a comparison's page has no timeline */
    return ok;
}

static bool analyse_side(const struct outputs *o, struct side *side, struct error *err)
{
    if (is_baseline(side->path))
        side->analysis = baseline_load(side->path, err);
    else
        side->analysis = job_analyse(&side->files, &o->settings.options, NULL, err);
    if (!side->analysis)
        return false;

    suppressions_apply(o->settings.suppressions, side->analysis);
    return true;
}

static void free_side(struct side *side)
{
    analysis_free(side->analysis);
    texts_free(&side->files);
}

struct document {
    enum output format;
    const struct story *story;
};

static void write_document(const void *data, FILE *out)
{
    const struct document *document = data;

    if (document->format == OUTPUT_JSON)
        comparison_json(document->story->comparison, out);
    else if (document->format == OUTPUT_SARIF)
        comparison_sarif(document->story->comparison, out);
    else if (document->format == OUTPUT_HTML)
        story_html(document->story, out);
    else
        story_markdown(document->story, out);
}

static bool write_changes(struct outputs *o, const struct comparison *c, struct error *err)
{
    struct story story = story_of(c, o->all);
    bool ok = true;

    if (!outputs_use_stdout(o))
        story_terminal(&story, stdout);
    for (enum output output = 0; ok && output < OUTPUT_COUNT; output++)
        ok = output_save(o->paths[output], write_document, &(struct document){output, &story}, err);

    story_free(&story);
    return ok && gate_apply_to_changes(&o->gate, c, err);
}

bool report_stored_changes(struct outputs *o, const char *old_path, const char *new_path,
                           struct error *err)
{
    struct side old = {.path = old_path};
    struct side new = {.path = new_path};
    bool ok = false;

    if (!prepare_sides(o, &old, &new, err))
        goto out;
    if (!analyse_side(o, &old, err) || !analyse_side(o, &new, err))
        goto out;

    struct comparison c = compare_analyses(old.analysis, new.analysis);
    ok = write_changes(o, &c, err);
    comparison_free(&c);

out:
    free_side(&old);
    free_side(&new);
    return ok;
}
