/* Holds each trace that a reader accepts to the promises on which the analysis relies, and then
 * takes it through the analysis and every writer. */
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

static void check_call(const struct trace *t, uint32_t index)
{
    const struct call *call = &t->calls.at[index];
    assert(0 <= call->start_ns && call->start_ns <= call->end_ns && call->end_ns <= t->end_ns);
    assert(!index || call[-1].start_ns <= call->start_ns);
    assert(call->name < t->call_names.count && call->thread < t->threads.count);
    assert(call->context < t->contexts.count && call->stack < t->frames.count);
    assert(call->stream == NONE || call->stream < t->streams.count);
    for (uint32_t i = 0; i < call_ops(t, index); i++) {
        const struct op *op = &t->ops.at[call->first_op + i];
        assert(op->call == index && op->stream < t->streams.count);
        assert(0 <= op->start_ns && op->start_ns <= op->end_ns && op->end_ns <= t->end_ns);
        assert(op->kernel == NONE || op->kernel < t->kernels.count);
    }
}

static void ask_questions(const struct diagnosis *d)
{
    struct error err;
    struct order order;
    struct prediction prediction;
    struct what_if what_if = {
        .scenario = {.per_thread_streams = true, .queue_depth = 2, .batch = 3}};
    find_order(d, "", "", &order, &err);
    order_free(&order);
    predict(d, &what_if, &prediction, &err);
    prediction_free(&prediction);
}

static void report_on(struct trace *t)
{
    struct diagnose_options options = {default_profile, .charts = CHART_PREDICTIONS | CHART_DEPTHS};
    struct diagnosis *d = diagnosis_new(t, &options);
    struct analysis *a = diagnosis_analysis(d);
    FILE *out = fopen("/dev/null", "we");
    assert(out && 0 <= a->predicted_saving_ns);
    report_terminal(a, out, true, NULL);
    report_json(a, out);
    report_sarif(a, out);
    report_html(a, out);
    report_perfetto(a, out);
    ask_questions(d);
    fclose(out);
    analysis_free(a);
    diagnosis_free(d);
}

bool check_trace(struct trace *t, void *closure, struct error *err)
{
    (void)closure, (void)err;
    for (uint32_t i = 0; i < t->calls.count; i++)
        check_call(t, i);
    for (uint32_t i = 1; i < t->frames.count; i++)
        assert(t->frames.at[i].outer < i);
    for (uint32_t i = 0; i < t->marks.count; i++)
        assert(t->marks.at[i].thread < t->threads.count);
    for (uint32_t i = 0; i < t->ranges.count; i++)
        assert(t->ranges.at[i].thread < t->threads.count);
    report_on(t);
    trace_close(t);
    return true;
}
