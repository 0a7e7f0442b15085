/* whywait replay */
#include <stdlib.h>

#include "base/text.h"
#include "cli/question.h"
#include "report/answers.h"

struct request {
    struct what_if what_if;
    char *changes;
};

static bool answer(const struct diagnosis *d, const void *closure, FILE *out, json *j,
                   struct error *err)
{
    const struct request *request = closure;
    struct prediction p;
    bool done = predict(d, &request->what_if, &p, err);
    if (done && out)
        print_prediction(&p, request->changes, out);
    if (done)
        write_prediction(&p, j);
    prediction_free(&p);
    return done;
}

static char *describe(const struct what_if *what_if)
{
    const struct scenario *s = &what_if->scenario;
    char *text = NULL;
    for (uint32_t i = 0; i < what_if->removals.count; i++)
        append(&text, ", %s removed", what_if->removals.at[i]);
    if (s->queue_depth)
        append(&text, ", a queue of %lld", (long long)s->queue_depth);
    if (s->per_thread_streams)
        append(&text, ", per-thread default streams");
    if (s->blocking_launches)
        append(&text, ", blocking launches");
    if (s->batch)
        append(&text, ", batches of %lld", (long long)s->batch);
    if (s->gpu_speed > 0)
        append(&text, ", a GPU %g times as fast", s->gpu_speed);
    if (s->host_speed > 0)
        append(&text, ", a host %g times as fast", s->host_speed);
    char *changes = text ? xstrdup(text + 2) : NULL;
    free(text);
    return changes;
}

static bool names_a_number(const word_list *words)
{
    for (uint32_t i = 0; i < words->count; i++)
        if (!words->at[i][strspn(words->at[i], "0123456789")])
            return true;
    return false;
}

static bool replay_trace(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    (void)outcome;
    struct request request = {0};
    struct scenario *s = &request.what_if.scenario;
    struct question q = {.answer = answer, .closure = &request};
    const char *depth = NULL, *batch = NULL, *gpu = NULL, *host = NULL;
    const struct option_spec specs[] = {
        {"--remove", .values = &request.what_if.removals},
        {"--queue-depth", .value = &depth},
        {"--per-thread-streams", .flag = &s->per_thread_streams},
        {"--blocking-launches", .flag = &s->blocking_launches},
        {"--wddm", .value = &batch, .bare = "16"},
        {"--gpu-speed", .value = &gpu},
        {"--host-speed", .value = &host},
        QUESTION_OPTIONS(&q),
        {0},
    };
    word_list rest = {0};
    bool done =
        options_parse(argc, argv, specs, false, &rest, err) &&
        (rest.count == 1 || fail(err, "replay takes one trace; see whywait replay --help")) &&
        (!depth || option_integer("--queue-depth", depth, 1, 1000000000, &s->queue_depth, err)) &&
        (!batch || option_integer("--wddm", batch, 1, 1000000, &s->batch, err)) &&
        (!gpu || option_number("--gpu-speed", gpu, 0.01, 1e6, &s->gpu_speed, err)) &&
        (!host || option_number("--host-speed", host, 0.01, 1e6, &s->host_speed, err));
    if (names_a_number(&request.what_if.removals))
        q.if_several = "each process numbers its findings anew; give --remove a cause or "
                       "FILE:LINE, or replay one file";
    request.changes = describe(&request.what_if);
    done = done && question_ask(&q, rest.at[0], err);
    judging_free(&q.judging);
    free(request.what_if.removals.at);
    free(request.changes);
    free(rest.at);
    return done;
}

const struct verb replay_verb = {
    "replay",
    "predict how long a recorded run would take with something changed",
    "usage: whywait replay [WHAT-IF...] [OPTION...] TRACE\n\n"
    "With no what-if it shows how well the model fits the recording.\n\n"
    "  --remove WHAT      a cause, a finding's number or FILE:LINE, or all; repeatable\n"
    "  --queue-depth N    a stream holds N operations (early CUDA had 16)\n"
    "  --per-thread-streams  the default stream orders no other stream\n"
    "  --blocking-launches   as with CUDA_LAUNCH_BLOCKING=1\n"
    "  --wddm[=N]         work reaches the GPU N at a time (16) or at a wait, as on Windows\n"
    "  --gpu-speed X      kernels run X times as fast\n"
    "  --host-speed X     the host runs X times as fast\n" QUESTION_HELP "\nexamples:\n"
    "  whywait replay --remove free whywait.solver.1\n"
    "  whywait replay --remove all --gpu-speed 2 profile.sqlite\n",
    replay_trace,
};
