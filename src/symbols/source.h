/* Reads chosen lines of a source file, for reports to quote. */
#ifndef WHYWAIT_SYMBOLS_SOURCE_H
#define WHYWAIT_SYMBOLS_SOURCE_H

#include <stddef.h>
#include <stdint.h>

/* `text` has no line break, and is valid until the visitor returns. */
typedef void line_visitor(uint32_t line, const char *text, void *closure);

/* Visits each of `lines` that the file has, once. They count from 1, are sorted, and may repeat.
 * A file that cannot be read has no lines. */
void source_read_lines(const char *path, const uint32_t *lines, size_t count, line_visitor *visit,
                       void *closure);

#endif
