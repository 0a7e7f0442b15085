/* The tables of an export that say how a process was started. */
#ifndef WHYWAIT_LOAD_NSYS_ENVIRONMENT_H
#define WHYWAIT_LOAD_NSYS_ENVIRONMENT_H

#include "load/nsys/reader.h"

void nsys_read_environment(struct nsys_reader *reader);

/* Whether the capture was asked to trace CUDA. */
bool nsys_traced_cuda(struct database *db);
/* Whether nsys said that it may have lost some of the process's CUDA events. */
bool nsys_warned_of_loss(struct nsys_reader *reader);

#endif
