/* On the program's thread, a queued call ends what any call ends. It takes no time there. */
#include "inject/record/queued_calls.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "inject/common/guest.h"
#include "inject/record/clock_reads.h"
#include "inject/record/hot_path.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/pause.h"
#include "inject/record/polls.h"
#include "inject/record/sampler.h"
#include "inject/record/stack.h"
#include "inject/record/writer.h"

THREAD_LOCAL const struct call_origin *call_origin;

EXPORTED unsigned whywait_note_origin(struct call_origin *origin, uintptr_t callee)
{
    static THREAD_LOCAL uint32_t thread;

    if (!writer_is_open() || recorder_is_paused() || guest_is_inside())
        return 0;
    if (!thread)
        thread = (uint32_t)syscall(SYS_gettid);

    int host_errno = guest_enter();
    sampler_note_call();
    polls_end();
    origin->stack = stack_of_call(callee);
    clock_reads_end_gap();

    origin->thread = thread;
    origin->at_ns = now_ns();
    guest_leave(host_errno);
    return 0;
}

EXPORTED void whywait_act_for(const struct call_origin *origin)
{
    call_origin = origin;
}

uint32_t stack_of_queued_call(void)
{
    if (call_origin->stack)
        return call_origin->stack;
    return stack_here();
}

APART void log_queued_call(const struct call_record *call, unsigned flags)
{
    struct open_call_record queued = {.call = *call, .thread = call_origin->thread};

    queued.call.start_ns = call_origin->at_ns;
    queued.call.end_ns = call_origin->at_ns;
    log_record(RECORD_CALL, flags | CALL_RECORD_QUEUED, &queued, sizeof queued);
}
