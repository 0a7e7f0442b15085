/* The words that all causes share, around those that each has for itself. */
#include "diagnose/words.h"

#include <stdarg.h>
#include <stdlib.h>

#include "diagnose/significance.h"

/* If the work that is named makes up less of the wait than this, the evidence says so. */
enum { NAMED_WORK_PERCENT = 90 };

void add_detail(struct words *words, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    texts_add(&words->details, xvasprintf(format, args));
    va_end(args);
}

void begin_evidence(const struct finding *f, struct words *words)
{
    set_text(&words->evidence, "%s call%s", grouped(f->count).text, plural(f->count));
    if (f->processes > 1)
        append(&words->evidence, " in %s processes", grouped(f->processes).text);
}

/* " waiting for relax(), launched at solver.cu:48 on the default stream" */
static void append_awaited(const struct finding *f, char **text)
{
    const struct awaited *work = &f->waited_for.at[0];
    char *place = location_phrase(&work->site);

    append(text, " waiting for %s%s", work->name, work->is_named ? "()" : "");
    if (work->site.is_known)
        append(text, ", launched%s", place);
    append(text, " on %s", work->stream);

    if (f->waited_for.count > 1 && work->ns < f->blocked_ns / 100 * NAMED_WORK_PERCENT)
        append(text, ", and for other work");
    free(place);
}

static void word_usual_evidence(const struct finding *f, struct words *words)
{
    begin_evidence(f, words);

    switch (f->wait_state) {
    case WAIT_STATE_WAITED:
        append(&words->evidence, ", %s", duration(f->blocked_ns).text);
        break;
    case WAIT_STATE_GPU_IDLE:
        append(&words->evidence, ", but the GPU happened to be idle");
        break;
    case WAIT_STATE_HIDDEN:
        append(&words->evidence,
               "; no time lost yet, but once the earlier waits are fixed, this is");
        break;
    }

    if (f->waited_for.count)
        append_awaited(f, &words->evidence);
}

static void word_saving(const struct finding *f, struct words *words)
{
    if (f->is_estimated && f->saving_ns)
        add_detail(words, "the saving is estimated from the GPU's idle time, not replayed");

    for (uint32_t i = 0; i < f->pays_with.count; i++) {
        const struct partner *partner = &f->pays_with.at[i];
        char *text = summary_as_call(partner->call);

        append(&text, " (%s)", cause_info(partner->cause)->name);
        texts_add(&words->pays_with, text);
    }
}

static void word_backward(const struct library_evidence *evidence, struct words *words)
{
    char *place = location_phrase(&evidence->backward);

    if (evidence->backward_node)
        append(&place, ", in %s", evidence->backward_node);
    add_detail(words, "this is on autograd's thread, during backward()%s", place);
    free(place);
}

/* The advice in a library's own terms replaces the cause's. */
static void word_library(const struct finding *f, struct words *words)
{
    const struct library_evidence *evidence = &f->library_evidence;
    const struct fortran_advice *fortran = &fortran_advice[evidence->fortran];
    const struct cause_info *cause = cause_info(f->cause);
    bool is_overruled = cause->overrules_library && cause->overrules_library(f);

    if (evidence->fix && !is_overruled)
        set_text(&words->fix, "%s", evidence->fix);
    if (evidence->is_others_line && f->inside)
        add_detail(words,
                   "that line is in %s, not in your code: patch it, or find an option "
                   "that avoids it",
                   f->library ? f->library : "a library");
    if (evidence->is_inserted)
        add_detail(words, "the %s runtime inserted this call", f->library);
    if (evidence->is_in_backward)
        word_backward(evidence, words);

    if (fortran->detail)
        add_detail(words, "%s", fortran->detail);
    if (fortran->fix)
        set_text(&words->fix, "%s", fortran->fix);
}

struct words word_finding(const struct finding *f)
{
    const struct cause_info *cause = cause_info(f->cause);
    struct words words = {.fix = xstrdup(cause->fix)};

    word_usual_evidence(f, &words);
    word_saving(f, &words);
    cause->word(f, &words);

    if (f->locked_out_ns >= SIGNIFICANT_NS)
        add_detail(&words,
                   "it holds a lock in the driver meanwhile, which kept other threads' calls "
                   "waiting for %s",
                   duration(f->locked_out_ns).text);

    word_library(f, &words);

    if (words.command)
        append(&words.command, " %s", f->program);
    if (words.command && f->lacks_arguments)
        add_detail(&words, "add the program's arguments to the command below; they are not stored "
                           "in a trace");
    return words;
}
