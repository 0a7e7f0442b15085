/* A kernel may be waiting for another thread's call, which cannot both follow a deferred wait and
 * end it. So waits are deferred only while the program has one thread, and starting a second
 * finishes them. Threads that never run the program's code do not count. Nor do OpenMP's, outside a
 * parallel region. */
#include "inject/fix/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <threads.h>

#include "inject/common/guest.h"
#include "inject/fix/libc_dlsym.h"
#include "inject/fix/libraries.h"
#include "inject/fix/settings.h"
#include "inject/fix/thread_count.h"
#include "inject/fix/timers.h"

struct start {
    void *(*routine)(void *);
    void *argument;
    bool is_pooled;
};

static pthread_key_t ending; /* its destructor counts a thread out, however that ends */
static bool has_key;

static void count_out(void *unused)
{
    (void)unused;
    other_threads--;
}

static void after_fork(void)
{
    other_threads = 0;
}

static void prepare(void)
{
    has_key = pthread_key_create(&ending, count_out) == 0;
    pthread_atfork(NULL, NULL, after_fork);
}

/* Only GCC's OpenMP: LLVM's also runs tasks outside parallel regions. While the caller is the only
 * thread, no other can hold the loader's lock. */
static bool joins_pool(const void *routine)
{
    static const void *_Atomic pool_routine;

    if (!pool_routine && other_threads == 0 && lies_in(routine, "libgomp")) {
        pool_is_active = function_beside(routine, "omp_in_parallel");
        if (pool_is_active)
            pool_routine = routine;
    }
    return routine == pool_routine;
}

/* A thread that starts during a call of the driver's is the driver's, or a tool's. */
static bool runs_program(const void *routine)
{
    return !guest_is_inside() && settings_are_active() && !is_tool_code(routine) &&
           !is_background_code(routine);
}

static void count_in(const void *routine)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare);
    other_threads++;
    if (rule_is_on("thread-start"))
        finish_wait_for(routine);
}

/* They count for good. */
void threads_note_unseen(const void *routine)
{
    if (runs_program(routine))
        count_in(routine);
}

/* It ends in a tail call, and so leaves no frame on the thread's stack. */
static void *run_thread(void *closure)
{
    struct start start = *(const struct start *)closure;
    free(closure);

    thread_is_pooled = start.is_pooled;
    if (!start.is_pooled && has_key)
        pthread_setspecific(ending, &other_threads);
    return start.routine(start.argument);
}

HOOK(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *),
      void *argument))
{
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = find_symbol(RTLD_NEXT, "pthread_create");

    if (!runs_program(routine))
        return next(thread, attributes, routine, argument);

    struct start *start = malloc(sizeof *start);
    bool is_for_pool = start && joins_pool(routine);
    if (!is_for_pool)
        count_in(routine);

    /* A thread whose end cannot be noticed counts for good. */
    if (!start)
        return next(thread, attributes, routine, argument);

    *start = (struct start){routine, argument, is_for_pool};
    int error = next(thread, attributes, run_thread, start);
    if (error)
        free(start);
    if (error && !is_for_pool)
        other_threads--;
    return error;
}

/* libc starts these without going through the hook above. */
HOOK(int, thrd_create, (thrd_t * thread, thrd_start_t routine, void *argument))
{
    __typeof__(thrd_create) *next = find_symbol(RTLD_NEXT, "thrd_create");

    threads_note_unseen(routine);
    return next(thread, routine, argument);
}
