/* The state of the pause, in a file that depends on no source of records. */
#include "inject/record/pause.h"

#include "inject/common/guest.h"
#include "inject/record/now.h"

/* A switch that takes longer is stuck in the driver, maybe behind the thread that waits for it. */
#define SWITCH_TIMEOUT_NS (2 * SECOND)
#define SWITCH_POLL_NS (50 * US)

struct pause pause_state;

void wait_for_switch(const atomic_bool *is_switching)
{
    int64_t deadline_ns = now_ns() + SWITCH_TIMEOUT_NS;

    while (*is_switching && now_ns() < deadline_ns)
        guest_sleep(SWITCH_POLL_NS);
}

void pause_wait_for_switch(void)
{
    wait_for_switch(&pause_state.is_switching);
}
