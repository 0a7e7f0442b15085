/* The steps of importing a PyTorch trace that need all of its events. */
#ifndef WHYWAIT_LOAD_KINETO_COMPLETE_H
#define WHYWAIT_LOAD_KINETO_COMPLETE_H

#include "load/kineto/reader.h"

/* For the builder's `after_link`. */
void kineto_give_marks_threads(struct trace *t);

/* Describes the threads, streams and devices that linking has found, and the file's flaws. */
void kineto_complete(struct kineto_reader *reader);

#endif
