/* Reads what the threads did between their CUDA calls. */
#ifndef WHYWAIT_LOAD_NSYS_HOST_SAMPLES_H
#define WHYWAIT_LOAD_NSYS_HOST_SAMPLES_H

#include "load/nsys/reader.h"

/* Adds samples for the threads that the trace has so far. */
void nsys_read_host_samples(struct nsys_reader *reader);

#endif
