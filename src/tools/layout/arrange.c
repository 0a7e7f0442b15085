/* Works out a record's alignment, whether it is packed, and its layout on the device.
 *
 * DWARF records neither packing nor unnamed bit-fields, and C++ reuses padding in ways that it
 * does not show either. So this is no second compiler: a member is placed anew only if the plain
 * rule explains its place on the host, and otherwise keeps its distance from the one before. */
#include <string.h>

#include "base/text.h"
#include "tools/layout/type.h"

enum { WIDEST_LOAD = 16 };

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & -power_of_two;
}

uint64_t member_bits(const struct member *member, enum side side)
{
    if (member->width_bits)
        return member->width_bits;
    return member->type->data_bits ? 8 * member->type->bytes[side] : 0;
}

static uint64_t alignment_of(const struct member *member, enum side side)
{
    return larger(member->alignment, member->type->alignment[side]);
}

/* The first place at or after `from_bits` that the plain rule allows. */
static uint64_t place(const struct member *member, uint64_t from_bits, uint64_t alignment)
{
    uint64_t unit_bits = 8 * member->type->bytes[HOST];
    if (member->width_bits && from_bits % (8 * alignment) + member->width_bits <= unit_bits)
        return from_bits;
    return round_up(from_bits, 8 * alignment);
}

static bool fits_packing(const struct type *record, uint64_t packing)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const struct member *m = &record->members[i];
        uint64_t alignment = smaller(alignment_of(m, HOST), packing);
        if (place(m, m->offset_bits[HOST], alignment) != m->offset_bits[HOST])
            return false;
    }
    return record->bytes[HOST] % packing == 0;
}

/* The largest limit on its members' alignment that the host's layout is consistent with. */
static uint64_t infer_packing(struct type *record)
{
    uint64_t natural = 1;
    for (uint32_t i = 0; i < record->member_count; i++)
        natural = larger(natural, alignment_of(&record->members[i], HOST));
    uint64_t packing = natural;
    while (packing > 1 && !fits_packing(record, packing))
        packing /= 2;
    if (packing < natural)
        record->traits |= TRAIT_PACKED;
    return packing;
}

static void place_on_device(struct type *record, uint64_t packing)
{
    uint64_t end[SIDES] = {0, 0};
    for (uint32_t i = 0; i < record->member_count; i++) {
        struct member *m = &record->members[i];
        uint64_t host = m->offset_bits[HOST], from = host + end[DEVICE] - end[HOST];
        if (record->kind == TYPE_UNION || !host)
            from = host;
        else if (host == place(m, end[HOST], smaller(alignment_of(m, HOST), packing)))
            from = end[DEVICE];
        m->offset_bits[DEVICE] = place(m, from, alignment_of(m, DEVICE));
        for (enum side side = 0; side < SIDES; side++)
            end[side] = larger(end[side], m->offset_bits[side] + member_bits(m, side));
    }
    uint64_t host_bits = 8 * record->bytes[HOST];
    if (host_bits > round_up(end[HOST], 8 * record->alignment[HOST]))
        end[DEVICE] += host_bits - end[HOST];
    record->bytes[DEVICE] = round_up(end[DEVICE], 8 * record->alignment[DEVICE]) / 8;
}

void type_arrange(struct type *record)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const struct member *m = &record->members[i];
        uint64_t bits = m->width_bits ? m->width_bits : m->type->data_bits;
        record->data_bits =
            record->kind == TYPE_UNION ? larger(record->data_bits, bits) : record->data_bits + bits;
        record->traits |= m->type->traits;
        record->alignment[DEVICE] = larger(record->alignment[DEVICE], alignment_of(m, DEVICE));
    }
    record->data_bits = smaller(record->data_bits, 8 * record->bytes[HOST]);
    uint64_t packing = infer_packing(record);
    record->alignment[HOST] = larger(record->alignment[HOST], packing);
    place_on_device(record, packing);
}

/* The number in a name such as uchar4 or double4_32a, or 0 if it is no vector's. */
static unsigned lanes_in_name(const char *name)
{
    static const char *const elements[] = {"char",  "short",  "int",    "long",         "longlong",
                                           "float", "double", "__half", "__nv_bfloat16"};
    name += name[0] == 'u';
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        if (!starts_with(name, elements[i]))
            continue;
        const char *rest = name + strlen(elements[i]);
        if (*rest >= '1' && *rest <= '4' &&
            (!rest[1] || !strcmp(rest + 1, "_16a") || !strcmp(rest + 1, "_32a")))
            return *rest - '0';
    }
    return 0;
}

void type_adopt_vector(struct type *record, const char *name)
{
    unsigned lanes = name && record->kind == TYPE_STRUCT ? lanes_in_name(name) : 0;
    uint64_t bytes = record->bytes[HOST];
    if (!lanes || record->member_count != lanes ||
        bytes != lanes * record->members[0].type->bytes[HOST])
        return;
    record->is_vector = true;
    if (bytes && !(bytes & (bytes - 1)))
        record->alignment[DEVICE] = larger(record->alignment[DEVICE], smaller(bytes, WIDEST_LOAD));
}
