/* Joins native and Python frames, and writes each distinct stack once. */
#include "inject/record/stack.h"

#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/modules.h"
#include "inject/record/python.h"
#include "inject/record/unwind.h"

enum { MAX_PYTHON_FRAMES = 160 };

void stack_start(void)
{
    unwind_start();
    python_start();
}

static uint32_t stack_id(const uint64_t *words, size_t addresses, size_t python_frames)
{
    size_t count = addresses + python_frames;
    uint64_t key = RECORD_STACK;
    for (size_t i = 0; i < count; i++) /* cheaper than hash_word(), and this is every launch */
        key = ((key << 23 | key >> 41) ^ words[i]) * 0x9e3779b97f4a7c15u;
    bool is_new;
    uint32_t id = log_id(hash_word(key, addresses), &is_new);
    if (is_new) {
        modules_record_new();
        struct stack_record stack = {now_ns(), id, (uint16_t)addresses, (uint16_t)python_frames};
        log_defined(
            id, log_record(RECORD_STACK, 0, &stack, sizeof stack, words, count * sizeof *words));
    }
    return id;
}

uint32_t stack_here(void)
{
    static THREAD_LOCAL uint32_t last; /* in a loop, it foretells the next */
    uint64_t words[MAX_ADDRESSES + MAX_PYTHON_FRAMES], python[MAX_PYTHON_FRAMES];
    size_t python_frames = python_stack(python, MAX_PYTHON_FRAMES);
    size_t unwound = unwind_here(words, last);
    size_t addresses = 0; /* Python's frames stand for the interpreter's and all beyond */
    while (addresses < unwound && !(python_frames && python_owns(words[addresses])))
        addresses++;
    memcpy(words + addresses, python, python_frames * sizeof *python);
    last = stack_id(words, addresses, python_frames);
    return last;
}

uint32_t stack_of_caller(void *address)
{
    return stack_id(&(uint64_t){(uintptr_t)address}, 1, 0);
}
