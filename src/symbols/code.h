/* A binary's machine code. */
#ifndef WHYWAIT_SYMBOLS_CODE_H
#define WHYWAIT_SYMBOLS_CODE_H

#include <stddef.h>

#include "symbols/binary.h"

/* Returns how many bytes it copied: none if there is no code, or it is for another processor. */
size_t binary_read_x86(const struct binary *b, uint64_t address, uint8_t *to, size_t bytes);

/* Where the function around an address begins, or 0 if it has no symbol. */
uint64_t binary_function_start(const struct binary *b, uint64_t address);

#endif
