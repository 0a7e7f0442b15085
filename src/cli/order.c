/* whywait order */
#include <stdlib.h>

#include "cli/question.h"
#include "report/answers.h"

static bool answer(const struct diagnosis *d, const void *closure, FILE *out, json *j,
                   struct error *err)
{
    const word_list *rest = closure;
    struct order order;
    bool done = find_order(d, rest->at[1], rest->at[2], &order, err);
    if (done && out)
        print_order(&order, out);
    if (done)
        write_order(&order, j);
    order_free(&order);
    return done;
}

static bool order_launches(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    (void)outcome;
    word_list rest = {0};
    struct question q = {.answer = answer, .closure = &rest};
    const struct option_spec specs[] = {QUESTION_OPTIONS(&q), {0}};
    bool done = options_parse(argc, argv, specs, false, &rest, err) &&
                (rest.count == 3 ||
                 fail(err, "order takes a trace and two kernels; see whywait order --help")) &&
                question_ask(&q, rest.at[0], err);
    judging_free(&q.judging);
    free(rest.at);
    return done;
}

const struct verb order_verb = {
    "order",
    "say whether two kernels can overlap, and what orders them or keeps them apart",
    "usage: whywait order [OPTION...] TRACE A B\n\n"
    "A and B are kernels' names, parts of names, or the FILE:LINE of a launch. With #N after it,\n"
    "one means only its Nth launch; else the answer is the most usual over all "
    "pairs.\n\n" QUESTION_HELP "\nexamples:\n"
    "  whywait order whywait.solver.1 seed relax\n"
    "  whywait order whywait.solver.1 solver.cu:46 'relax#3'\n",
    order_launches,
};
