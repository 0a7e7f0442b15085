/* What one of PyTorch's events adds to a trace. */
#ifndef WHYWAIT_LOAD_KINETO_EVENTS_H
#define WHYWAIT_LOAD_KINETO_EVENTS_H

#include "load/kineto/event.h"
#include "load/kineto/reader.h"

/* From "HtoD", or a name such as "Memcpy HtoD (Pageable -> Device)". */
enum direction kineto_direction_named(const char *name);
/* From "pinned", or such a name. */
enum memory kineto_memory_named(const char *name);

void kineto_add_event(struct kineto_reader *reader, const struct kineto_event *e);

#endif
