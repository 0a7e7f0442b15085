/* The options of --fix, and the environment that applies them to a program. */
#ifndef WHYWAIT_LAUNCH_FIX_H
#define WHYWAIT_LAUNCH_FIX_H

#include "base/error.h"
#include "diagnose/fix_summary.h"
#include "wire/fix_stats.h"

/* All zero until options are parsed into the first two. With no `list`, the functions do nothing.
 */
struct fix {
    const char *list;
    word_list vouched;

    texts remedies;
    char *library, *ranges, *folder;
};

/* Checks the options, and makes a folder for the ledgers. */
bool fix_prepare(struct fix *fix, const char *program, struct error *err);
/* Call it after inject_recorder(): debts must be paid before the recorder sees an exit. */
void fix_inject(const struct fix *fix);
/* Reads and removes the ledgers. */
struct fixes *fix_collect(const struct fix *fix, const word_list *libraries, const word_list *mine);
void fix_free(struct fix *fix);

#endif
