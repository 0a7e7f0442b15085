/* CUPTI numbers the calls, and gives a call's work the same number. */
#ifndef WHYWAIT_INJECT_RECORD_CORRELATION_H
#define WHYWAIT_INJECT_RECORD_CORRELATION_H

#include <stdbool.h>
#include <stdint.h>

/* Correlations wrap around. */
static inline bool is_later_correlation(uint32_t correlation, uint32_t than)
{
    return (int32_t)(correlation - than) > 0;
}

#endif
