/* Tells apart the processes of a file into which a tool has merged the traces of several ranks. */
#ifndef WHYWAIT_LOAD_KINETO_PROCESSES_H
#define WHYWAIT_LOAD_KINETO_PROCESSES_H

#include "load/kineto/event.h"
#include "trace/trace.h"

struct kineto_process {
    int64_t pid;
    struct rank_tag tag;
};

/* From `first_call` on, the calls in the file are those of `process`. */
struct call_run {
    uint32_t first_call, process;
};

/* All zero is empty. */
struct kineto_processes {
    VEC(struct kineto_process) list; /* those that call CUDA */
    VEC(struct call_run) runs;
    struct map index;
    struct map by_correlation; /* after processes_index_calls() */
};

struct rank_tag tag_before(struct json_token pid);
struct rank_tag tag_after(struct json_token name);

/* Notes whose the trace's call of this index is. */
void processes_note_call(struct kineto_processes *all, const struct kineto_event *e, uint32_t call);
/* Takes the trace with its calls still in the file's order. False if there is no telling whose the
 * GPU's events are. */
bool processes_index_calls(struct kineto_processes *all, const struct trace *t);

bool process_owns(const struct kineto_processes *all, uint32_t process,
                  const struct kineto_event *e);
/* By its tag, or -1. */
int32_t process_rank(const struct kineto_processes *all, uint32_t process);

void processes_free(struct kineto_processes *all);

#endif
