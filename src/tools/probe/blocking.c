/* Finds out whether a call waits for a running kernel.
 *
 * A call that returns before the kernel ends does not wait. One that returns later may only have
 * been slow, or the host may have lost its core; so it is tried again behind a longer kernel, and
 * a wait that the model does not expect has to outlast a third, much longer one. */
#include "base/alloc.h"
#include "tools/probe/measure.h"
#include "tools/probe/trials.h"

enum { IDLE_TRIES = 3, STAGING_STEP_BYTES = 4096 };
static const int64_t holds_ns[] = {3 * MS, 12 * MS, 100 * MS};

struct attempt {
    int result;
    int64_t took_ns;
    bool outlasted;
};

/* With no `busy` stream, the GPU is idle. */
static struct attempt attempt(struct gpu *gpu, const struct trial *trial, void *busy,
                              int64_t hold_ns)
{
    struct attempt a = {.result = trial->prepare ? trial->prepare(gpu, trial) : 0};
    hold_release(gpu);
    if (a.result)
        return a;
    if (busy)
        hold_start(gpu, busy, hold_ns);
    int64_t start_ns = monotonic_ns();
    a.result = trial->act(gpu, trial);
    a.outlasted = hold_ended(gpu);
    a.took_ns = monotonic_ns() - start_ns;
    hold_release(gpu);
    if (!a.result && trial->undo) {
        a.result = trial->undo(gpu, trial);
        hold_release(gpu);
    }
    return a;
}

static void time_idle(struct gpu *gpu, const struct trial *trial, struct blocking *result)
{
    int64_t took_ns[IDLE_TRIES];
    for (int i = 0; i < IDLE_TRIES; i++) {
        struct attempt a = attempt(gpu, trial, NULL, 0);
        result->refusal = a.result;
        if (a.result)
            return;
        took_ns[i] = a.took_ns;
    }
    result->idle_ns = median(took_ns, IDLE_TRIES);
}

static void judge(struct gpu *gpu, const struct trial *trial, enum pending pending,
                  struct blocking *result)
{
    size_t tries = COUNT_OF(holds_ns) - (trial_expected(trial, pending) != VERDICT_RETURNS);
    struct attempt a = {.outlasted = true};
    if (result->refusal)
        return;
    for (size_t i = 0; i < tries && a.outlasted && !a.result; i++)
        a = attempt(gpu, trial, gpu->streams[pending], holds_ns[i] + 3 * result->idle_ns);
    result->refusal = a.result;
    if (!a.result)
        result->verdicts[pending] = a.outlasted ? VERDICT_WAITS : VERDICT_RETURNS;
}

void measure_blocking(struct gpu *gpu, struct blocking *results)
{
    for (size_t i = 0; i < trial_count; i++) {
        char doing[sizeof gpu->run->doing];
        snprintf(doing, sizeof doing, "trying %s", trial_label(&trials[i]).text);
        gpu_doing(gpu, doing);
        time_idle(gpu, &trials[i], &results[i]);
        for (enum pending pending = 0; pending < PENDING_COUNT; pending++)
            judge(gpu, &trials[i], pending, &results[i]);
    }
}

static bool upload_waits(struct gpu *gpu, uint64_t bytes)
{
    struct trial upload = {"cuMemcpyHtoDAsync", "", .act = copy_step,
                           .use = {COPY_H2D, MEMORY_PAGEABLE, .bytes = bytes}};
    struct blocking result = {0};
    time_idle(gpu, &upload, &result);
    judge(gpu, &upload, PENDING_SAME, &result);
    gpu_must(gpu, result.refusal, "upload");
    return result.verdicts[PENDING_SAME] == VERDICT_WAITS;
}

void measure_staging(struct gpu *gpu)
{
    gpu_doing(gpu, "finding the size from which uploads wait");
    int64_t returns = 0, waits = STAGING_STEP_BYTES;
    for (; !upload_waits(gpu, waits); waits *= 2) {
        returns = waits;
        if (returns == BUFFER_BYTES)
            break;
    }
    while (waits - returns > STAGING_STEP_BYTES) {
        int64_t middle = (returns + waits) / 2;
        *(upload_waits(gpu, middle) ? &waits : &returns) = middle;
    }
    gpu->run->figures[FIGURE_STAGING] = returns;
}
