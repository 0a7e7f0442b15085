/* Which slices of a long recording get a record of each kind. */
#ifndef WHYWAIT_LOAD_WWT_RECORD_ROLES_H
#define WHYWAIT_LOAD_WWT_RECORD_ROLES_H

#include <stddef.h>
#include <string.h>

#include "load/cuts.h"
#include "wire/trace_format.h"

enum record_role {
    ROLE_LASTING, /* all of them; this is for definitions, and for kinds that are not listed */
    ROLE_TOTAL,   /* none: only the latest, a sum or a median matters, and the survey has that */
    ROLE_RIDER,   /* those that read its block */
    ROLE_SEQUEL,  /* those that got the clock read before it */

    /* Those that hold its time. It begins with that time, or with a start and an end. */
    ROLE_INSTANT,
    ROLE_CALL,
    ROLE_OP,
    ROLE_MARK,
};

static inline enum record_role role_of(unsigned kind, unsigned flags)
{
    static const uint8_t roles[RECORD_KIND_COUNT] = {
        [RECORD_OPEN_CALL] = ROLE_TOTAL,    [RECORD_ALIVE] = ROLE_TOTAL,
        [RECORD_DROPPED] = ROLE_TOTAL,      [RECORD_CONTENT] = ROLE_RIDER,
        [RECORD_COST] = ROLE_TOTAL,         [RECORD_ADDRESSES] = ROLE_RIDER,
        [RECORD_CALENDAR] = ROLE_SEQUEL,    [RECORD_RANGE] = ROLE_INSTANT,
        [RECORD_CLOCK] = ROLE_INSTANT,      [RECORD_SAMPLE] = ROLE_INSTANT,
        [RECORD_ERROR_READ] = ROLE_INSTANT, [RECORD_MIGRATION] = ROLE_MARK,
        [RECORD_COLLECTIVE] = ROLE_INSTANT, [RECORD_COLLECTIVE_END] = ROLE_INSTANT,
        [RECORD_CALL] = ROLE_CALL,          [RECORD_EARLIER_CALL] = ROLE_CALL,
        [RECORD_KERNEL] = ROLE_OP,          [RECORD_COPY] = ROLE_OP,
        [RECORD_MEMSET] = ROLE_OP,          [RECORD_GRAPH_RUN] = ROLE_OP,
        [RECORD_MARK] = ROLE_MARK,
    };

    if (kind >= RECORD_KIND_COUNT)
        return ROLE_TOTAL;
    if (kind == RECORD_ERROR_READ && flags & ERROR_READ_IS_AWAITED)
        return ROLE_LASTING;
    return roles[kind];
}

/* Copies a field of a record. It stays as it is if the body ends before it. */
static inline void peek(const char *body, size_t bytes, size_t offset, void *field, size_t size)
{
    if (offset + size <= bytes)
        memcpy(field, body + offset, size);
}

#define PEEK(body, head, record, member)                                             \
    peek(body, (head).bytes, offsetof(__typeof__(record), member), &(record).member, \
         sizeof(record).member)

/* For ROLE_INSTANT and the roles after it. */
static inline struct extent extent_of(enum record_role role, struct record_head head,
                                      const char *body)
{
    struct extent extent = {0};

    PEEK(body, head, extent, start_ns);
    if (role != ROLE_INSTANT)
        PEEK(body, head, extent, end_ns);

    extent.end_ns = max64(extent.start_ns, extent.end_ns);
    return extent;
}

#endif
