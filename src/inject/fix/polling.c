/* It spins, as the driver's own waits do, then yields, then naps. */
#include "inject/fix/polling.h"

#include <sched.h>

#include "inject/common/guest.h"
#include "inject/fix/clock.h"
#include "inject/fix/settings.h"

#define SPIN_NS (50 * US)
#define YIELD_NS (20 * MS)
#define NAP_NS (100 * US)

bool poll_until(bool (*test)(const void *closure), const void *closure, int64_t limit_ns)
{
    if (test(closure))
        return true;

    int64_t start_ns = unhooked_now_ns();
    while (!test(closure)) {
        int64_t waited_ns = unhooked_now_ns() - start_ns;
        if (waited_ns > limit_ns)
            return false;

        if (waited_ns < SPIN_NS)
            __builtin_ia32_pause();
        else if (waited_ns < YIELD_NS && !is_made_late())
            sched_yield();
        else
            guest_sleep(NAP_NS);
    }
    return true;
}
