/* The forms in which PyTorch writes Python frames. Equal frames must come out equal, so whatever
 * differs from call to call, such as an object's address, is left out. */
#include "load/kineto/python.h"

#include <string.h>

#include "base/json_token.h"
#include "base/text.h"

/* What stands between the line and the function in "train.py(12): step". */
#define AFTER_LINE "): "

#define BUILT_IN "<built-in "

/* A longer word in a built-in's name is cut off. */
enum { WORD_BYTES = 128 };

/* The last AFTER_LINE in the text, or NULL. A path may hold brackets too, as "train (2).py" does,
 * so the search starts from the right. */
static const char *find_end_of_line_number(const char *text, const char *end)
{
    const char *at = end;

    for (;;) {
        at = memrchr(text, ')', (size_t)(at - text));
        if (!at)
            return NULL;

        bool has_room = (size_t)(end - at) >= strlen(AFTER_LINE);
        if (has_room && memcmp(at, AFTER_LINE, strlen(AFTER_LINE)) == 0)
            return at;
    }
}

/* Reads "train.py(12): step". False if the text has another form. */
static bool read_source_location(struct trace *t, const char *text, const char *end,
                                 struct frame *frame)
{
    const char *close = find_end_of_line_number(text, end);
    if (!close)
        return false;
    const char *open = memrchr(text, '(', (size_t)(close - text));
    if (!open)
        return false;

    struct json_token digits = {.text = open + 1, .length = (size_t)(close - open - 1)};
    int64_t line;
    if (!json_token_number(digits, 0, &line))
        return false;

    const char *function = close + strlen(AFTER_LINE);
    frame->file = names_add_n(&t->names, text, (size_t)(open - text));
    frame->line = (uint32_t)max64(line, 0);
    frame->function = names_add_n(&t->names, function, (size_t)(end - function));
    return true;
}

/* Python shows the function of a C module as a method of some helper object, whose type would mean
 * nothing to the user. */
static bool is_helper_type(const char *type)
{
    return strcmp(type, "type") == 0 || contains_any(type, LIST("PyCapsule", "pybind11"));
}

/* Copies the word at `at`, which a space or `>` ends, and returns the place after that. */
static const char *take_word(const char *at, const char *end, char word[WORD_BYTES])
{
    size_t length = 0;

    for (; at < end && *at != ' ' && *at != '>'; at++)
        if (length < WORD_BYTES - 1)
            word[length++] = *at;

    word[length] = '\0';
    return at < end ? at + 1 : end;
}

/* "<built-in method item of Tensor object at 0x7f00aa>" gives Tensor.item, and
 * "<built-in function run>" gives run. */
static uint32_t built_in_name(struct trace *t, const char *text, size_t length)
{
    enum { OPENING, KIND, FUNCTION, OF, TYPE, WORD_COUNT };
    char words[WORD_COUNT][WORD_BYTES];
    const char *at = text;

    for (int i = 0; i < WORD_COUNT; i++)
        at = take_word(at, text + length, words[i]);

    if (!words[FUNCTION][0])
        return names_add_n(&t->names, text, length);
    if (strcmp(words[OF], "of") != 0 || !words[TYPE][0] || is_helper_type(words[TYPE]))
        return trace_name(t, words[FUNCTION]);

    char method[2 * WORD_BYTES];
    stpcpy(stpcpy(stpcpy(method, words[TYPE]), "."), words[FUNCTION]);
    return trace_name(t, method);
}

struct frame kineto_python_frame(struct trace *t, const char *text, size_t length)
{
    struct frame frame = {.kind = FRAME_PYTHON};

    if (starts_with(text, BUILT_IN))
        frame.function = built_in_name(t, text, length);
    else if (!read_source_location(t, text, text + length, &frame))
        frame.function = names_add_n(&t->names, text, length);
    return frame;
}

/* How the names of the built-ins that block go on after "<built-in ". */
static const struct {
    enum host_state state;
    const char *const *names;
} blocking_built_ins[] = {
    {HOST_SLEEPING, LIST("function sleep>")},
    {HOST_LOCK, LIST("method acquire of _thread.", "method __enter__ of _thread.",
                     "method _acquire_restore of _thread.", "method join of _thread.",
                     "method get of _queue.")},
    {HOST_POLL, LIST("method poll of select.", "function select>", "function waitpid>",
                     "method acquire of _multiprocessing.", "method recv of ",
                     "method recv_into of ", "method recvmsg of ", "method _accept of ",
                     "method connect of socket ", "method read of _ssl.")},
    {HOST_IO,
     LIST("function read>", "function write>", "function open>", "function stat>",
          "function listdir>", "function fsync>", "method read of _io.Buffered",
          "method readinto of _io.Buffered", "method readline of _io.Buffered",
          "method write of _io.Buffered", "method read of _io.Text", "method readline of _io.Text",
          "method read of _io.FileIO", "method flush of _io.")},
};

enum host_state kineto_python_state(const char *name)
{
    if (!starts_with(name, BUILT_IN) || strstr(name, " of Tensor "))
        return HOST_RUNNING;

    for (size_t i = 0; i < COUNT_OF(blocking_built_ins); i++)
        if (starts_with_any(name + strlen(BUILT_IN), blocking_built_ins[i].names))
            return blocking_built_ins[i].state;
    return HOST_RUNNING;
}

/* Goes from right to left, since each frame needs its caller to exist. */
uint32_t kineto_python_stack(struct trace *t, const char *text, size_t length)
{
    const char *end = text + length;
    uint32_t stack = 0;

    while (end > text) {
        if (end[-1] == ';') {
            end--;
            continue;
        }

        const char *separator = memrchr(text, ';', (size_t)(end - text));
        const char *start = separator ? separator + 1 : text;

        struct frame frame = kineto_python_frame(t, start, (size_t)(end - start));
        frame.outer = stack;
        stack = trace_frame(t, frame);
        end = start;
    }
    return stack;
}
