// Host timers that miss the GPU's work, and looks at the clock that are no timers.
#include "scene.h"
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <omp.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <thread>

using std::chrono::milliseconds;
using std::chrono::steady_clock;

static void launch()
{
    spin<<<1, 1>>>(50 * MS, total);
    if (mended)
        cudaDeviceSynchronize();
}

SCENE(chrono_timer)
{
    auto from = steady_clock::now();
    launch();
    auto to = steady_clock::now(); // finds: timer-misses-work warning
    fprintf(stderr, "%ld\n", (long)(to - from).count());
}

static __attribute__((noinline)) double seconds()
{
    timeval now;
    gettimeofday(&now, nullptr); // finds in wrapped_timer: timer-misses-work warning
    return now.tv_sec + now.tv_usec / 1e6;
}

SCENE(wrapped_timer)
{
    for (int i = 0, result; i < 3; i++) {
        double from = seconds();
        launch();
        double took = seconds() - from;
        cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
        fprintf(stderr, "%f\n", took);
    }
}

SCENE(cpu_clock_timer)
{
    clock_t from = clock();
    launch();
    fprintf(stderr, "%ld\n", (long)(clock() - from)); // finds: timer-misses-work warning
}

SCENE(rusage_timer)
{
    rusage from, to;
    getrusage(RUSAGE_SELF, &from);
    launch();
    getrusage(RUSAGE_SELF, &to); // finds: timer-misses-work warning
    fprintf(stderr, "%ld\n", (long)(to.ru_utime.tv_usec - from.ru_utime.tv_usec));
}

SCENE(openmp_timer)
{
    double from = omp_get_wtime();
    launch();
    fprintf(stderr, "%f\n", omp_get_wtime() - from); // finds: timer-misses-work warning
}

static void stamp(const char *text)
{
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(stderr, "[%ld.%09ld] %s\n", (long)now.tv_sec, now.tv_nsec, text);
}

static int dated(const char *text)
{
    timeval now;
    tm date;
    gettimeofday(&now, nullptr);
    return fprintf(stderr, "%02d %s\n", localtime_r(&now.tv_sec, &date)->tm_sec, text);
}

SCENE(loggers) // traits: healthy
{
    stamp("launching");
    launch();
    stamp("launched");
    dated("launching");
    launch();
    dated("launched");
}

SCENE(progress_bar) // traits: healthy
{
    auto shown = steady_clock::time_point();
    for (int i = 0; i < 20; i++) {
        auto now = steady_clock::now();
        if (now - shown > milliseconds(100))
            shown = now;
        spin<<<1, 1>>>(3 * MS, total);
    }
}

SCENE(sleeps) // traits: healthy
{
    std::mutex lock;
    std::condition_variable never;
    for (int i = 0; i < 2; i++) {
        launch();
        std::unique_lock<std::mutex> held(lock);
        never.wait_for(held, milliseconds(2));
        launch();
        std::this_thread::sleep_until(steady_clock::now() + milliseconds(2));
    }
}

SCENE(busy_wait) // traits: healthy
{
    for (int i = 0; i < 3; i++) {
        launch();
        auto until = steady_clock::now() + milliseconds(30);
        while (steady_clock::now() < until)
            continue;
    }
}

#define TIMED(...)                                                                                 \
    do {                                                                                           \
        timespec from, to;                                                                         \
        timespec_get(&from, TIME_UTC);                                                             \
        __VA_ARGS__;                                                                               \
        timespec_get(&to, TIME_UTC);                                                               \
        fprintf(stderr, "%ld\n", to.tv_nsec - from.tv_nsec);                                       \
    } while (0)

SCENE(macro_timer)
{
    TIMED(launch()); // finds: timer-misses-work warning
}
