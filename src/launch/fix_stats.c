/* The stacks go into a trace that has nothing but frames, so that one set of rules finds the
 * user's line. A ledger lay in the program's memory, so nothing in it is trusted. */
#include "launch/fix_stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "frames/sites.h"
#include "symbols/binary.h"
#include "wire/fix_stats.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static const struct {
    const char *word, *sentence;
} fates[] = {
#define AS_ROW(id, word, sentence) {word, sentence},
    FATES(AS_ROW)
#undef AS_ROW
};

struct reader {
    struct fixes *fixes;
    struct sites sites;
    struct trace *t;
    VEC(struct binary *) binaries; /* NULL for one that cannot be read */
    struct map binary_of;          /* by the path's name */
    VEC(struct frame) inlined;     /* at one address, innermost first */
};

static struct binary *binary_at(struct reader *r, uint32_t path)
{
    struct error err; /* its frames then have offsets alone */
    uint32_t index = map_get(&r->binary_of, path);
    if (index == NONE) {
        index = VEC_PUSH(&r->binaries, binary_open(trace_text(r->t, path), "", &err));
        map_set(&r->binary_of, path, index);
    }
    return r->binaries.at[index];
}

static void add_inlined(const struct source_frame *source, void *closure)
{
    struct reader *r = closure;
    VEC_PUSH(&r->inlined, (struct frame){.function = trace_name(r->t, source->function),
                                         .file = trace_name(r->t, source->file),
                                         .line = source->line});
}

static uint32_t push_address(struct reader *r, uint32_t outer, const char *path, uint64_t offset)
{
    uint32_t module = trace_name(r->t, path);
    struct binary *binary = binary_at(r, module);
    r->inlined.count = 0;
    if (binary)
        binary_look_up(binary, offset, add_inlined, r);
    if (!r->inlined.count)
        VEC_PUSH(&r->inlined, (struct frame){0});
    for (uint32_t i = r->inlined.count; i-- > 0;) {
        struct frame frame = r->inlined.at[i];
        frame.offset = offset;
        frame.module = module;
        frame.outer = outer;
        outer = trace_frame(r->t, frame);
    }
    return outer;
}

static struct site resolve(struct reader *r, const struct ledger *book,
                           const struct ledger_site *at)
{
    uint32_t stack = 0;
    for (int64_t i = min64(at->frames, LEDGER_FRAMES); i-- > 0;)
        if (at->modules[i] < LEDGER_MODULES) /* the call lies just before its return address */
            stack = push_address(r, stack, book->modules[at->modules[i]], at->offsets[i] - 1);
    r->sites.by_stack = xcalloc(r->t->frames.count, sizeof(struct site));
    struct site site = *site_of(&r->sites, stack);
    free(r->sites.by_stack);
    return site;
}

static char *api_at(const struct reader *r, const struct site *site, const char *call)
{
    const char *runtime = trace_text(r->t, r->t->frames.at[site->runtime].function);
    const char *name = starts_with(runtime, "cuda") ? runtime : *call ? call : "other calls";
    return xstrndup(name, api_stem(name));
}

static char *explanation(const struct ledger *book, enum fate fate)
{
    const char *name = fate == FATE_LIBRARY ? book->library : book->unknown_call;
    if (fate == FATE_LIBRARY || fate == FATE_UNKNOWN_CALL)
        return xasprintf("%s (%s)", fates[fate].sentence, name);
    return xstrdup(fates[fate].sentence);
}

static void read_site(struct reader *r, const struct ledger *book, const struct ledger_site *at)
{
    static const enum treatment treatments[] = {
        [FATE_REMOVED] = WAIT_REMOVED, [FATE_VOUCHED] = WAIT_VOUCHED, [FATE_PAID] = WAIT_PAID};
    struct site site = {0};
    for (int fate = 0; fate < FATE_COUNT; fate++) {
        if (!at->count[fate] || fate == FATE_IDLE)
            continue;
        site = site.is_resolved ? site : resolve(r, book, at);
        bool kept = fate >= FATE_FIRST_KEPT;
        fixes_add(r->fixes, (struct treated_wait){
                                .treatment = kept ? WAIT_KEPT : treatments[fate],
                                .reason = kept ? fates[fate].word : NULL,
                                .why = kept ? explanation(book, fate) : NULL,
                                .can_vouch = kept && fate <= FATE_LAST_VOUCHABLE && !at->vouched,
                                .api = api_at(r, &site, at->call),
                                .site = location_of(r->t, site.user),
                                .count = at->count[fate] & UINT64_MAX >> 16,
                                .blocked_ns = (int64_t)(at->waited_ns[fate] & UINT64_MAX >> 10)});
    }
}

static void read_ledger(struct reader *r, struct ledger *book)
{
    const struct api_result *fault =
        book->fault_at_exit ? api_result((int)book->fault_at_exit) : NULL;
    r->fixes->allocations += book->allocations;
    r->fixes->reused += book->reused;
    r->fixes->cleared_blocking |= book->cleared_blocking != 0;
    if (fault)
        r->fixes->fault_at_exit = fault->name;
    TERMINATE(book->library);
    TERMINATE(book->unknown_call);
    for (size_t i = 0; i < LEDGER_MODULES; i++)
        TERMINATE(book->modules[i]);
    for (size_t i = 0; i < book->site_count && i < LEDGER_SITES; i++) {
        TERMINATE(book->sites[i].call);
        read_site(r, book, &book->sites[i]);
    }
}

struct fixes *ledgers_read(const texts *files, const word_list *libraries, const word_list *mine)
{
    struct reader r = {.fixes = xcalloc(1, sizeof *r.fixes), .t = trace_new("")};
    struct ledger *book = xmalloc(sizeof *book);
    r.sites = (struct sites){.t = r.t, .libraries = libraries, .mine = mine};
    for (uint32_t i = 0; i < files->count; i++) {
        FILE *file = fopen(files->at[i], "re");
        if (file && fread(book, sizeof *book, 1, file) == 1 &&
            memcmp(book->magic, LEDGER_MAGIC, sizeof book->magic) == 0)
            read_ledger(&r, book);
        if (file)
            fclose(file);
    }
    for (uint32_t i = 0; i < r.binaries.count; i++)
        binary_close(r.binaries.at[i]);
    free(r.binaries.at);
    free(r.inlined.at);
    map_free(&r.binary_of);
    trace_close(r.t);
    free(book);
    fixes_sort(r.fixes);
    return r.fixes;
}
