/* Copies of the recording so far, on which the Python package reports while its process runs. */
#ifndef WHYWAIT_INJECT_RECORD_SNAPSHOT_H
#define WHYWAIT_INJECT_RECORD_SNAPSHOT_H

#include "inject/common/guest.h"

/* python/whywait/_recorder.py has the same numbers. */
enum snapshot_result {
    SNAPSHOT_TAKEN = 0,
    SNAPSHOT_TOO_EARLY = 1, /* CUDA has not started, and there is no copy */
    SNAPSHOT_TOO_LATE = 2,  /* the recording has ended; the copy has what there is */
};

/* Gives the GPU time to finish its work, and copies the recording to the new file `path`. The
 * recording goes on. Returns an enum snapshot_result, or a negative errno. */
EXPORTED int whywait_snapshot(const char *path);

#endif
