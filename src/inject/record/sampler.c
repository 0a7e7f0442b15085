/* A thread of ours looks at each sampled thread once a millisecond, without touching it. The kernel
 * tells its state, and where it is if it is blocked; its stack and Python's frames are then read
 * from here. Only the native stack of a running thread needs that thread's help, in ticks.c. */
#include "inject/record/sampler.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/common/guest.h"
#include "inject/record/frame_rules.h"
#include "inject/record/hot_path.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/pause.h"
#include "inject/record/peek.h"
#include "inject/record/python.h"
#include "inject/record/python_threads.h"
#include "inject/record/stack.h"
#include "inject/record/thread_state.h"
#include "inject/record/ticks.h"
#include "inject/record/writer.h"
#include "wire/environment.h"

#define PERIOD_NS MS

enum { MAX_THREADS = 64 };

/* A thread that has made no call for so long, while another has, does not feed the GPU at present.
 * A pool may have dozens of those, so while they stay blocked they are sampled only in every so
 * many rounds. */
#define DORMANT_NS SECOND
enum { ROUNDS_PER_DORMANT_SAMPLE = 64 };

/* Libraries are seldom unloaded, and a stale rule can only spoil a stack. */
enum { ROUNDS_PER_FORGETTING = 4096 };

enum slot_state {
    SLOT_FREE,
    SLOT_TAKEN, /* its thread is filling it in */
    SLOT_LIVE,
    SLOT_ENDED, /* the sampler has yet to close its file */
};

/* What the sampler keeps from round to round. */
struct history {
    bool has_file;
    struct thread_file file;
    struct python_thread python;
    int64_t last_call_ns;

    /* The sample of the round before, if `at_ns` is not 0, and the thread's CPU clock at it. */
    struct sample_record sample;
    int64_t cpu_ns;
};

struct slot {
    _Atomic int state;
    _Atomic bool has_called; /* since the last round */
    uint32_t thread;
    clockid_t cpu_clock;
    pthread_t handle;
    uint64_t depth_address; /* of its guest_depth, which is above 0 during a CUDA call */

    struct ticks ticks;
    struct history history;
};

static struct slot slots[MAX_THREADS];
static _Atomic size_t slots_used; /* no later one has ever been taken */

static _Atomic bool is_on;
static sem_t wake;
static bool has_ticks;
static pthread_key_t slot_key; /* for its destructor, which runs when a thread ends */

static THREAD_LOCAL struct slot *own_slot;
static THREAD_LOCAL bool has_asked;

/* The side of the program's threads. */

static void leave_slot(void *closure)
{
    struct slot *slot = closure;
    int host_errno = guest_enter();

    ticks_detach();
    own_slot = NULL;
    slot->state = SLOT_ENDED;
    guest_leave(host_errno);
}

static struct slot *take_slot(void)
{
    for (size_t i = 0; i < MAX_THREADS; i++) {
        int expected = SLOT_FREE;
        if (!atomic_compare_exchange_strong(&slots[i].state, &expected, SLOT_TAKEN))
            continue;

        size_t used = slots_used;
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
            continue;
        return &slots[i];
    }

    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_said))
        log_notice(0, "more than %d threads made CUDA calls, and only so many were sampled",
                   MAX_THREADS);
    return NULL;
}

/* Python's frames tell where a running thread is, at every sample and with no signal. */
static void ask_for_ticks(struct slot *slot)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;

    if (python_runs_here())
        return;

    if (has_ticks)
        ticks_attach(&slot->ticks);
    else if (!interpreter.is_readable && !atomic_flag_test_and_set(&has_said))
        log_notice(0, "host code that computes has no lines: sampling it takes Linux 5.10 or "
                      "later, on x86-64");
}

static RARE void join(void)
{
    has_asked = true;

    struct slot *slot = take_slot();
    if (!slot)
        return;

    slot->thread = (uint32_t)syscall(SYS_gettid);
    slot->handle = pthread_self();
    slot->depth_address = (uintptr_t)&guest_depth;
    slot->has_called = true;
    pthread_getcpuclockid(slot->handle, &slot->cpu_clock);
    ask_for_ticks(slot);

    own_slot = slot;
    pthread_setspecific(slot_key, slot);
    slot->state = SLOT_LIVE;
}

void sampler_note_call(void)
{
    if (own_slot)
        atomic_store_explicit(&own_slot->has_called, true, memory_order_relaxed);
    else if (!has_asked && is_on)
        join();
}

/* The side of the sampler. */

static bool is_in_call(const struct slot *slot)
{
    unsigned depth;

    return !peek(slot->depth_address, &depth, sizeof depth) || depth > 0;
}

static int64_t cpu_ns_of(const struct slot *slot)
{
    struct timespec time = {0};

    real_clock_gettime(slot->cpu_clock, &time);
    return timespec_to_ns(&time);
}

static bool is_runnable(enum sampled_state state)
{
    return state == SAMPLED_RUNNING || state == SAMPLED_PREEMPTED;
}

/* Whole microseconds compress better, and a sample is no more exact than that. */
static void log_sample(struct sample_record sample)
{
    sample.at_ns -= sample.at_ns % US;
    log_record(RECORD_SAMPLE, 0, &sample, sizeof sample);
}

static void take_tick(struct slot *slot)
{
    struct ticks *ticks = &slot->ticks;
    if (!ticks->is_full)
        return;

    uint64_t words[MAX_NATIVE_FRAMES];
    peek_forget();
    size_t addresses = unwind_other(ticks->position, words);

    /* Once the thread runs Python, this stack would lack the frames that its calls have. */
    bool is_in_python = false;
    for (size_t i = 0; i < addresses; i++)
        is_in_python |= python_owns(words[i]);

    if (!is_in_python)
        log_sample((struct sample_record){
            .at_ns = ticks->at_ns,
            .thread = slot->thread,
            .stack = stack_of_sample(words, addresses, NULL, 0),
            .state = SAMPLED_RUNNING,
        });
    ticks->is_full = false;
}

static void add_stack(struct slot *slot, struct position position, int64_t cpu_ns,
                      struct sample_record *sample)
{
    uint64_t words[MAX_NATIVE_FRAMES];
    uint64_t python_ids[MAX_PYTHON_FRAMES];
    struct python_thread *python = &slot->history.python;

    peek_forget();
    size_t addresses = unwind_other(position, words);
    size_t python_frames = python_thread_stack(python, slot->handle, python_ids);

    /* If a blocked thread has woken meanwhile, what we have read may be of two stacks. */
    bool is_blocked = !is_runnable(sample->state);
    if (is_blocked && cpu_ns_of(slot) != cpu_ns)
        return;

    sample->stack = stack_of_sample(words, addresses, python_ids, python_frames);
    if (python_thread_collects(python, !is_blocked))
        sample->flags = SAMPLED_IN_GC;
}

static bool was_preempted(const struct history *history, int64_t at_ns, int64_t cpu_ns)
{
    if (!history->sample.at_ns)
        return false;
    if (!is_runnable(history->sample.state))
        return cpu_ns == history->cpu_ns; /* it has been woken, and has yet to run */

    return thread_lacks_core(cpu_ns - history->cpu_ns, at_ns - history->sample.at_ns);
}

static bool read_state(struct slot *slot, struct thread_state *found)
{
    static bool has_said;
    struct history *history = &slot->history;

    if (!history->has_file) {
        history->file = thread_file_open(slot->thread);
        history->has_file = true;

        if (!history->file.tells_call && slot->state == SLOT_LIVE && !has_said) {
            log_notice(0, "this system hides /proc/self/task/*/syscall, so the samples do not say "
                          "what a blocked thread waited for");
            has_said = true;
        }
    }
    return thread_state_read(&history->file, found);
}

static void sample_thread(struct slot *slot)
{
    struct history *history = &slot->history;
    int64_t at_ns = now_ns();
    int64_t cpu_ns = cpu_ns_of(slot);

    struct thread_state found;
    if (!read_state(slot, &found))
        return;

    struct sample_record sample = {.at_ns = at_ns, .thread = slot->thread, .state = found.state};
    if (found.state == SAMPLED_RUNNING && was_preempted(history, at_ns, cpu_ns))
        sample.state = SAMPLED_PREEMPTED;

    /* A thread that has not run since its last sample is where it was. */
    bool has_stood = history->sample.at_ns && cpu_ns == history->cpu_ns;
    if (has_stood && history->sample.stack) {
        sample.stack = history->sample.stack;
        sample.flags = history->sample.flags;
    } else {
        add_stack(slot, found.position, cpu_ns, &sample);
    }

    /* A tick that fell just before a call blocked is delivered when it ends. If the process is
     * stopped and continued meanwhile, that would make the call fail instead of starting over. */
    ticks_arm(&slot->ticks, !has_stood || is_runnable(sample.state));

    log_sample(sample);
    history->sample = sample;
    history->cpu_ns = cpu_ns;
}

static void free_slot(struct slot *slot)
{
    if (slot->history.has_file)
        thread_file_close(&slot->history.file);

    slot->history = (struct history){0};
    slot->ticks.is_armed = false;
    slot->state = SLOT_FREE;
}

static bool is_still_blocked(const struct slot *slot)
{
    const struct history *history = &slot->history;

    return history->sample.at_ns && !is_runnable(history->sample.state) &&
           cpu_ns_of(slot) == history->cpu_ns;
}

static void visit(struct slot *slot, uint64_t round, int64_t at_ns)
{
    static int64_t last_call_ns; /* of any thread */
    struct history *history = &slot->history;

    int state = slot->state;
    if (state != SLOT_LIVE && state != SLOT_ENDED)
        return;

    take_tick(slot);
    if (state == SLOT_ENDED) {
        free_slot(slot);
        return;
    }

    if (slot->has_called) {
        slot->has_called = false;
        history->last_call_ns = last_call_ns = at_ns;
    }

    bool is_dormant = last_call_ns - history->last_call_ns > DORMANT_NS;
    if (is_dormant && round % ROUNDS_PER_DORMANT_SAMPLE != 0 && is_still_blocked(slot)) {
        ticks_arm(&slot->ticks, false);
    } else if (is_in_call(slot)) {
        ticks_arm(&slot->ticks, true);
        history->sample.at_ns = 0;
    } else {
        sample_thread(slot);
    }
}

/* It looks up once a second, to free the slots of threads that have ended. */
static void sleep_through_pause(void)
{
    while (recorder_is_paused() && writer_is_open()) {
        for (size_t i = 0; i < slots_used; i++) {
            ticks_arm(&slots[i].ticks, false);
            slots[i].history.sample.at_ns = 0;
            if (slots[i].state == SLOT_ENDED)
                free_slot(&slots[i]);
        }

        wait_for_post(&wake, now_ns() + SECOND);
        frame_rules_forget();
    }
}

void sampler_wake(void)
{
    if (is_on)
        sem_post(&wake);
}

static void sample_until_closed(void)
{
    thread_files_start();

    for (uint64_t round = 1; writer_is_open(); round++) {
        sleep_through_pause();
        guest_sleep(PERIOD_NS);
        if (round % ROUNDS_PER_FORGETTING == 0)
            frame_rules_forget();

        int64_t at_ns = now_ns();
        for (size_t i = 0; i < slots_used; i++)
            visit(&slots[i], round, at_ns);
    }

    for (size_t i = 0; i < slots_used; i++)
        ticks_arm(&slots[i].ticks, false);
}

static void after_fork_in_child(void)
{
    is_on = false;
    own_slot = NULL;
    pthread_setspecific(slot_key, NULL);
    ticks_forget();
}

void sampler_start(void)
{
    if (getenv(ENV_NO_SAMPLES))
        return;

    bool probe;
    if (!peek((uintptr_t)&has_ticks, &probe, sizeof probe)) {
        log_notice(0, "this system refuses process_vm_readv(), so the host was not sampled");
        return;
    }

    sem_init(&wake, 0, 0);
    if (pthread_key_create(&slot_key, leave_slot) != 0 ||
        pthread_atfork(NULL, NULL, after_fork_in_child) != 0 ||
        !guest_spawn("whywait-sample", sample_until_closed)) {
        log_notice(0, "the sampler could not start its thread, so the host was not sampled");
        return;
    }

    has_ticks = ticks_start();
    is_on = true;
}
