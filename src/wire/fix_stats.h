/* The file in which each process under --fix counts what became of its waits. The library maps it,
 * so a kill loses nothing. Only the command of the same build reads it, so the layout may change.
 */
#ifndef WHYWAIT_WIRE_FIX_STATS_H
#define WHYWAIT_WIRE_FIX_STATS_H

#include <stdint.h>

#include "api/hazards.h"
#include "wire/environment.h"

#define FIX_STATS_MAGIC "whyfix3"

enum {
    FIX_MAX_SITES = 1024,
    FIX_MAX_MODULES = 128,
    FIX_MAX_FRAMES = 40,
    FIX_NAME_BYTES = 48,
    FIX_PATH_BYTES = 1024,
};

struct wait_total {
    uint64_t count;
    uint64_t waited_ns;
};

/* One call with one stack. */
struct fix_site {
    char call[FIX_NAME_BYTES];

    struct wait_total by_outcome[WAIT_OUTCOME_COUNT]; /* all but WAIT_KEPT, which is below */
    struct wait_total kept_for[KEEP_REASON_COUNT];
    hazard_set vouchable; /* the reasons that --vouch would have lifted */
    uint32_t is_vouched;

    /* Return addresses, innermost first. A module of FIX_MAX_MODULES found no room. */
    uint32_t frame_count;
    uint8_t modules[FIX_MAX_FRAMES];
    uint64_t offsets[FIX_MAX_FRAMES];
};

/* Why nothing is queued, whatever it would gain. */
enum aside_reason {
    ASIDE_NONE,
    ASIDE_RECORDING,
    ASIDE_BLOCKING,
    ASIDE_ONE_CORE, /* explicit waits are still deferred */
    ASIDE_LIBRARY,
    ASIDE_ERROR,
    ASIDE_REASON_COUNT
};

/* The fixes `launch` and `sync`. They have no sites: a stack costs more than they save on a call.
 */
struct queue_stats {
    uint64_t queued_launches;
    uint64_t direct_launches;
    uint64_t queued_uploads;
    uint64_t deferred_waits;
    uint64_t kept_waits;
    uint64_t trials;        /* how often the queue was switched on */
    uint32_t aside_for;     /* enum aside_reason */
    uint32_t sync_kept_for; /* the latest enum keep_reason */

    /* What the program took in its turns without the queue, and for as many calls with it. */
    uint64_t audited_direct_ns;
    uint64_t audited_queued_ns;

    uint64_t spared_trials; /* put off, since the program was in a tight loop */

    char rest_of_line[56]; /* the submit thread writes what follows */

    uint64_t graphed_launches; /* of those that were queued */
    uint64_t graphs_built;
};

struct fix_stats {
    char magic[8];
    uint32_t site_count;
    uint32_t module_count;

    uint64_t allocations;
    uint64_t reused;           /* of those, from the cache */
    uint32_t cleared_blocking; /* whether CUDA_LAUNCH_BLOCKING was set */
    uint32_t fault_at_exit;    /* the result code that a removed wait would have returned */

    /* Calls that went straight to the driver, in a turn without the fix or after it had lost. */
    uint64_t direct_frees;
    uint64_t direct_uploads;

    struct queue_stats queue;

    char library[FIX_NAME_BYTES];      /* that raised KEEP_LIBRARY */
    char unknown_call[FIX_NAME_BYTES]; /* that raised KEEP_UNKNOWN_CALL */

    char modules[FIX_MAX_MODULES][FIX_PATH_BYTES];
    struct fix_site sites[FIX_MAX_SITES]; /* site 0 stands for all that found no room */
};

#endif
