/* A call is unknown if it has no row. One that only a pattern such as cuMemcpy* covers is named in
 * the notice too, since its arguments cannot be read. */
#include "model/unknown_calls.h"

#include <stdlib.h>

#include "base/text.h"

enum { MAX_NAMED_CALLS = 5 };

/* CUDA_VERSION is 1000 times the major version plus 10 times the minor. */
enum { TABLE_MAJOR = API_CUDA_VERSION / 1000, TABLE_MINOR = API_CUDA_VERSION % 1000 / 10 };

/* Profilers list other things among the calls too, such as __cudaRegisterFunction. */
static bool names_cuda_call(const char *name)
{
    return starts_with_any(name, LIST("cu", "CUDA call "));
}

bool is_unknown_call(const struct trace *t, const struct call *call)
{
    const struct call_name *name = &t->call_names.at[call->name];

    return name->api == &api_unknown && names_cuda_call(trace_text(t, name->name));
}

static bool is_worth_naming(const struct trace *t, const struct call_name *name)
{
    if (name->api == &api_unknown)
        return names_cuda_call(trace_text(t, name->name));
    return t->own_format && name->api->kind == API_COPY && name->api->safety == SAFETY_UNKNOWN &&
           !starts_with(name->api->name, "cuda");
}

void note_unknown_calls(struct trace *t)
{
    char *names = NULL;
    uint32_t count = 0;

    for (uint32_t i = 0; i < t->call_names.count; i++) {
        const struct call_name *name = &t->call_names.at[i];

        if (is_worth_naming(t, name) && count++ < MAX_NAMED_CALLS)
            append(&names, "%s%s", names ? ", " : "", trace_text(t, name->name));
    }
    if (count > MAX_NAMED_CALLS)
        append(&names, " and %u more", count - MAX_NAMED_CALLS);

    if (count)
        trace_notice(t, NOTICE_PLAIN,
                     "whywait knows the calls of CUDA up to %d.%d, but not %s; only the timeline "
                     "tells what such a call does",
                     TABLE_MAJOR, TABLE_MINOR, names);
    free(names);
}
