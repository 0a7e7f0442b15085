/* Marks code that must not wait for the GPU. For C and C++; see docs/gate.md.
 *
 *     whywait_no_wait_begin();        {
 *     ...                                 whywait::no_wait region;
 *     whywait_end();                      ...
 *                                     }
 *
 * Regions nest, belong to the thread that opens them, and are NVTX ranges. Nothing has to be
 * linked, except -ldl before glibc 2.34. WHYWAIT_DISABLE compiles them away. */
#ifndef WHYWAIT_H
#define WHYWAIT_H

#if !defined(WHYWAIT_DISABLE) && !defined(WHYWAIT_WITHOUT_NVTX_HEADER) && defined(__has_include)
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define WHYWAIT_HAS_NVTX_HEADER
#endif
#endif

#if defined(WHYWAIT_HAS_NVTX_HEADER)

/* A range for --range. */
static inline void whywait_range_begin(const char *name)
{
    nvtxRangePushA(name);
}

/* Ends the innermost region or range. */
static inline void whywait_end(void)
{
    nvtxRangePop();
}

#elif defined(WHYWAIT_DISABLE) || !defined(__linux__)

static inline void whywait_range_begin(const char *name)
{
    (void)name;
}

static inline void whywait_end(void)
{
}

#else

/* Without NVTX's header, this is the little of its protocol that two functions need: the tool gets
 * a table of slots, and fills those that it knows. Other tools may expect more, so only whywait
 * is asked. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { WHYWAIT_NVTX_CALLBACKS = 1, WHYWAIT_NVTX_CORE = 1 };
enum { WHYWAIT_NVTX_PUSH = 9, WHYWAIT_NVTX_POP = 11 };

static int (*whywait_nvtx_push)(const char *name);
static int (*whywait_nvtx_pop)(void);

static int whywait_nvtx_slots(int module, void ***table, unsigned *last)
{
    static void *slots[WHYWAIT_NVTX_POP + 1];
    slots[WHYWAIT_NVTX_PUSH] = &whywait_nvtx_push;
    slots[WHYWAIT_NVTX_POP] = &whywait_nvtx_pop;
    *table = slots;
    *last = WHYWAIT_NVTX_POP;
    return module == WHYWAIT_NVTX_CORE;
}

static const void *whywait_nvtx_table(unsigned id)
{
    static const struct {
        size_t bytes;
        int (*slots)(int, void ***, unsigned *);
    } callbacks = {sizeof callbacks, whywait_nvtx_slots};
    return id == WHYWAIT_NVTX_CALLBACKS ? &callbacks : NULL;
}

/* Before main() and the file's own constructors, so that threads need no lock. */
__attribute__((constructor(101))) static void whywait_nvtx_attach(void)
{
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path && strstr(path, "libwhywait") ? dlopen(path, RTLD_LAZY) : NULL;
    void *entry = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
    int (*initialize)(const void *(*)(unsigned));
    memcpy(&initialize, &entry, sizeof entry);
    if (entry)
        initialize(whywait_nvtx_table);
}

static inline void whywait_range_begin(const char *name)
{
    if (whywait_nvtx_push)
        whywait_nvtx_push(name);
}

static inline void whywait_end(void)
{
    if (whywait_nvtx_pop)
        whywait_nvtx_pop();
}

#endif

/* From here to whywait_end(), a call that waits, or would if the GPU were busy, is an error. */
static inline void whywait_no_wait_begin(void)
{
    whywait_range_begin("whywait:no-wait");
}

/* Inside a no-wait region, a part that may wait. */
static inline void whywait_may_wait_begin(void)
{
    whywait_range_begin("whywait:may-wait");
}

#ifdef __cplusplus
namespace whywait
{

/* Each of these lasts until the end of its scope. */
struct range {
    explicit range(const char *name)
    {
        whywait_range_begin(name);
    }
    ~range()
    {
        whywait_end();
    }
    range(const range &) = delete;
    range &operator=(const range &) = delete;
};

struct no_wait : range {
    no_wait() : range("whywait:no-wait")
    {
    }
};

struct may_wait : range {
    may_wait() : range("whywait:may-wait")
    {
    }
};

} // namespace whywait
#endif

#endif
