/* One executable or library, opened for looking up addresses. */
#ifndef WHYWAIT_SYMBOLS_BINARY_H
#define WHYWAIT_SYMBOLS_BINARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct binary;

/* The texts are good until the visitor returns. */
struct source_frame {
    const char *function, *file; /* "" if unknown */
    uint32_t line;
    bool returns_nothing;
};

typedef void frame_visitor(const struct source_frame *frame, void *closure);

/* `build_id` is hexadecimal, or "" if the binary had none. */
struct binary *binary_open(const char *path, const char *build_id, struct error *err);
void binary_close(struct binary *b);
/* Visits the frames at an address as the ELF file has it, innermost first: several where code
 * was inlined, none where nothing is known. */
void binary_look_up(struct binary *b, uint64_t address, frame_visitor *visit, void *closure);

typedef void code_visitor(uint64_t from, uint64_t to, void *closure);
/* Visits the code of that line of the file `name` or, with `line` 0, of the function `name`. */
void binary_search(struct binary *b, const char *name, unsigned line, code_visitor *visit,
                   void *closure);

/* The symbol of the function around an address, or NULL. */
const char *binary_function_at(const struct binary *b, uint64_t address);

/* The addresses after the jumps that lead from a call to the function that turned up on the stack,
 * innermost first. There are none unless exactly one way leads there. */
struct jumps {
    uint32_t count;
    uint64_t after[3];
};

/* The driver's frames have no names; this callee stands for any of its entries. */
#define ANY_DRIVER_CALL "cu*"

struct jumps binary_jumps(struct binary *b, uint64_t return_address, const char *callee);

#endif
