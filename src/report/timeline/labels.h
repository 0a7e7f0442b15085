/* The words on a timeline: labels of bars, and names of threads, streams and GPUs. */
#ifndef WHYWAIT_REPORT_TIMELINE_LABELS_H
#define WHYWAIT_REPORT_TIMELINE_LABELS_H

#include "diagnose/chart.h"

enum bar_state { BAR_DONE, BAR_FAILED, BAR_UNFINISHED };

/* What a bar says. It has no padding, since labels are compared byte for byte. */
struct label {
    uint32_t kind;               /* enum subject_kind */
    uint32_t state;              /* enum bar_state */
    uint32_t role;               /* of a frame: enum frame_role */
    uint32_t name, site, detail; /* for label_text(); 0 if there is none */
    uint32_t finding;            /* in the chart's findings, or NONE */
};

/* The labels of one chart. Subjects that read the same share one, as do copies of 1.01 MiB and of
 * 1.02 MiB. */
struct labels {
    const struct chart *chart;
    VEC(struct label) all;
    struct names texts;
    struct map by_content;
    uint32_t *of_subject; /* NONE until it is first asked for */
};

struct labels labels_new(const struct chart *c);
void labels_free(struct labels *labels);

/* Returns an index into labels->all. */
uint32_t label_of_subject(struct labels *labels, uint32_t subject);

static inline const char *label_text(const struct labels *labels, uint32_t text)
{
    return names_text(&labels->texts, text);
}

/* "call", "kernel" and so on: the page's `kind`, and Perfetto's category. */
const char *label_kind_name(const struct label *label);

/* "frame" for the user's own, "library", "operator" or "range". */
const char *frame_role_name(enum frame_role role);

/* The variable of page/shell.css that has the colour of a cause, or of what idling_name() takes. */
const char *cause_colour_name(uint32_t cause);

/* These are allocated. */
char *thread_name(const struct chart *c, uint32_t thread);
char *stream_name(const struct chart *c, uint32_t stream);
char *gpu_name(const struct chart *c, uint32_t gpu);

#endif
