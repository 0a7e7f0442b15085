/* Runs each call as it is added: the host's clock moves on, and the call's work gets its times. */
#include "model/random_program.h"

#include <stdlib.h>

#include "base/hash.h"

static const enum stream_kind kinds[] = {STREAM_LEGACY, STREAM_BLOCKING, STREAM_BLOCKING,
                                         STREAM_PER_THREAD, STREAM_NON_BLOCKING};
enum { STREAMS = COUNT_OF(kinds) };

struct program *program_new(uint64_t seed)
{
    struct program *p = xcalloc(1, sizeof *p);

    p->random = seed;
    for (uint32_t i = 0; i < EVENTS; i++)
        p->record_of[i] = NONE;

    p->t = trace_new("random");
    p->t->evidence = SHOWS_ARGUMENTS;
    p->t->start_ns = 0;
    trace_thread(p->t, 1);

    for (uint32_t i = 0; i < STREAMS; i++) {
        uint32_t stream = trace_stream(p->t, trace_context(p->t, 0, 0), i);

        p->t->streams.at[stream].kind = kinds[i];
    }
    p->t->devices.at[0].sms = SMS;
    return p;
}

void program_free(struct program *p)
{
    trace_close(p->t);
    free(p);
}

uint32_t random_below(struct program *p, uint32_t limit)
{
    p->random = hash_word(p->random, 1);
    return (uint32_t)(p->random % limit);
}

/* Whether work in these two streams runs in the order of its launches. */
static bool are_ordered(uint32_t a, uint32_t b)
{
    if (a == b)
        return true;
    if (kinds[a] == STREAM_NON_BLOCKING || kinds[b] == STREAM_NON_BLOCKING)
        return false;
    return kinds[a] == STREAM_LEGACY || kinds[b] == STREAM_LEGACY;
}

/* Puts `call` after `earlier`, and so after all that `earlier` is after. */
static void follow(struct program *p, uint32_t call, uint32_t earlier)
{
    p->after_on_gpu[call][earlier] = true;
    p->after[call][earlier] = true;

    for (uint32_t i = 0; i < earlier; i++) {
        p->after_on_gpu[call][i] |= p->after_on_gpu[earlier][i];
        p->after[call][i] |= p->after[earlier][i];
    }
}

static void follow_stream(struct program *p, uint32_t call, uint32_t stream)
{
    for (uint32_t i = 0; i < call; i++)
        if (p->stream[i] != NONE && are_ordered(p->stream[i], stream))
            follow(p, call, i);
}

static int64_t ready_ns(const struct program *p, uint32_t call)
{
    int64_t ns = p->now_ns;

    for (uint32_t i = 0; i < call; i++)
        if (p->after_on_gpu[call][i])
            ns = max64(ns, p->end_ns[i]);
    return ns;
}

static uint32_t add_call(struct program *p, const char *name, uint32_t stream)
{
    uint32_t index = p->count++;
    struct call call = new_call();

    call.start_ns = p->now_ns;
    call.end_ns = p->now_ns + LAUNCH_NS;
    call.correlation = index + 1;
    call.name = trace_call_name(p->t, name);
    call.stream = stream;
    VEC_PUSH(&p->t->calls, call);

    p->now_ns = call.end_ns;
    p->stream[index] = NONE;
    p->fix_of[index] = NONE;
    return index;
}

static uint32_t add_event_call(struct program *p, const char *name, uint32_t stream, uint32_t event)
{
    uint32_t call = add_call(p, name, stream);

    trace_set_operands(p->t, &p->t->calls.at[call], (struct operands){.object = event + 1});
    return call;
}

static void enqueue(struct program *p, uint32_t call, uint32_t stream, int64_t length_ns)
{
    follow_stream(p, call, stream);
    for (uint32_t i = 0; i < call; i++)
        p->after[call][i] |= p->was_awaited[i];

    p->stream[call] = stream;
    p->length_ns[call] = length_ns;
    p->end_ns[call] = ready_ns(p, call) + length_ns;
}

void program_launch(struct program *p, uint32_t stream, int64_t length_ns, uint32_t blocks)
{
    uint32_t call = add_call(p, "cudaLaunchKernel", stream);
    struct kernel kernel = {
        .name = trace_name(p->t, "k"), .grid = {blocks, 1, 1}, .block = {32, 1, 1}};

    enqueue(p, call, stream, length_ns);

    struct op op = {
        .start_ns = p->end_ns[call] - length_ns,
        .end_ns = p->end_ns[call],
        .call = call + 1,
        .stream = NONE,
        .kernel = trace_kernel(p->t, &kernel),
        .kind = OP_KERNEL,
    };
    VEC_PUSH(&p->t->ops, op);
}

/* Blocks the host until all that the call follows has ended. */
static void block(struct program *p, uint32_t call)
{
    for (uint32_t i = 0; i < call; i++)
        p->was_awaited[i] |= p->after_on_gpu[call][i];

    p->now_ns = ready_ns(p, call) + LAUNCH_NS;
    p->t->calls.at[call].end_ns = p->now_ns;
    p->fix_of[call] = 0;
}

void program_wait_for_device(struct program *p, const char *name)
{
    uint32_t call = add_call(p, name, NONE);

    for (uint32_t i = 0; i < call; i++)
        if (p->stream[i] != NONE)
            follow(p, call, i);
    block(p, call);
}

/* Only a wait for the legacy stream covers other streams too. */
static void wait_for_stream(struct program *p, uint32_t stream)
{
    uint32_t call = add_call(p, "cudaStreamSynchronize", stream);

    if (kinds[stream] == STREAM_LEGACY)
        follow_stream(p, call, stream);
    for (uint32_t i = 0; i < call; i++)
        if (p->stream[i] == stream)
            follow(p, call, i);
    block(p, call);
}

static void wait_for_event(struct program *p, uint32_t event)
{
    uint32_t call = add_event_call(p, "cudaEventSynchronize", NONE, event);

    follow(p, call, p->record_of[event]);
    block(p, call);
}

static void record_event(struct program *p, uint32_t stream, uint32_t event)
{
    p->record_of[event] = add_event_call(p, "cudaEventRecord", stream, event);
    enqueue(p, p->record_of[event], stream, 0);
}

static void make_stream_wait(struct program *p, uint32_t stream, uint32_t event)
{
    uint32_t call = add_event_call(p, "cudaStreamWaitEvent", stream, event);

    follow(p, call, p->record_of[event]);
    enqueue(p, call, stream, 0);
}

void program_add_random_call(struct program *p)
{
    uint32_t stream = random_below(p, STREAMS);
    uint32_t event = random_below(p, EVENTS);
    uint32_t choice = random_below(p, 16);
    bool is_recorded = p->record_of[event] != NONE;

    p->now_ns += US * random_below(p, 300);

    if (choice == 0)
        program_wait_for_device(p, random_below(p, 2) ? "cudaFree" : "cudaDeviceSynchronize");
    else if (choice == 1)
        wait_for_stream(p, stream);
    else if (choice == 2 && is_recorded)
        wait_for_event(p, event);
    else if (choice < 5)
        record_event(p, stream, event);
    else if (choice < 7 && is_recorded)
        make_stream_wait(p, stream, event);
    else
        program_launch(p, stream, US * (1 + random_below(p, 900)), 1);
}
