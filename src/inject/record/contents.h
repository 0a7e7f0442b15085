/* Looks at the host's side of copies: for a hash of its bytes, and for addresses among them. */
#ifndef WHYWAIT_INJECT_RECORD_CONTENTS_H
#define WHYWAIT_INJECT_RECORD_CONTENTS_H

#include "api/calls.h"
#include "wire/trace_format.h"

void contents_start(void);

/* The program has memory that both a kernel and someone else can reach. From now on it matters
 * whether a large upload holds an address. */
void contents_note_visible_memory(void);

/* For a copy that has succeeded, outside any capture, and whose addresses are known. */
void contents_record(const struct api *api, const struct call_record *call);

#endif
