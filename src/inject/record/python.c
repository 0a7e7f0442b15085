/* Reads Python frames without the GIL. That is sound because a thread reads only its own frames,
 * which cannot change while it is in a C call, and what they point to, which is immutable. Nothing
 * here allocates, counts a reference or calls a function that needs the GIL. */
#include "inject/record/python.h"

#include <dlfcn.h>

#include "base/hash.h"
#include "inject/common/guest.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/modules.h"
#include "inject/record/python_layout.h"

/* What is the same in all versions. First offsets, then the bits of a string's state. */
enum { OBJECT_TYPE = 8, STRING_LENGTH = 16, STRING_STATE = 32 };
enum { STRING_WIDTH_SHIFT = 2, STRING_WIDTH_MASK = 7, STRING_COMPACT = 0x20, STRING_ASCII = 0x40 };
enum { FRAME_OWNED_BY_CSTACK = 3, INSTRUCTION_BYTES = 2 };

enum { MAX_FILE_BYTES = 1024, MAX_FUNCTION_BYTES = 256, MAX_UTF8_BYTES = 4 };

static const struct python_layout *layout; /* NULL unless we can read frames */
static struct address_range interpreter;

/* Its objects are plain bytes to us. */
static struct {
    const char *(*get_version)(void);
    const char *(*this_thread_state)(void);
    int (*is_initialized)(void);
    int (*line_at)(const void *code, int byte_offset);
    const char *code_type;
} python;

static bool bind_interpreter(void)
{
    return guest_bind(RTLD_DEFAULT, "PyGILState_GetThisThreadState", &python.this_thread_state) &&
           guest_bind(RTLD_DEFAULT, "Py_IsInitialized", &python.is_initialized) &&
           guest_bind(RTLD_DEFAULT, "PyCode_Addr2Line", &python.line_at) &&
           guest_bind(RTLD_DEFAULT, "PyCode_Type", &python.code_type);
}

void python_start(void)
{
    if (!guest_bind(RTLD_DEFAULT, "Py_GetVersion", &python.get_version))
        return;

    const char *version = python.get_version();
    if (bind_interpreter())
        layout = python_layout_for(version);

    if (!layout) {
        log_notice(0,
                   "whywait reads the frames of CPython " PYTHON_VERSIONS " with the GIL, not of "
                   "this Python %.*s, so it shows native frames only",
                   (int)strcspn(version, " "), version);
        return;
    }
    interpreter = module_around(python.code_type);
}

bool python_owns(uint64_t address)
{
    return range_contains(interpreter, address);
}

static const char *pointer_at(const char *object, int offset)
{
    const char *pointer;

    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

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
static void read_string(const char *string, char *text, size_t capacity)
{
    unsigned state = (unsigned char)string[STRING_STATE];
    size_t width = state >> STRING_WIDTH_SHIFT & STRING_WIDTH_MASK;

    size_t length = 0;
    if ((state & STRING_COMPACT) && width <= sizeof(uint32_t))
        memcpy(&length, string + STRING_LENGTH, sizeof length);

    const char *points = string + layout->compact_data;
    if (state & STRING_ASCII)
        points = string + layout->ascii_data;

    char *to = text;
    const char *limit = text + capacity - 1 - MAX_UTF8_BYTES;
    for (size_t i = 0; i < length && to < limit; i++) {
        uint32_t point = 0;
        memcpy(&point, points + i * width, width);
        to = put_utf8(to, point);
    }
    *to = '\0';
}

/* How far into its bytecode the frame is, in bytes. */
static int bytecode_offset(const char *frame, const char *code)
{
    if (layout->code_bytecode != NO_FIELD)
        return (int)(pointer_at(frame, layout->frame_instruction) - (code + layout->code_bytecode));

    int instruction;
    memcpy(&instruction, frame + layout->frame_instruction, sizeof instruction);
    return instruction * INSTRUCTION_BYTES;
}

static void define_frame(uint32_t id, const char *code, int offset)
{
    struct python_record record = {.id = id};
    int line = python.line_at(code, offset);
    if (line > 0)
        record.line = (uint32_t)line;

    char file[MAX_FILE_BYTES];
    char function[MAX_FUNCTION_BYTES];
    read_string(pointer_at(code, layout->code_file), file, sizeof file);
    read_string(pointer_at(code, layout->code_name), function, sizeof function);

    id_note_definition(id, log_texts(RECORD_PYTHON, 0, &record, sizeof record, file, function));
}

static uint32_t frame_id(const char *frame, const char *code)
{
    int offset = bytecode_offset(frame, code);

    /* The names are part of the key, because a freed code object's address is soon reused. */
    uintptr_t file = (uintptr_t)pointer_at(code, layout->code_file);
    uintptr_t name = (uintptr_t)pointer_at(code, layout->code_name);
    uint64_t code_key = hash_word((uintptr_t)code << 16, file + name * 31);

    bool needs_definition;
    uint32_t id = id_for(hash_word(code_key, (uint64_t)offset), &needs_definition);
    if (needs_definition)
        define_frame(id, code, offset);
    return id;
}

/* NULL if this thread runs no Python. */
static const char *innermost_frame(void)
{
    /* Py_IsInitialized() turns false before finalisation frees the states of other threads. */
    if (!layout || !python.is_initialized())
        return NULL;

    const char *state = python.this_thread_state();
    if (!state)
        return NULL;

    const char *frame = pointer_at(state, layout->state_frame);
    if (frame && layout->cframe_frame != NO_FIELD)
        return pointer_at(frame, layout->cframe_frame);
    return frame;
}

/* Since 3.12, each call from C into the interpreter pushes a frame that has no Python code. */
static bool is_shim(const char *frame)
{
    return layout->frame_owner != NO_FIELD && frame[layout->frame_owner] == FRAME_OWNED_BY_CSTACK;
}

size_t python_stack(uint64_t *ids, size_t capacity)
{
    const char *frame = innermost_frame();
    size_t count = 0;

    while (frame && count < capacity) {
        if (!is_shim(frame)) {
            const char *code = pointer_at(frame, layout->frame_code);
            if (!code || pointer_at(code, OBJECT_TYPE) != python.code_type)
                break;

            ids[count++] = frame_id(frame, code);
        }
        frame = pointer_at(frame, layout->frame_previous);
    }
    return count;
}
