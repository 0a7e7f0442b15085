/* NVTX ranges. NVTX loads the library named by NVTX_INJECTION64_PATH and lets it fill a table of
 * functions, which works before CUDA has started and costs less than CUPTI's callbacks. */
#define NVTX_NO_IMPL
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>

#include "inject/record/ids.h"
#include "inject/record/log.h"

static THREAD_LOCAL int depth;
static _Atomic uint64_t last_handle;

/* The handle of a domain or of a registered string is the id of its name. */
static uint32_t id_of(const void *handle)
{
    return (uint32_t)(uintptr_t)handle;
}

static uint32_t name_id(const char *text)
{
    int host_errno = errno;
    guest_depth++;
    uint32_t id = log_name(text);
    guest_depth--;
    errno = host_errno;
    return id;
}

static uint32_t wide_name_id(const wchar_t *wide)
{
    char text[256];
    size_t length = 0;
    for (; wide && wide[length] && length + 1 < sizeof text; length++)
        text[length] = (char)(wide[length] > 0 && wide[length] < 0x80 ? wide[length] : '?');
    text[length] = '\0';
    return name_id(text);
}

static uint32_t message_id(const nvtxEventAttributes_t *event)
{
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return name_id(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return wide_name_id(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return id_of(event->message.registered);
    default:
        return 0;
    }
}

static void put(unsigned flags, uint64_t handle, nvtxDomainHandle_t domain, uint32_t name)
{
    int host_errno = errno;
    guest_depth++;
    struct range_record record = {now_ns(), handle, id_of(domain), name};
    log_record(RECORD_RANGE, flags, &record, sizeof record, NULL, 0);
    guest_depth--;
    errno = host_errno;
}

static int push(nvtxDomainHandle_t domain, uint32_t name)
{
    put(RANGE_OPENS, 0, domain, name);
    return depth++;
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, uint32_t name)
{
    uint64_t handle = ++last_handle;
    put(RANGE_OPENS, handle, domain, name);
    return handle;
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return push(domain, message_id(event));
}

static int domain_pop(nvtxDomainHandle_t domain)
{
    put(0, 0, domain, 0);
    return depth ? --depth : -1;
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return start(domain, message_id(event));
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t handle)
{
    if (handle)
        put(0, handle, domain, 0);
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return domain_push(NULL, event);
}

static int push_text(const char *text)
{
    return push(NULL, name_id(text));
}

static int push_wide(const wchar_t *text)
{
    return push(NULL, wide_name_id(text));
}

static int pop(void)
{
    return domain_pop(NULL);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return domain_start(NULL, event);
}

static nvtxRangeId_t start_text(const char *text)
{
    return start(NULL, name_id(text));
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    return start(NULL, wide_name_id(text));
}

static void end(nvtxRangeId_t handle)
{
    domain_end(NULL, handle);
}

static nvtxDomainHandle_t create_domain(const char *name)
{
    return (nvtxDomainHandle_t)(uintptr_t)name_id(name);
}

static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return (nvtxStringHandle_t)(uintptr_t)name_id(text);
}

#define CORE(id, function)                                                        \
    {                                                                             \
        NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (NvtxFunctionPointer)(function) \
    }
#define CORE2(id, function)                                                         \
    {                                                                               \
        NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##id, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} entries[] = {
    CORE(RangePushEx, push_event),
    CORE(RangePushA, push_text),
    CORE(RangePushW, push_wide),
    CORE(RangePop, pop),
    CORE(RangeStartEx, start_event),
    CORE(RangeStartA, start_text),
    CORE(RangeStartW, start_wide),
    CORE(RangeEnd, end),
    CORE2(DomainRangePushEx, domain_push),
    CORE2(DomainRangePop, domain_pop),
    CORE2(DomainRangeStartEx, domain_start),
    CORE2(DomainRangeEnd, domain_end),
    CORE2(DomainCreateA, create_domain),
    CORE2(DomainRegisterStringA, register_string),
};

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < COUNT_OF(entries); i++) {
        NvtxFunctionTable table;
        unsigned count;
        if (callbacks->GetModuleFunctionTable(entries[i].module, &table, &count) &&
            entries[i].id <= count && table[entries[i].id])
            *table[entries[i].id] = entries[i].function;
    }
    return callbacks != NULL;
}
