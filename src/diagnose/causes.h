/* The causes. The diagnosis, `whywait explain` and docs/causes.md all draw on this one table. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_H
#define WHYWAIT_DIAGNOSE_CAUSES_H

enum cause {
    CAUSE_FREE,
    CAUSE_READBACK,
    CAUSE_BLOCKING_COPY,
    CAUSE_PAGEABLE_COPY,
    CAUSE_NEEDLESS_SYNC,
    CAUSE_SYNC,
    CAUSE_LAUNCH_BLOCKING,
    CAUSE_QUEUE_FULL,
    CAUSE_FIRST_CALL,
    CAUSE_MODULE_LOAD,
    CAUSE_RECONFIGURE,
    CAUSE_SLOW_ALLOC,
    CAUSE_DEFAULT_STREAM,
    CAUSE_UNEXPLAINED,
    CAUSE_LAUNCH_FAILED,
    CAUSE_DEVICE_FAULT,
    CAUSE_EXIT_PENDING,
    CAUSE_HANG,
    CAUSE_TIMER_MISSES_WORK,
    CAUSE_NARROW_LAUNCH,
    CAUSE_NO_WAIT_VIOLATED,
    CAUSE_COUNT
};

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_COUNT };

struct cause_text {
    const char *name;
    enum severity least; /* a large saving raises a note to a warning */
    unsigned calls;      /* a bit for each enum api_kind that can have this cause */
    const char *why;
    const char *fix;
    const char *before, *after; /* a few lines of code, or NULL */
};

extern const struct cause_text causes[CAUSE_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];

/* CAUSE_COUNT if there is none of that name. */
enum cause cause_named(const char *name);
/* Likewise; `name` may be NULL. */
enum severity severity_named(const char *name);

#endif
