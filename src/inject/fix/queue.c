/* One writer at a time, under queue_lock, and one reader at a time, under `submitted.lock`. */
#include "inject/fix/queue.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/fix/backlog.h"
#include "inject/fix/cache_lines.h"
#include "inject/fix/clock.h"
#include "inject/fix/cores.h"
#include "inject/fix/graphs.h"
#include "inject/fix/host_addresses.h"
#include "inject/fix/launch_hold.h"
#include "inject/fix/origins.h"
#include "inject/fix/pacing.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/relay.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

/* The ring holds about 2,000 ordinary launches, twice what a stream does. */
enum { RING_BYTES = 256 << 10 };

/* The reader has had the ring's lines last. The writer asks for them back ahead of time: for as
 * many as a kernel of PyTorch's may fill after a push, and again for the first few as a call
 * starts. */
enum { PREFETCHED_BYTES = 16 * CACHE_LINE, FIRST_BYTES = 4 * CACHE_LINE };

/* Each look for work takes a line away from the writer. So once none has come for this long, the
 * thread pauses for half a microsecond between looks. */
#define KEEN_NS (2 * US)
enum { PAUSES_PER_LOOK = 10 };

/* Waking the thread takes tens of microseconds, so it looks for work this long before it sleeps.
 * That bridges the pauses between a framework's launches, and a short wait for the GPU. */
#define IDLE_SPIN_NS (2 * MS)

/* In the tests' eager mode the thread is this late for its work, so that races are lost. It then
 * has no reason to spin, and also looks for work only this often. */
#define EAGER_DELAY_NS (300 * US)

/* A store reaches the other cores long before this. */
static const struct timespec last_look = {.tv_nsec = MS};

#define NO_MARK UINT64_MAX

/* A command is never split: one that starts near the end runs on into the spare bytes. */
static _Alignas(CACHE_LINE) char ring[RING_BYTES + MAX_COMMAND_BYTES];

/* Fetching a line from another core takes 200 ns, so what each side writes lies apart. */
static struct {
    OWN_LINES atomic_bool is_locked;
    _Atomic uint64_t end;     /* as `added.end`, whose line the reader takes away */
    uint64_t known_submitted; /* spares most calls a look at the reader's line */
} writer;

static struct {
    OWN_LINES _Atomic uint64_t end; /* its release shows the commands and the mark to the reader */
    _Atomic uint64_t mark;
    _Atomic(CUevent) mark_event;
    _Atomic uint64_t awaited;  /* the position that a thread last waited for; only a hint */
    _Atomic uint64_t searched; /* by queue_search(); its release makes the exposure visible */
} added = {.mark = NO_MARK};

static struct {
    OWN_LINES _Atomic uint64_t end; /* its release gives the bytes back to the writer */
    _Atomic int64_t excused_ns;
    OWN_LINES pthread_mutex_t lock;
} submitted = {.lock = PTHREAD_MUTEX_INITIALIZER};

enum thread_state { THREAD_ABSENT, THREAD_ASLEEP, THREAD_WAKING, THREAD_AWAKE };

static struct {
    OWN_LINES atomic_int state; /* a futex */
    _Atomic CUresult first_error;
} submitter;

static bool try_lock(const void *unused)
{
    (void)unused;
    return !atomic_load_explicit(&writer.is_locked, memory_order_relaxed) &&
           !atomic_exchange_explicit(&writer.is_locked, true, memory_order_acquire);
}

void queue_lock(void)
{
    if (!try_lock(NULL))
        poll_until(try_lock, NULL, NO_LIMIT);
}

/* A mutex would wait here until the command's bytes have reached the cache. */
void queue_unlock(void)
{
    atomic_store_explicit(&writer.is_locked, false, memory_order_release);
}

static struct command *command_at(uint64_t position)
{
    return (struct command *)&ring[position % RING_BYTES];
}

uint64_t queue_end(void)
{
    return writer.end;
}

bool queue_has_reached(uint64_t position)
{
    return submitted.end >= position;
}

bool queue_is_empty(void)
{
    return queue_has_reached(queue_end());
}

uint64_t queue_half_way(void)
{
    return queue_end() - RING_BYTES / 2;
}

int64_t queue_excused_ns(void)
{
    return submitted.excused_ns;
}

CUresult queue_error(void)
{
    return submitter.first_error;
}

static void prefetch_for_writing(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __asm__("prefetchw %0" : : "m"(((const char *)start)[at]));
}

void queue_expect_push(void)
{
    prefetch_for_writing(&added, CACHE_LINE);
    prefetch_for_writing(command_at(queue_end()), FIRST_BYTES);
}

struct command *queue_reserve(void)
{
    uint64_t end = queue_end();

    if (end + MAX_COMMAND_BYTES > writer.known_submitted + RING_BYTES)
        writer.known_submitted = submitted.end;
    if (end + MAX_COMMAND_BYTES > writer.known_submitted + RING_BYTES)
        return NULL;
    return command_at(end);
}

void queue_push(struct command *command, size_t data_bytes, const struct call_origin *origin,
                bool is_waited_for)
{
    command->has_origin = origin->thread != 0;
    if (command->has_origin)
        data_bytes += sizeof *origin;

    command->bytes = (sizeof *command + data_bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    if (command->has_origin)
        *command_origin(command) = *origin;

    uint64_t end = queue_end() + command->bytes;

    if (is_waited_for)
        atomic_store_explicit(&added.mark, end, memory_order_relaxed);
    atomic_store_explicit(&writer.end, end, memory_order_release);
    atomic_store_explicit(&added.end, end, memory_order_release);

    prefetch_for_writing(command_at(end), PREFETCHED_BYTES);
}

void queue_mark(void)
{
    atomic_store_explicit(&added.mark, queue_end(), memory_order_relaxed);
}

void queue_set_mark_event(CUevent event)
{
    added.mark = NO_MARK;
    added.mark_event = event;
}

uint64_t queue_marked_position(void)
{
    return added.mark;
}

bool queue_holds(bool (*test)(const struct command *command, void *closure), void *closure)
{
    for (uint64_t at = submitted.end; at < queue_end(); at += command_at(at)->bytes)
        if (test(command_at(at), closure))
            return true;
    return false;
}

/* Leaves out what queue_search() has done. */
static void search_between(uint64_t from, uint64_t to)
{
    uint64_t searched = added.searched;

    for (uint64_t at = from > searched ? from : searched; at < to; at += command_at(at)->bytes)
        search_command(command_at(at));
}

void queue_search(void)
{
    uint64_t end = queue_end();

    if (host_addresses_are_sought() && rule_is_on("search-queued"))
        search_between(submitted.end, end);
    atomic_store_explicit(&added.searched, end, memory_order_release);
}

bool queue_is_searched(void)
{
    uint64_t end = queue_end();

    return added.searched >= end || queue_has_reached(end);
}

static void note_result(CUresult result)
{
    if (result != CUDA_SUCCESS && submitter.first_error == CUDA_SUCCESS)
        submitter.first_error = result;
}

/* Collects the commands from `from` on that are in one stream, and returns their number. One that
 * is being recorded must reach the driver as a call of its own. */
static unsigned gather(struct command **commands, uint64_t from, uint64_t to)
{
    const struct command *first = command_at(from);
    unsigned count = 0;

    for (uint64_t at = from; at < to && count < LONGEST_GRAPH; at += command_at(at)->bytes) {
        struct command *command = command_at(at);
        if (command->stream != first->stream || command->context != first->context ||
            command->has_origin)
            break;
        commands[count++] = command;
    }
    return count;
}

/* Submits as many of the commands as can go out in one call, and returns their number. */
static unsigned submit_together(struct command *const *commands, unsigned count, bool is_whole)
{
    unsigned taken = 0;

    if (commands[0]->kind == COMMAND_UPLOAD)
        note_result(uploads_submit(commands, count, &taken));
    else if (commands[0]->kind == COMMAND_LAUNCH)
        taken = graphs_submit(commands, count, is_whole);
    if (taken)
        return taken;

    note_result(command_submit(commands[0]));
    return 1;
}

/* In a recording, the event comes just before the command that follows it. */
static void record_mark_event(struct command *next)
{
    const struct call_origin *origin = command_origin(next);
    struct call_origin before;

    if (origin) {
        before = (struct call_origin){.at_ns = origin->at_ns - 1, .thread = origin->thread};
        act_for(&before);
    }
    note_result(driver.EventRecord(added.mark_event, next->stream));
    act_for(NULL);
}

static uint64_t position_after(uint64_t from, struct command *const *commands, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        from += commands[i]->bytes;
    return from;
}

/* Returns the position after what it has submitted, which never reaches across the mark. That may
 * be nothing yet. */
static uint64_t submit_next(uint64_t from, uint64_t to)
{
    uint64_t mark = atomic_load_explicit(&added.mark, memory_order_relaxed);
    bool is_awaited = atomic_load_explicit(&added.awaited, memory_order_relaxed) >= to;

    if (mark == from)
        record_mark_event(command_at(from));
    else if (from < mark && mark < to)
        to = mark;

    struct command *first = command_at(from);
    if (first->has_origin) {
        act_for(command_origin(first));
        note_result(command_submit(first));
        act_for(NULL);
        return from + first->bytes;
    }

    struct command *commands[LONGEST_GRAPH] = {first};
    unsigned count = gather(commands, from, to);
    bool is_whole = is_awaited || position_after(from, commands, count) < to;

    if (!is_whole && mark != from && graphs_can_wait(commands, count))
        return from;
    return position_after(from, commands, submit_together(commands, count, is_whole));
}

/* The context is pushed and popped, since the caller may be a thread of the program's. */
static void submit_all(void)
{
    CUcontext pushed = NULL;

    pthread_mutex_lock(&submitted.lock);
    for (uint64_t at = submitted.end, end; at < (end = added.end);) {
        CUcontext context = command_at(at)->context;
        if (context != pushed) {
            if (pushed)
                driver.CtxPopCurrent_v2(&pushed);
            pushed = driver.CtxPushCurrent_v2(context) == CUDA_SUCCESS ? context : NULL;
        }

        int64_t start_ns = unhooked_now_ns();
        launch_begin();
        uint64_t next = submit_next(at, end);
        launch_end();

        int64_t excess_ns = unhooked_now_ns() - start_ns - SLOWEST_CALL_NS;
        if (excess_ns > 0)
            submitted.excused_ns += excess_ns;

        if (host_addresses_are_sought() && rule_is_on("search-submitted"))
            search_between(at, next);
        at = next;
        atomic_store_explicit(&submitted.end, at, memory_order_release);
    }

    if (pushed)
        driver.CtxPopCurrent_v2(&pushed);
    pthread_mutex_unlock(&submitted.lock);
}

/* For the reader, which leaves the writer's own line alone. */
static bool has_work(void)
{
    return submitted.end < added.end;
}

static void pause_between_looks(int64_t idle_ns)
{
    int pauses = idle_ns > KEEN_NS ? PAUSES_PER_LOOK : 1;

    if (is_made_late())
        guest_sleep(EAGER_DELAY_NS);
    while (pauses-- > 0)
        __builtin_ia32_pause();
}

static bool work_comes_soon(void)
{
    int64_t busy_at_ns = unhooked_now_ns();

    while (!has_work()) {
        if (relay_serve())
            busy_at_ns = unhooked_now_ns();

        int64_t idle_ns = unhooked_now_ns() - busy_at_ns;
        if (idle_ns > IDLE_SPIN_NS)
            return false;
        pause_between_looks(idle_ns);
    }
    return true;
}

/* A writer that sees the thread asleep submits by itself. It reads the state with no fence after
 * its push, so its command may come into sight a moment after the state has changed: hence one more
 * look before the thread sleeps for good. */
static void sleep_until_woken(void)
{
    const struct timespec *limit = &last_look;
    submitter.state = THREAD_ASLEEP;

    while (!has_work() && submitter.state == THREAD_ASLEEP) {
        long result =
            syscall(SYS_futex, &submitter.state, FUTEX_WAIT_PRIVATE, THREAD_ASLEEP, limit, NULL, 0);
        if (result != 0 && errno == ETIMEDOUT)
            limit = NULL;
    }
    submitter.state = THREAD_AWAKE;
}

static void run_submit_thread(void)
{
    /* A capture may overtake the queue, and must not be spoiled by what is done to graphs here. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    queue_driver.ThreadExchangeStreamCaptureMode(&mode);

    for (;;) {
        if (!work_comes_soon())
            sleep_until_woken();
        if (is_made_late())
            guest_sleep(EAGER_DELAY_NS);
        submit_all();
    }
}

bool queue_start_thread(void)
{
    if (!is_eager() && !has_spare_core())
        return false;
    if (!guest_spawn("whywait-submit", run_submit_thread))
        return false;

    int absent = THREAD_ABSENT;
    atomic_compare_exchange_strong(&submitter.state, &absent, THREAD_AWAKE);
    return true;
}

bool queue_thread_is_awake(void)
{
    return submitter.state == THREAD_AWAKE;
}

void queue_wake_thread(void)
{
    int asleep = THREAD_ASLEEP;

    if (atomic_compare_exchange_strong(&submitter.state, &asleep, THREAD_WAKING))
        syscall(SYS_futex, &submitter.state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* The GPU is not kept waiting for the thread to wake up. Nor is the thread woken for commands that
 * come so far apart that it would fall asleep between them. */
int64_t queue_start_work(void)
{
    static _Atomic int64_t last_start_ns;

    if (queue_thread_is_awake())
        return 0;
    if (is_eager() && submitter.state != THREAD_ABSENT) {
        queue_wake_thread();
        return 0;
    }

    int64_t start_ns = unhooked_now_ns();
    submit_all();
    if (start_ns - atomic_exchange(&last_start_ns, start_ns) < IDLE_SPIN_NS)
        queue_wake_thread();
    return unhooked_now_ns() - start_ns;
}

static bool has_reached(const void *position)
{
    return queue_has_reached(*(const uint64_t *)position);
}

bool queue_wait(uint64_t position, int64_t limit_ns)
{
    atomic_store_explicit(&added.awaited, position, memory_order_relaxed);
    return poll_until(has_reached, &position, limit_ns);
}

void queue_forget_graphs(void)
{
    pthread_mutex_lock(&submitted.lock);
    graphs_forget();
    pthread_mutex_unlock(&submitted.lock);
}
