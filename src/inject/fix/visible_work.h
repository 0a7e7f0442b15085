/* Follows work whose effects the host can see without asking the driver: host functions, kernels
 * that print, copies that use its memory, and graphs that hold any. While some is pending, waits
 * are kept. */
#ifndef WHYWAIT_INJECT_FIX_VISIBLE_WORK_H
#define WHYWAIT_INJECT_FIX_VISIBLE_WORK_H

#include "inject/fix/call.h"
#include "inject/fix/gpu.h"

/* Forwards a call that puts such work into the stream. */
CUresult submit_visible(struct call *call, CUstream stream, enum keep_reason reason);
/* Such work has been queued for a stream of the current context. */
void note_queued_visible(CUstream stream, enum keep_reason reason);
/* These two go around a copy or a memset that uses the host's memory after its call has returned.
 * If the first returns NULL, the second is not needed. */
struct gpu *host_copy_begin(CUstream stream);
void host_copy_end(struct gpu *gpu);

/* The work that a wait covers. */
struct covered {
    uint64_t visible, host_copies;
};

/* These two go around a wait for the stream, or with NULL for the whole context. The second is for
 * one that has succeeded. */
struct covered wait_begin(struct gpu *gpu, CUstream stream);
void wait_end(struct gpu *gpu, struct covered covered);

/* Forwards a call that waits for the stream, or with NULL for the whole context. `gpu` is NULL if
 * it is not sure what the call waits for. */
CUresult forward_wait(struct call *call, struct gpu *gpu, CUstream stream);

/* Graphs are not looked into: once any has got visible work, every graph counts as having it. */
void graphs_note_visible(enum keep_reason reason);
bool graphs_have_visible_work(void);

handler on_host_work, on_stream_create, on_stream_destroy;
handler on_sync_context, on_sync_stream, on_sync_event;
handler on_capture_begin, on_capture_end, on_graph_edit, on_graph_launch;

#endif
