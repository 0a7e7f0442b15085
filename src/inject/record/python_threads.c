/* The thread goes on while we read, and the interpreter may even end. So all reads go through the
 * kernel, and a stack counts only if every frame of it, out to the last, has a code object. */
#include "inject/record/python_threads.h"

#include "base/hash.h"

enum { MAX_STATES = 1024, MAX_TRIES = 3, FIRST_WITH_OWN_GIL = 12 };

/* Code objects lie far apart, so each takes a system call. The id of a place is therefore kept for
 * so many stacks; not for good, since another code object may get the same address. */
enum { KNOWN_SLOTS = 1 << 10, STACKS_PER_LOOK = 32 };

static struct known_place {
    uint64_t code, instruction;
    uint64_t good_until;
    uint32_t id;
} known[KNOWN_SLOTS];

static uint64_t stacks_taken;

static bool belongs_to(uint64_t state, pthread_t handle)
{
    return read_word(peek_cached, state + interpreter.layout.state_thread) == (uint64_t)handle;
}

/* A thread that C has started has a state only while it calls into Python. */
static uint64_t find_state(pthread_t handle)
{
    const struct python_layout *layout = &interpreter.layout;
    uint64_t state = read_word(peek_cached, interpreter.main_state() + layout->first_state);

    for (int i = 0; state && i < MAX_STATES; i++) {
        if (belongs_to(state, handle))
            return state;
        state = read_word(peek_cached, state + layout->state_next);
    }
    return 0;
}

static uint32_t id_of(const struct python_place *place)
{
    struct known_place *slot = &known[hash_word(place->code, place->instruction) % KNOWN_SLOTS];

    bool is_known = slot->code == place->code && slot->instruction == place->instruction;
    if (!is_known || slot->id == 0 || slot->good_until < stacks_taken)
        *slot = (struct known_place){
            .code = place->code,
            .instruction = place->instruction,
            .good_until = stacks_taken + STACKS_PER_LOOK,
            .id = python_place_id(peek_cached, place),
        };
    return slot->id;
}

/* False if the frames did not fit together. */
static bool try_stack(uint64_t state, uint64_t *ids, size_t *count)
{
    struct python_walk walk;
    python_walk(peek_cached, python_innermost_frame(peek_cached, state), &walk);
    if (walk.is_broken)
        return false;

    *count = 0;
    for (size_t i = 0; i < walk.count; i++) {
        uint32_t id = id_of(&walk.places[i]);
        if (id == 0)
            return false;

        if (id != HIDDEN_FRAME)
            ids[(*count)++] = id;
    }
    return true;
}

size_t python_thread_stack(struct python_thread *thread, pthread_t handle,
                           uint64_t ids[MAX_PYTHON_FRAMES])
{
    if (!interpreter.is_readable || !interpreter.is_initialized()) {
        thread->state = 0;
        return 0;
    }

    /* A state that has been freed may still name its thread, but it has no frames. */
    if (!thread->state || !belongs_to(thread->state, handle) ||
        !python_innermost_frame(peek_cached, thread->state))
        thread->state = find_state(handle);
    stacks_taken++;

    for (int try = 0; thread->state && try < MAX_TRIES; try++) {
        size_t count;
        if (try_stack(thread->state, ids, &count))
            return count;
        peek_forget();
    }
    return 0;
}

bool python_thread_collects(const struct python_thread *thread, bool is_running)
{
    const struct python_layout *layout = &interpreter.layout;
    if (!thread->state)
        return false;

    uint64_t main_state = interpreter.main_state();
    uint32_t collecting = 0;
    peek_cached(main_state + layout->collector + layout->collecting, &collecting,
                sizeof collecting);
    if (!collecting)
        return false;

    /* Without a GIL, the collector stops all other threads that run Python. */
    if (layout->is_free_threaded)
        return is_running;

    uint64_t gil_base = interpreter.runtime.start;
    if (layout->minor_version >= FIRST_WITH_OWN_GIL)
        gil_base = main_state;
    return read_word(peek_cached, gil_base + layout->gil_holder) == thread->state;
}

/* The main interpreter's GIL is part of _PyRuntime, and the only futex there. */
bool python_is_gil(uint64_t futex)
{
    return range_contains(interpreter.runtime, futex);
}
