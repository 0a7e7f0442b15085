/* Where CPython keeps what a stack needs. Its frames are no public interface, but their layout is
 * fixed within a minor version. A new version takes a new row in python_layout.c, and a place in
 * wire/python_versions.h. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_LAYOUT_H
#define WHYWAIT_INJECT_RECORD_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/python_versions.h"

/* Byte offsets in CPython's structs, on 64-bit Linux. Where a field may be absent, that is 0. */
struct python_layout {
    int minor_version;
    bool is_free_threaded;

    /* PyInterpreterState: */
    uint32_t first_state;
    uint32_t collector, collecting; /* the latter is within the former */
    uint32_t gil_holder;            /* before 3.12, this one is in _PyRuntime */

    /* PyThreadState: */
    uint32_t state_next;
    uint32_t state_thread; /* its pthread_t */
    uint32_t state_frame;  /* frame, cframe or current_frame */
    bool has_cframe;       /* the state points to a _PyCFrame, and that to the frame */
    uint32_t cframe_frame;

    uint32_t frame_code;
    uint32_t frame_previous;
    uint32_t frame_instruction; /* a pointer to it; without code_bytecode, its place as an int */
    uint32_t frame_owner;       /* absent if the interpreter has no shim frames */

    uint32_t code_file;
    uint32_t code_name;
    uint32_t code_lines;
    uint32_t code_first_line;
    uint32_t code_version;  /* a number that no other code object has had; absent before 3.12 */
    uint32_t code_bytecode; /* absent if that is an object of its own */

    /* Absent unless each thread runs its own copy of the bytecode: */
    uint32_t frame_copy;  /* the copy's index */
    uint32_t code_copies; /* a count, and then the pointers */

    uint32_t object_type;
    uint32_t bytes_length, bytes_data;
    uint32_t string_length, string_state;
    uint32_t string_state_shift; /* bits before those for its width */
    uint32_t ascii_data;         /* the size of PyASCIIObject */
};

/* The bits of a string's state, from its width on. */
enum { STRING_WIDTH_MASK = 7, STRING_COMPACT = 1 << 3, STRING_ASCII = 1 << 4 };

/* `version` is what Py_GetVersion() returns, and `runtime` is _PyRuntime. False if we cannot read
 * that interpreter. */
bool python_layout_find(const char *version, const void *runtime, struct python_layout *layout);

#endif
