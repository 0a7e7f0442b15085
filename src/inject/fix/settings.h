/* What the command asked of this library, through the environment. */
#ifndef WHYWAIT_INJECT_FIX_SETTINGS_H
#define WHYWAIT_INJECT_FIX_SETTINGS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct settings {
    bool fixes_free;
    bool fixes_upload;
    bool fixes_launch;
    bool fixes_sync;
    bool follows_reach;
    bool is_under_tool;    /* the recorder, or a profiler */
    bool cleared_blocking; /* CUDA_LAUNCH_BLOCKING was set, and is no longer */

    /* Copies, since the program may change its environment. Either may be NULL. */
    char *stats_folder;
    char *vouched_ranges;
};

/* Valid after the first settings_read(). */
extern struct settings settings;

/* Cheap after the first time. Another library's constructor may call CUDA before ours has run. */
void settings_read(void);

/* Whether there is any reason to intercept the driver's calls. */
static inline bool settings_are_active(void)
{
    settings_read();
    return settings.fixes_free || settings.fixes_upload || settings.fixes_launch ||
           settings.fixes_sync;
}

/* Tests show that each safety rule is needed by switching it off, in a build of their own. */
static inline bool rule_is_on(const char *name)
{
#ifdef WHYWAIT_FIX_BREAKABLE
    const char *broken = getenv("WHYWAIT_BREAK");
    return !broken || strcmp(broken, name) != 0;
#else
    (void)name;
    return true;
#endif
}

/* In that build, WHYWAIT_EAGER has everything queued that may be, whatever it gains. Unless it is
 * "prompt", the submit thread is also always late, so that races are lost. */
static inline bool is_eager(void)
{
#ifdef WHYWAIT_FIX_BREAKABLE
    return getenv("WHYWAIT_EAGER") != NULL;
#else
    return false;
#endif
}

static inline bool is_made_late(void)
{
    const char *manner = is_eager() ? getenv("WHYWAIT_EAGER") : NULL;
    return manner && strcmp(manner, "prompt") != 0;
}

#endif
