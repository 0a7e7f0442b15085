/* Finds the sites whose calls together cost time. */
#include "diagnose/site_sums.h"

#include <stdlib.h>

#include "diagnose/groups.h"
#include "diagnose/idle_lines.h"
#include "frames/activities.h"

/* Calls that wait for more of their time than this belong to a cause about waiting. */
enum { MAX_BLOCKED_PERCENT = 10 };
/* The time of a call that is shorter than this is mostly that of the profiler's hooks. */
#define MIN_MEAN_CALL_NS (2 * US)
/* A site whose longest call takes more of its time than this was slow once, as in a start. */
enum { MAX_LONGEST_PERCENT = 90 };

static uint64_t key_of(const struct diagnosis *d, uint32_t call)
{
    return hash_word(site_at(d, call)->key, call_at(d, call)->name);
}

/* An autotuner's calls go away with the compiling, and are no problem of their own. */
static bool counts(const struct diagnosis *d, call_test *test, uint32_t call)
{
    return test(d, call) && !is_in_compiler(&d->sites, call_at(d, call)->stack);
}

static bool is_costly(const struct diagnosis *d, const struct site_sum *sum)
{
    const struct run_facts *run = d->options->run;

    if (run && is_notable_in(run->span_ns, map_get_or(&run->costly_us, sum->key, 0) * US))
        return true;

    bool repeats = sum->calls >= MIN_ROUNDS && !sum->is_set_up &&
                   sum->longest_ns <= sum->own_ns / 100 * MAX_LONGEST_PERCENT;

    return repeats && is_notable(d, sum->own_ns) &&
           sum->own_ns / (int64_t)sum->calls >= MIN_MEAN_CALL_NS &&
           sum->blocked_ns <= sum->own_ns / 100 * MAX_BLOCKED_PERCENT;
}

/* A sum's key is the same in all slices, which number their names apart. It includes the test, as
 * one site may be summed up under several. */
static struct site_sum *sum_of(const struct diagnosis *d, struct site_sums *sums, uint32_t call)
{
    uint64_t key = key_of(d, call);

    if (map_get(&sums->index, key) == NONE) {
        const char *name = trace_text(d->t, d->t->call_names.at[call_at(d, call)->name].name);
        uint64_t place = hash_text(site_at(d, call)->key, name);
        struct site_sum first = {.key = hash_word(place, (uintptr_t)sums->test)};

        map_set(&sums->index, key, VEC_PUSH(&sums->list, first));
    }
    return &sums->list.at[map_get(&sums->index, key)];
}

struct site_sums sum_sites(struct diagnosis *d, call_test *test)
{
    struct site_sums sums = {.test = test};
    uint32_t work = 0;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        work += call_work(d->m, i) != NULL;
        if (!counts(d, test, i))
            continue;

        struct site_sum *sum = sum_of(d, &sums, i);

        if (!spans_contain(&d->span, call_at(d, i)->end_ns)) {
            sum->outside_ns += is_own_call(d, i) ? call_duration_ns(d->m, i) : 0;
            continue;
        }

        if (!sum->calls++)
            sum->work_before = work;
        sum->is_set_up = site_at(d, i)->library && work == sum->work_before;
        sum->blocked_ns += blocked_ns_at(d, i);

        int64_t own_ns = call_duration_ns(d->m, i) - blocked_ns_at(d, i);

        sum->own_ns += own_ns;
        sum->longest_ns = max64(sum->longest_ns, own_ns);
    }

    for (uint32_t i = 0; i < sums.list.count; i++) {
        const struct site_sum *sum = &sums.list.at[i];
        struct site_verdict verdict = {sum->key, sum->own_ns, is_costly(d, sum)};

        if (!verdict.is_costly)
            verdict.ns += sum->outside_ns;
        sums.has_costly |= verdict.is_costly;
        VEC_PUSH(&d->site_verdicts, verdict);
    }
    return sums;
}

void site_sums_free(struct site_sums *sums)
{
    free(sums->list.at);
    map_free(&sums->index);
}

/* A line's first and last calls may lie just outside the span, and its fix changes those too. */
bool is_at_costly_site(const struct diagnosis *d, const struct site_sums *sums, uint32_t call)
{
    if (!sums->test(d, call))
        return false;

    uint32_t index = map_get(&sums->index, key_of(d, call));

    return index != NONE && is_costly(d, &sums->list.at[index]);
}

uint32_t add_whole_call(struct diagnosis *d, enum cause cause, uint32_t call)
{
    struct occurrence occurrence = {
        .cause = cause,
        .call = call,
        .lost_ns = call_duration_ns(d->m, call),
        .always_counts = true,
    };
    return add_occurrence(d, occurrence);
}
