/* Records the sets of addresses that calls hand to the GPU. */
#ifndef WHYWAIT_INJECT_RECORD_ADDRESS_LOG_H
#define WHYWAIT_INJECT_RECORD_ADDRESS_LOG_H

#include "inject/common/addresses.h"

/* Records the set, and returns its key, which is never 0. */
uint64_t addresses_record(const struct address_set *set);

#endif
