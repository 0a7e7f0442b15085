/* The tables of an export that say what a process's threads did. */
#ifndef WHYWAIT_LOAD_NSYS_HOST_EVENTS_H
#define WHYWAIT_LOAD_NSYS_HOST_EVENTS_H

#include "load/nsys/reader.h"

void nsys_read_host_events(struct nsys_reader *reader);

#endif
