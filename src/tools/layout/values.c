/* DWARF gives a value's size but not its alignment. That follows from the size, on the device and
 * on every host but 32-bit x86. */
#include "tools/layout/values.h"

#include <elf.h>

#include "base/text.h"

/* That of an AVX-512 vector, which is the most that any value needs. */
enum { MAX_VALUE_ALIGNMENT = 64 };

/* 32-bit x86 aligns double and long long to 4 bytes inside a struct, unless told otherwise. */
static bool host_aligns_8_bytes_to_4(Dwarf_Die *die, int machine)
{
    if (machine != EM_386 || dwarf_hasattr(die, DW_AT_GNU_vector))
        return false;
    return !die_compiled_with(die, "-malign-double");
}

void describe_value(struct type *type, Dwarf_Die *die, int machine, uint64_t bytes,
                    uint64_t unit_bytes)
{
    uint64_t alignment = 1;
    if (unit_bytes)
        alignment = min_unsigned(lowest_bit(unit_bytes), MAX_VALUE_ALIGNMENT);

    type->data_bits = 8 * bytes;
    for (enum side side = 0; side < SIDES; side++) {
        type->bytes[side] = bytes;
        type->alignment[side] = alignment;
    }

    if (alignment == 8 && host_aligns_8_bytes_to_4(die, machine))
        type->alignment[HOST] = 4;
}

void describe_number(struct type *type, Dwarf_Die *die, int machine)
{
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    uint64_t bytes = die_number(die, DW_AT_byte_size, 0);

    /* A complex number is loaded as its two parts. */
    uint64_t unit_bytes = bytes;
    if (encoding == DW_ATE_complex_float)
        unit_bytes /= 2;
    describe_value(type, die, machine, bytes, unit_bytes);

    bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    bool is_float128 = contains_any(type->name, LIST("float128", "Float128"));
    if (is_float && unit_bytes > sizeof(double) && !is_float128)
        type->traits = TRAIT_LONG_DOUBLE;
}

static bool points_to_function(Dwarf_Die *die)
{
    Dwarf_Die target;
    return die_follow(die, DW_AT_type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type;
}

void describe_pointer(struct type *type, Dwarf_Die *die, int machine)
{
    unsigned word_bytes = die_pointer_bytes(die);
    unsigned bytes = word_bytes;
    type->traits = TRAIT_POINTER;

    if (dwarf_tag(die) == DW_TAG_ptr_to_member_type) {
        type->traits = TRAIT_MEMBER_POINTER;

        /* A pointer to a method holds the function and an adjustment of `this`. */
        if (points_to_function(die))
            bytes = 2 * word_bytes;
    }

    describe_value(type, die, machine, bytes, word_bytes);
}
