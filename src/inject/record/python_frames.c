/* Turns a place into a file, a function and a line. The code object may have been freed, so no
 * value is trusted: a wrong one gives a wrong name at worst. */
#include "inject/record/python_frames.h"

#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/python_lines.h"
#include "inject/record/python_results.h"

/* What PyCompactUnicodeObject adds to PyASCIIObject. Before 3.12 it had one more word. */
enum { COMPACT_HEAD_BYTES = 16, OLD_COMPACT_HEAD_BYTES = 24, FIRST_WITH_SHORT_HEAD = 12 };

enum { MAX_FILE_BYTES = 1024, MAX_FUNCTION_BYTES = 256, MAX_UTF8_BYTES = 4 };

/* No function is so long. A frame that has not begun is one instruction before its first. */
enum { MAX_BYTECODE_BYTES = 1 << 28, INSTRUCTION_BYTES = 2 };

struct interpreter interpreter;

/* Writes a code point as UTF-8, and returns the end. */
static char *put_utf8(char *to, uint32_t point)
{
    /* Python keeps each byte of a path that is no UTF-8 as the surrogate 0xdc00 + byte. */
    bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
    if (point < 0x80 || is_escaped_byte) {
        *to++ = (char)point;
        return to;
    }

    /* The first byte says how many follow, and each of those holds 6 bits. */
    int shift;
    if (point < 0x800) {
        shift = 6;
        *to++ = (char)(0xc0 | point >> shift);
    } else if (point < 0x10000) {
        shift = 12;
        *to++ = (char)(0xe0 | point >> shift);
    } else {
        shift = 18;
        *to++ = (char)(0xf0 | point >> shift);
    }

    while (shift > 0) {
        shift -= 6;
        *to++ = (char)(0x80 | (point >> shift & 0x3f));
    }
    return to;
}

/* A compact string has its code points, of 1, 2 or 4 bytes each, right after its head. Any other
 * reads as empty. */
static void read_string(memory_reader *read, uint64_t string, char *text, size_t capacity)
{
    const struct python_layout *layout = &interpreter.layout;
    uint32_t state = 0;
    read(string + layout->string_state, &state, sizeof state);
    state >>= layout->string_state_shift;

    size_t width = state & STRING_WIDTH_MASK;
    size_t length = 0;
    if ((state & STRING_COMPACT) && width <= sizeof(uint32_t))
        length = read_word(read, string + layout->string_length);

    uint64_t points = string + layout->ascii_data;
    bool has_short_head = layout->minor_version >= FIRST_WITH_SHORT_HEAD;
    if (!(state & STRING_ASCII))
        points += has_short_head ? COMPACT_HEAD_BYTES : OLD_COMPACT_HEAD_BYTES;

    char *to = text;
    const char *limit = text + capacity - 1 - MAX_UTF8_BYTES;
    for (size_t i = 0; i < length && to < limit; i++) {
        uint32_t point = 0;
        if (!read(points + i * width, &point, width))
            break;
        to = put_utf8(to, point);
    }
    *to = '\0';
}

/* How far into its bytecode the frame is, in bytes. */
static int64_t bytecode_offset(memory_reader *read, const struct python_place *place)
{
    enum { LAST_COUNTING_BYTES = 9 };
    const struct python_layout *layout = &interpreter.layout;

    if (layout->minor_version <= LAST_COUNTING_BYTES)
        return (int32_t)place->instruction;
    if (!layout->code_bytecode)
        return (int64_t)(int32_t)place->instruction * INSTRUCTION_BYTES;

    uint64_t bytecode = place->code + layout->code_bytecode;
    if (place->copy) {
        uint64_t copies = read_word(read, place->code + layout->code_copies);
        bytecode = read_word(read, copies + (1 + place->copy) * sizeof(uint64_t));
    }
    return (int64_t)(place->instruction - bytecode);
}

void python_unroll_outer_places(struct python_walk *walk, size_t seen)
{
    struct python_place ring[OUTER_FRAMES];
    struct python_place *outer = walk->places + INNER_FRAMES;
    memcpy(ring, outer, sizeof ring);

    for (size_t i = 0; i < OUTER_FRAMES; i++)
        outer[i] = ring[(seen - INNER_FRAMES + i) % OUTER_FRAMES];
    walk->count = MAX_PYTHON_FRAMES;
}

uint32_t python_place_id(memory_reader *read, const struct python_place *place)
{
    const struct python_layout *layout = &interpreter.layout;
    if (read_word(read, place->code + layout->object_type) != interpreter.code_type)
        return 0;

    uint64_t file = read_word(read, place->code + layout->code_file);
    uint64_t name = read_word(read, place->code + layout->code_name);

    /* Since 3.13, a class that is called often gets a frame between its caller and its __init__.
     * That has "__init__" for both names. */
    if (file == name)
        return HIDDEN_FRAME;

    int64_t offset = bytecode_offset(read, place);
    if (offset < -INSTRUCTION_BYTES || offset > MAX_BYTECODE_BYTES)
        return 0;

    uint64_t key = hash_word(python_code_key(read, place->code), RECORD_PYTHON);

    bool needs_definition;
    uint32_t id = id_for(hash_word(key, (uint64_t)offset), &needs_definition);
    if (!needs_definition)
        return id;

    char file_text[MAX_FILE_BYTES];
    char name_text[MAX_FUNCTION_BYTES];
    read_string(read, file, file_text, sizeof file_text);
    read_string(read, name, name_text, sizeof name_text);

    uint64_t lines = read_word(read, place->code + layout->code_lines);
    int32_t first_line = 0;
    read(place->code + layout->code_first_line, &first_line, sizeof first_line);

    struct python_record record = {
        .id = id,
        .line = python_line(read, layout, lines, first_line, offset),
    };
    unsigned flags = python_drops_result(layout, place->code, offset, place->instruction)
                         ? PYTHON_DROPS_RESULT
                         : 0;
    bool was_logged = log_texts(RECORD_PYTHON, flags, &record, sizeof record, file_text, name_text);
    id_note_definition(id, was_logged);

    /* A stack that uses an undefined id would lack the frame for good. */
    return was_logged ? id : 0;
}
