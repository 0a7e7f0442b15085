/* The driver is asked once for the sizes of a kernel's parameters. After that a launch costs one
 * look-up and a pass over its arguments, with no lock and no call. */
#include "inject/common/parameters.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "api/api.h"
#include "base/hash.h"

/* The settings in a launch's `extra`: CU_LAUNCH_PARAM_END and so on. */
enum { EXTRA_END, EXTRA_BUFFER, EXTRA_BUFFER_BYTES };

/* Kernels that find no slot count as unknown. So do those with more parameters than this. */
enum { LAYOUT_SLOTS = 1 << 15, MAX_PROBES = 16, MAX_PARAMETERS = 1024 };

/* A packed struct may hold an address at any offset. Its size gives it away, but trying each offset
 * is affordable only in a small one. */
enum { MAX_PACKED_BYTES = 64 };

/* The parameters of a kernel that are large enough to hold an address. Any thread may be reading
 * one, so it is never freed, and only its generation changes. */
struct layout {
    CUfunction function;
    const struct layout *replaced; /* so that a program's leak checker finds no leak of ours */
    _Atomic uint32_t generation;   /* in which the driver last confirmed it */
    bool is_known;
    uint16_t count;
    struct parameter {
        uint16_t index, bytes;
    } parameters[];
};

static _Atomic(struct layout *) layouts[LAYOUT_SLOTS];
static _Atomic uint32_t generation;

void parameters_forget(void)
{
    generation++;
}

static unsigned parameter_bytes(CUfunction function, bool is_kernel, size_t index, size_t *bytes)
{
    size_t offset;

    if (is_kernel)
        return driver.KernelGetParamInfo((CUkernel)function, index, &offset, bytes);
    return driver.FuncGetParamInfo(function, index, &offset, bytes);
}

/* The driver answers "invalid value" for the index after the last. A launch takes a CUfunction or a
 * CUkernel, and each has a call of its own. */
static void ask_driver(struct layout *layout)
{
    size_t bytes;
    unsigned as_function = parameter_bytes(layout->function, false, 0, &bytes);
    bool is_kernel = as_function != 0;

    for (int index = 0; index < MAX_PARAMETERS; index++) {
        unsigned result = parameter_bytes(layout->function, is_kernel, index, &bytes);

        if (result != 0) {
            bool takes_nothing = index == 0 && as_function == RESULT_INVALID_VALUE;
            layout->is_known = result == RESULT_INVALID_VALUE || takes_nothing;
            return;
        }
        if (bytes > UINT16_MAX)
            return;
        if (bytes >= sizeof(uint64_t))
            layout->parameters[layout->count++] = (struct parameter){index, (uint16_t)bytes};
    }
}

static bool are_equal(const struct layout *a, const struct layout *b)
{
    return a->function == b->function && a->is_known == b->is_known && a->count == b->count &&
           memcmp(a->parameters, b->parameters, a->count * sizeof *a->parameters) == 0;
}

/* `stale` is what the slot holds: NULL, or a layout from before an unload. Returns what it holds
 * afterwards, which another thread may have put there; or NULL. */
static __attribute__((noinline)) struct layout *fill_slot(_Atomic(struct layout *) *slot,
                                                          struct layout *stale, CUfunction function,
                                                          uint32_t current)
{
    struct layout *layout = malloc(sizeof *layout + MAX_PARAMETERS * sizeof(struct parameter));
    if (!layout)
        return NULL;

    *layout = (struct layout){.function = function, .replaced = stale, .generation = current};
    ask_driver(layout);

    /* Most kernels outlive an unload, and take no more memory for that. */
    if (stale && are_equal(stale, layout)) {
        free(layout);
        stale->generation = current;
        return stale;
    }

    struct layout *fitted =
        realloc(layout, sizeof *layout + layout->count * sizeof(struct parameter));
    if (fitted)
        layout = fitted;

    struct layout *rival = stale;
    if (atomic_compare_exchange_strong(slot, &rival, layout))
        return layout;
    free(layout);
    return rival;
}

static bool describes(const struct layout *layout, CUfunction function, uint32_t current)
{
    return layout && layout->function == function && layout->generation == current;
}

static const struct layout *look_up(CUfunction function, uint32_t current)
{
    uint64_t hash = hash_word(0, (uintptr_t)function);

    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic(struct layout *) *slot = &layouts[(hash + probe) % LAYOUT_SLOTS];

        /* Pairs with the exchange in fill_slot(). */
        struct layout *layout = atomic_load_explicit(slot, memory_order_acquire);
        if (!layout || layout->generation != current)
            layout = fill_slot(slot, layout, function, current);

        if (describes(layout, function, current))
            return layout;
    }
    return NULL;
}

static const struct layout *layout_of(CUfunction function, layout_memo *memo)
{
    uint32_t current = atomic_load_explicit(&generation, memory_order_acquire);

    /* Pairs with another thread's release below. */
    const struct layout *layout = atomic_load_explicit(memo, memory_order_acquire);
    if (!describes(layout, function, current)) {
        layout = look_up(function, current);
        atomic_store_explicit(memo, layout, memory_order_release);
    }
    return layout;
}

static bool collect_parameters(struct address_set *set, const struct layout *layout,
                               void **parameters)
{
    if (!layout || !layout->is_known)
        return false;

    for (uint16_t i = 0; i < layout->count; i++) {
        struct parameter parameter = layout->parameters[i];
        size_t stride = sizeof(uint64_t);

        if (parameter.bytes % sizeof(uint64_t) && parameter.bytes <= MAX_PACKED_BYTES)
            stride = 1;
        addresses_collect(set, parameters[parameter.index], parameter.bytes, stride);
    }
    return true;
}

/* `extra` lists settings and their values. Two of them give all arguments as one buffer. */
static bool collect_buffer(struct address_set *set, void **extra)
{
    const void *buffer = NULL;
    const size_t *bytes = NULL;

    for (; (uintptr_t)extra[0] != EXTRA_END; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == EXTRA_BUFFER_BYTES)
            bytes = extra[1];
        else
            return false;
    }

    if (!buffer || !bytes)
        return false;
    addresses_collect(set, buffer, *bytes, sizeof(uint64_t));
    return true;
}

bool parameters_collect_with_memo(struct address_set *set, CUfunction function, void **parameters,
                                  void **extra, layout_memo *memo)
{
    if (parameters)
        return collect_parameters(set, layout_of(function, memo), parameters);
    return !extra || collect_buffer(set, extra);
}

bool parameters_collect(struct address_set *set, CUfunction function, void **parameters,
                        void **extra)
{
    layout_memo none = NULL;

    return parameters_collect_with_memo(set, function, parameters, extra, &none);
}
