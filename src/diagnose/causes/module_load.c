/* module-load: the driver loads or compiles code. On an idle GPU that is start-up, for which no
 * saving is promised, unless the program unloads and loads in turn. On a busy one it also waits for
 * all work. */
#include "diagnose/causes/cause.h"
#include "diagnose/objects.h"
#include "diagnose/site_sums.h"
#include "frames/activities.h"

struct module_load_evidence {
    bool waits; /* for the GPU */
    bool reloads;
    bool unloads;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    (void)d;
    if (wait->reason != BLOCK_LOAD)
        return false;

    wait->edit = EDIT_NO_WAIT;
    return true;
}

static bool is_known_to_load(const struct diagnosis *d, uint32_t call)
{
    return kind_at(d, call) == API_LOAD || call_at(d, call)->flags & CALL_LOADED;
}

/* Other tools do not show the driver's calls. There, a kernel's first launch is taken to load it.
 * `launched` has the names of the kernels so far. */
static bool hides_load(const struct diagnosis *d, const struct call *call, struct map *launched)
{
    if (d->t->own_format || call->kernel == NONE)
        return false;

    uint32_t name = call_kernel_name(d->t, call);

    if (map_get(launched, name) != NONE)
        return false;
    map_set(launched, name, true);
    return true;
}

/* A compiler's loads go away with the compiling. */
static bool may_be_reload(const struct diagnosis *d, uint32_t call)
{
    return kind_at(d, call) == API_LOAD && spans_contain(&d->span, call_at(d, call)->end_ns) &&
           !is_in_compiler(&d->sites, call_at(d, call)->stack);
}

/* An unload and the next load would both go if the module were kept. */
static void detect_reloads(struct diagnosis *d)
{
    VEC(uint32_t) unloads = {0};
    VEC(uint32_t) pairs = {0};

    for (uint32_t i = 0; i < d->first_fault; i++) {
        if (!may_be_reload(d, i))
            continue;

        if (ends_object(d, i)) {
            VEC_PUSH(&unloads, i);
        } else if (unloads.count && makes_object(d, i)) {
            VEC_PUSH(&pairs, i);
            VEC_PUSH(&pairs, unloads.at[--unloads.count]);
        }
    }

    for (uint32_t i = 0; i < pairs.count && pairs.count >= 2 * MIN_ROUNDS; i++) {
        uint32_t call = pairs.at[i];
        if (d->group_of[call] != NONE || call_wait(d->m, call)->block_reason != BLOCK_NONE)
            continue;

        uint32_t group = add_whole_call(d, CAUSE_MODULE_LOAD, call);

        if (group != NONE)
            add_call_to_group(d, group, call, EDIT_REMOVE);
    }
    free(unloads.at);
    free(pairs.at);
}

static void detect_at_start_up(struct diagnosis *d)
{
    struct map launched = {0};

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);
        bool is_set_up = map_get(&d->set_up_frees, i) != NONE;

        if (!hides_load(d, call, &launched) && !is_known_to_load(d, i) && !is_set_up)
            continue;

        const struct wait_info *wait = call_wait(d->m, i);
        struct occurrence load = {
            .cause = CAUSE_MODULE_LOAD,
            .call = i,
            .lost_ns = call_duration_ns(d->m, i) - wait->tool_us * US - wait->blocked_ns,
            .is_start_up = true,
            /* A framework loads code on dozens of its lines, and the advice is one for all. */
            .grouping = GROUP_BY_USER_LINE,
        };
        bool waits = is_set_up ? wait->blocked_ns > 0 : wait->block_reason != BLOCK_NONE;
        bool is_unclaimed = d->group_of[i] == NONE && !waits;

        if (is_unclaimed && load.lost_ns >= SIGNIFICANT_NS && !(call->flags & CALL_UNFINISHED))
            d->group_of[i] = add_occurrence(d, load);
    }
    map_free(&launched);
}

static void detect(struct diagnosis *d)
{
    detect_reloads(d);
    detect_at_start_up(d);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct module_load_evidence *evidence = f->evidence;

    evidence->waits = call_wait(d->m, g->worst.call)->block_reason == BLOCK_LOAD;
    evidence->reloads = !evidence->waits && !g->worst.is_start_up;
    evidence->unloads = ends_with(f->api, "Unload");
    f->is_inferred = !is_known_to_load(d, g->worst.call);
}

static void word(const struct finding *f, struct words *words)
{
    const struct module_load_evidence *evidence = f->evidence;

    if (evidence->waits) {
        set_text(&words->message, "%s waits for all work on the GPU, to %s code", f->api,
                 evidence->unloads ? "unload" : "load");
        if (f->is_inferred)
            add_detail(words, "inferred: it is the kernel's first launch");
    } else if (evidence->reloads) {
        word_repeated_object(f, words);
    } else if (evidence->unloads) {
        set_text(&words->message, "%s unloads code", f->api);
        set_text(&words->fix, "keep code loaded for as long as the program may use it");
    } else {
        set_text(&words->message, "%s loads or compiles code", f->api);
    }
}

const struct cause_info module_load_cause = {
    .name = "module-load",
    .topic = TOPIC_MODULE_LOAD,
    .colour = COLOUR_DRIVER,

    .calls = CALLS(LOAD) | CALLS(LAUNCH),
    .why = "Code is loaded, and PTX compiled, when it is first used. Loading may wait for all work "
           "on the device.",
    .fix = "use each kernel once during start-up or set CUDA_MODULE_LOADING=EAGER; build for this "
           "GPU, so that no PTX is compiled",
    .before = "long_step<<<g, b>>>();\n"
              "library_call();",
    .after = "library_call(); /* to warm up */\n"
             "long_step<<<g, b>>>();\n"
             "library_call();",

    .claim_wait = claim_wait,
    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct module_load_evidence),
    .gather = gather,
    .word = word,
};
