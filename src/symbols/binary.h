/* One executable or library, opened to turn its addresses into functions and lines, and back.
 * All addresses are those of the ELF file, as objdump shows them, not those of a process. */
#ifndef WHYWAIT_SYMBOLS_BINARY_H
#define WHYWAIT_SYMBOLS_BINARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct binary;

/* Fails if the file's build id is not `build_id`, which is hexadecimal. "" accepts any file. */
struct binary *binary_open(const char *path, const char *build_id, struct error *err);
void binary_close(struct binary *b);

/* The symbol of the function around an address, still mangled, or NULL. */
const char *binary_symbol_at(const struct binary *b, uint64_t address);

/* The texts are valid until the visitor returns. */
struct source_frame {
    const char *function, *file; /* "" if unknown */
    uint32_t line;
    bool returns_nothing;
};

typedef void frame_visitor(const struct source_frame *frame, void *closure);

/* Visits the frames at an address, innermost first: several where code was inlined, and none
 * where nothing is known. */
void binary_look_up(struct binary *b, uint64_t address, frame_visitor *visit, void *closure);

typedef void code_visitor(uint64_t from, uint64_t to, void *closure);

/* Visits the code of `line` in the file `name`, or, if `line` is 0, of the function `name`.
 * A file may be named by the end of its path: "io/read.c" finds "/src/io/read.c". */
void binary_search(struct binary *b, const char *name, unsigned line, code_visitor *visit,
                   void *closure);

#endif
