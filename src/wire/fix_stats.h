/* All that libwhywait-fix.so shares with the command: its settings, and the ledger in which each
 * process counts what became of its waits. The ledger is a mapped file, so a kill loses nothing. */
#ifndef WHYWAIT_WIRE_FIX_STATS_H
#define WHYWAIT_WIRE_FIX_STATS_H

#include <stdint.h>

#include "api/hazards.h"
#include "wire/environment.h"

/* What became of a call's wait. The sentences complete "kept, because". */
#define FATES(X)                                                                          \
    X(REMOVED, "removed", "")                                                             \
    X(VOUCHED, "vouched", "")                                                             \
    X(IDLE, "idle", "")                                                                   \
    X(PAID, "paid", "")                                                                   \
    X(PINNED, "pinned", "the program holds pinned or mapped memory")                      \
    X(MANAGED, "managed", "the program holds managed memory")                             \
    X(PAGEABLE, "pageable-access", "this device can reach ordinary host memory")          \
    X(SHARED, "shared", "memory or events are shared with another process or API")        \
    X(LIBRARY, "library", "a library that reaches GPU memory by itself is loaded")        \
    X(PEERS, "peers", "one context can reach another's memory")                           \
    X(HOST_WORK, "host-function",                                                         \
      "a host function or other work that involves the host may be "                      \
      "pending")                                                                          \
    X(PRINTS, "prints", "a kernel that prints may be pending")                            \
    X(UNREAD, "unread-code", "a kernel whose code could not be read may be pending")      \
    X(CAPTURE, "capture", "a graph was being captured, or a context destroyed")           \
    X(LIMIT, "limit", "the cap on what is held back was reached")                         \
    X(LARGE, "large", "the copy is larger than 1 MiB")                                    \
    X(OTHER_CONTEXT, "other-context", "the memory may be in use in another context")      \
    X(EXITING, "exiting", "the program was exiting")                                      \
    X(UNKNOWN_CALL, "unknown-call", "the program made a call that whywait does not know") \
    X(DRIVER, "driver", "the driver refused a call that the remedy needs (CUDA 12.5 has them all)")

#define AS_FATE(id, word, sentence) FATE_##id,
enum fate { FATES(AS_FATE) FATE_COUNT };
#undef AS_FATE

/* From here on the wait was kept. Vouching lifts the reasons up to FATE_LAST_VOUCHABLE. */
enum { FATE_FIRST_KEPT = FATE_PINNED, FATE_LAST_VOUCHABLE = FATE_UNREAD };

#define LEDGER_MAGIC "whyfix1"
enum { LEDGER_SITES = 1024, LEDGER_MODULES = 128, LEDGER_FRAMES = 40, LEDGER_NAME = 48 };

/* One call with one stack. Site 0 stands for all that found no room. */
struct ledger_site {
    char call[LEDGER_NAME];
    uint64_t count[FATE_COUNT], waited_ns[FATE_COUNT];
    uint64_t offsets[LEDGER_FRAMES]; /* of return addresses, innermost first */
    uint8_t modules[LEDGER_FRAMES];
    uint32_t frames, vouched;
};

struct ledger {
    char magic[8];
    uint32_t site_count, module_count;
    uint64_t allocations, reused;
    uint32_t cleared_blocking; /* whether CUDA_LAUNCH_BLOCKING was set */
    uint32_t fault_at_exit;    /* that a removed wait would have returned */
    char library[LEDGER_NAME], unknown_call[LEDGER_NAME]; /* behind those two fates */
    char modules[LEDGER_MODULES][1024];
    struct ledger_site sites[LEDGER_SITES];
};

#endif
