/* Recognises polling loops, also those that ask about several things in turn. */
#include "inject/record/polls.h"

#include "api/api.h"
#include "base/hash.h"

enum { FIRST_RECORDED = 8 };
#define RECORD_EVERY_NS (100 * MS)

static THREAD_LOCAL struct {
    uint32_t count, since_pause;
    int64_t start_ns, last_ns, recorded_ns;
    uint32_t answers[FIRST_RECORDED], next_answer; /* hashes of the last different ones */
} loop;

int64_t polls_enter(void)
{
    int64_t at_ns = now_ns(), pause_ns = at_ns - loop.last_ns;
    /* A lone pause in a tight loop is the scheduler's, not work of the program's. */
    bool is_forgiven = loop.since_pause >= FIRST_RECORDED && pause_ns < RECORD_EVERY_NS;
    if (!loop.count || (pause_ns > POLL_PAUSE_NS && !is_forgiven)) {
        memset(&loop, 0, sizeof loop);
        loop.start_ns = at_ns;
    }
    loop.since_pause = pause_ns > POLL_PAUSE_NS ? 0 : loop.since_pause + 1;
    loop.count += loop.count <= FIRST_RECORDED;
    return loop.count > FIRST_RECORDED ? loop.start_ns : 0;
}

void polls_end(void)
{
    loop.count = 0;
}

static bool is_news(const struct call_record *call)
{
    uint32_t answer = (uint32_t)hash_word(hash_word(call->stream, call->object), call->result);
    for (size_t i = 0; i < COUNT_OF(loop.answers); i++)
        if (loop.answers[i] == answer)
            return false;
    loop.answers[loop.next_answer++ % COUNT_OF(loop.answers)] = answer;
    return true;
}

bool polls_leave(struct call_record *call)
{
    bool is_deep = loop.count > FIRST_RECORDED;
    loop.last_ns = call->end_ns;
    if (!is_news(call) && is_deep && call->end_ns - loop.recorded_ns < RECORD_EVERY_NS)
        return false;
    if (is_deep)
        call->start_ns = loop.recorded_ns;
    loop.recorded_ns = call->end_ns;
    return true;
}
