/* One row for each minor version of CPython 3. From 3.13 on, the interpreter publishes its offsets
 * at the start of _PyRuntime, since they vary with how it was built. The order in which it lists
 * them still changes with each version, so there a row says which word holds which offset. */
#include "inject/record/python_layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* What is the same from 3.9 to 3.12. */
#define COMMON_OFFSETS                                                                            \
    .state_next = 8, .object_type = 8, .bytes_length = 16, .bytes_data = 32, .string_length = 16, \
    .string_state = 32, .string_state_shift = 2

/* clang-format off */
static const struct python_layout offsets[] = {
    {.minor_version = 9, COMMON_OFFSETS,
     .first_state = 8, .collecting = 816, .gil_holder = 360,
     .state_frame = 24, .state_thread = 176,
     .frame_code = 32, .frame_previous = 24, .frame_instruction = 104,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
     .ascii_data = 48},

    {.minor_version = 10, COMMON_OFFSETS,
     .first_state = 8, .collecting = 816, .gil_holder = 360,
     .state_frame = 24, .state_thread = 176,
     .frame_code = 32, .frame_previous = 24, .frame_instruction = 96,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
     .ascii_data = 48},

    {.minor_version = 11, COMMON_OFFSETS,
     .first_state = 16, .collecting = 848, .gil_holder = 368,
     .state_frame = 56, .state_thread = 152, .has_cframe = true, .cframe_frame = 8,
     .frame_code = 32, .frame_previous = 48, .frame_instruction = 56,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72,
     .code_bytecode = 184, .ascii_data = 48},

    {.minor_version = 12, COMMON_OFFSETS,
     .first_state = 72, .collecting = 312, .gil_holder = 1048,
     .state_frame = 56, .state_thread = 136, .has_cframe = true, .cframe_frame = 0,
     .frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68,
     .code_version = 92, .code_bytecode = 192, .ascii_data = 40},
};

/* Not offsets, but the numbers of the 64-bit words of _Py_DebugOffsets that hold them. */
static const struct python_layout published_at[] = {
    {.minor_version = 13,
     .first_state = 9, .collector = 10, .gil_holder = 18, .collecting = 72,
     .state_next = 21, .state_frame = 23, .state_thread = 24,
     .frame_previous = 29, .frame_code = 30, .frame_instruction = 31, .frame_owner = 33,
     .code_file = 35, .code_name = 37, .code_lines = 38, .code_first_line = 39, .code_bytecode = 43,
     .object_type = 45, .bytes_length = 65, .bytes_data = 66,
     .string_state = 68, .string_length = 69, .ascii_data = 70},

    {.minor_version = 14,
     .first_state = 9, .collector = 11, .gil_holder = 19, .collecting = 82,
     .state_next = 24, .state_frame = 26, .state_thread = 27,
     .frame_previous = 32, .frame_code = 33, .frame_instruction = 34, .frame_owner = 36,
     .code_file = 40, .code_name = 42, .code_lines = 43, .code_first_line = 44, .code_bytecode = 48,
     .frame_copy = 38, .code_copies = 49,
     .object_type = 51, .bytes_length = 75, .bytes_data = 76,
     .string_state = 78, .string_length = 79, .ascii_data = 80},

    {.minor_version = 15,
     .first_state = 9, .collector = 11, .gil_holder = 19, .collecting = 95,
     .state_next = 24, .state_frame = 26, .state_thread = 30,
     .frame_previous = 40, .frame_code = 41, .frame_instruction = 42, .frame_owner = 44,
     .code_file = 48, .code_name = 50, .code_lines = 51, .code_first_line = 52, .code_bytecode = 56,
     .frame_copy = 46, .code_copies = 57,
     .object_type = 59, .bytes_length = 87, .bytes_data = 88,
     .string_state = 90, .string_length = 91, .ascii_data = 92},
};
/* clang-format on */

/* _Py_DebugOffsets begins with these words. */
enum { WORD_COOKIE, WORD_VERSION, WORD_FREE_THREADED };
#define COOKIE "xdebugpy"

/* In PY_VERSION_HEX. Until the first release candidate, the order of the words may still change. */
enum { RELEASE_LEVEL_MASK = 0xf0, RELEASE_CANDIDATE = 0xc0 };

/* Without the GIL, from 3.14 on, the bits that say whether a string is interned are a byte. */
enum { INTERNED_BITS = 2, INTERNED_BITS_WITHOUT_GIL = 8, FIRST_WITH_COPIES = 14 };

/* This offset is not published. Five counts lie between the two fields. */
enum { VERSION_AFTER_FIRST_LINE = 6 * sizeof(int32_t) };

static bool read_published(const uint64_t *words, const struct python_layout *at,
                           struct python_layout *layout)
{
    if (memcmp(&words[WORD_COOKIE], COOKIE, strlen(COOKIE)) != 0 ||
        (words[WORD_VERSION] & RELEASE_LEVEL_MASK) < RELEASE_CANDIDATE)
        return false;

#define PUBLISHED(field) .field = (uint32_t)words[at->field]
    *layout = (struct python_layout){
        .minor_version = at->minor_version,
        .is_free_threaded = words[WORD_FREE_THREADED],
        .string_state_shift = INTERNED_BITS,
        PUBLISHED(first_state),
        PUBLISHED(collector),
        PUBLISHED(collecting),
        PUBLISHED(gil_holder),
        PUBLISHED(state_next),
        PUBLISHED(state_thread),
        PUBLISHED(state_frame),
        PUBLISHED(frame_code),
        PUBLISHED(frame_previous),
        PUBLISHED(frame_instruction),
        PUBLISHED(frame_owner),
        PUBLISHED(code_file),
        PUBLISHED(code_name),
        PUBLISHED(code_lines),
        PUBLISHED(code_first_line),
        PUBLISHED(code_bytecode),
        PUBLISHED(object_type),
        PUBLISHED(bytes_length),
        PUBLISHED(bytes_data),
        PUBLISHED(string_length),
        PUBLISHED(string_state),
        PUBLISHED(ascii_data),
    };
#undef PUBLISHED

    layout->code_version = layout->code_first_line + VERSION_AFTER_FIRST_LINE;

    if (layout->is_free_threaded && layout->minor_version >= FIRST_WITH_COPIES) {
        layout->frame_copy = (uint32_t)words[at->frame_copy];
        layout->code_copies = (uint32_t)words[at->code_copies];
        layout->string_state_shift = INTERNED_BITS_WITHOUT_GIL;
    }
    return true;
}

bool python_layout_find(const char *version, const void *runtime, struct python_layout *layout)
{
    static const char major[] = "3.";

    if (strncmp(version, major, strlen(major)) != 0 || strstr(version, "PyPy"))
        return false;
    long minor_version = strtol(version + strlen(major), NULL, 10);

    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        if (offsets[i].minor_version == minor_version) {
            *layout = offsets[i];
            return true;
        }
    }

    for (size_t i = 0; i < COUNT_OF(published_at); i++) {
        if (published_at[i].minor_version == minor_version)
            return read_published(runtime, &published_at[i], layout);
    }
    return false;
}
