/* The frames of a stack that a picture shows. A native stack under a framework is a hundred frames
 * deep, of which a reader needs the program's own, and where they enter a library. */
#ifndef WHYWAIT_DIAGNOSE_SHOWN_FRAMES_H
#define WHYWAIT_DIAGNOSE_SHOWN_FRAMES_H

#include "frames/sites.h"

enum frame_role { ROLE_USERS, ROLE_LIBRARY, ROLE_OPERATOR, ROLE_RANGE };

struct shown_frame {
    uint64_t key;   /* equal for frames that read the same */
    uint32_t frame; /* one of those */
    enum frame_role role;
};

struct frame_filter {
    const struct sites *sites;
    bool keeps_ranges;            /* a timeline has lanes of their own for those */
    VEC(struct shown_frame) list; /* of the stack that was last asked for, outermost first */
    uint8_t *verdicts;            /* by frame */
};

struct frame_filter frame_filter_new(const struct sites *sites, bool keeps_ranges);
void frame_filter_free(struct frame_filter *filter);

/* Both fill filter->list. A call's ends where CUDA is called, and a sample's with the function that
 * was running. */
void filter_call_stack(struct frame_filter *filter, uint32_t stack);
void filter_sampled_stack(struct frame_filter *filter, uint32_t stack);

/* Allocated: its function. A range loses the number of its round: "ProfilerStep#12". */
char *shown_frame_name(const struct trace *t, const struct shown_frame *shown);
/* Allocated: the line of the user's frame, the file or module of a library's, or NULL. */
char *shown_frame_place(const struct trace *t, const struct shown_frame *shown);

#endif
