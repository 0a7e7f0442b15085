/* Works out a record's alignment, whether it is packed, and its layout on the device.
 *
 * The plain rule of C puts each member at the next multiple of its alignment. Real layouts depart
 * from it in ways that DWARF does not show: packing, unnamed bit-fields, and C++'s reuse of
 * padding. So a member is placed anew only if the plain rule explains its place on the host.
 * Otherwise it keeps its distance from the member before it. */
#include "tools/layout/arrange.h"

#include <string.h>

#include "base/text.h"

/* The widest load of a thread, and so the most that a vector type is aligned to by default. */
enum { WIDEST_LOAD_BYTES = 16 };

static uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static uint64_t alignment_of(const struct member *member, enum side side)
{
    return max_unsigned(member->alignment, member->type->alignment[side]);
}

/* The first offset at or after `from_bits` that the plain rule allows. */
static uint64_t next_offset(const struct member *member, uint64_t from_bits, uint64_t alignment)
{
    /* A bit-field may start anywhere, so long as it fits into one aligned value of its type. */
    uint64_t into_unit = from_bits & (8 * alignment - 1);
    if (member->width_bits && into_unit + member->width_bits <= 8 * member->type->bytes[HOST])
        return from_bits;

    return round_up(from_bits, 8 * alignment);
}

/* The same on the host, under #pragma pack(packing), which caps each member's alignment. */
static uint64_t next_host_offset(const struct member *member, uint64_t from_bits, uint64_t packing)
{
    return next_offset(member, from_bits, min_unsigned(alignment_of(member, HOST), packing));
}

static bool fits_packing(const struct type *record, uint64_t packing)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const struct member *member = &record->members[i];
        uint64_t offset = member->offset_bits[HOST];

        if (next_host_offset(member, offset, packing) != offset)
            return false;
    }
    return record->bytes[HOST] % packing == 0;
}

/* The largest alignment among the members. */
static uint64_t natural_alignment(const struct type *record, enum side side)
{
    uint64_t alignment = 1;

    for (uint32_t i = 0; i < record->member_count; i++)
        alignment = max_unsigned(alignment, alignment_of(&record->members[i], side));
    return alignment;
}

/* The loosest packing that the host's layout is consistent with. */
static uint64_t infer_packing(const struct type *record)
{
    uint64_t packing = natural_alignment(record, HOST);

    while (packing > 1 && !fits_packing(record, packing))
        packing /= 2;
    return packing;
}

/* The lowest offset that a member may have on the device. `end_bits` is where the members before
 * it end. */
static uint64_t lowest_device_offset(const struct type *record, const struct member *member,
                                     const uint64_t end_bits[SIDES], uint64_t packing)
{
    uint64_t host_offset = member->offset_bits[HOST];
    if (record->kind == TYPE_UNION || host_offset == 0)
        return host_offset;

    bool follows_plain_rule = host_offset == next_host_offset(member, end_bits[HOST], packing);
    if (follows_plain_rule)
        return end_bits[DEVICE];
    return end_bits[DEVICE] + host_offset - end_bits[HOST];
}

static void place_on_device(struct type *record, uint64_t packing)
{
    uint64_t end_bits[SIDES] = {0};

    for (uint32_t i = 0; i < record->member_count; i++) {
        struct member *member = &record->members[i];
        uint64_t lowest = lowest_device_offset(record, member, end_bits, packing);

        member->offset_bits[DEVICE] = next_offset(member, lowest, alignment_of(member, DEVICE));
        for (enum side side = 0; side < SIDES; side++)
            end_bits[side] = max_unsigned(end_bits[side], member_end_bits(member, side));
    }

    /* A tail that alignment does not explain holds something unseen, such as a virtual base. */
    uint64_t host_bits = 8 * record->bytes[HOST];
    if (host_bits > round_up(end_bits[HOST], 8 * record->alignment[HOST]))
        end_bits[DEVICE] += host_bits - end_bits[HOST];

    record->bytes[DEVICE] = round_up(end_bits[DEVICE], 8 * record->alignment[DEVICE]) / 8;
}

static uint64_t data_bits_of(const struct type *record)
{
    uint64_t total = 0;

    for (uint32_t i = 0; i < record->member_count; i++) {
        const struct member *member = &record->members[i];
        uint64_t bits = member->type->data_bits;
        if (member->width_bits)
            bits = member->width_bits;

        if (record->kind == TYPE_UNION)
            total = max_unsigned(total, bits);
        else
            total += bits;
    }
    return min_unsigned(total, 8 * record->bytes[HOST]);
}

void arrange_record(struct type *record)
{
    record->data_bits = data_bits_of(record);
    for (uint32_t i = 0; i < record->member_count; i++)
        record->traits |= record->members[i].type->traits;

    uint64_t packing = infer_packing(record);
    if (packing < natural_alignment(record, HOST))
        record->traits |= TRAIT_PACKED;

    record->alignment[HOST] = max_unsigned(record->alignment[HOST], packing);
    record->alignment[DEVICE] =
        max_unsigned(record->alignment[DEVICE], natural_alignment(record, DEVICE));

    place_on_device(record, packing);
}

/* What may follow the element's name: 1 to 4, and optionally an alignment as in double4_32a. */
static bool is_lane_suffix(const char *suffix)
{
    if (*suffix < '1' || *suffix > '4')
        return false;

    const char *rest = suffix + 1;
    return !*rest || strcmp(rest, "_16a") == 0 || strcmp(rest, "_32a") == 0;
}

/* The number in a name such as uchar4, or 0 if it is not the name of a vector type. */
static unsigned lanes_in_name(const char *name)
{
    static const char *const elements[] = {"char",  "short",  "int",    "long",         "longlong",
                                           "float", "double", "__half", "__nv_bfloat16"};
    if (*name == 'u')
        name++;

    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        size_t length = strlen(elements[i]);
        if (starts_with(name, elements[i]) && is_lane_suffix(name + length))
            return name[length] - '0';
    }
    return 0;
}

void recognise_vector(struct type *type, const char *name)
{
    if (!name || type->kind != TYPE_STRUCT)
        return;

    unsigned lanes = lanes_in_name(name);
    uint64_t bytes = type->bytes[HOST];
    if (!lanes || type->member_count != lanes)
        return;
    if (bytes != lanes * type->members[0].type->bytes[HOST])
        return;

    /* A float3 is no power of two, and keeps the alignment of a float. */
    type->is_vector = true;
    if (is_power_of_two(bytes))
        type->alignment[DEVICE] =
            max_unsigned(type->alignment[DEVICE], min_unsigned(bytes, WIDEST_LOAD_BYTES));
}
