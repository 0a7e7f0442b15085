/* The tables of an export that say what a process did on its GPUs. */
#ifndef WHYWAIT_LOAD_NSYS_GPU_EVENTS_H
#define WHYWAIT_LOAD_NSYS_GPU_EVENTS_H

#include "load/nsys/reader.h"

void nsys_read_gpu_events(struct nsys_reader *reader);

#endif
