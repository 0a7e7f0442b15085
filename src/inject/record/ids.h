/* Ids for what a recording defines once and uses often: names, stacks, Python frames and shapes.
 * A thing is known by a 64-bit hash, its key:
 *
 *     uint32_t id = id_for(key, &needs_definition);
 *     if (needs_definition)
 *         id_note_definition(id, log_record(...));
 */
#ifndef WHYWAIT_INJECT_RECORD_IDS_H
#define WHYWAIT_INJECT_RECORD_IDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Rotate, mix in, multiply: cheaper than hash_bytes(), for the keys that every launch needs. The
 * result still has to go through hash_word(). */
static inline uint64_t fold_words(uint64_t seed, const void *words, size_t count)
{
    uint64_t hash = seed;

    for (size_t i = 0; i < count; i++) {
        uint64_t word;

        memcpy(&word, (const char *)words + i * sizeof word, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15u;
    }
    return hash;
}

/* Never 0. */
uint32_t id_for(uint64_t key, bool *needs_definition);

/* The same for a place that mostly asks for one key. Its memo, which starts as 0, spares it the
 * table. */
typedef _Atomic uint64_t id_memo;
uint32_t id_with_memo(uint64_t key, id_memo *memo, bool *needs_definition);

/* A definition that was dropped is asked for again at the id's next use. */
void id_note_definition(uint32_t id, bool was_logged);

/* The id of a text, which it defines on first use. 0 for NULL. */
uint32_t id_for_name(const char *text);

/* The same table as a set, for what is recorded once but needs no id. Adding returns whether the
 * key is new. */
bool ids_add(uint64_t key);
bool ids_contain(uint64_t key);

/* For the child of a fork: makes everything new again. */
void ids_forget(void);

#endif
