/* The JSON is collected in memory, so that a failure leaves no half-written file. */
#include "cli/question.h"

#include <stdlib.h>

#include "base/output.h"
#include "job/workers.h"

struct asking {
    const struct question *q;
    json *j;
    uint32_t answers;
    struct error refusal;
};

/* One rank may well lack the kernel or the finding that is asked about. */
static bool ask(const struct diagnosis *d, void *closure, struct error *err)
{
    (void)err;
    struct asking *asking = closure;
    const struct question *q = asking->q;
    asking->answers += q->answer(d, q->closure, is_stdout(q->json_path) ? NULL : stdout, asking->j,
                                 &asking->refusal);
    return true;
}

static bool save(const char *path, const char *text, struct error *err)
{
    FILE *out = output_open(path, err);
    if (out)
        fputs(text, out);
    return out && output_close(out, path, err);
}

bool question_ask(struct question *q, const char *trace, struct error *err)
{
    texts files = {0};
    char *text = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&text, &bytes);
    if (!memory)
        return fail(err, "out of memory");
    struct asking asking = {
        q, json_open(memory, true), 0, {"the trace holds no process that used CUDA"}};
    json_object(asking.j, NULL);
    json_integer(asking.j, "schema", JSON_SCHEMA);
    json_array(asking.j, "processes");
    bool done = judging_prepare(&q->judging, err) && load_expand(trace, &files, err) &&
                can_write(q->json_path, &files, err) &&
                judging_spared(&q->judging, q->json_path, err) &&
                (files.count == 1 || !q->if_several || fail(err, "%s", q->if_several)) &&
                job_diagnose_each(&files, &q->judging.options, ask, &asking, err) &&
                (asking.answers || fail(err, "%s", asking.refusal.text));
    json_array_end(asking.j);
    json_object_end(asking.j);
    json_close(asking.j);
    fclose(memory);
    done = done && (!q->json_path || save(q->json_path, text, err));
    texts_free(&files);
    free(text);
    return done;
}
