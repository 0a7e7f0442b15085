/* What Python's frameworks call the things that make CUDA wait, for `whywait explain`. */
#ifndef WHYWAIT_REPORT_IDIOMS_H
#define WHYWAIT_REPORT_IDIOMS_H

#include "diagnose/causes.h"

struct framework {
    const char *name;
    const char *const *modules; /* under which scripts import it, each with its dot */
};

struct idiom {
    const struct framework *framework;
    enum cause cause;         /* that a report usually names for it */
    const char *code;         /* as a script has it */
    const char *const *words; /* that ask for it: names without module, dot or brackets */
    const char *what, *instead;
};

/* It ends with a row that has no code. */
extern const struct idiom idioms[];

/* Whether `topic`, such as "item", "loss.item()" or "aten::item", asks for this idiom. */
bool idiom_answers(const struct idiom *idiom, const char *topic);

#endif
