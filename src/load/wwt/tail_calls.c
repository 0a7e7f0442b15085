/* A function that ends in cudaFree(p) jumps there and is on no stack, so its caller would get the
 * blame. Optimising compilers describe each call and each such jump in DWARF. */
#include "load/wwt/tail_calls.h"

#include <stdlib.h>

#include "base/hash.h"

struct restorer {
    struct recording *r;
    struct binary *const *binaries;
    struct map known; /* by pair of places: its index in `answers` */
    VEC(struct jumps) answers;
};

static const struct jumps *jumps_between(struct restorer *s, struct place inner, struct place outer)
{
    uint64_t key = hash_word(place_key(inner), place_key(outer));
    uint32_t index = map_get(&s->known, key);
    if (index == NONE) {
        struct jumps jumps = {0};
        const struct binary *b = s->binaries[inner.module];
        const char *callee = b ? binary_function_at(b, inner.offset)
                             : s->r->modules.at[inner.module].is_tool ? ANY_DRIVER_CALL
                                                                      : NULL;
        if (callee)
            jumps = binary_jumps(s->binaries[outer.module], outer.offset + 1, callee);
        map_set(&s->known, key, index = VEC_PUSH(&s->answers, jumps));
    }
    return &s->answers.at[index];
}

static bool is_readable(const struct restorer *s, struct place place)
{
    return place.module != NONE && s->binaries[place.module];
}

static void restore(struct restorer *s, struct raw_stack stack)
{
    struct recording *r = s->r;
    VEC(uint64_t) words = {0};
    struct place inner = {NONE, 0};
    _Static_assert(sizeof stack.head == 2 * sizeof *words.at, "room for the head");
    VEC_PUSH(&words, 0);
    VEC_PUSH(&words, 0);
    uint32_t added = 0;
    for (uint32_t i = 0; i < stack.head.addresses + stack.head.python_frames; i++) {
        struct place outer =
            i < stack.head.addresses ? recording_place(r, &stack, i) : (struct place){NONE, 0};
        const struct jumps *jumps =
            inner.module != NONE && is_readable(s, outer) ? jumps_between(s, inner, outer) : NULL;
        for (uint32_t j = 0; jumps && j < jumps->count; j++, added++)
            VEC_PUSH(&words, jumps->after[j] + r->modules.at[outer.module].place.bias);
        VEC_PUSH(&words, r->words.at[stack.first_word + i]);
        inner = outer;
    }
    stack.head.addresses += added;
    memcpy(words.at, &stack.head, sizeof stack.head);
    if (added && words.count * sizeof *words.at < RECORD_MAX_BYTES / 2)
        recording_add(r, RECORD_STACK, 0, words.at, words.count * sizeof *words.at, NULL, NULL);
    free(words.at);
}

void restore_tail_calls(struct recording *r, struct binary *const *binaries)
{
    struct restorer s = {r, binaries, .known = {0}};
    for (uint32_t i = 0, count = r->stacks.count; i < count; i++)
        restore(&s, r->stacks.at[i]);
    map_free(&s.known);
    free(s.answers.at);
}
