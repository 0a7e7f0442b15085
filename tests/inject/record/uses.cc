// What a program does with its clock reads and its failures, on the stand-in driver. The names
// mislead on purpose. For the marks, see tests/marks.py.
#include <chrono>
#include <cstdio>
#include <ctime>
#include <sys/time.h>
#include <vector>

extern "C" {
void launch();
void finish();
int cuMemAlloc_v2(void **, size_t);
}

#define APART __attribute__((noinline))
using std::chrono::steady_clock;

static APART double log_progress()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now); // finds: timer-misses-work
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static APART void by_any_name()
{
    double end = log_progress();
    launch();
    double start = log_progress();
    printf("%f\n", start - end);
}

struct Logger {
    steady_clock::time_point last;
    double seconds;

    APART void log()
    {
        auto now = steady_clock::now(); // finds: timer-misses-work
        seconds = std::chrono::duration<double>(now - last).count();
        last = now;
    }
};

static APART void laps()
{
    Logger logger;
    logger.log();
    launch();
    logger.log();
    printf("%f\n", logger.seconds);
}

static APART void summed()
{
    double total = -(double)clock();
    launch();
    total += (double)clock(); // finds: timer-misses-work
    printf("%f\n", total);
}

static APART void kept_for_later(std::vector<timeval> &times)
{
    gettimeofday(&times[0], nullptr);
    launch();
    gettimeofday(&times[1], nullptr); // finds: timer-misses-work
    puts("kept");
}

static APART long since(long start_us)
{
    timeval now;
    gettimeofday(&now, nullptr);
    return now.tv_sec * 1000000 + now.tv_usec - start_us;
}

static APART void between_timers()
{
    long first = since(0);
    first = since(first);
    launch();
    long second = since(0);
    second = since(second);
    printf("%ld %ld\n", first, second);
}

static APART int stopwatch_time(const char *text)
{
    timespec now;
    timespec_get(&now, TIME_UTC);
    return printf("[%ld] %s\n", (long)now.tv_nsec, text);
}

static APART void stamps()
{
    stopwatch_time("launching");
    launch();
    stopwatch_time("launched");
}

static APART void stamp_inside_right_timer()
{
    auto start = steady_clock::now();
    launch();
    stopwatch_time("launched");
    finish();
    printf("%f\n", std::chrono::duration<double>(steady_clock::now() - start).count());
}

constexpr size_t TOO_MUCH = size_t(1) << 60;

static APART int check_and_allocate(void **buffer, int &tries)
{
    int result = cuMemAlloc_v2(buffer, TOO_MUCH);
    tries++;
    return result;
}

static APART void failures()
{
    void *buffer;
    int tries = 0;
    cuMemAlloc_v2(&buffer, TOO_MUCH); // finds: call-failed, did not get
    if (cuMemAlloc_v2(&buffer, TOO_MUCH))
        puts("no room");
    if (check_and_allocate(&buffer, tries))
        puts("no room");
}

int main()
{
    std::vector<timeval> times(2);

    for (auto scene :
         {by_any_name, laps, summed, between_timers, stamps, stamp_inside_right_timer, failures}) {
        finish();
        scene();
    }
    finish();
    kept_for_later(times);
    finish();
}
