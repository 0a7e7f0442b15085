/* Streams are ordered with each other only through events, which never overtake, and through the
 * legacy stream. */
#include "inject/fix/overtaking.h"

#include "inject/fix/launches.h"
#include "inject/fix/queue.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"

static bool is_blocking(CUstream stream)
{
    unsigned flags = 0;
    queue_driver.StreamGetFlags(stream, &flags);
    return !(flags & CU_STREAM_NON_BLOCKING);
}

static bool is_ordered_with(const struct command *command, void *stream)
{
    if (command->stream == stream)
        return true;
    if (command->stream == CU_STREAM_LEGACY)
        return is_blocking(stream);
    return stream == CU_STREAM_LEGACY && is_blocking(command->stream);
}

bool may_overtake(const struct call *call, const struct role *role)
{
    bool has_one_stream = role->kind == ROLE_LAUNCH || role->kind == ROLE_MEMSET ||
                          role->kind == ROLE_COPY || role->kind == ROLE_SYNC_STREAM;
    if (!has_one_stream || !rule_is_on("overtake"))
        return false;

    pthread_mutex_lock(&queue_lock);
    bool is_ordered = queue_holds(is_ordered_with, launch_stream(call));
    pthread_mutex_unlock(&queue_lock);
    return !is_ordered;
}
