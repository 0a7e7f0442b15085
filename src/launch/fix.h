/* The options of --fix, and the environment that applies them to a program. */
#ifndef WHYWAIT_LAUNCH_FIX_H
#define WHYWAIT_LAUNCH_FIX_H

#include "base/error.h"
#include "diagnose/fix_summary.h"
#include "wire/fix_stats.h"

#define USUAL_REMEDIES FIX_FREE "," FIX_UPLOAD

/* All zero until options are parsed into the first two. With no `list`, the functions do nothing.
 */
struct fix {
    const char *list;
    word_list vouched;

    texts remedies;
    char *library, *ranges, *folder;
};

/* clang-format off */
#define FIX_OPTIONS(f) \
    {"--fix", .value = &(f)->list, .bare = USUAL_REMEDIES}, \
    {"--vouch", .values = &(f)->vouched}

#define FIX_HELP \
    "  --fix[=LIST]       remove the waits that can safely go: free, upload (the default is both);\n" \
    "                     env clears CUDA_LAUNCH_BLOCKING, on which a program may depend\n" \
    "  --vouch SITE       nothing relies on the waits at FILE:LINE or FUNCTION, or SITE@LIBRARY\n"
/* clang-format on */

/* Checks the options, and makes a folder for the ledgers. */
bool fix_prepare(struct fix *fix, const char *program, struct error *err);
/* Call it after inject_recorder(): debts must be paid before the recorder sees an exit. */
void fix_inject(const struct fix *fix);
/* Reads and removes the ledgers. */
struct fixes *fix_collect(const struct fix *fix, const word_list *libraries, const word_list *mine);
void fix_free(struct fix *fix);

#endif
