/* A suppressions file, as read. */
#ifndef WHYWAIT_DIAGNOSE_SUPPRESSION_FILE_H
#define WHYWAIT_DIAGNOSE_SUPPRESSION_FILE_H

#include "base/alloc.h"
#include "base/error.h"

/* All keys before KEY_REASON are conditions. */
enum suppression_key {
    KEY_CAUSE,
    KEY_FILE,
    KEY_FUNCTION,
    KEY_LINE,
    KEY_SOURCE,
    KEY_API,
    KEY_LIBRARY,
    KEY_INSIDE,
    KEY_REASON,
    KEY_COUNT
};

struct suppression {
    uint32_t line;           /* on which it begins */
    char *values[KEY_COUNT]; /* NULL for a key that it lacks */
};

struct suppressions {
    char *path;
    VEC(struct suppression) entries;
};

/* Adds the entries of the file at s->path. */
bool suppression_file_read(struct suppressions *s, struct error *err);

#endif
