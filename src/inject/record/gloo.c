/* Hooks on gloo's collectives, which torch.distributed runs on threads of its own. Each is a C++
 * function that takes a reference to its options. It may throw, so nothing is held across it. */
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"
#include "inject/common/guest.h"
#include "inject/record/collectives.h"
#include "inject/record/ids.h"
#include "inject/record/interposed.h"
#include "inject/record/writer.h"

/* More members than this show that the bytes are no context. */
enum { MAX_MEMBERS = 1 << 20 };

/* All options begin with a pointer to a gloo::Context. That begins with these, which in older
 * versions follow the address of a virtual table. */
struct place {
    int32_t rank, size;
};

static bool is_plausible(struct place place)
{
    return place.rank >= 0 && place.rank < place.size && place.size <= MAX_MEMBERS;
}

/* The layout is not a promise of gloo's, so the kernel does the reading, and a bad address is only
 * an error. A context does not name its members, and is known by its size alone. The report leaves
 * groups unmatched that this fails to tell apart. */
static struct communicator_record communicator_of(void *const *options)
{
    struct place words[2];
    struct iovec to = {words, sizeof words};
    struct iovec from = {*options, sizeof words};
    if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != sizeof words)
        return (struct communicator_record){0};

    struct place place = is_plausible(words[0]) ? words[0] : words[1];
    if (!is_plausible(place))
        return (struct communicator_record){0};

    return (struct communicator_record){
        .id = hash_word(hash_bytes(0, "gloo", strlen("gloo")), (uint32_t)place.size),
        .size = place.size,
        .member = place.rank,
    };
}

static void pass_on(void *next, void *options, const char *name, enum collective_kind kind)
{
    /* Only a caller that was linked against gloo gets here. */
    if (!next)
        return;

    int host_errno = guest_enter();
    struct communicator_record communicator = communicator_of(options);
    struct collective_record record = collective_call(writer_is_open() ? id_for_name(name) : 0);

    record.kind = kind;
    record.communicator = communicator.id;
    communicator_note(communicator);
    collective_enter(record, 0);
    guest_leave(host_errno);

    ((void (*)(void *))next)(options);

    host_errno = guest_enter();
    collective_leave(0);
    guest_leave(host_errno);
}

#define GLOO_HOOK(symbol, function, kind)                                         \
    HOOK(void, symbol, (void *options))                                           \
    {                                                                             \
        static struct interposed real = {.name = #symbol};                        \
                                                                                  \
        pass_on(interposed_function(&real, __builtin_return_address(0)), options, \
                "gloo::" function, kind);                                         \
    }

GLOO_HOOK(_ZN4gloo9allreduceERKNS_16AllreduceOptionsE, "allreduce", COLLECTIVE_ALL_REDUCE)
GLOO_HOOK(_ZN4gloo9allgatherERNS_16AllgatherOptionsE, "allgather", COLLECTIVE_ALL_GATHER)
GLOO_HOOK(_ZN4gloo10allgathervERNS_17AllgathervOptionsE, "allgatherv", COLLECTIVE_ALL_GATHER)
GLOO_HOOK(_ZN4gloo8alltoallERNS_15AlltoallOptionsE, "alltoall", COLLECTIVE_ALL_TO_ALL)
GLOO_HOOK(_ZN4gloo9alltoallvERNS_16AlltoallvOptionsE, "alltoallv", COLLECTIVE_OTHER)
GLOO_HOOK(_ZN4gloo7barrierERNS_14BarrierOptionsE, "barrier", COLLECTIVE_BARRIER)
GLOO_HOOK(_ZN4gloo9broadcastERNS_16BroadcastOptionsE, "broadcast", COLLECTIVE_BROADCAST)
GLOO_HOOK(_ZN4gloo7scatterERNS_14ScatterOptionsE, "scatter", COLLECTIVE_SCATTER)
GLOO_HOOK(_ZN4gloo6reduceERNS_13ReduceOptionsE, "reduce", COLLECTIVE_REDUCE)
GLOO_HOOK(_ZN4gloo6gatherERNS_13GatherOptionsE, "gather", COLLECTIVE_GATHER)
