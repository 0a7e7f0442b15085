/* The trace file. After file_create(), only the writer thread may use it. */
#ifndef WHYWAIT_INJECT_RECORD_FILE_H
#define WHYWAIT_INJECT_RECORD_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes <prefix>.<host>.<pid>.wwt, never over an existing file. If that fails, errno says why. */
bool file_create(const char *prefix);

/* Any thread may ask, once file_create() has returned. */
const char *file_path(void);

/* Compresses and appends one block. After a failure the file is whole, and says why it ends. */
bool file_append(uint32_t thread, const void *records, size_t bytes);

#endif
