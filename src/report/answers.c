/* Writes the answers of `whywait replay` and `whywait order`. For people, an answer is the name of
 * its process over a table of labelled rows. */
#include "report/answers.h"

#include <stdlib.h>

#include "base/text.h"
#include "report/json.h"
#include "report/phrases.h"
#include "report/screen.h"

static void print_heading(const struct screen *s, const char *process)
{
    screen_paragraph(s, INK_BOLD, "", INK_BOLD, "%s", process);
}

/* Prints nothing if `text` is NULL. */
static void print_row(const struct screen *s, const char *label, const char *text)
{
    if (text)
        screen_paragraph(s, INK_BOLD, label, INK_PLAIN, "%s", text);
}

/* The run's length as recorded, and as the model has it before any change. */
static void print_lengths(const struct screen *s, const struct prediction *p)
{
    double error_percent = percent_of(p->unchanged_ns - p->recorded_ns, p->recorded_ns);

    screen_paragraph(s, INK_BOLD, "  recorded  ", INK_PLAIN, "%s; replayed unchanged, %s (%+.2f%%)",
                     duration(p->recorded_ns).text, duration(p->unchanged_ns).text, error_percent);
    screen_paragraph(s, INK_BOLD, "  before    ", INK_PLAIN, "%s, without the profiler's own cost",
                     duration(p->before_ns).text);
}

static void print_effect(const struct screen *s, const struct prediction *p, const char *changes)
{
    int64_t difference_ns = llabs(p->after_ns - p->before_ns);
    const char *direction = p->after_ns > p->before_ns ? "slower" : "faster";

    screen_paragraph(s, INK_BOLD, "  after     ", INK_PLAIN, "%s with %s: %s %s (%.1f%%)",
                     duration(p->after_ns).text, changes, duration(difference_ns).text, direction,
                     percent_of(difference_ns, p->before_ns));
}

static void print_check(const struct screen *s, const struct model_check *check)
{
    screen_paragraph(s, INK_BOLD, "  rules     ", INK_PLAIN,
                     "predict for %s of %s calls whether they took %s or more; the run breaks %s "
                     "of their orders",
                     grouped(check->predicted).text, grouped(check->calls).text,
                     duration(BLOCKING_NS).text, grouped(check->broken_orders).text);
}

void print_prediction(const struct prediction *p, const char *changes, FILE *out)
{
    struct screen s = screen_of(out);

    print_heading(&s, p->process);
    print_lengths(&s, p);
    if (changes)
        print_effect(&s, p, changes);
    else
        print_check(&s, &p->check);

    for (uint32_t i = 0; i < p->removed.count; i++)
        print_row(&s, "  removed   ", p->removed.at[i]);
    for (uint32_t i = 0; i < p->cautions.count; i++)
        print_row(&s, "  caution   ", p->cautions.at[i]);
}

void write_prediction(const struct prediction *p, json *j)
{
    json_object(j, NULL);
    json_text(j, "process", p->process);
    json_integer(j, "recorded_ns", p->recorded_ns);
    json_integer(j, "unchanged_ns", p->unchanged_ns);
    json_integer(j, "before_ns", p->before_ns);
    json_integer(j, "after_ns", p->after_ns);

    json_object(j, "check");
    json_integer(j, "calls", (int64_t)p->check.calls);
    json_integer(j, "blocked", (int64_t)p->check.blocked);
    json_integer(j, "predicted", (int64_t)p->check.predicted);
    json_integer(j, "broken_orders", (int64_t)p->check.broken_orders);
    json_object_end(j);

    write_texts(j, "removed", &p->removed);
    write_texts(j, "cautions", &p->cautions);
    json_object_end(j);
}

/* Only the first link has the label. */
static void print_chain(const struct screen *s, const texts *chain)
{
    const char *label = "  chain      ";

    for (uint32_t i = 0; i < chain->count; i++) {
        print_row(s, label, chain->at[i]);
        label = "             ";
    }
}

void print_order(const struct order *order, FILE *out)
{
    struct screen s = screen_of(out);

    print_heading(&s, order->process);
    print_row(&s, "  first      ", order->first);
    print_row(&s, "  second     ", order->second);

    print_row(&s, "  ordered?   ", order->verdict);
    print_chain(&s, &order->chain);
    print_row(&s, "  kept apart ", order->kept_apart_by);
    if (order->warning)
        screen_paragraph(&s, INK_WARNING, "  warning    ", INK_PLAIN, "%s", order->warning);

    print_row(&s, "  to order   ", order->to_force_order);
    print_row(&s, "  to overlap ", order->to_allow_overlap);
    if (order->pairs > 1)
        screen_paragraph(&s, INK_BOLD, "  holds for  ", INK_PLAIN,
                         "%s of %s pairs of launches; NAME#N picks a launch",
                         grouped(order->pairs_alike).text, grouped(order->pairs).text);
}

void write_order(const struct order *order, json *j)
{
    json_object(j, NULL);
    json_text(j, "process", order->process);
    json_text(j, "first", order->first);
    json_text(j, "second", order->second);

    json_bool(j, "ordered", order->is_guaranteed);
    json_text(j, "through", order->through);
    json_integer(j, "overlap_ns", order->overlap_ns);

    json_text(j, "verdict", order->verdict);
    write_texts(j, "chain", &order->chain);
    json_text(j, "kept_apart_by", order->kept_apart_by);
    json_text(j, "warning", order->warning);
    json_text(j, "to_force_order", order->to_force_order);
    json_text(j, "to_allow_overlap", order->to_allow_overlap);

    json_integer(j, "pairs", (int64_t)order->pairs);
    json_integer(j, "pairs_alike", (int64_t)order->pairs_alike);
    json_object_end(j);
}
