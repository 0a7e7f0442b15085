/* What a CUDA Fortran compiler does around a launch shows as several calls from one line. */
#include <string.h>
#include <strings.h>

#include "diagnose/diagnosis.h"

enum { DESCRIPTOR_BYTES = 512, MAX_CALLS_AT_A_LINE = 64 };

struct pattern {
    bool allocates, small_upload, upload, launches, downloads_after, frees;
};

static bool is_fortran(const char *file)
{
    static const char *const suffixes[] = {".f", ".for", ".f90", ".f95", ".f03", ".f08", ".cuf"};
    const char *dot = file ? strrchr(file, '.') : NULL;
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot, suffixes[i]) == 0)
            return true;
    return false;
}

bool is_fortran_main(const struct location *where)
{
    return is_fortran(where->file) && where->function && strcmp(where->function, "main") == 0;
}

static bool at_same_line(const struct diagnosis *d, uint32_t a, uint32_t b)
{
    return !call_at(d, a)->stack || site_of(&d->sites, call_at(d, a)->stack)->key ==
                                        site_of(&d->sites, call_at(d, b)->stack)->key;
}

/* A loop with one line in it repeats the pattern; each round ends with its free. */
static bool begins_round(const struct diagnosis *d, uint32_t index)
{
    return index && kind_at(d, index) == API_ALLOC && kind_at(d, index - 1) == API_FREE;
}

static struct pattern pattern_around(const struct diagnosis *d, uint32_t index)
{
    struct pattern p = {0};
    uint32_t first = index;
    while (first && index - first < MAX_CALLS_AT_A_LINE && at_same_line(d, first - 1, index) &&
           !begins_round(d, first))
        first--;
    for (uint32_t i = first; i < d->t->calls.count && i < index + MAX_CALLS_AT_A_LINE &&
                             at_same_line(d, i, index) && (i == first || !begins_round(d, i));
         i++) {
        const struct call *call = call_at(d, i);
        enum api_kind kind = kind_at(d, i);
        p.allocates |= kind == API_ALLOC;
        p.frees |= kind == API_FREE;
        p.launches |= kind == API_LAUNCH;
        p.small_upload |= kind == API_COPY && call->direction == COPY_H2D &&
                          call_bytes(d->t, call) <= DESCRIPTOR_BYTES;
        p.upload |= kind == API_COPY && !p.launches &&
                    (call->direction == COPY_D2D || call_bytes(d->t, call) > DESCRIPTOR_BYTES);
        p.downloads_after |= kind == API_COPY && p.launches && call->direction != COPY_H2D;
    }
    return p;
}

/* Only the source shows that a copy is an assignment, and not a call of a wrapper or of CUDA. */
static bool is_assignment(const char *line)
{
    const char *equals = line ? strchr(line, '=') : NULL;
    return equals && equals < line + strcspn(line, "!") && !strcasestr(line, "call ") &&
           !strcasestr(line, "memcpy") && !strcasestr(line, "memset");
}

void advise_fortran(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    bool is_copy = f->cause == CAUSE_BLOCKING_COPY || f->cause == CAUSE_READBACK;
    if (!is_fortran(f->site.file) || (f->library && strcmp(f->library, "CUDA Fortran") != 0) ||
        !(is_copy || f->cause == CAUSE_FREE || f->cause == CAUSE_SLOW_ALLOC))
        return;
    struct pattern p = pattern_around(d, g->worst.call);
    if (p.launches && p.upload && p.downloads_after) {
        add_detail(f, "inferred: this line copies before and after its launch, so an argument is "
                      "a non-contiguous section, passed through a temporary");
        set_text(&f->words.fix, "pass the whole array with its bounds, or a contiguous section");
    } else if (p.launches && p.allocates && p.small_upload && p.frees) {
        add_detail(f, "inferred: this line allocates, uploads, launches and frees, so the "
                      "compiler passes a descriptor for an assumed-shape argument, a(:)");
        set_text(&f->words.fix, "declare the kernel's argument as a(*) or a(n)");
    } else if (is_copy && !p.launches && g->edit != EDIT_NONE && is_assignment(f->source_line)) {
        set_text(&f->words.fix,
                 "an assignment between host and device arrays, as in Xdev = X, is a "
                 "blocking copy: use cudaMemcpyAsync with a pinned array");
    }
}
