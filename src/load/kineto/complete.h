/* The steps of importing a PyTorch trace that need all of its events. */
#ifndef WHYWAIT_LOAD_KINETO_COMPLETE_H
#define WHYWAIT_LOAD_KINETO_COMPLETE_H

#include "load/kineto/reader.h"

/* The trace must have a call. Afterwards it is ready for builder_finish(). */
void kineto_complete(struct kineto_reader *reader);

#endif
