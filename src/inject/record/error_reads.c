/* cudaGetLastError never reaches the driver, so it takes a callback of the runtime's. Frameworks
 * call it after every launch. The callback is therefore on only while some thread has a failure
 * that it has not asked about.
 *
 * If several threads use CUDA it then stays on: one of them may be inside that call, and
 * functions.h says what CUPTI does to such a thread. */
#include "inject/record/error_reads.h"

#include <pthread.h>

#include "api/api.h"
#include "inject/common/guest.h"
#include "inject/record/contexts.h"
#include "inject/record/hot_path.h"
#include "inject/record/log.h"
#include "inject/record/now.h"

static const CUpti_CallbackId error_queries[] = {
    CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020,
};

static CUpti_SubscriberHandle own_subscriber;

/* CUPTI leaves it to its client to serialise changes to the callbacks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int watched_threads;
static THREAD_LOCAL bool is_watched;
static THREAD_LOCAL uint32_t failures;

void error_reads_start(CUpti_SubscriberHandle subscriber)
{
    own_subscriber = subscriber;
}

/* False if CUPTI refuses. */
static bool enable_callbacks(bool enable)
{
    bool ok = true;

    for (size_t i = 0; i < COUNT_OF(error_queries); i++)
        ok &= cupti.EnableCallback(enable, own_subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                                   error_queries[i]) == CUPTI_SUCCESS;
    return ok;
}

static void log_error_read(unsigned flags)
{
    struct time_record read = {.at_ns = now_ns()};

    log_record(RECORD_ERROR_READ, flags, &read, sizeof read);
}

uint32_t error_reads_failures(void)
{
    return failures;
}

RARE void error_reads_note_failure(uint32_t result)
{
    failures++;
    if (is_watched || result == RESULT_NOT_READY || api_is_fault((int)result))
        return;

    pthread_mutex_lock(&lock);
    is_watched = watched_threads > 0 || enable_callbacks(true);
    watched_threads += is_watched;
    pthread_mutex_unlock(&lock);

    if (is_watched)
        log_error_read(ERROR_READ_IS_AWAITED);
}

void error_reads_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    bool is_query = id == error_queries[0] || id == error_queries[1];
    if (!is_watched || !is_query || data->callbackSite != CUPTI_API_EXIT || guest_is_inside())
        return;

    int host_errno = guest_enter();
    log_error_read(0);

    pthread_mutex_lock(&lock);
    is_watched = false;
    if (--watched_threads == 0 && !contexts_have_several_users())
        enable_callbacks(false);
    pthread_mutex_unlock(&lock);
    guest_leave(host_errno);
}
