/* A set is recorded each time that it comes. address_filter.c drops the repeats. */
#include "inject/record/address_log.h"

#include "base/hash.h"
#include "inject/record/log.h"

uint64_t addresses_record(const struct address_set *set)
{
    struct addresses_record head = {
        .key = hash_word(set->key, set->flags) | 1,
        .flags = set->flags,
        .count = set->count,
    };

    log_with_tail(RECORD_ADDRESSES, &head, sizeof head, set->at, set->count * sizeof *set->at);
    return head.key;
}
