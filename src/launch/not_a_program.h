/* Says what would work, when the word that should name a program names something else. */
#ifndef WHYWAIT_LAUNCH_NOT_A_PROGRAM_H
#define WHYWAIT_LAUNCH_NOT_A_PROGRAM_H

#include "base/error.h"

/* Fills `err` for a `word` that execvp() has refused with `exec_errno`. */
void explain_failed_start(const char *word, int exec_errno, struct error *err);

#endif
