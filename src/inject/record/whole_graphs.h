/* Has CUPTI leave one record for a graph's launch, and none for its nodes.
 *
 * That costs each launch of a plain kernel 0.5 µs, so it goes off with the other kinds of record.
 * But CUPTI 13.0 crashes in cuGraphLaunch if it is on for a graph that was instantiated while it
 * was off. So from a program's first graph on, it stays on. That also makes a graph's launch
 * cheaper. */
#ifndef WHYWAIT_INJECT_RECORD_WHOLE_GRAPHS_H
#define WHYWAIT_INJECT_RECORD_WHOLE_GRAPHS_H

#include <stdbool.h>

/* Without this, or if it fails, nodes leave their own records. */
bool whole_graphs_start(void);

bool whole_graphs_can_go_off(void);

/* One thread at a time may switch. */
void whole_graphs_switch(bool is_on);

/* For the entry of a call that begins a capture or instantiates a graph. */
void whole_graphs_expect(void);
bool whole_graphs_stay_on(void);

#endif
