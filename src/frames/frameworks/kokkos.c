/* Kokkos. */
#include "frames/library.h"

static const struct advice advice[] = {
    {TOPIC_SYNC | TOPIC_COPY, NULL,
     "give deep_copy an execution space, reduce into a device View, and drop the fence"},
    {TOPIC_ALLOCATION, NULL, "keep Views across iterations: making or dropping one fences"},
    {0},
};

const struct library kokkos_library = {
    .name = "Kokkos",
    .modules = LIST("libkokkos"),
    .functions = LIST("Kokkos::"),
    .paths = LIST("/Kokkos_"),
    .advice = advice,
};
