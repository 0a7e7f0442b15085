/* Turns CUPTI's activity records into ours. The structs named here are the oldest that have what
 * we need; later versions only add fields at their end. */
#include "inject/record/activity.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "api/api.h"
#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

/* CUPTI hands a buffer back only when all its work has finished, and a busy GPU always has some
 * left in the newest. So a buffer is sized to fill soon, or a kill would lose much. */
enum { SMALLEST_BUFFER = 1 << 12, LARGEST_BUFFER = 1 << 19, MAX_LENT_BYTES = 24 << 20 };
#define QUICK_FILL_NS (50 * MS)
#define SLOW_FILL_NS (400 * MS)

enum { CUPTI_12_4 = 22 }; /* before it, overhead records name no call */

static _Atomic size_t lent_bytes;

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    static THREAD_LOCAL size_t wanted = SMALLEST_BUFFER;
    static THREAD_LOCAL int64_t last_ns;
    int64_t at_ns = now_ns();
    if (at_ns - last_ns > SLOW_FILL_NS)
        wanted = wanted / 4 > SMALLEST_BUFFER ? wanted / 4 : SMALLEST_BUFFER;
    else if (at_ns - last_ns < QUICK_FILL_NS && wanted < LARGEST_BUFFER)
        wanted *= 2;
    last_ns = at_ns;
    /* With many threads the buffers shrink before they are refused, which CUPTI counts as drops. */
    *bytes = lent_bytes < MAX_LENT_BYTES / 2 || wanted < 1 << 14 ? wanted : 1 << 14;
    *buffer = lent_bytes < MAX_LENT_BYTES && log_is_open() ? malloc(*bytes) : NULL;
    *bytes = *buffer ? *bytes : 0;
    *most_records = 0;
    lent_bytes += *bytes;
}

/* CUPTI's clock is not ours. Its hook for a custom one zeroes kernel times from 12.6u2 to 13.1. */
static int64_t clock_offset_ns(void)
{
    int64_t best_ns = INT64_MAX, offset_ns = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t theirs = 0;
        int64_t before_ns = now_ns();
        cupti.GetTimestamp(&theirs);
        int64_t took_ns = now_ns() - before_ns;
        if (took_ns < best_ns) {
            best_ns = took_ns;
            offset_ns = before_ns + took_ns / 2 - (int64_t)theirs;
        }
    }
    return offset_ns;
}

/* Work that had not finished, or that a fault overtook, comes without times. */
static void put_op(enum record_kind kind, struct op_record *op, int64_t offset_ns)
{
    if (!op->start_ns || op->end_ns < op->start_ns)
        return;
    op->start_ns += offset_ns;
    op->end_ns += offset_ns;
    log_record(kind, 0, op, kind == RECORD_KERNEL ? offsetof(struct op_record, bytes) : sizeof *op,
               NULL, 0);
}

#define OP_OF(r)                                                  \
    .start_ns = (int64_t)(r)->start, .end_ns = (int64_t)(r)->end, \
    .correlation = (r)->correlationId, .context = (r)->contextId, .stream = (r)->streamId

static void put_kernel(const CUpti_ActivityKernel9 *k, int64_t offset_ns)
{
    struct shape_record shape = {
        .local_total_bytes = k->localMemoryTotal_v2,
        .name = log_name(k->name),
        .grid = {(uint32_t)k->gridX, (uint32_t)k->gridY, (uint32_t)k->gridZ},
        .block = {(uint32_t)k->blockX, (uint32_t)k->blockY, (uint32_t)k->blockZ},
        .shared_bytes = (uint32_t)(k->staticSharedMemory + k->dynamicSharedMemory),
        .registers = k->registersPerThread,
    };
    bool is_new;
    shape.id = log_id(hash_bytes(RECORD_SHAPE, &shape, sizeof shape), &is_new);
    if (is_new)
        log_defined(shape.id, log_record(RECORD_SHAPE, 0, &shape, sizeof shape, NULL, 0));
    put_op(RECORD_KERNEL, &(struct op_record){OP_OF(k), .shape = shape.id}, offset_ns);
}

static enum memory memory_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN:
        return MEMORY_UNKNOWN;
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return MEMORY_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return MEMORY_MANAGED;
    default:
        return MEMORY_DEVICE;
    }
}

static enum direction direction_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        return COPY_UNKNOWN;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return COPY_H2D;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return COPY_D2H;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return COPY_H2H;
    default:
        return COPY_D2D;
    }
}

static void put_copy(const CUpti_ActivityMemcpy5 *c, int64_t offset_ns)
{
    struct op_record op = {OP_OF(c), .bytes = c->bytes, .direction = direction_of(c->copyKind)};
    op.memory = memory_of(op.direction == COPY_H2D ? c->srcKind : c->dstKind);
    put_op(RECORD_COPY, &op, offset_ns);
}

static void put_peer_copy(const CUpti_ActivityMemcpyPtoP4 *c, int64_t offset_ns)
{
    struct op_record op = {OP_OF(c), .bytes = c->bytes, .direction = COPY_D2D,
                           .memory = MEMORY_DEVICE};
    put_op(RECORD_COPY, &op, offset_ns);
}

static void put_memset(const CUpti_ActivityMemset4 *m, int64_t offset_ns)
{
    struct op_record op = {OP_OF(m), .bytes = m->bytes, .memory = memory_of(m->memoryKind)};
    put_op(RECORD_MEMSET, &op, offset_ns);
}

static void put_overhead(const CUpti_ActivityOverhead3 *o, int64_t offset_ns)
{
    struct mark_record mark = {(int64_t)o->start + offset_ns, (int64_t)o->end + offset_ns,
                               MARK_RECORD_TOOL, o->correlationId};
    if (o->overheadKind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL)
        mark.kind = MARK_RECORD_QUEUE_FULL;
    else if (o->overheadKind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER ||
             o->overheadKind == CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING ||
             o->overheadKind == CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING)
        mark.kind = MARK_RECORD_LOADING;
    if (mark.correlation)
        log_record(RECORD_MARK, 0, &mark, sizeof mark, NULL, 0);
}

static void put_activity(const void *record, int64_t offset_ns)
{
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        put_kernel(record, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        put_copy(record, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        put_peer_copy(record, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        put_memset(record, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        put_overhead(record, offset_ns);
        break;
    default:
        break;
    }
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                 size_t used_bytes)
{
    guest_depth++;
    int64_t offset_ns = clock_offset_ns();
    CUpti_Activity *record = NULL;
    while (used_bytes && cupti.ActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS)
        put_activity(record, offset_ns);
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        log_dropped(dropped);
    free(buffer);
    lent_bytes -= bytes;
    guest_depth--;
}

/* The first is indispensable, and the last needs CUPTI 12.4. */
static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};

CUptiResult activity_start(void)
{
    uint32_t version = 0;
    cupti.GetVersion(&version);
    CUptiResult result = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    if (result == CUPTI_SUCCESS)
        result = cupti.ActivityEnable(kinds[0]);
    for (size_t i = 1; i < COUNT_OF(kinds) - (version < CUPTI_12_4); i++)
        cupti.ActivityEnable(kinds[i]);
    return result;
}

void activity_stop(void)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.ActivityDisable(kinds[i]);
    activity_collect_all(); /* or the next tool would be handed our buffers */
}

bool activity_collect(void)
{
    cupti.ActivityFlushAll(0);
    return lent_bytes;
}

void activity_collect_all(void)
{
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
