/* Stores one record of a .wwt file in a recording. */
#ifndef WHYWAIT_LOAD_WWT_RECORDS_H
#define WHYWAIT_LOAD_WWT_RECORDS_H

#include "load/wwt/recording.h"

/* `thread` is the id in the head of the record's block. `body` has head.bytes bytes, of any
 * content and alignment. A record of an unknown kind is skipped. */
void recording_take(struct recording *r, uint32_t thread, struct record_head head,
                    const char *body);

#endif
