/* Where CPython keeps what a stack needs. Its frames are no public interface, but their layout is
 * fixed within a minor version. A new version takes a new row in python_layout.c. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_LAYOUT_H
#define WHYWAIT_INJECT_RECORD_PYTHON_LAYOUT_H

enum { NO_FIELD = -1 };

/* Byte offsets in CPython's structs, on 64-bit Linux. */
struct python_layout {
    int minor_version;

    int state_frame;  /* PyThreadState: frame, cframe or current_frame */
    int cframe_frame; /* _PyCFrame.current_frame, or NO_FIELD if the state points to the frame */

    int frame_code;
    int frame_previous;
    int frame_instruction; /* a pointer to it; without code_bytecode, its number as an int */
    int frame_owner;       /* or NO_FIELD if the interpreter has no shim frames */

    int code_file;
    int code_name;
    int code_bytecode; /* or NO_FIELD if that is an object of its own */

    int ascii_data;   /* the size of PyASCIIObject */
    int compact_data; /* the size of PyCompactUnicodeObject */
};

/* The versions that have a row, for messages. */
#define PYTHON_VERSIONS "3.10 to 3.13"

/* `version` is what Py_GetVersion() returns. NULL if we cannot read that interpreter. */
const struct python_layout *python_layout_for(const char *version);

#endif
