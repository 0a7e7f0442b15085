/* What a Python binding of NVTX is to the tests. */
#include "whywait.h"

void range_push(const char *name);
void range_pop(void);

void range_push(const char *name)
{
    whywait_range_begin(name);
}

void range_pop(void)
{
    whywait_end();
}
