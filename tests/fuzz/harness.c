/* Checks that each trace that a reader accepts keeps the promises of trace.h, on which the analysis
 * relies. Then takes it through the analysis and every writer. */
#undef NDEBUG
#include "harness.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "query/order.h"
#include "query/what_if.h"
#include "report/report.h"

int file_of(const uint8_t *data, size_t bytes)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    ssize_t put = pwrite(fd, data, bytes, 0);

    assert(put == (ssize_t)bytes);
    return fd;
}

static void check_times(const struct trace *t, int64_t start_ns, int64_t end_ns)
{
    assert(0 <= start_ns && start_ns <= end_ns && end_ns <= t->end_ns);
}

static void check_call(const struct trace *t, uint32_t index)
{
    const struct call *call = &t->calls.at[index];

    check_times(t, call->start_ns, call->end_ns);
    assert(index == 0 || call[-1].start_ns <= call->start_ns);

    assert(call->name < t->call_names.count && call->thread < t->threads.count);
    assert(call->context < t->contexts.count && call->stack < t->frames.count);
    assert(call->stream == NONE || call->stream < t->streams.count);

    for (uint32_t i = 0; i < call_ops(t, index); i++) {
        const struct op *op = &t->ops.at[call->first_op + i];

        assert(op->call == index && op->stream < t->streams.count);
    }
}

static void check_op(const struct trace *t, uint32_t index)
{
    const struct op *op = &t->ops.at[index];

    check_times(t, op->start_ns, op->end_ns);
    assert(op->kernel == NONE || op->kernel < t->kernels.count);
    assert((op->call == NONE) == (index < trace_ops_without_call(t)));
}

static void check_promises(const struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        check_call(t, i);
    for (uint32_t i = 0; i < t->ops.count; i++)
        check_op(t, i);

    for (uint32_t i = 1; i < t->frames.count; i++)
        assert(t->frames.at[i].outer < i);
    for (uint32_t i = 0; i < t->marks.count; i++)
        assert(t->marks.at[i].thread < t->threads.count);
    for (uint32_t i = 0; i < t->ranges.count; i++)
        assert(t->ranges.at[i].thread < t->threads.count);
}

static void ask_questions(const struct diagnosis *d)
{
    struct error err;

    struct order order;
    find_order(d, "", "", &order, &err);
    order_free(&order);

    struct prediction prediction;
    struct what_if what_if = {
        .scenario = {.per_thread_streams = true, .queue_depth = 2, .batch = 3}};
    predict(d, &what_if, &prediction, &err);
    prediction_free(&prediction);
}

void report_every_way(struct analysis *a)
{
    FILE *out = fopen("/dev/null", "we");
    assert(out && 0 <= a->predicted_saving_ns);
    analysis_add_words(a);

    report_terminal(a, out, true, NULL);
    report_json(a, out);
    report_sarif(a, out);
    if (a->digests.count)
        report_html(a, out);
    if (a->charts.count)
        report_perfetto(a, out);
    fclose(out);
}

static void report_on(struct trace *t)
{
    struct diagnose_options options = {default_profile,
                                       .pictures = PICTURE_DIGEST | PICTURE_WHOLE_RUN};
    struct diagnosis *d = diagnosis_new(t, &options);
    struct analysis *a = diagnosis_analysis(d);

    report_every_way(a);
    ask_questions(d);

    analysis_free(a);
    diagnosis_free(d);
}

bool check_trace(struct trace *t, void *closure, struct error *err)
{
    (void)closure;
    (void)err;

    check_promises(t);
    report_on(t);

    /* The model has completed the trace. The promises still hold, and every op has a call. */
    check_promises(t);
    assert(trace_ops_without_call(t) == 0);

    trace_close(t);
    return true;
}
