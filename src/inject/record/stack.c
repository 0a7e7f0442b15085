/* A stack is a row of words: return addresses, then the ids of Python frames, each innermost first.
 */
#include "inject/record/stack.h"

#include "base/hash.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/modules.h"
#include "inject/record/now.h"
#include "inject/record/python.h"
#include "inject/record/unwind.h"

/* Samples fall anywhere, so a long run could fill the table of ids with their stacks, and leave the
 * calls no room. After so many, a sample has a stack only if that is known already. */
enum { MAX_SAMPLED_STACKS = 1 << 17 };

static struct address_range recorder_range;

void stack_start(void)
{
    recorder_range = module_around((void *)stack_start);
    unwind_start();
    python_start();
}

/* The program's stack has one key, by whichever way the recorder has come to take it. */
static uint64_t stack_key(const uint64_t *words, size_t addresses, size_t python_frames)
{
    while (addresses > 0 && range_contains(recorder_range, *words)) {
        words++;
        addresses--;
    }
    return hash_word(fold_words(RECORD_STACK, words, addresses + python_frames), addresses);
}

static uint32_t stack_id(const uint64_t *words, size_t addresses, size_t python_frames)
{
    size_t count = addresses + python_frames;

    bool needs_definition;
    uint32_t id = id_for(stack_key(words, addresses, python_frames), &needs_definition);
    if (!needs_definition)
        return id;

    /* A new stack may lie in a library that was loaded since the last one. */
    modules_record_new();

    struct stack_record stack = {
        .seen_ns = now_ns(),
        .id = id,
        .addresses = (uint16_t)addresses,
        .python_frames = (uint16_t)python_frames,
    };
    id_note_definition(
        id, log_with_tail(RECORD_STACK, &stack, sizeof stack, words, count * sizeof *words));
    return id;
}

/* Python's frames stand for the interpreter's native ones, and for all that called it. One
 * instruction of Python's nearly always reaches one callee by the same way. */
static size_t unwind_to_interpreter(uint64_t *addresses, uint64_t python_frame, uint64_t callee)
{
    size_t count = unwind_here(addresses, hash_word(callee, python_frame), python_owns);

    if (count > 0 && python_owns(addresses[count - 1]))
        count--;
    return count;
}

APART uint32_t stack_of_call(uint64_t callee)
{
    static THREAD_LOCAL uint32_t previous_id; /* in a loop, it predicts the next stack */
    uint64_t words[MAX_NATIVE_FRAMES + MAX_PYTHON_FRAMES];
    uint64_t python_ids[MAX_PYTHON_FRAMES];

    size_t python_frames = python_stack(python_ids);
    size_t addresses;

    if (python_frames > 0) {
        addresses = unwind_to_interpreter(words, python_ids[0], callee);
        memcpy(words + addresses, python_ids, python_frames * sizeof *python_ids);
    } else {
        addresses = unwind_here(words, hash_word(callee, previous_id), NULL);
    }

    previous_id = stack_id(words, addresses, python_frames);
    return previous_id;
}

uint32_t stack_of_sample(const uint64_t *addresses, size_t address_count,
                         const uint64_t *python_ids, size_t python_frames)
{
    static uint32_t new_stacks;
    uint64_t words[MAX_NATIVE_FRAMES + MAX_PYTHON_FRAMES];

    size_t count = 0;
    while (count < address_count && !(python_frames > 0 && python_owns(addresses[count]))) {
        words[count] = addresses[count];
        count++;
    }
    for (size_t i = 0; i < python_frames; i++)
        words[count + i] = python_ids[i];

    if (count + python_frames == 0)
        return 0;
    if (!ids_contain(stack_key(words, count, python_frames))) {
        if (new_stacks == MAX_SAMPLED_STACKS)
            return 0;
        new_stacks++;
    }
    return stack_id(words, count, python_frames);
}

uint32_t stack_of_caller(void *address)
{
    uint64_t word = (uintptr_t)address;

    return stack_id(&word, 1, 0);
}
