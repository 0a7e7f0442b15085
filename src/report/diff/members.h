/* Reads a JSON object by a table of its members. Those that the table lacks are skipped. */
#ifndef WHYWAIT_REPORT_DIFF_MEMBERS_H
#define WHYWAIT_REPORT_DIFF_MEMBERS_H

#include "base/json_scan.h"

/* Where the value of an object's member goes. Exactly one of the places, or `read`, is set. A table
 * of members ends with a row that has no key. */
struct member {
    const char *key;
    char **text;
    int64_t *number;
    uint32_t *count;
    bool *flag;
    void (*read)(struct json_scanner *s, void *into); /* for an object or an array */
    void *into;
};

/* Returns false if the value is no object. */
bool read_object(struct json_scanner *s, const struct member *members);

/* For a member's `read`, into a struct location. */
void read_location(struct json_scanner *s, void *into);

#endif
