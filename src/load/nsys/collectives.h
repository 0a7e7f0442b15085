/* The calls of MPI, which Nsight Systems records with --trace=mpi. */
#ifndef WHYWAIT_LOAD_NSYS_COLLECTIVES_H
#define WHYWAIT_LOAD_NSYS_COLLECTIVES_H

#include "load/nsys/reader.h"

void nsys_read_collectives(struct nsys_reader *reader);

#endif
