/* input-bound: the GPU idles while the host fetches or prepares its input. */
#include "base/select.h"
#include "diagnose/causes/segments.h"
#include "frames/frameworks/pytorch.h"

/* More workers than this no longer fit the cores that one GPU has. */
enum { MAX_WORKERS_ADVISED = 32 };

static void detect(struct diagnosis *d)
{
    detect_segments(d, CAUSE_INPUT_BOUND, GROUP_BY_USER_LINE);
}

static bool waits_for_its_workers(const struct segment_evidence *evidence)
{
    return is_waiting_for_others(main_state(evidence));
}

/* The batches are ready, and taking them over is what costs time. */
static bool is_busy_receiving(const struct segment_evidence *evidence)
{
    return evidence->has_workers && !waits_for_its_workers(evidence);
}

static bool is_mostly_restarting(const struct segment_evidence *evidence)
{
    return evidence->restart_ns > evidence->host_ns - evidence->restart_ns;
}

static void gather_loader(const struct diagnosis *d, uint32_t group,
                          struct segment_evidence *evidence)
{
    const struct segments *all = &d->m->segments;
    const struct segment *last = NULL;
    VEC(int64_t) between_ns = {0};

    for (uint32_t i = 0; i < all->list.count; i++) {
        const struct segment *segment = &all->list.at[i];
        struct stack_part route = {d->t, segment->stack, 0};

        if (d->fix_of_segment[i] != group)
            continue;

        if (!last || last->stack != segment->stack) {
            evidence->has_workers |= receives_from_workers(route);
            evidence->is_in_tensors |= indexes_tensor_dataset(route);
        }
        if (last && last->call != segment->call)
            VEC_PUSH(&between_ns, segment->span.start_ns - last->span.end_ns);
        last = segment;
    }

    if (between_ns.count)
        evidence->between_ns = nth_smallest(between_ns.at, between_ns.count, between_ns.count / 2);
    free(between_ns.at);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    gather_segments(d, g, f);
    gather_loader(d, f->group, f->evidence);
}

/* The framework's advice is to add workers, which helps in none of these cases. */
static bool overrules_library(const struct finding *f)
{
    const struct segment_evidence *evidence = f->evidence;

    return is_busy_receiving(evidence) || is_mostly_restarting(evidence) || evidence->is_in_tensors;
}

/* How many times as fast the input must come, to be ready whenever the fixed loop asks for it.
 * Workers are busy all through the span, and the loop's own thread only while it loads. */
static int64_t speed_up_needed(const struct finding *f)
{
    const struct segment_evidence *evidence = f->evidence;
    int64_t loading_ns = waits_for_its_workers(evidence) ? f->span_ns : evidence->host_ns;
    int64_t fixed_ns = max64(1, f->span_ns - f->saving_ns);

    /* The span may hold other phases, in which this loader is not asked. */
    if (!waits_for_its_workers(evidence) && evidence->between_ns > 0)
        fixed_ns = min64(fixed_ns, evidence->between_ns * (int64_t)f->count);
    return (loading_ns + fixed_ns - 1) / fixed_ns;
}

static void word_receiving(const struct segment_evidence *evidence, struct words *words)
{
    set_text(&words->message, "the GPU waits while the main loop receives each batch from the "
                              "loader's workers");
    word_hot_spots(evidence, words);
    set_text(&words->fix, "make a batch of fewer, larger tensors, and set pin_memory=True, which "
                          "has another thread receive them");
}

static void word_restarting(struct words *words)
{
    set_text(&words->message,
             "the GPU waits while the data loader starts new workers for an epoch");
    add_detail(words, "workers that persist are seeded once, so later epochs get other random "
                      "numbers than before");
    set_text(&words->fix, "set persistent_workers=True in the DataLoader");
}

static void word_indexing(struct words *words)
{
    set_text(&words->message, "the GPU waits while the data loader gathers a batch row by row");
    set_text(&words->fix, "have it index the TensorDataset once for each batch: pass "
                          "sampler=BatchSampler(...) and batch_size=None to the DataLoader");
}

static void word(const struct finding *f, struct words *words)
{
    const struct segment_evidence *evidence = f->evidence;
    int64_t factor = speed_up_needed(f);

    word_segment_time(f, words);

    if (evidence->is_in_tensors) {
        word_indexing(words);
        return;
    }

    if (is_mostly_restarting(evidence)) {
        word_restarting(words);
        return;
    }

    if (is_busy_receiving(evidence)) {
        word_receiving(evidence, words);
        return;
    }

    if (waits_for_its_workers(evidence)) {
        set_text(&words->message,
                 "the GPU waits for the data loader, whose workers cannot keep up");
        add_detail(words, "to keep up, it needs %s times as many workers, or faster ones",
                   grouped((uint64_t)max64(2, factor)).text);
    } else {
        set_text(&words->message, "the GPU waits while the main loop itself prepares the input");
        word_hot_spots(evidence, words);
        add_detail(words, "%s worker%s would keep up", grouped((uint64_t)factor + 1).text,
                   plural((uint64_t)factor + 1));
    }

    if (factor > MAX_WORKERS_ADVISED)
        add_detail(words, "that is more than a GPU has cores: prepare the data once beforehand, "
                          "or on the GPU");
}

const struct cause_info input_bound_cause = {
    .name = "input-bound",
    .colour = COLOUR_INPUT,
    .traits = TRAIT_IS_IDLING,
    .topic = TOPIC_INPUT,
    .verb = "takes",

    .why = "The GPU idles while the host fetches or prepares the next input, or waits for the "
           "workers that do. Until that is fixed, nothing else that speeds the loop up gains "
           "anything.",
    .fix = "prepare the input on more threads or processes, ahead of the step that needs it",
    .before = "loader = DataLoader(data, batch_size=64)",
    .after = "loader = DataLoader(data, batch_size=64, num_workers=8,\n"
             "                    persistent_workers=True, pin_memory=True)",

    .detect = detect,
    .phase = PHASE_AFTER_IDLE_TIME,
    .segments = SEGMENT_INPUT,
    .evidence_size = sizeof(struct segment_evidence),
    .gather = gather,
    .add = add_segments,
    .word = word,
    .overrules_library = overrules_library,
};
