/* Launches that were refused, and kernels that faulted. */
#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/diagnosis.h"

enum { MAX_GRID_YZ = 65535, MAX_BLOCK_Z = 64, MAX_SUSPECTS = 8 };
enum { RESULT_SHUTTING_DOWN = 4 };

static void advise_smaller_blocks(const struct kernel *k, uint32_t most, struct finding *f)
{
    uint64_t block = most >= GOOD_BLOCK ? GOOD_BLOCK : most,
             threads = volume(k->grid) * volume(k->block);
    set_text(&f->words.fix,
             "launch the same %s threads as <<<%" PRIu64 ", %" PRIu64
             ">>>, index them with blockIdx.x * "
             "blockDim.x + threadIdx.x, and check the bounds",
             grouped(threads).text, (threads + block - 1) / block, block);
}

static void explain_shared_memory(const struct kernel *k, const struct device *device,
                                  struct finding *f)
{
    add_detail(f, "it asks for %s bytes of shared memory per block, and may have %s",
               grouped(k->shared_bytes).text, grouped(k->max_shared_bytes).text);
    if (k->shared_bytes <= device->shared_bytes_per_block)
        set_text(&f->words.fix,
                 "opt in first, with cudaFuncSetAttribute(%s, "
                 "cudaFuncAttributeMaxDynamicSharedMemorySize, "
                 "bytes); this GPU allows up to %s in all",
                 f->kernel, grouped(device->shared_bytes_per_block).text);
    else
        set_text(&f->words.fix,
                 "use tiles of at most %s bytes, or %s after opting in with cudaFuncSetAttribute",
                 grouped(k->max_shared_bytes).text, grouped(device->shared_bytes_per_block).text);
}

/* Returns whether the launch's shape explains the refusal. */
static bool explain_limit(const struct kernel *k, const struct device *device, struct finding *f)
{
    uint64_t threads = volume(k->block);
    uint32_t most = k->max_threads ? k->max_threads : device->threads_per_block;
    if (!k->grid[0] || !k->grid[1] || !k->grid[2] || !threads) {
        add_detail(f, "one of its sizes is 0");
        set_text(&f->words.fix,
                 "round the grid up, (n + block - 1) / block, and skip the launch when n is 0");
    } else if (most && threads > most) {
        if (threads > device->threads_per_block)
            add_detail(f, "it has %s threads per block, and the GPU allows %s",
                       grouped(threads).text, grouped(device->threads_per_block).text);
        else
            add_detail(f,
                       "it has %s threads per block, and its %u registers per thread, or its "
                       "__launch_bounds__, allow %s",
                       grouped(threads).text, k->registers, grouped(most).text);
        advise_smaller_blocks(k, most, f);
    } else if (k->block[2] > MAX_BLOCK_Z) {
        add_detail(f, "its blocks are %u deep in z, and the GPU allows %d", k->block[2],
                   MAX_BLOCK_Z);
        set_text(&f->words.fix, "put the long side of the block in x");
    } else if (k->grid[0] > INT32_MAX || k->grid[1] > MAX_GRID_YZ || k->grid[2] > MAX_GRID_YZ) {
        add_detail(f, "a grid may have 2,147,483,647 blocks in x, but only 65,535 in y and z");
        set_text(&f->words.fix,
                 "put the long side of the grid in x, as in <<<%" PRIu64 ", %" PRIu64
                 ">>>, or loop in the kernel",
                 volume(k->grid) < INT32_MAX ? volume(k->grid) : INT32_MAX, threads);
    } else if (k->max_shared_bytes && k->shared_bytes > k->max_shared_bytes) {
        explain_shared_memory(k, device, f);
    } else {
        return false;
    }
    return true;
}

static void describe_refusal(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    const struct device *device = call_device(d->t, call);
    const struct api_result *result = api_result(call->result);
    char *shape = call->kernel == NONE ? xstrdup("") : shape_text(&d->t->kernels.at[call->kernel]);
    set_text(&f->words.message, "%s%s was refused, and never ran",
             f->kernel ? f->kernel : "a launch", shape);
    set_text(&f->words.evidence, "%s call%s failed with error %u%s%s", grouped(g->count).text,
             plural(g->count), call->result, result ? ", " : "", result ? result->name : "");
    free(shape);
    if (result && result->meaning)
        add_detail(f, "%s", result->meaning);
    else if (call->kernel == NONE || !explain_limit(&d->t->kernels.at[call->kernel], device, f))
        add_detail(f, "the trace does not show which limit it broke");
    if (call->result == RESULT_NO_CODE_FOR_GPU && device->major)
        set_text(&f->words.fix, "compile for this GPU, with nvcc -arch=sm_%u%u", device->major,
                 device->minor);
    else if (call->result == RESULT_NO_CODE_FOR_GPU)
        set_text(&f->words.fix, "compile for this GPU, with nvcc -arch=native");
}

/* The program tried a size, and on the refusal went on at once to a smaller one, until it worked.
 */
static bool was_retried(const struct diagnosis *d, uint32_t index)
{
    enum { MAX_CALLS_BETWEEN = 32 };
    const struct call *call = call_at(d, index);
    for (int between = 0; call->kernel != NONE && between < MAX_CALLS_BETWEEN &&
                          (index = d->m->next_call[index]) != NONE;
         between++) {
        const struct call *next = call_at(d, index);
        if (next->kernel == NONE || next->result)
            continue;
        const struct kernel *tried = &d->t->kernels.at[call->kernel],
                            *ran = &d->t->kernels.at[next->kernel];
        return call->stack && next->stack == call->stack && ran->name == tried->name &&
               volume(ran->grid) >= volume(tried->grid) && volume(tried->grid) &&
               (volume(ran->block) < volume(tried->block) ||
                ran->shared_bytes < tried->shared_bytes);
    }
    return false;
}

/* A kernel with no code for this GPU fails while the runtime looks it up, before any launch. */
static bool is_refused_launch(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);
    if (!call->result || call->result == RESULT_SHUTTING_DOWN || api_is_fault(call->result))
        return false;
    const struct api_result *result = api_result(call->result);
    return launches_kernels(kind) ||
           (kind == API_LOAD && result && site_of(&d->sites, call->stack)->is_launch);
}

typedef VEC(uint32_t) call_list;

/* The launches that no successful wait had seen to their end, those first whose kernels had never
 * been seen to work. */
static call_list suspects_of(const struct diagnosis *d)
{
    call_list suspects = {0}, proven = {0};
    struct map worked = {0};
    bool blames_itself = d->fault < d->t->calls.count && d->m->launches_block &&
                         launches_kernels(kind_at(d, d->fault)) &&
                         (!d->t->pinpointed || call_at(d, d->fault)->flags & CALL_PINPOINTED);
    if (blames_itself)
        VEC_PUSH(&suspects, d->fault);
    for (uint32_t i = 0; i < d->fault && !blames_itself; i++) {
        const struct call *call = call_at(d, i);
        uint32_t work = d->m->work_of[i];
        uint32_t name = call_kernel_name(d->t, call);
        if (work == NONE || !launches_kernels(kind_at(d, i)))
            continue;
        if (d->covered_by[work] != NONE || d->m->nodes.at[work].flags & NODE_TIMED)
            map_set(&worked, name, true);
        else if (name && map_get(&worked, name) != NONE)
            VEC_PUSH(&proven, i);
        else
            VEC_PUSH(&suspects, i);
    }
    for (uint32_t i = 0; i < proven.count; i++)
        VEC_PUSH(&suspects, proven.at[i]);
    free(proven.at);
    map_free(&worked);
    return suspects;
}

static void list_suspects(const struct diagnosis *d, const call_list *suspects, struct finding *f)
{
    texts distinct = {0};
    char *list = NULL;
    for (uint32_t i = 0; i < suspects->count && distinct.count <= MAX_SUSPECTS; i++)
        texts_add(&distinct, launch_text(d, suspects->at[i]));
    for (uint32_t i = 0; i < distinct.count; i++) {
        append(&list, "%s%s", i ? ", " : "", i < MAX_SUSPECTS ? distinct.at[i] : "and more");
        free(distinct.at[i]);
    }
    f->is_inferred = distinct.count != 1;
    if (distinct.count > 1)
        add_detail(f, "the suspects, likeliest first: %s", list);
    free(list);
    free(distinct.at);
}

static void advise_on_fault(const struct diagnosis *d, const struct call *launch, struct finding *f)
{
    char *program = program_words(d->t);
    if (f->is_inferred || launch->kernel == NONE) {
        set_text(&f->words.fix,
                 "run it again with a wait after each launch, which names the kernel");
        set_text(&f->words.command, "whywait --pinpoint %s", program);
    } else {
        char *option = xasprintf("kne=%s", trace_text(d->t, d->t->kernels.at[launch->kernel].name));
        char *filter = as_shell_word(option);
        set_text(
            &f->words.fix,
            "build with -lineinfo and let compute-sanitizer find the line; with --tool racecheck "
            "it finds a race or a missing __syncthreads, with --tool synccheck a misplaced one");
        set_text(&f->words.command, "compute-sanitizer --tool memcheck --kernel-name %s %s", filter,
                 program);
        free(option);
        free(filter);
    }
    free(program);
}

static void describe_fault(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct api_result *fault = api_result(g->worst.reason);
    call_list suspects = suspects_of(d);
    list_suspects(d, &suspects, f);
    if (f->is_inferred || !f->kernel)
        set_text(&f->words.message, "a kernel died: %s", fault->name);
    else
        set_text(&f->words.message, "%s() died: %s", f->kernel, fault->name);
    set_text(&f->words.evidence, "%s",
             !suspects.count              ? "the trace shows no launch that could be guilty"
             : f->is_inferred             ? "the likeliest of several suspects"
             : suspects.at[0] == d->fault ? "a wait right after this launch met the fault"
                                          : "the only launch that no wait had seen finish");
    add_detail(f, "error %d: %s", fault->code, fault->meaning);
    uint32_t told = d->fault;
    if (told < d->t->calls.count && call_at(d, told)->flags & CALL_PINPOINTED)
        told = d->m->next_call[told];
    char *reporter = told < d->t->calls.count ? call_text(d, told) : NULL;
    if (reporter)
        add_detail(f, "%s returned it, and all later calls fail too", reporter);
    else
        add_detail(f, "no call reported it: the program never looked");
    advise_on_fault(d, call_at(d, g->worst.call), f);
    free(reporter);
    free(suspects.at);
}

void diagnose_failures(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->fault; i++)
        if (is_refused_launch(d, i) && !was_retried(d, i))
            d->group_of[i] = sight(
                d, (struct sighting){CAUSE_LAUNCH_FAILED, describe_refusal, i, .is_certain = true});
    int code = d->fault < d->t->calls.count ? call_at(d, d->fault)->result : d->t->late_fault;
    if (!code || !d->t->calls.count)
        return;
    call_list suspects = suspects_of(d);
    uint32_t blamed =
        suspects.count ? suspects.at[0] : (uint32_t)min64(d->fault, d->t->calls.count - 1);
    sight(d, (struct sighting){CAUSE_DEVICE_FAULT, describe_fault, blamed, .is_certain = true,
                               .reason = code});
    free(suspects.at);
}
