/* Reads the JSON of PyTorch's profiler, whose CUDA side is called Kineto.
 *
 *   parse.c     takes the file apart into events
 *   events.c    adds each event to the trace
 *   python.c    reads the names of Python frames
 *   complete.c  does what has to wait until all events are known
 *   kineto.c    drives those, and refuses what only looks like a PyTorch trace */
#ifndef WHYWAIT_LOAD_KINETO_KINETO_H
#define WHYWAIT_LOAD_KINETO_KINETO_H

#include "base/input.h"
#include "load/request.h"

/* Whether the start of a JSON file has one of the keys that PyTorch's traces begin with. */
bool kineto_recognises(const char *head);

/* Hands on the file's one trace. */
bool kineto_read(struct input *in, const struct load_request *request, struct error *err);

#endif
