/* The recorder is preloaded, so its exports are there before the program's first call. */
#include "inject/fix/origins.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "inject/fix/forward.h"
#include "inject/fix/libc_dlsym.h"
#include "wire/environment.h"

static __typeof__(whywait_note_origin) *_Atomic recorder_note_origin;
static __typeof__(whywait_act_for) *_Atomic recorder_act_for;

bool origins_start(void)
{
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (!tool)
        return true;
    if (!strstr(tool, RECORD_LIBRARY) || getenv(ENV_PINPOINT))
        return false;

    recorder_act_for = find_symbol(RTLD_DEFAULT, "whywait_act_for");
    recorder_note_origin = find_symbol(RTLD_DEFAULT, "whywait_note_origin");
    if (!recorder_note_origin)
        dlerror(); /* the program must not find our failure there */
    return recorder_note_origin != NULL;
}

bool origins_are_recorded(void)
{
    return recorder_note_origin != NULL;
}

/* It goes through the forwarder, by which a stack is known as the program's. */
static void ask_recorder(const struct call *call, struct call_origin *origin)
{
    uintptr_t kernel = call_arg(call, ARG_KERNEL);
    struct call note = {
        .function = recorder_note_origin,
        .api = call->api,
        .word = {(uintptr_t)origin, kernel ? kernel : (uintptr_t)call->function},
    };

    whywait_forward(&note);
}

struct call_origin origin_of(const struct call *call)
{
    struct call_origin origin = {0};

    if (recorder_note_origin)
        ask_recorder(call, &origin);
    return origin;
}

void act_for(const struct call_origin *origin)
{
    if (recorder_act_for)
        recorder_act_for(origin);
}
