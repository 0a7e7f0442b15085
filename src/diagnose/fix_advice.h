/* Whether `whywait --fix` would remove a finding's wait, and the command that does it. */
#ifndef WHYWAIT_DIAGNOSE_FIX_ADVICE_H
#define WHYWAIT_DIAGNOSE_FIX_ADVICE_H

#include "api/hazards.h"
#include "diagnose/diagnosis.h"
#include "diagnose/finding.h"

enum fix_command {
    FIX_COMMAND_NONE,
    FIX_COMMAND_PLAIN,
    FIX_COMMAND_VOUCH, /* the wait stays, unless the user vouches for its line */
    FIX_COMMAND_ENV,
};

/* A part of the evidence of the causes that --fix can remove. All zero suggests nothing. */
struct fix_advice {
    enum fix_command command;
    enum keep_reason reason; /* why it takes vouching */
    bool waits_for_ranks;
};

/* For a group of frees or copies. */
struct fix_advice advise_removal(const struct diagnosis *d, const struct group *g,
                                 struct finding *f);
/* For launches that CUDA_LAUNCH_BLOCKING makes wait. */
struct fix_advice advise_clearing_setting(const struct diagnosis *d, struct finding *f);

/* Not if it has run so already. And another tool's trace may be of a program that we cannot run. */
bool may_run_fixed(const struct diagnosis *d);

void word_fix_advice(const struct fix_advice *advice, const struct finding *f, struct words *words);

#endif
