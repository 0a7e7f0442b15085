/* How the command speaks to the libraries that it injects, and how it knows them in a stack. */
#ifndef WHYWAIT_WIRE_ENVIRONMENT_H
#define WHYWAIT_WIRE_ENVIRONMENT_H

/* The recorder. */
#define RECORD_LIBRARY "libwhywait-record.so"
#define ENV_TRACE "WHYWAIT_TRACE"             /* what the path of each recording starts with */
#define ENV_PINPOINT "WHYWAIT_PINPOINT"       /* if set, wait after each launch */
#define ENV_GRAPH_NODES "WHYWAIT_GRAPH_NODES" /* if set, trace each node of a graph */
#define ENV_NO_SAMPLES "WHYWAIT_NO_SAMPLES"   /* if set, do not sample the host */
#define ENV_TIME_ALL "WHYWAIT_TIME_ALL"       /* if set, no launch is only counted */
#define ENV_SHARE_CUPTI "WHYWAIT_SHARE_CUPTI" /* if set, admit a profiler that starts later */
#define ENV_CUPTI "WHYWAIT_CUPTI"             /* the user's choice of a CUPTI library */

/* The library of --fix. */
#define FIX_LIBRARY "libwhywait-fix.so"
#define ENV_FIX "WHYWAIT_FIX"             /* the names below, separated by commas */
#define ENV_FIX_STATS "WHYWAIT_FIX_STATS" /* the folder for each process's struct fix_stats */

/* The ranges of code that the user vouches for. Each is "INODE:FROM-TO ", in hexadecimal and with
 * the blank: the inode of a binary, and offsets in it. */
#define ENV_FIX_VOUCHED "WHYWAIT_FIX_VOUCHED"
#define FIX_VOUCH_ALL "all" /* as a site, and in that variable: it stands for all code */

/* What --fix=LIST may name. */
#define FIX_FREE "free"
#define FIX_UPLOAD "upload"
#define FIX_SYNC "sync"
#define FIX_LAUNCH "launch"
#define FIX_REACH "reach"
#define FIX_ENV "env"

/* The program's calls reach the driver through this function of FIX_LIBRARY, and that library's own
 * calls do not. So a stack in a recording tells whose call it is. */
#define FIX_FORWARDER "whywait_forward"

#endif
