/* When --fix may drop a wait. */
#ifndef WHYWAIT_API_HAZARDS_H
#define WHYWAIT_API_HAZARDS_H

/* The largest upload that --fix makes Async: half of what an H100 stages without waiting. A driver
 * that stages less waits in the Async copy. */
enum { FIX_UPLOAD_BYTES = 1 << 20 };

#endif
