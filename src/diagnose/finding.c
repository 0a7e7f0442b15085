/* Owns a finding's memory, and measures its saving. */
#include "diagnose/finding.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/significance.h"

const char *finding_keep(struct finding *f, char *text)
{
    VEC_PUSH(&f->kept_texts, text);
    return text;
}

const struct call_summary *finding_keep_call(struct finding *f, const struct diagnosis *d,
                                             uint32_t call)
{
    if (call == NONE)
        return NULL;

    struct call_summary *summary = xmalloc(sizeof *summary);

    *summary = summarize_call(d, call);
    VEC_PUSH(&f->kept_calls, summary);
    return summary;
}

void finding_set_program(struct finding *f, const char *const *words)
{
    free(f->program);
    f->program = as_shell_word(*words);
    f->lacks_arguments = false;

    for (words++; *words; words++) {
        char *word = as_shell_word(*words);

        append(&f->program, " %s", word);
        free(word);
    }
}

int64_t saving_in_span_ns(const struct verdict_basis *basis, int64_t saving_ns)
{
    return (int64_t)((double)saving_ns * (double)basis->weight_in_span_ns /
                     (double)basis->weight_ns);
}

/* A loss that lies outside the span, as in start-up, is held against the whole run instead. */
static double saving_percent(const struct finding *f, struct yardstick yardstick)
{
    double of_span = (double)f->saving_in_span_ns / (double)max64(1, yardstick.span_ns);
    double of_run = (double)f->saving_ns / (double)max64(1, yardstick.run_ns);

    return 100 * fmin(1, fmax(of_span, of_run));
}

bool is_worth_a_warning(const struct finding *f)
{
    return f->saving_ns >= SIGNIFICANT_NS && f->saving_percent >= WARNING_PERCENT &&
           !has_trait(f->cause, TRAIT_HAS_NO_REMEDY);
}

void finding_measure(struct finding *f, struct yardstick yardstick)
{
    f->span_ns = yardstick.span_ns;
    f->steps = yardstick.steps;
    f->saving_percent = saving_percent(f, yardstick);

    f->step_saving_ns = 0;
    if (yardstick.steps && !yardstick.is_selection)
        f->step_saving_ns = f->saving_in_span_ns / yardstick.steps;

    f->severity = cause_info(f->cause)->min_severity;
    if (f->severity == SEVERITY_NOTE && is_worth_a_warning(f))
        f->severity = SEVERITY_WARNING;
    if (f->is_before_loop && f->severity == SEVERITY_NOTE)
        f->is_start_up = true;
}

static void free_place(struct finding *f)
{
    for (uint32_t i = 0; i < f->stack.count; i++)
        location_free(&f->stack.at[i]);
    free(f->stack.at);

    location_free(&f->site);
    texts_free(&f->callers);
    free(f->api);
    free(f->source_line);
    free(f->source_before);
    free(f->library);
    free(f->inside);
    free(f->inside_source);
    free(f->kernel);
    free(f->range);
}

static void free_evidence(struct finding *f)
{
    for (uint32_t i = 0; i < f->waited_for.count; i++) {
        free(f->waited_for.at[i].name);
        free(f->waited_for.at[i].stream);
        location_free(&f->waited_for.at[i].site);
    }
    free(f->waited_for.at);
    free(f->excerpt.host_waits.at);
    free(f->excerpt.gpu_work.at);

    for (uint32_t i = 0; i < f->kept_texts.count; i++)
        free(f->kept_texts.at[i]);
    free(f->kept_texts.at);

    for (uint32_t i = 0; i < f->kept_calls.count; i++) {
        call_summary_free(f->kept_calls.at[i]);
        free(f->kept_calls.at[i]);
    }
    free(f->kept_calls.at);

    location_free(&f->library_evidence.backward);
    free(f->pays_with.at);
    free(f->evidence);
}

static void free_words(struct words *words)
{
    free(words->message);
    free(words->evidence);
    free(words->fix);
    free(words->command);
    texts_free(&words->details);
    texts_free(&words->pays_with);
}

void finding_free(struct finding *f)
{
    free_place(f);
    free_evidence(f);
    free_words(&f->words);
    free(f->process);
    free(f->program);
    free(f->suppressed);
}

bool comes_in_most_steps(const struct finding *f)
{
    return f->steps && f->count / f->processes * 2 >= f->steps;
}
