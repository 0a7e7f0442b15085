/* The forms in which PyTorch writes Python frames. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "load/kineto/kineto.h"

/* "train.py(12): step". The path may hold brackets too, so this looks from the right. */
static bool read_located(struct trace *t, const char *text, const char *end, struct frame *frame)
{
    const char *close = end;
    do
        close = memrchr(text, ')', (size_t)(close - text));
    while (close && (end - close < 3 || close[1] != ':' || close[2] != ' '));
    const char *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    int64_t line;
    if (!open ||
        !json_token_number((struct json_token){open + 1, (size_t)(close - open - 1)}, 0, &line))
        return false;
    frame->file = names_add_n(&t->names, text, (size_t)(open - text));
    frame->line = (uint32_t)max64(line, 0);
    frame->function = names_add_n(&t->names, close + 3, (size_t)(end - close - 3));
    return true;
}

/* "<built-in method item of Tensor object at 0x7f...>" is Tensor.item. The address must go, or
 * equal stacks would differ. Functions of C modules pass for methods of a helper object. */
static uint32_t built_in_name(struct trace *t, const char *text, size_t length)
{
    char whole[512], name[128], owner[128], dotted[sizeof name + sizeof owner];
    snprintf(whole, sizeof whole, "%.*s", (int)length, text);
    int found = sscanf(whole, "<built-in %*s %127[^ >] of %127s", name, owner);
    if (found < 1)
        return names_add_n(&t->names, text, length);
    if (found == 1 || strcmp(owner, "type") == 0 ||
        contains_any(owner, LIST("PyCapsule", "pybind11")))
        return trace_name(t, name);
    snprintf(dotted, sizeof dotted, "%s.%s", owner, name);
    return trace_name(t, dotted);
}

struct frame python_frame(struct trace *t, const char *text, size_t length)
{
    struct frame frame = {.kind = FRAME_PYTHON};
    if (starts_with(text, "<built-in "))
        frame.function = built_in_name(t, text, length);
    else if (!read_located(t, text, text + length, &frame))
        frame.function = names_add_n(&t->names, text, length);
    return frame;
}

/* Frames are separated by semicolons, innermost first. */
uint32_t python_stack(struct trace *t, const char *text, size_t length)
{
    uint32_t stack = 0;
    for (const char *end = text + length; end > text;) {
        const char *separator = memrchr(text, ';', (size_t)(end - text));
        const char *start = separator ? separator + 1 : text;
        if (start < end) {
            struct frame frame = python_frame(t, start, (size_t)(end - start));
            frame.outer = stack;
            stack = trace_frame(t, frame);
        }
        end = separator ? separator : text;
    }
    return stack;
}
