/* Reads the counters that libwhywait-fix.so left, and finds the user's line for each site.
 * Unlike a diagnosis, it does not restore the frames that tail calls left out. */
#ifndef WHYWAIT_LAUNCH_FIX_STATS_H
#define WHYWAIT_LAUNCH_FIX_STATS_H

#include "diagnose/fix_summary.h"

/* A file that is no struct fix_stats is left out. The lists are as in struct sites. */
struct fixes *fix_stats_read(const texts *files, const word_list *libraries, const word_list *mine);

#endif
