/* launch-failed: the driver refused a launch, so the kernel never ran. */
#include <inttypes.h>

#include "diagnose/causes/cause.h"

/* The limits of every GPU since compute capability 3.0. */
enum { MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535, MAX_BLOCK_Z = 64 };
/* Halving a block from 1,024 threads takes ten tries, each with a query or two. */
enum { MAX_CALLS_TO_RETRY = 32 };

struct launch_failed_evidence {
    int code;
    bool has_shape;
    bool is_timed;        /* unchecked, beside launches from its line that ran */
    struct kernel kernel; /* its shape and its limits */
    struct device device;
};

static bool is_refused_launch(const struct diagnosis *d, uint32_t call)
{
    int code = call_at(d, call)->result;

    if (!code || code == RESULT_SHUTTING_DOWN || api_is_fault(code))
        return false;
    if (launches_kernels(kind_at(d, call)))
        return true;

    /* A kernel with no code for this GPU fails while the runtime looks it up, before any launch. */
    return kind_at(d, call) == API_LOAD && api_result(code) && site_at(d, call)->is_launch;
}

/* The thread's next launch that succeeds, or NULL. */
static const struct call *next_good_launch(const struct diagnosis *d, uint32_t call)
{
    for (int between = 0; between < MAX_CALLS_TO_RETRY; between++) {
        call = d->m->next_call[call];
        if (call == NONE)
            return NULL;
        if (call_at(d, call)->kernel != NONE && !call_at(d, call)->result)
            return call_at(d, call);
    }
    return NULL;
}

/* The program tried a size, and on the refusal went on at once to smaller ones until one worked. */
static bool was_retried(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    const struct call *retry = next_good_launch(d, index);

    if (!retry || call->kernel == NONE || !call->stack || retry->stack != call->stack)
        return false;

    const struct kernel *tried = &d->t->kernels.at[call->kernel];
    const struct kernel *ran = &d->t->kernels.at[retry->kernel];
    bool does_the_same_work =
        ran->name == tried->name && volume(tried->grid) && volume(ran->grid) >= volume(tried->grid);
    bool asks_for_less =
        volume(ran->block) < volume(tried->block) || ran->shared_bytes < tried->shared_bytes;

    return does_the_same_work && asks_for_less;
}

/* The kernels that did run, and the lines that launched them. */
struct successes {
    struct map kernels, lines;
    uint32_t last; /* launch, or 0 */
};

static struct successes find_successes(const struct diagnosis *d)
{
    struct successes ran = {0};

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);

        if (call->kernel != NONE && !call->result) {
            map_set(&ran.kernels, call_kernel_name(d->t, call), true);
            map_set(&ran.lines, site_at(d, i)->key, true);
            ran.last = i;
        }
    }
    return ran;
}

/* A tuner checks each launch, skips what is refused, and runs the kernel in another shape. A check
 * after which the kernel never runs, or the program gives up, has handled nothing. */
static bool was_handled(const struct diagnosis *d, uint32_t index, const struct successes *ran)
{
    const struct trace *t = d->t;
    const struct call *call = call_at(d, index);

    if (call->flags & CALL_UNCHECKED)
        return false;
    if (!(call->flags & CALL_CHECKED))
        return was_retried(d, index);

    uint32_t kernel = call_kernel_name(t, call);
    uint64_t line = site_at(d, index)->key;
    bool ran_otherwise = (kernel && map_get(&ran->kernels, kernel) != NONE) ||
                         (line && map_get(&ran->lines, line) != NONE);

    return ran_otherwise && (ran->last > index || (!t->signal && !t->exit_status));
}

static void detect(struct diagnosis *d)
{
    uint32_t first = 0;
    while (first < d->first_fault && !is_refused_launch(d, first))
        first++;
    if (first == d->first_fault)
        return;

    struct successes ran = find_successes(d);

    for (uint32_t i = first; i < d->first_fault; i++) {
        if (!is_refused_launch(d, i) || was_handled(d, i, &ran))
            continue;

        bool line_ran = map_get(&ran.lines, site_at(d, i)->key) != NONE;
        struct occurrence refusal = {CAUSE_LAUNCH_FAILED, i, .always_counts = true,
                                     OCCURRENCE_DETAILS(line_ran)};

        d->group_of[i] = add_occurrence(d, refusal);
    }

    map_free(&ran.kernels);
    map_free(&ran.lines);
}

/* Whether the thread reads a timer before its next launch that succeeds. */
static bool is_followed_by_timer(const struct diagnosis *d, uint32_t index)
{
    const struct trace *t = d->t;
    const struct call *call = call_at(d, index);
    const struct call *next = next_good_launch(d, index);
    int64_t until_ns = next ? next->start_ns : t->end_ns;

    for (uint32_t i = VEC_BELOW(&t->reads, at_ns, call->end_ns);
         i < t->reads.count && t->reads.at[i].at_ns <= until_ns; i++)
        if (d->is_timer[i] && t->reads.at[i].thread == call->thread)
            return true;
    return false;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct launch_failed_evidence *evidence = f->evidence;
    const struct call *call = call_at(d, g->worst.call);
    bool line_ran = *(const bool *)g->worst.details;

    evidence->code = call->result;
    evidence->is_timed =
        line_ran && call->flags & CALL_UNCHECKED && is_followed_by_timer(d, g->worst.call);
    evidence->device = *call_device(d->t, call);
    evidence->has_shape = call->kernel != NONE;
    if (evidence->has_shape)
        evidence->kernel = d->t->kernels.at[call->kernel];
}

static void word_large_block(const struct kernel *k, const struct device *device, uint32_t allowed,
                             struct words *words)
{
    uint64_t threads = volume(k->block);
    uint64_t all_threads = volume(k->grid) * threads;
    uint64_t block = (uint64_t)min64(allowed, GOOD_BLOCK_THREADS);

    if (threads > device->threads_per_block)
        add_detail(words, "it has %s threads per block, and the GPU allows %s",
                   grouped(threads).text, grouped(device->threads_per_block).text);
    else
        add_detail(words,
                   "it has %s threads per block, and its %u registers per thread, or its "
                   "__launch_bounds__, allow %s",
                   grouped(threads).text, k->registers, grouped(allowed).text);

    set_text(&words->fix,
             "launch the same %s threads as <<<%" PRIu64 ", %" PRIu64 ">>>, index them with "
             "blockIdx.x * blockDim.x + threadIdx.x, and check the bounds",
             grouped(all_threads).text, (all_threads + block - 1) / block, block);
}

static void word_large_grid(const struct kernel *k, struct words *words)
{
    uint64_t blocks = volume(k->grid) < MAX_GRID_X ? volume(k->grid) : MAX_GRID_X;

    add_detail(words, "a grid may have %s blocks in x, but only %s in y and z",
               grouped(MAX_GRID_X).text, grouped(MAX_GRID_YZ).text);
    set_text(&words->fix,
             "put the long side of the grid in x, as in <<<%" PRIu64 ", %" PRIu64
             ">>>, or loop in the kernel",
             blocks, volume(k->block));
}

static void word_shared_memory(const struct launch_failed_evidence *evidence, const char *name,
                               struct words *words)
{
    const struct kernel *k = &evidence->kernel;
    struct quantity allowed = grouped(k->max_shared_bytes);
    struct quantity with_opt_in = grouped(evidence->device.shared_bytes_per_block);

    add_detail(words, "it asks for %s bytes of shared memory per block, and may have %s",
               grouped(k->shared_bytes).text, allowed.text);

    if (k->shared_bytes <= evidence->device.shared_bytes_per_block)
        set_text(&words->fix,
                 "opt in first, with cudaFuncSetAttribute(%s, "
                 "cudaFuncAttributeMaxDynamicSharedMemorySize, bytes); this GPU allows up to %s in "
                 "all",
                 name ? name : "kernel", with_opt_in.text);
    else
        set_text(&words->fix,
                 "use tiles of at most %s bytes, or %s after opting in with cudaFuncSetAttribute",
                 allowed.text, with_opt_in.text);
}

/* Returns whether the launch's shape explains the refusal. */
static bool word_broken_limit(const struct finding *f, struct words *words)
{
    const struct launch_failed_evidence *evidence = f->evidence;
    const struct kernel *k = &evidence->kernel;
    uint32_t max_threads = k->max_threads ? k->max_threads : evidence->device.threads_per_block;

    if (!k->grid[0] || !k->grid[1] || !k->grid[2] || !volume(k->block)) {
        add_detail(words, "one of its sizes is 0");
        set_text(&words->fix,
                 "round the grid up, (n + block - 1) / block, and skip the launch when n is 0");
    } else if (max_threads && volume(k->block) > max_threads) {
        word_large_block(k, &evidence->device, max_threads, words);
    } else if (k->block[2] > MAX_BLOCK_Z) {
        add_detail(words, "its blocks are %u deep in z, and the GPU allows %d", k->block[2],
                   MAX_BLOCK_Z);
        set_text(&words->fix, "put the long side of the block in x");
    } else if (k->grid[0] > MAX_GRID_X || k->grid[1] > MAX_GRID_YZ || k->grid[2] > MAX_GRID_YZ) {
        word_large_grid(k, words);
    } else if (k->max_shared_bytes && k->shared_bytes > k->max_shared_bytes) {
        word_shared_memory(evidence, f->kernel, words);
    } else {
        return false;
    }
    return true;
}

static void word_missing_code(const struct device *device, struct words *words)
{
    if (device->major)
        set_text(&words->fix, "compile for this GPU, with nvcc -arch=sm_%u%u", device->major,
                 device->minor);
    else
        set_text(&words->fix, "compile for this GPU, with nvcc -arch=native");
}

static void word(const struct finding *f, struct words *words)
{
    const struct launch_failed_evidence *evidence = f->evidence;
    const struct api_result *result = api_result(evidence->code);
    char *shape = evidence->has_shape ? shape_text(&evidence->kernel) : xstrdup("");

    set_text(&words->message, "%s%s was refused, and never ran", f->kernel ? f->kernel : "a launch",
             shape);
    free(shape);

    begin_evidence(f, words);
    append(&words->evidence, " failed with error %d", evidence->code);
    if (result)
        append(&words->evidence, ", %s", result->name);

    if (result && result->meaning)
        add_detail(words, "%s", result->meaning);
    else if (!evidence->has_shape || !word_broken_limit(f, words))
        add_detail(words, "the trace does not show which limit it broke");

    if (evidence->is_timed)
        add_detail(words, "it is timed and not checked: having done nothing, it looks faster than "
                          "the launches from this line that ran");

    if (evidence->code == RESULT_NO_CODE_FOR_GPU)
        word_missing_code(&evidence->device, words);
}

const struct cause_info launch_failed_cause = {
    .name = "launch-failed",
    .min_severity = SEVERITY_ERROR,
    .traits = TRAIT_PER_KERNEL,
    .colour = COLOUR_FAILURE,

    .calls = CALLS(LAUNCH) | CALLS(GRAPH_LAUNCH),
    .why = "A launch was refused, so the kernel never ran. Only cudaGetLastError would have told.",
    .fix = "correct the launch, and check cudaGetLastError after it",
    .before = "fill<<<1, 5000>>>(n);",
    .after = "fill<<<(n + 255) / 256, 256>>>(n);\n"
             "check(cudaGetLastError());",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct launch_failed_evidence),
    .gather = gather,
    .word = word,
};
