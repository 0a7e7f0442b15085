/* Turns a report of Nsight Systems (.nsys-rep or .qdrep) into a SQLite export. */
#ifndef WHYWAIT_LOAD_NSYS_EXPORT_H
#define WHYWAIT_LOAD_NSYS_EXPORT_H

#include "base/input.h"

/* Returns a descriptor of the export, which has no name any more, or -1. */
int nsys_export(struct input *report, struct error *err);

#endif
