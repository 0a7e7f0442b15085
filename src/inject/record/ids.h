/* Ids for what a recording defines once and uses often. */
#ifndef WHYWAIT_INJECT_RECORD_IDS_H
#define WHYWAIT_INJECT_RECORD_IDS_H

#include <stdbool.h>
#include <stdint.h>

/* The id for the thing whose hash is `key`. If *is_new, the caller must record its definition. */
uint32_t log_id(uint64_t key, bool *is_new);
/* Says whether that definition found room. If not, the id is new again at its next use. */
void log_defined(uint32_t id, bool has_room);
bool log_knows(uint64_t key);
/* The id of a text, defined on first use; 0 for NULL. */
uint32_t log_name(const char *text);
/* Makes everything new again. */
void log_forget_ids(void);

#endif
