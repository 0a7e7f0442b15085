/* How the user wants traces diagnosed: the options, and the files that they name. */
#ifndef WHYWAIT_JOB_SETTINGS_H
#define WHYWAIT_JOB_SETTINGS_H

#include "diagnose/diagnose.h"

/* All zero is valid, and means the defaults. */
struct diagnose_settings {
    const char *profile_path;      /* or NULL */
    const char *suppressions_path; /* or NULL */
    struct diagnose_options options;
    struct suppressions *suppressions; /* owned; `options` borrows them */
};

/* Reads the two files into `options`. */
bool settings_load(struct diagnose_settings *settings, struct error *err);
void settings_free(struct diagnose_settings *settings);

#endif
