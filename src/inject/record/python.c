/* Reads Python frames without the GIL. That is sound because a thread reads only its own frames,
 * which cannot change while it is in a C call, and what they point to, which is immutable. Nothing
 * here allocates, counts a reference or calls a function that needs the GIL. */
#include "inject/record/python.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/modules.h"

/* Offsets in CPython's structs on 64-bit Linux. They are fixed within a minor version. */
static const struct layout {
    int minor;
    int state_frame;  /* PyThreadState: frame, cframe or current_frame */
    int cframe_frame; /* _PyCFrame.current_frame, or -1 if there is no such step */
    int frame_code, frame_outer;
    int frame_at;    /* a pointer to the instruction; in 3.10 its number, an int */
    int frame_owner; /* or -1 if there are no shim frames */
    int code_file, code_name;
    int code_bytecode;            /* or -1 in 3.10 */
    int ascii_data, compact_data; /* the sizes of PyASCIIObject and PyCompactUnicodeObject */
} layouts[] = {
    {10, 24, -1, 32, 24, 96, -1, 104, 112, -1, 48, 72},
    {11, 56, 8, 32, 48, 56, -1, 112, 128, 184, 48, 72},
    {12, 56, 0, 0, 8, 56, 70, 112, 128, 192, 40, 56},
    {13, 72, -1, 0, 8, 56, 70, 112, 128, 200, 40, 56},
};
enum { OBJECT_TYPE = 8, STRING_LENGTH = 16, STRING_STATE = 32, OWNED_BY_C_STACK = 3 };

static const struct layout *layout;
static struct extent interpreter;
static struct {
    const char *(*version)(void);
    const char *(*this_thread)(void);
    int (*is_initialized)(void);
    int (*line_at)(const void *code, int byte);
    const char *code_type;
} py;

static const struct layout *layout_for(const char *version)
{
    if (strncmp(version, "3.", 2) != 0 || strstr(version, "free-threading") ||
        strstr(version, "PyPy"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == strtol(version + 2, NULL, 10))
            return &layouts[i];
    return NULL;
}

void python_start(void)
{
    if (!guest_bind(RTLD_DEFAULT, "Py_GetVersion", &py.version))
        return;
    const char *version = py.version();
    if (guest_bind(RTLD_DEFAULT, "PyGILState_GetThisThreadState", &py.this_thread) &&
        guest_bind(RTLD_DEFAULT, "Py_IsInitialized", &py.is_initialized) &&
        guest_bind(RTLD_DEFAULT, "PyCode_Addr2Line", &py.line_at) &&
        guest_bind(RTLD_DEFAULT, "PyCode_Type", &py.code_type))
        layout = layout_for(version);
    if (layout)
        interpreter = module_around(py.code_type);
    else
        log_notice(0,
                   "whywait reads the frames of CPython 3.10 to 3.13 with the GIL, not of this "
                   "Python %.*s, so it shows native frames only",
                   (int)strcspn(version, " "), version);
}

bool python_owns(uint64_t address)
{
    return extent_holds(interpreter, address);
}

static const char *pointer_at(const char *object, int offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static char *encode(char *to, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (point >= 0xdc80 && point <= 0xdcff) { /* a byte of a path that was no UTF-8 */
        *to = (char)point;
        return to + 1;
    }
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(leads[more] | point >> (6 * more));
    while (more--)
        *to++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
    return to;
}

static void read_string(const char *string, char *text, size_t room)
{
    unsigned state = (unsigned char)string[STRING_STATE], width = state >> 2 & 7;
    bool compact = state & 0x20, ascii = state & 0x40;
    const char *data = string + (ascii ? layout->ascii_data : layout->compact_data);
    int64_t length;
    memcpy(&length, string + STRING_LENGTH, sizeof length);
    char *to = text;
    for (int64_t i = 0; compact && width <= 4 && i < length && to + 5 < text + room; i++) {
        uint32_t point = 0;
        memcpy(&point, data + i * width, width);
        to = encode(to, point);
    }
    *to = '\0';
}

static int byte_in_code(const char *frame, const char *code)
{
    if (layout->code_bytecode >= 0)
        return (int)(pointer_at(frame, layout->frame_at) - (code + layout->code_bytecode));
    int instruction;
    memcpy(&instruction, frame + layout->frame_at, sizeof instruction);
    return instruction * 2;
}

static uint32_t frame_id(const char *frame, const char *code)
{
    const char *file = pointer_at(code, layout->code_file);
    const char *name = pointer_at(code, layout->code_name);
    int byte = byte_in_code(frame, code);
    /* The names are part of the key because a freed code object's address is soon reused. */
    uint64_t key = hash_word((uintptr_t)code << 16, (uintptr_t)file + (uintptr_t)name * 31);
    bool is_new;
    uint32_t id = log_id(hash_word(key, (uint64_t)byte), &is_new);
    if (is_new) {
        char file_text[1024], name_text[256];
        int line = py.line_at(code, byte);
        struct python_record record = {id, line > 0 ? (uint32_t)line : 0};
        read_string(file, file_text, sizeof file_text);
        read_string(name, name_text, sizeof name_text);
        log_defined(id, log_texts(RECORD_PYTHON, 0, &record, sizeof record, file_text, name_text));
    }
    return id;
}

size_t python_stack(uint64_t *ids, size_t most)
{
    /* Py_IsInitialized() turns false before finalisation frees the states of other threads. */
    const char *state = layout && py.is_initialized() ? py.this_thread() : NULL;
    const char *frame = state ? pointer_at(state, layout->state_frame) : NULL;
    if (frame && layout->cframe_frame >= 0)
        frame = pointer_at(frame, layout->cframe_frame);
    size_t count = 0;
    for (; frame && count < most; frame = pointer_at(frame, layout->frame_outer)) {
        if (layout->frame_owner >= 0 && frame[layout->frame_owner] == OWNED_BY_C_STACK)
            continue;
        const char *code = pointer_at(frame, layout->frame_code);
        if (!code || pointer_at(code, OBJECT_TYPE) != py.code_type)
            break;
        ids[count++] = frame_id(frame, code);
    }
    return count;
}
