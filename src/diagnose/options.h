/* What the user can say about a diagnosis. */
#ifndef WHYWAIT_DIAGNOSE_OPTIONS_H
#define WHYWAIT_DIAGNOSE_OPTIONS_H

#include <stdbool.h>

#include "base/alloc.h"
#include "model/host_blocks.h"
#include "model/line_needs.h"
#include "model/loop.h"
#include "model/profile.h"
#include "model/samples.h"

/* What an analysis is to hold for the outputs that draw the run. */
enum picture {
    PICTURE_DIGEST = 1 << 0,    /* for the page */
    PICTURE_WHOLE_RUN = 1 << 1, /* a chart for an export, which grows with the trace */
};

/* What a slice is told of its whole run. */
struct run_facts {
    struct run_loop loop;
    struct known_pauses pauses;
    uint32_t slices;

    /* All zero unless the slices are done a second time: */
    struct line_needs lines;
    struct host_lines host_lines;
    struct map refuted, confirmed; /* sets of the identities of findings */
    struct map costly_us;          /* by the keys of site verdicts, where a slice has found it so */
    int64_t span_ns;
    bool compiles_once;
};

struct diagnose_options {
    struct profile profile;
    word_list libraries, mine; /* patterns that overrule whose code a frame is */
    const char *range;         /* report only on what lies in ranges of this name, or NULL */
    unsigned pictures;         /* enum picture */
    uint32_t processes;        /* that share the page; 0 counts as 1 */
    bool every_wait;           /* a call that waits by rule is a finding even if the GPU was idle */
    const struct suppressions *suppressions; /* or NULL */

    /* What whywait has just run, ending in NULL; else NULL. A trace does not hold the arguments. */
    const char *const *command;

    const struct run_facts *run; /* NULL unless the trace is a slice */
};

#endif
