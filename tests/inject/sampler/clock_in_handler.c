/* For Python to load: a signal handler in C that reads the clock, at any point of the interpreter.
 */
#include <signal.h>
#include <sys/time.h>

#include "standin.h"

void start_signals(int period_us);
void soil_stack(void);

/* What the interpreter has yet to set is then a bad pointer, and not a good one from last time. */
void soil_stack(void)
{
    volatile uint64_t words[2048];

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0x5050505050505050;
}

static void read_clock(int number)
{
    struct timespec now;

    (void)number;
    clock_gettime(CLOCK_MONOTONIC, &now);
}

/* 0 stops them. */
void start_signals(int period_us)
{
    struct itimerval timer = {.it_interval.tv_usec = period_us, .it_value.tv_usec = period_us};

    signal(SIGALRM, read_clock);
    setitimer(ITIMER_REAL, &timer, NULL);
}
