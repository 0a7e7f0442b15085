/* The tables of an export that describe a process's GPUs and streams. */
#ifndef WHYWAIT_LOAD_NSYS_DEVICES_H
#define WHYWAIT_LOAD_NSYS_DEVICES_H

#include "load/nsys/reader.h"

/* Describes only those that the trace has, so it comes after builder_link(). */
void nsys_read_devices(struct nsys_reader *reader);

#endif
