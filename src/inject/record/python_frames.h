/* The interpreter in this process, and the walk over a thread's frames. All of its memory is read
 * through a memory_reader, so the caller decides what a bad pointer does. Nothing here allocates,
 * counts a reference or calls a function that needs the GIL. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_FRAMES_H
#define WHYWAIT_INJECT_RECORD_PYTHON_FRAMES_H

#include "inject/record/modules.h"
#include "inject/record/peek.h"
#include "inject/record/python_layout.h"

/* Of a deeper stack, the middle is left out. Under a compiler's recursion, the program's own frames
 * are the outermost. */
enum { INNER_FRAMES = 160, OUTER_FRAMES = 64, MAX_PYTHON_FRAMES = INNER_FRAMES + OUTER_FRAMES };

/* Set once, by python_start(). The interpreter's objects are plain addresses to us. */
extern struct interpreter {
    bool is_readable; /* else nothing below may be used */
    struct python_layout layout;
    struct address_range module;
    struct address_range runtime; /* _PyRuntime */
    uint64_t code_type;

    uint64_t (*this_thread_state)(void);
    uint64_t (*main_state)(void);
    int (*is_initialized)(void);
    int (*holds_gil)(void);
} interpreter;

/* Where a frame is in its code. Neither pointer has been checked. */
struct python_place {
    uint64_t code;
    uint64_t instruction; /* as the frame has it */
    uint64_t copy;        /* of the bytecode */
};

struct python_walk {
    size_t count;
    bool is_broken; /* it came to something that is no frame */
    struct python_place places[MAX_PYTHON_FRAMES];
};

/* The id of a place, which it defines on first use. 0 if its code is no code object. */
uint32_t python_place_id(memory_reader *read, const struct python_place *place);

/* An id for a frame that the program does not have, and that stacks leave out. */
#define HIDDEN_FRAME UINT32_MAX

/* For python_walk(), whose outer places form a ring once it has seen more than fit. */
void python_unroll_outer_places(struct python_walk *walk, size_t seen);

/* The rest is inline, since with a plain reader it is on the path of every launch. */

/* 0 if the thread runs no Python. */
static inline uint64_t python_innermost_frame(memory_reader *read, uint64_t state)
{
    const struct python_layout *layout = &interpreter.layout;
    uint64_t frame = read_word(read, state + layout->state_frame);

    if (frame && layout->has_cframe)
        return read_word(read, frame + layout->cframe_frame);
    return frame;
}

static inline __attribute__((always_inline)) bool
python_read_place(memory_reader *read, uint64_t frame, struct python_place *place)
{
    enum { REFERENCE_TAGS = 3 }; /* since 3.14, the low bits of a frame's pointers are flags */
    const struct python_layout *layout = &interpreter.layout;

    place->code = read_word(read, frame + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS;
    place->instruction = read_word(read, frame + layout->frame_instruction);
    if (!layout->code_bytecode)
        place->instruction &= UINT32_MAX;

    uint32_t copy = 0;
    if (layout->frame_copy)
        read(frame + layout->frame_copy, &copy, sizeof copy);
    place->copy = copy;
    return place->code != 0;
}

/* The last bytes of a string, in which the names of generated files differ. */
static inline __attribute__((always_inline)) uint64_t python_string_end(memory_reader *read,
                                                                        uint64_t string)
{
    const struct python_layout *layout = &interpreter.layout;
    uint64_t state = read_word(read, string + layout->string_state) >> layout->string_state_shift;
    if (!(state & STRING_COMPACT))
        return 0;

    uint64_t length = read_word(read, string + layout->string_length);
    return read_word(read, string + layout->ascii_data + length - sizeof(uint64_t));
}

/* Tells code objects apart. A freed one's address is soon reused, and so are those of its parts, as
 * when exec() runs in a loop. Without a version, a little of their contents has to do. The products
 * do not wait for each other, so this takes little longer than the loads. */
static inline __attribute__((always_inline)) uint64_t python_code_key(memory_reader *read,
                                                                      uint64_t code)
{
    const struct python_layout *layout = &interpreter.layout;
    uint32_t number = 0;

    if (layout->code_version) {
        read(code + layout->code_version, &number, sizeof number);
        return code * 0xbf58476d1ce4e5b9u + number * 0xc4ceb9fe1a85ec53u;
    }

    uint64_t file = read_word(read, code + layout->code_file);
    uint64_t lines = read_word(read, code + layout->code_lines);
    read(code + layout->code_first_line, &number, sizeof number);

    /* What follows a short table is not part of it. */
    uint64_t line_bytes = read_word(read, lines + layout->bytes_length);
    uint64_t first_steps = read_word(read, lines + layout->bytes_data);
    if (line_bytes < sizeof first_steps)
        first_steps &= (UINT64_C(1) << 8 * line_bytes) - 1;

    return code * 0xbf58476d1ce4e5b9u + number * 0xc4ceb9fe1a85ec53u +
           read_word(read, code + layout->code_name) * 0xd6e8feb86659fd93u +
           (file + python_string_end(read, file)) * 0x94d049bb133111ebu +
           (lines + first_steps + (line_bytes << 32)) * 0xff51afd7ed558ccdu;
}

/* Lists the places from `frame` outwards. Garbage may form a circle, so the steps are counted. */
static inline __attribute__((always_inline)) void python_walk(memory_reader *read, uint64_t frame,
                                                              struct python_walk *walk)
{
    /* Since 3.12, each call from C into the interpreter pushes a frame that has no Python code. */
    enum { FIRST_SHIM_OWNER = 3, MAX_STEPS = 4096 };
    const struct python_layout *layout = &interpreter.layout;
    size_t count = 0;
    int step = 0;

    for (; frame && step < MAX_STEPS; step++) {
        uint8_t owner = 0;
        if (layout->frame_owner)
            read(frame + layout->frame_owner, &owner, sizeof owner);

        if (owner < FIRST_SHIM_OWNER) {
            size_t index = count;
            if (count >= MAX_PYTHON_FRAMES)
                index = INNER_FRAMES + (count - INNER_FRAMES) % OUTER_FRAMES;

            if (!python_read_place(read, frame, &walk->places[index]))
                break;
            count++;
        }

        uint64_t previous;
        if (!read(frame + layout->frame_previous, &previous, sizeof previous) || previous == frame)
            break;
        frame = previous;
    }

    walk->count = count;
    walk->is_broken = frame && step < MAX_STEPS;
    if (count > MAX_PYTHON_FRAMES)
        python_unroll_outer_places(walk, count);
}

#endif
