/* CUPTI has a struct for each version of a record. Those named here are the oldest that have what
 * we need; later versions only add fields at their end. */
#include "inject/record/activity_records.h"

#include "api/api.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/migrations.h"
#include "inject/record/nvidia.h"
#include "inject/record/shapes.h"
#include "inject/record/slack.h"

/* The fields that kernels, copies and memsets have under the same names, but at other offsets. */
#define OP_RECORD_OF(activity)                    \
    ((struct op_record){                          \
        .start_ns = (int64_t)(activity)->start,   \
        .end_ns = (int64_t)(activity)->end,       \
        .correlation = (activity)->correlationId, \
        .context = (activity)->contextId,         \
        .stream = (activity)->streamId,           \
    })

static void record_op(enum record_kind kind, unsigned flags, struct op_record *op,
                      int64_t offset_ns)
{
    /* Work that had not finished, or that a fault overtook, comes without times. */
    if (op->start_ns == 0 || op->end_ns < op->start_ns)
        return;

    op->start_ns += offset_ns;
    op->end_ns += offset_ns;

    size_t bytes = sizeof *op;
    if (kind == RECORD_KERNEL || kind == RECORD_GRAPH_RUN) {
        bytes = offsetof(struct op_record, bytes);
        slack_note_work(op->start_ns, op->end_ns);
    }
    log_record(kind, flags, op, bytes);
}

static void record_kernel(const CUpti_ActivityKernel9 *kernel, int64_t offset_ns)
{
    struct shape_record shape = {
        .local_total_bytes = kernel->localMemoryTotal_v2,
        .name = id_for_name(kernel->name),
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
        .shared_bytes = (uint32_t)(kernel->staticSharedMemory + kernel->dynamicSharedMemory),
        .registers = kernel->registersPerThread,
        .first_run_ns = (int64_t)(kernel->end - kernel->start),
    };

    struct op_record op = OP_RECORD_OF(kernel);
    op.shape = shape_of_kernel(&shape);
    record_op(RECORD_KERNEL, 0, &op, offset_ns);
}

static void record_graph_run(const CUpti_ActivityGraphTrace *graph, int64_t offset_ns)
{
    struct op_record op = OP_RECORD_OF(graph);

    record_op(RECORD_GRAPH_RUN, 0, &op, offset_ns);
}

static enum memory memory_of(unsigned memory_kind)
{
    switch (memory_kind) {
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

/* CUPTI's A is a CUDA array, which lies on the device. */
static enum direction direction_of(unsigned copy_kind)
{
    switch (copy_kind) {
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

static unsigned flags_for_peer(uint32_t device)
{
    return device < COPY_PEER_MASK ? device + 1 : 0;
}

/* Without peer access, a copy between GPUs is a download on one and an upload on the other. Each
 * half names its own GPU, which is the other half's peer. */
static void record_copy(const CUpti_ActivityMemcpy5 *copy, int64_t offset_ns)
{
    struct op_record op = OP_RECORD_OF(copy);
    op.bytes = copy->bytes;
    op.direction = direction_of(copy->copyKind);

    /* The host's side decides whether a copy blocks. */
    if (op.direction == COPY_H2D)
        op.memory = memory_of(copy->srcKind);
    else
        op.memory = memory_of(copy->dstKind);

    record_op(RECORD_COPY, flags_for_peer(copy->deviceId), &op, offset_ns);
}

static void record_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy, int64_t offset_ns)
{
    struct op_record op = OP_RECORD_OF(copy);
    op.bytes = copy->bytes;
    op.direction = COPY_D2D;
    op.memory = MEMORY_DEVICE;

    uint32_t peer = copy->srcDeviceId == copy->deviceId ? copy->dstDeviceId : copy->srcDeviceId;
    record_op(RECORD_COPY, flags_for_peer(peer), &op, offset_ns);
}

static void record_memset(const CUpti_ActivityMemset4 *set, int64_t offset_ns)
{
    struct op_record op = OP_RECORD_OF(set);
    op.bytes = set->bytes;
    op.memory = memory_of(set->memoryKind);

    record_op(RECORD_MEMSET, 0, &op, offset_ns);
}

static enum mark_record_kind mark_kind_of(CUpti_ActivityOverheadKind overhead_kind)
{
    switch (overhead_kind) {
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
        return MARK_RECORD_QUEUE_FULL;
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
        return MARK_RECORD_LOADING;
    default:
        return MARK_RECORD_TOOL;
    }
}

/* Overhead explains why a call was slow, so that which belongs to no call is left out. */
static void record_overhead(const CUpti_ActivityOverhead3 *overhead, int64_t offset_ns)
{
    if (overhead->correlationId == 0)
        return;

    struct mark_record mark = {
        .start_ns = (int64_t)overhead->start + offset_ns,
        .end_ns = (int64_t)overhead->end + offset_ns,
        .kind = mark_kind_of(overhead->overheadKind),
        .correlation = overhead->correlationId,
    };
    log_record(RECORD_MARK, 0, &mark, sizeof mark);
}

void activity_record(const void *activity, int64_t offset_ns)
{
    switch (((const CUpti_Activity *)activity)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        record_kernel(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        record_graph_run(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        record_copy(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        record_peer_copy(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        record_memset(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        migrations_record(activity, offset_ns);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        record_overhead(activity, offset_ns);
        break;
    default:
        break;
    }
}

/* False if it is no work. */
static bool as_work(const void *activity, struct op_record *op)
{
    switch (((const CUpti_Activity *)activity)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *op = OP_RECORD_OF((const CUpti_ActivityKernel9 *)activity);
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        *op = OP_RECORD_OF((const CUpti_ActivityGraphTrace *)activity);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *op = OP_RECORD_OF((const CUpti_ActivityMemcpy5 *)activity);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *op = OP_RECORD_OF((const CUpti_ActivityMemcpyPtoP4 *)activity);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *op = OP_RECORD_OF((const CUpti_ActivityMemset4 *)activity);
        return true;
    default:
        return false;
    }
}

enum activity_state activity_state(const void *activity)
{
    struct op_record op;

    if (!as_work(activity, &op))
        return ACTIVITY_NO_WORK;
    return op.end_ns ? ACTIVITY_FINISHED : ACTIVITY_UNFINISHED;
}

uint32_t activity_correlation(const void *activity)
{
    struct op_record op;

    return as_work(activity, &op) ? op.correlation : 0;
}
