/* Walks over the stacks, and asks symbols/tail_calls.h about each pair of neighbouring frames.
 * Many stacks share a pair, so the answers are cached. */
#include "load/wwt/tail_calls.h"

#include <stdlib.h>

#include "base/hash.h"
#include "load/wwt/append.h"
#include "symbols/tail_calls.h"

/* A stack that would grow beyond this stays as it is, so that its record is sure to fit. */
enum { MAX_STACK_BYTES = RECORD_MAX_BYTES / 2 };

typedef VEC(uint64_t) word_array;

struct restorer {
    struct recording *recording;
    struct binary *const *binaries;
    VEC(struct tail_calls) answers;
    struct map answer_of; /* by pair of places */
};

/* The symbol of the function at a place, or NULL if it is unknown. */
static const char *callee_at(const struct restorer *s, struct place place)
{
    if (s->binaries[place.module])
        return binary_symbol_at(s->binaries[place.module], place.offset);
    if (s->recording->modules.at[place.module].is_tool)
        return ANY_DRIVER_CALL;
    return NULL;
}

static struct tail_calls tail_calls_between(struct restorer *s, struct place inner,
                                            struct place outer)
{
    struct tail_calls found = {0};
    if (inner.module == NONE || outer.module == NONE || !s->binaries[outer.module])
        return found;

    uint64_t pair = hash_word(place_key(inner), place_key(outer));
    uint32_t answer = map_get(&s->answer_of, pair);
    if (answer != NONE)
        return s->answers.at[answer];

    const char *callee = callee_at(s, inner);
    uint64_t return_address = outer.offset + 1;
    if (callee)
        found = find_tail_calls(s->binaries[outer.module], return_address, callee);

    map_set(&s->answer_of, pair, VEC_PUSH(&s->answers, found));
    return found;
}

/* The stack's return addresses, with the missing ones in between. */
static word_array restored_addresses(struct restorer *s, const struct raw_stack *stack)
{
    const struct recording *r = s->recording;
    word_array addresses = {0};
    struct place inner = {.module = NONE};

    for (uint32_t i = 0; i < stack->head.addresses; i++) {
        struct place outer = recording_place(r, stack, i);
        struct tail_calls missing = tail_calls_between(s, inner, outer);

        for (uint32_t j = 0; j < missing.count; j++) {
            uint64_t bias = r->modules.at[outer.module].mapping.bias;
            VEC_PUSH(&addresses, missing.return_addresses[j] + bias);
        }

        VEC_PUSH(&addresses, r->stack_words.at[stack->first_word + i]);
        inner = outer;
    }
    return addresses;
}

/* Adds a copy of the stack that has these addresses, and the same Python frames. */
static void replace_stack(struct recording *r, struct raw_stack stack, const word_array *addresses)
{
    const uint64_t *python = &r->stack_words.at[stack.first_word + stack.head.addresses];
    size_t python_bytes = stack.head.python_frames * sizeof *python;
    size_t address_bytes = addresses->count * sizeof *addresses->at;

    size_t bytes = sizeof stack.head + address_bytes + python_bytes;
    if (bytes >= MAX_STACK_BYTES)
        return;

    char body[MAX_STACK_BYTES];
    stack.head.addresses = (uint16_t)addresses->count;
    char *end = mempcpy(body, &stack.head, sizeof stack.head);
    end = mempcpy(end, addresses->at, address_bytes);
    memcpy(end, python, python_bytes);

    recording_add(r,
                  (struct new_record){.kind = RECORD_STACK, .fields = body, .field_bytes = bytes});
}

void restore_tail_calls(struct recording *r, struct binary *const *binaries)
{
    struct restorer s = {.recording = r, .binaries = binaries};

    /* The replacements are added to the same array, and need no second look. */
    uint32_t recorded = r->stacks.count;

    for (uint32_t i = 0; i < recorded; i++) {
        struct raw_stack stack = r->stacks.at[i];
        word_array addresses = restored_addresses(&s, &stack);

        if (addresses.count > stack.head.addresses)
            replace_stack(r, stack, &addresses);
        free(addresses.at);
    }

    map_free(&s.answer_of);
    free(s.answers.at);
}
