/* What the code after a call does with the number that the call returned. */
#ifndef WHYWAIT_SYMBOLS_RESULT_USE_H
#define WHYWAIT_SYMBOLS_RESULT_USE_H

#include "symbols/binary.h"

enum result_flow {
    FLOW_UNKNOWN,
    FLOW_READ,     /* on some path */
    FLOW_RETURNED, /* on some path it is left for the caller, and on none read */
    FLOW_DROPPED,  /* on every path it is overwritten unread */
};

enum result_flow result_flow_at(const struct binary *b, uint64_t return_address);

#endif
