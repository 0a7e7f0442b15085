/* A call that is a function's last statement becomes a jump. A count after it keeps it a call. A
 * count before it keeps the compiler from merging functions that are alike. */
#include "sample.h"

#define NOT_INLINED __attribute__((noinline))

void *leaf_return_address;
static volatile int count;

NOT_INLINED void leaf(void)
{
    leaf_return_address = __builtin_return_address(0);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf();
    count++;
}

int call_inlined(void)
{
    inlined();
    return __LINE__ - 1;
}

static NOT_INLINED void jump_1(void)
{
    count += 1;
    leaf();
}

static NOT_INLINED void jump_2(void)
{
    count += 2;
    jump_1();
}

static NOT_INLINED void jump_3(void)
{
    count += 3;
    jump_2();
}

static NOT_INLINED void jump_4(void)
{
    count += 4;
    jump_3();
}

static NOT_INLINED void jump_to_either(int which)
{
    if (which)
        jump_1();
    else
        jump_2();
}

void call_through_3_jumps(void)
{
    jump_3();
    count++;
}

void call_through_4_jumps(void)
{
    jump_4();
    count++;
}

void call_through_either(int which)
{
    jump_to_either(which);
    count++;
}
