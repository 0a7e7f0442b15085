/* What each cause means, and how it is fixed. */
#include "diagnose/causes.h"

#include <string.h>

#include "api/api.h"

#define OF(kind) (1u << API_##kind)
#define WAITS (OF(SYNC_DEVICE) | OF(SYNC_STREAM) | OF(SYNC_EVENT))
_Static_assert(API_KIND_COUNT <= 32, "a bit for each");

const char *const severity_names[SEVERITY_COUNT] = {"note", "warning", "error"};

const struct cause_text causes[CAUSE_COUNT] = {
    [CAUSE_FREE] =
        {"free", SEVERITY_NOTE, OF(FREE),
         "Freeing or unpinning memory waits for all work on the device, in every stream, because "
         "the driver cannot know which kernel still uses it. Destructors, libraries and "
         "compilers make such calls too.",
         "allocate once outside the loop, or use cudaMallocAsync and cudaFreeAsync",
         "cudaMalloc(&tmp, n);\nstep<<<g, b>>>(tmp);\ncudaFree(tmp);",
         "cudaMallocAsync(&tmp, n, s);\nstep<<<g, b, 0, s>>>(tmp);\ncudaFreeAsync(tmp, s);"},
    [CAUSE_READBACK] =
        {"readback", SEVERITY_NOTE, OF(COPY),
         "A copy of up to 4 KiB to the host, blocking or followed at once by a wait, makes the "
         "host wait for everything before it. The copy is cheap; the drained queue is not.",
         "keep the value on the GPU, read it less often, or read it one step late from pinned "
         "memory",
         "step<<<g, b>>>(d_error);\ncudaMemcpy(&error, d_error, 4, cudaMemcpyDefault);",
         "step<<<g, b>>>(d_error);\nif (i % 50 == 0)\n    cudaMemcpy(&error, d_error, 4, "
         "cudaMemcpyDefault);"},
    [CAUSE_BLOCKING_COPY] =
        {"blocking-copy", SEVERITY_NOTE, OF(COPY) | OF(MEMSET),
         "A synchronous copy, or a memset of pinned memory, first waits for the earlier work in "
         "the default stream, and so in all blocking streams. An Async copy with a wait right "
         "after it is the same.",
         "use the Async form in the stream that needs it, with pinned memory if it is large, and "
         "wait only where the data is needed",
         "step<<<g, b>>>(d_now);\ncudaMemcpy(d_next, &next, 16, cudaMemcpyDefault);",
         "step<<<g, b>>>(d_now);\ncudaMemcpyAsync(d_next, &next, 16, cudaMemcpyDefault);"},
    [CAUSE_PAGEABLE_COPY] =
        {"pageable-copy", SEVERITY_NOTE, OF(COPY),
         "An Async copy is asynchronous only with pinned memory. With ordinary, pageable memory "
         "a download waits for its stream, and so does an upload that is too large to stage.",
         "allocate the host buffer once with cudaMallocHost, or pin it with cudaHostRegister",
         "out = malloc(n);\ncudaMemcpyAsync(out, d_out, n, cudaMemcpyDefault, s);",
         "cudaMallocHost(&out, n);\ncudaMemcpyAsync(out, d_out, n, cudaMemcpyDefault, s);"},
    [CAUSE_NEEDLESS_SYNC] =
        {"needless-sync", SEVERITY_NOTE, WAITS,
         "An explicit wait protects nothing: it guards no memory that the host can see, orders "
         "no streams, flushes no printf, stops no timer and is not the last. Stream order does "
         "its job already.",
         "remove the wait; in an error check, keep cudaGetLastError and wait only in debug builds",
         "step<<<g, b>>>();\ncheck(cudaDeviceSynchronize());",
         "step<<<g, b>>>();\ncheck(cudaGetLastError());"},
    [CAUSE_SYNC] =
        {"sync", SEVERITY_NOTE, WAITS | OF(QUERY_STREAM) | OF(QUERY_EVENT),
         "An explicit wait that is needed, or a loop that polls a query. No saving is promised.",
         "do the host's other work before the wait, or make the GPU's work shorter",
         "step<<<g, b>>>();\ncudaDeviceSynchronize();\nprepare_next();",
         "step<<<g, b>>>();\nprepare_next();\ncudaDeviceSynchronize();"},
    [CAUSE_LAUNCH_BLOCKING] = {"launch-blocking", SEVERITY_NOTE, OF(LAUNCH),
                               "CUDA_LAUNCH_BLOCKING=1, or a profiler or debugger, makes each "
                               "launch wait for its own kernel.",
                               "unset CUDA_LAUNCH_BLOCKING, which may come from a shell profile, "
                               "a container or a job script",
                               "CUDA_LAUNCH_BLOCKING=1 ./app", "env -u CUDA_LAUNCH_BLOCKING ./app"},
    [CAUSE_QUEUE_FULL] =
        {"queue-full", SEVERITY_NOTE, OF(LAUNCH) | OF(GRAPH_LAUNCH) | OF(COPY) | OF(MEMSET),
         "A stream holds about a thousand operations, fewer with large arguments. When it is "
         "full, a launch waits for room. The GPU is then the bottleneck, so this seldom costs "
         "time.",
         "launch fewer and larger kernels or a CUDA graph, or do the host's other work first",
         "for (i = 0; i < n; i++)\n    row<<<1, b>>>(i);", "rows<<<n, b>>>();"},
    [CAUSE_FIRST_CALL] =
        {"first-call", SEVERITY_NOTE, OF(INIT) | OF(TEARDOWN) | OF(LAUNCH) | OF(ALLOC),
         "The first CUDA call, whichever it is, starts the driver and a context. Destroying a "
         "context is slow too. No saving is promised.",
         "call cudaFree(0) before any timer starts, or on a thread while the input loads",
         "start_timer();\nstep<<<g, b>>>();", "cudaFree(0);\nstart_timer();\nstep<<<g, b>>>();"},
    [CAUSE_MODULE_LOAD] =
        {"module-load", SEVERITY_NOTE, OF(LOAD) | OF(LAUNCH),
         "Code is loaded, and PTX compiled, when it is first used. Loading may wait for all work "
         "on the device.",
         "use each kernel once during start-up or set CUDA_MODULE_LOADING=EAGER; build for this "
         "GPU, so that no PTX is compiled",
         "long_step<<<g, b>>>();\nlibrary_call();",
         "library_call(); /* to warm up */\nlong_step<<<g, b>>>();\nlibrary_call();"},
    [CAUSE_RECONFIGURE] =
        {"reconfigure", SEVERITY_NOTE, OF(CONFIGURE) | OF(LAUNCH),
         "To give a kernel more local memory than any before it, or to change a limit, the "
         "driver waits for all work on the device.",
         "set limits, and launch the kernel with the largest stack once, during start-up",
         "long_step<<<g, b>>>();\nbig_stack<<<g, b>>>();",
         "cudaDeviceSetLimit(cudaLimitStackSize, 16384);\nlong_step<<<g, b>>>();\nbig_stack<<<g, "
         "b>>>();"},
    [CAUSE_SLOW_ALLOC] =
        {"slow-alloc", SEVERITY_NOTE, OF(ALLOC) | OF(FREE),
         "Memory is allocated, or pinned, and freed again and again. That takes time even when "
         "the GPU is idle.",
         "allocate once and reuse the buffer",
         "for (...) {\n    cudaMallocHost(&p, n);\n    use(p);\n    cudaFreeHost(p);\n}",
         "cudaMallocHost(&p, n);\nfor (...)\n    use(p);\ncudaFreeHost(p);"},
    [CAUSE_DEFAULT_STREAM] =
        {"default-stream", SEVERITY_NOTE, OF(LAUNCH) | OF(COPY) | OF(MEMSET) | OF(EVENT_RECORD),
         "Work on the legacy default stream waits for all blocking streams, and they wait for "
         "it, so what comes before it cannot overlap what comes after.",
         "give this call a stream, create the others with cudaStreamNonBlocking, or compile with "
         "--default-stream per-thread",
         "a<<<g, b, 0, s1>>>();\ncudaMemsetAsync(p, 0, n);\nb<<<g, b, 0, s2>>>(p);",
         "a<<<g, b, 0, s1>>>();\ncudaMemsetAsync(p, 0, n, s2);\nb<<<g, b, 0, s2>>>(p);"},
    [CAUSE_UNEXPLAINED] = {"unexplained", SEVERITY_NOTE, OF(OTHER),
                           "A call ended together with the GPU work that it evidently waited "
                           "for, and no rule knows why.",
                           "move the call to where the GPU is idle; `whywait probe` shows how "
                           "this machine differs from the rules",
                           NULL, NULL},
    [CAUSE_LAUNCH_FAILED] =
        {"launch-failed", SEVERITY_ERROR, OF(LAUNCH) | OF(GRAPH_LAUNCH),
         "A launch was refused, so the kernel never ran. Only cudaGetLastError would have told.",
         "correct the launch, and check cudaGetLastError after it", "fill<<<1, 5000>>>(n);",
         "fill<<<(n + 255) / 256, 256>>>(n);\ncheck(cudaGetLastError());"},
    [CAUSE_DEVICE_FAULT] =
        {"device-fault", SEVERITY_ERROR, OF(LAUNCH) | OF(GRAPH_LAUNCH),
         "A kernel faulted or asserted. A later, innocent call reports it, or none does, and "
         "every call from then on fails.",
         "name the kernel with `whywait --pinpoint`, then the line with compute-sanitizer",
         "out[i] = in[i];", "if (i < n)\n    out[i] = in[i];"},
    [CAUSE_EXIT_PENDING] =
        {"exit-pending", SEVERITY_WARNING, 0,
         "A process does not wait for its kernels when it ends. Their results, their printf "
         "output and their errors are lost.",
         "call cudaDeviceSynchronize before the program ends, and check its result",
         "hello<<<1, 1>>>();\nreturn 0;", "hello<<<1, 1>>>();\nreturn cudaDeviceSynchronize();"},
    [CAUSE_HANG] = {"hang", SEVERITY_ERROR, 0,
                    "A call had not returned when the program was stopped. The classic is a "
                    "hidden wait behind a kernel that runs until the host tells it to stop.",
                    "make sure that the kernel ends; while one runs for good, make no call that "
                    "waits for the device",
                    "serve<<<1, 1>>>(stop);\ncudaFree(tmp);\n*stop = 1;",
                    "serve<<<1, 1>>>(stop);\n*stop = 1;\ncudaFree(tmp);"},
    [CAUSE_TIMER_MISSES_WORK] =
        {"timer-misses-work", SEVERITY_WARNING, 0,
         "A host timer stopped before the GPU work that was launched inside it had finished. It "
         "measured the launch, and a later call is charged for the work.",
         "wait for the GPU before the second clock read, or time with CUDA events",
         "t0 = now();\nstep<<<g, b>>>();\nt1 = now();",
         "t0 = now();\nstep<<<g, b>>>();\ncudaDeviceSynchronize();\nt1 = now();"},
    [CAUSE_NARROW_LAUNCH] =
        {"narrow-launch", SEVERITY_NOTE, OF(LAUNCH),
         "A kernel that the host waits long for has so few blocks, or so few threads in each, "
         "that most of the GPU is unused. No saving is promised.",
         "give each block 128 to 256 threads, and the grid several blocks for each multiprocessor",
         "add<<<n, 1>>>(n);", "add<<<(n + 255) / 256, 256>>>(n);"},
    [CAUSE_NO_WAIT_VIOLATED] =
        {"no-wait-violated", SEVERITY_ERROR, 0,
         "A call that waits, or would wait if the GPU were busy, lies in a region that is marked "
         "as free of waits.",
         "move the call out of the region, use a form that does not wait, or mark it as allowed",
         "whywait_no_wait_begin();\ncudaFree(tmp);\nwhywait_end();",
         "whywait_no_wait_begin();\ncudaFreeAsync(tmp, s);\nwhywait_end();"},
};

enum cause cause_named(const char *name)
{
    enum cause cause = 0;
    while (cause < CAUSE_COUNT && strcmp(causes[cause].name, name) != 0)
        cause++;
    return cause;
}

enum severity severity_named(const char *name)
{
    enum severity severity = 0;
    while (severity < SEVERITY_COUNT && (!name || strcmp(severity_names[severity], name) != 0))
        severity++;
    return severity;
}
