#include "model/host_faults.h"

/* Small pieces come faster than the average fault, and large ones slower. So a fault that would
 * overlap the one before it follows that, as far as it stays in its burst. */
spans find_host_faults(const struct trace *t)
{
    spans faults = {0};

    for (uint32_t i = 0; i < t->touches.migrations.count; i++) {
        const struct migration *moved = &t->touches.migrations.at[i];

        if (moved->is_on_demand && moved->is_to_host && moved->end_ns >= moved->start_ns)
            VEC_PUSH(&faults,
                     (struct span){moved->start_ns, moved->start_ns + host_fault_ns(moved)});
    }
    spans_sort(&faults);

    for (uint32_t i = 1; i < faults.count; i++) {
        struct span *fault = &faults.at[i];
        int64_t late_ns = min64(max64(0, fault[-1].end_ns - fault->start_ns), MAX_GAP_IN_BURST_NS);

        *fault = (struct span){fault->start_ns + late_ns, fault->end_ns + late_ns};
    }

    spans_join(&faults);
    return faults;
}
