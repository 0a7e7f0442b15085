/* Has each distinct set of addresses reach a file once. */
#ifndef WHYWAIT_INJECT_RECORD_ADDRESS_FILTER_H
#define WHYWAIT_INJECT_RECORD_ADDRESS_FILTER_H

#include <stddef.h>

/* For the writer. Takes the sets that it has written before out of the records, and returns the
 * size of the rest. */
size_t addresses_drop_repeats(char *records, size_t bytes);

#endif
