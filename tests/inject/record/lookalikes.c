/* `lookalikes WAY` calls CUDA from one line until the recorder has cached that stack, and then from
 * another, whose stack has the same depth and leaves the first one's return addresses in place. */
#include <string.h>

#include "standin.h"

#define APART __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { ROUNDS_EACH = 2000, ROOM = 1024 };

static APART void borrow(void)
{
    CUdeviceptr scratch;
    CHECK(cuMemAlloc(&scratch, 64));
    CHECK(cuMemFree(scratch));
}

static APART void borrow_below(size_t bytes)
{
    void *room = __builtin_alloca(bytes);
    KEEP(room);
    borrow();
    KEEP(room);
}

static APART void borrow_aligned(size_t unused)
{
    (void)unused;
    _Alignas(64) char room[64];
    KEEP(room);
    borrow();
    KEEP(room);
}

/* Both at once make GCC keep the frame's top in a place of its own. */
static APART void borrow_aligned_below(size_t bytes)
{
    _Alignas(64) char aligned[64];
    void *room = __builtin_alloca(bytes);
    KEEP(aligned);
    KEEP(room);
    borrow();
    KEEP(room);
}

static APART void step(const char *way, bool is_late, size_t bytes)
{
    void *room = __builtin_alloca(bytes);
    KEEP(room);

    size_t rest = 16;
    void (*volatile call)(size_t) = borrow_aligned_below;
    if (strcmp(way, "alloca") == 0) {
        rest = ROOM - bytes;
        call = borrow_below;
    } else if (strcmp(way, "aligned") == 0) {
        call = borrow_aligned;
    }

    if (is_late) {
        call(rest); /* mark: late */
        KEEP(room);
    } else {
        call(rest); /* mark: early */
        KEEP(way);
    }
}

/* Realignment evens out only some differences, so each offset from a cache line is tried. */
int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    standin_start(0);

    /* One call of step() serves both halves, so that their stacks differ in nothing else. */
    for (size_t bytes = 256; bytes < 256 + 64; bytes += 16) {
        for (int round = 0; round < 2 * ROUNDS_EACH; round++) {
            bool is_late = round >= ROUNDS_EACH;
            step(argv[1], is_late, is_late ? bytes + 16 : bytes);
        }
    }
}
