/* The interpreter in this process, and the walk over a thread's frames. All of its memory is read
 * through a memory_reader, so the caller decides what a bad pointer does. Nothing here allocates,
 * counts a reference or calls a function that needs the GIL. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_FRAMES_H
#define WHYWAIT_INJECT_RECORD_PYTHON_FRAMES_H

#include "inject/record/modules.h"
#include "inject/record/peek.h"
#include "inject/record/python_layout.h"

enum { MAX_PYTHON_FRAMES = 160 };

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
    uint32_t copy;        /* of the bytecode */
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

    place->copy = 0;
    if (layout->frame_copy)
        read(frame + layout->frame_copy, &place->copy, sizeof place->copy);
    return place->code != 0;
}

/* Lists the places from `frame` outwards. Garbage may form a circle, so the steps are counted. */
static inline __attribute__((always_inline)) void python_walk(memory_reader *read, uint64_t frame,
                                                              struct python_walk *walk)
{
    /* Since 3.12, each call from C into the interpreter pushes a frame that has no Python code. */
    enum { FIRST_SHIM_OWNER = 3, MAX_STEPS = 3 * MAX_PYTHON_FRAMES };
    const struct python_layout *layout = &interpreter.layout;
    size_t count = 0;

    for (int step = 0; frame && count < MAX_PYTHON_FRAMES && step < MAX_STEPS; step++) {
        uint8_t owner = 0;
        if (layout->frame_owner)
            read(frame + layout->frame_owner, &owner, sizeof owner);

        if (owner < FIRST_SHIM_OWNER) {
            if (!python_read_place(read, frame, &walk->places[count]))
                break;
            count++;
        }

        uint64_t previous;
        if (!read(frame + layout->frame_previous, &previous, sizeof previous) || previous == frame)
            break;
        frame = previous;
    }

    walk->count = count;
    walk->is_broken = frame && count < MAX_PYTHON_FRAMES;
}

#endif
