/* Decompresses an LZ4 block, in which nvcc may pack the parts of a fat binary. */
#ifndef WHYWAIT_INJECT_COMMON_LZ4_H
#define WHYWAIT_INJECT_COMMON_LZ4_H

#include "inject/common/bytes.h"

/* Returns how many bytes it wrote before the block ended, or turned out to be damaged. */
size_t lz4_decompress(unsigned char *to, size_t capacity, struct span block);

#endif
