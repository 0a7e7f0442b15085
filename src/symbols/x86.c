/* Each opcode has a formula, such as "G=G-E". Its letters are operands, mostly as in Intel's maps:
 *
 *     G, E   the general register, and the general register or memory, of the ModRM byte
 *     g, e   the same, one byte wide
 *     V, W   the same for vectors
 *     H      AVX's further vector register; without AVX, the destination
 *     A, D   RAX and RDX
 *     Z      the register in the opcode's low bits
 *     b, z   a constant of one byte, or of up to four; v may have eight
 *
 * A "-" subtracts the next operand. Other operations are not told apart. */
#include "symbols/x86.h"

#include <string.h>

#include "base/macros.h"
#include "symbols/code.h"

enum { MAX_INSTRUCTION_BYTES = 15 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, REX = 0x40 };

/* The high byte of an opcode, for those that follow an escape. */
enum { MAP_0F = 0x100, MAP_0F38 = 0x200, MAP_0F3A = 0x300 };

/* In a group, the ModRM byte's register field is a part of the opcode. */
#define ONLY(field) (1 << (field))

struct row {
    uint16_t first, last;
    const char *formula;
    enum action action;
    uint8_t fields; /* for which it holds; 0 for all */
    uint8_t prefix; /* that it needs, or 0 */
};

/* clang-format off */
#define ARITHMETIC(first, op) \
    {(first), (first), "e=e" op "g"}, {(first) + 1, (first) + 1, "E=E" op "G"}, \
    {(first) + 2, (first) + 2, "g=g" op "e"}, {(first) + 3, (first) + 3, "G=G" op "E"}, \
    {(first) + 4, (first) + 4, "A=A" op "b"}, {(first) + 5, (first) + 5, "A=A" op "z"}

#define WITH_CONSTANT(opcode, to, constant) \
    {opcode, opcode, "=" to constant, .fields = ONLY(7)}, \
    {opcode, opcode, to "=" to "-" constant, .fields = ONLY(3) | ONLY(5)}, \
    {opcode, opcode, to "=" to constant}

/* Multiply-add and its three other signs. `a` and `b` are the factors. */
#define FUSED(first, a, b, c) \
    {(first), (first) + 1, "V=" a b c}, {(first) + 2, (first) + 3, "V=" a b "-" c}, \
    {(first) + 4, (first) + 5, "V=-" a "-" b c}, {(first) + 6, (first) + 7, "V=-" a "-" b "-" c}

/* Most rows leave out the last members. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* The first row that fits counts. */
static const struct row rows[] = {
    ARITHMETIC(0x00, ""), ARITHMETIC(0x08, ""), ARITHMETIC(0x10, ""), ARITHMETIC(0x18, "-"),
    ARITHMETIC(0x20, ""), ARITHMETIC(0x28, "-"), ARITHMETIC(0x30, "-"),
    {0x38, 0x38, "=eg"}, {0x39, 0x39, "=EG"}, {0x3a, 0x3a, "=ge"}, {0x3b, 0x3b, "=GE"},
    {0x3c, 0x3c, "=Ab"}, {0x3d, 0x3d, "=Az"},
    WITH_CONSTANT(0x80, "e", "b"), WITH_CONSTANT(0x81, "E", "z"), WITH_CONSTANT(0x83, "E", "b"),
    {0x69, 0x69, "G=Ez"}, {0x6b, 0x6b, "G=Eb"},
    {0x84, 0x84, "=eg"}, {0x85, 0x85, "=EG"}, {0xa8, 0xa8, "=Ab"}, {0xa9, 0xa9, "=Az"},
    {0xc0, 0xc0, "e=eb"}, {0xc1, 0xc1, "E=Eb"}, {0xd1, 0xd1, "E=EE"}, {0xd3, 0xd3, "E=EE"},
    {0xf6, 0xf6, "=eb", .fields = ONLY(0)}, {0xf7, 0xf7, "=Ez", .fields = ONLY(0)},
    {0xf7, 0xf7, "E=-E", .fields = ONLY(2) | ONLY(3)}, {0xf7, 0xf7, "A=AE", ACTION_DIVIDE},
    {0xff, 0xff, "E=EE", .fields = ONLY(0) | ONLY(1)},

    /* Moves, and instructions that do nothing. */
    {0x63, 0x63, "G=E"}, {0x88, 0x88, "e=g"}, {0x89, 0x89, "E=G"}, {0x8a, 0x8a, "g=e"},
    {0x8b, 0x8b, "G=E"}, {0x8d, 0x8d, "G=E", ACTION_ADDRESS}, {0x90, 0x90, "="},
    {0x98, 0x98, "A=A"}, {0x99, 0x99, "D=A"}, {0xa4, 0xa5, "="}, {0xaa, 0xab, "=A"},
    {0xb0, 0xb3, "Z=b"}, {0xb8, 0xbf, "Z=v"}, {0xc6, 0xc6, "e=b"}, {0xc7, 0xc7, "E=z"},
    {MAP_0F | 0x18, MAP_0F | 0x1f, "~E"}, {MAP_0F | 0x40, MAP_0F | 0x4f, "G=GE"},
    {MAP_0F | 0x77, MAP_0F | 0x77, "="}, {MAP_0F | 0x90, MAP_0F | 0x9f, "e="},
    {MAP_0F | 0xa3, MAP_0F | 0xa3, "=EG"}, {MAP_0F | 0xaf, MAP_0F | 0xaf, "G=GE"},
    {MAP_0F | 0xb6, MAP_0F | 0xb6, "G=e"}, {MAP_0F | 0xb7, MAP_0F | 0xb7, "G=E"},
    {MAP_0F | 0xbe, MAP_0F | 0xbe, "G=e"}, {MAP_0F | 0xbf, MAP_0F | 0xbf, "G=E"},

    /* The stack, and control. */
    {0x50, 0x57, "=Z", ACTION_PUSH}, {0x68, 0x68, "=z", ACTION_PUSH},
    {0x6a, 0x6a, "=b", ACTION_PUSH}, {0xff, 0xff, "=E", ACTION_PUSH, ONLY(6)},
    {0x58, 0x5f, "Z=", ACTION_POP}, {0xc9, 0xc9, "=", ACTION_LEAVE},
    {0xe8, 0xe8, "=z", ACTION_CALL}, {0xff, 0xff, "=E", ACTION_CALL, ONLY(2)},
    {0xe9, 0xe9, "=z", ACTION_JUMP}, {0xeb, 0xeb, "=b", ACTION_JUMP},
    {0xff, 0xff, "=E", ACTION_JUMP, ONLY(4)},
    {0x70, 0x7f, "=b", ACTION_BRANCH}, {MAP_0F | 0x80, MAP_0F | 0x8f, "=z", ACTION_BRANCH},
    {0xc3, 0xc3, "=", ACTION_RETURN}, {0xcc, 0xcc, "=", ACTION_TRAP},
    {MAP_0F | 0x0b, MAP_0F | 0x0b, "=", ACTION_TRAP},

    /* Vectors: moves and conversions. */
    {MAP_0F | 0x10, MAP_0F | 0x10, "V=W"}, {MAP_0F | 0x11, MAP_0F | 0x11, "W=V"},
    {MAP_0F | 0x12, MAP_0F | 0x12, "V=W"}, {MAP_0F | 0x13, MAP_0F | 0x13, "W=V"},
    {MAP_0F | 0x14, MAP_0F | 0x16, "V=HW"}, {MAP_0F | 0x17, MAP_0F | 0x17, "W=V"},
    {MAP_0F | 0x28, MAP_0F | 0x28, "V=W"}, {MAP_0F | 0x29, MAP_0F | 0x29, "W=V"},
    {MAP_0F | 0x2a, MAP_0F | 0x2a, "V=E"}, {MAP_0F | 0x2c, MAP_0F | 0x2d, "G=W"},
    {MAP_0F | 0x2e, MAP_0F | 0x2f, "=VW"}, {MAP_0F | 0x50, MAP_0F | 0x50, "G=W"},
    {MAP_0F | 0x5a, MAP_0F | 0x5b, "V=W"}, {MAP_0F | 0x6e, MAP_0F | 0x6e, "V=E"},
    {MAP_0F | 0x6f, MAP_0F | 0x6f, "V=W"}, {MAP_0F | 0x70, MAP_0F | 0x70, "V=Wb"},
    {MAP_0F | 0x7e, MAP_0F | 0x7e, "V=W", .prefix = 0xf3}, {MAP_0F | 0x7e, MAP_0F | 0x7e, "E=V"},
    {MAP_0F | 0x7f, MAP_0F | 0x7f, "W=V"}, {MAP_0F | 0xd6, MAP_0F | 0xd6, "W=V"},
    {MAP_0F | 0xe6, MAP_0F | 0xe6, "V=W"},
    {MAP_0F3A | 0x16, MAP_0F3A | 0x16, "E=Vb"}, {MAP_0F3A | 0x22, MAP_0F3A | 0x22, "V=HEb"},

    /* Vectors: arithmetic. An exclusive or is how a number changes its sign. */
    {MAP_0F | 0x57, MAP_0F | 0x57, "V=-H-W"}, {MAP_0F | 0xef, MAP_0F | 0xef, "V=-H-W"},
    {MAP_0F | 0x5c, MAP_0F | 0x5c, "V=H-W"}, {MAP_0F | 0xf8, MAP_0F | 0xfb, "V=H-W"},
    {MAP_0F | 0x51, MAP_0F | 0x6d, "V=HW"}, {MAP_0F | 0xc2, MAP_0F | 0xc2, "V=HWb"},
    {MAP_0F | 0xc6, MAP_0F | 0xc6, "V=HWb"}, {MAP_0F | 0xd4, MAP_0F | 0xd4, "V=HW"},
    {MAP_0F | 0xdb, MAP_0F | 0xdb, "V=HW"}, {MAP_0F | 0xeb, MAP_0F | 0xeb, "V=HW"},
    {MAP_0F | 0xfc, MAP_0F | 0xfe, "V=HW"},
    FUSED(MAP_0F38 | 0x98, "V", "W", "H"), FUSED(MAP_0F38 | 0xa8, "H", "V", "W"),
    FUSED(MAP_0F38 | 0xb8, "H", "W", "V"),
};
/* clang-format on */

struct decoder {
    uint8_t bytes[2 * MAX_INSTRUCTION_BYTES]; /* padded, so that no read needs a check */
    size_t at;

    unsigned opcode, rex;
    uint8_t prefix;  /* 0x66, 0xf2 or 0xf3 */
    int avx_operand; /* or NO_REGISTER */

    /* From the ModRM byte: */
    int reg;
    struct operand other;
    bool is_relative; /* to the instruction's end */
};

static int64_t read_number(struct decoder *d, size_t bytes)
{
    uint64_t bits = 0;
    uint64_t sign = UINT64_C(1) << (8 * bytes - 1);

    memcpy(&bits, d->bytes + d->at, bytes);
    d->at += bytes;
    return (int64_t)((bits ^ sign) - sign);
}

static void read_prefixes(struct decoder *d)
{
    static const uint8_t ignored[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf0};

    for (; d->at < MAX_INSTRUCTION_BYTES / 2; d->at++) {
        uint8_t byte = d->bytes[d->at];

        if (byte == 0x66 || byte == 0xf2 || byte == 0xf3)
            d->prefix = byte;
        else if ((byte & 0xf0) == REX)
            d->rex = byte;
        else if (!memchr(ignored, byte, sizeof ignored))
            return;
    }
}

/* AVX packs REX's bits, inverted, with the map, the prefix and one more register. */
static void read_avx_opcode(struct decoder *d, bool is_long)
{
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    unsigned first = d->bytes[d->at++];
    unsigned last = first;
    unsigned map = MAP_0F;

    d->rex = REX | (~first >> 5 & REX_R);
    if (is_long) {
        last = d->bytes[d->at++];
        map = (first & 0x1f) << 8;
        d->rex = REX | (~first >> 5 & (REX_R | REX_X | REX_B));
    }

    d->avx_operand = XMM0 + (int)(~last >> 3 & 0xf);
    d->prefix = prefixes[last & 3];
    d->opcode = map | d->bytes[d->at++];
}

static void read_opcode(struct decoder *d)
{
    d->opcode = d->bytes[d->at++];

    if (d->opcode == 0xc4 || d->opcode == 0xc5) {
        read_avx_opcode(d, d->opcode == 0xc4);
    } else if (d->opcode == 0x0f) {
        d->opcode = MAP_0F | d->bytes[d->at++];
        if (d->opcode == (MAP_0F | 0x38))
            d->opcode = MAP_0F38 | d->bytes[d->at++];
        else if (d->opcode == (MAP_0F | 0x3a))
            d->opcode = MAP_0F3A | d->bytes[d->at++];
    }
}

static const struct row *find_row(const struct decoder *d)
{
    unsigned field = d->bytes[d->at] >> 3 & 7;

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct row *row = &rows[i];

        if (row->first <= d->opcode && d->opcode <= row->last &&
            (!row->fields || row->fields & ONLY(field)) &&
            (!row->prefix || row->prefix == d->prefix))
            return row;
    }
    return NULL;
}

/* A register's number from three bits of an instruction and one of REX. */
static int register_of(const struct decoder *d, unsigned bits, unsigned rex_bit)
{
    return (int)(bits & 7) + (d->rex & rex_bit ? R8 : 0);
}

static struct operand in_register(int reg)
{
    return (struct operand){OPERAND_REGISTER, reg, .index = NO_REGISTER};
}

static void read_modrm(struct decoder *d)
{
    enum { NO_DISPLACEMENT, SHORT_DISPLACEMENT, LONG_DISPLACEMENT, NO_MEMORY };
    unsigned modrm = d->bytes[d->at++];
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;

    d->reg = register_of(d, modrm >> 3, REX_R);
    d->other = in_register(register_of(d, base, REX_B));
    if (mode == NO_MEMORY)
        return;

    /* RSP's number says that a byte with base and index follows, and there that it has no index. */
    bool has_index_byte = base == RSP;
    if (has_index_byte) {
        base = d->bytes[d->at] & 7;
        d->other.reg = register_of(d, base, REX_B);
        d->other.index = register_of(d, d->bytes[d->at++] >> 3, REX_X);
        if (d->other.index == RSP)
            d->other.index = NO_REGISTER;
    }

    /* RBP's number with no displacement stands for a long one with no base. */
    if (mode == NO_DISPLACEMENT && base == RBP) {
        d->other.reg = NO_REGISTER;
        d->is_relative = !has_index_byte;
        mode = LONG_DISPLACEMENT;
    }

    d->other.kind = OPERAND_MEMORY;
    if (mode != NO_DISPLACEMENT)
        d->other.number = read_number(d, mode == SHORT_DISPLACEMENT ? 1 : 4);
}

/* Without REX, the byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static struct operand as_byte(const struct decoder *d, struct operand operand)
{
    if (operand.kind == OPERAND_REGISTER && !d->rex && operand.reg >= RSP)
        operand.reg -= RSP;
    return operand;
}

static struct operand as_vector(struct operand operand)
{
    if (operand.kind == OPERAND_REGISTER)
        operand.reg += XMM0;
    return operand;
}

static struct operand read_constant(struct decoder *d, char letter)
{
    size_t bytes = 4;

    if (letter == 'b')
        bytes = 1;
    else if (letter == 'v' && d->rex & REX_W)
        bytes = 8;
    else if (d->prefix == 0x66 && !(d->rex & REX_W))
        bytes = 2;
    return (struct operand){OPERAND_CONSTANT, NO_REGISTER, NO_REGISTER, read_number(d, bytes)};
}

static struct operand read_operand(struct decoder *d, char letter)
{
    switch (letter) {
    case 'G':
        return in_register(d->reg);
    case 'E':
        return d->other;
    case 'g':
        return as_byte(d, in_register(d->reg));
    case 'e':
        return as_byte(d, d->other);
    case 'V':
        return in_register(XMM0 + d->reg);
    case 'W':
        return as_vector(d->other);
    case 'H':
        return in_register(d->avx_operand == NO_REGISTER ? XMM0 + d->reg : d->avx_operand);
    case 'A':
        return in_register(RAX);
    case 'D':
        return in_register(RDX);
    case 'Z':
        return in_register(register_of(d, d->opcode, REX_B));
    default:
        return read_constant(d, letter);
    }
}

/* A formula without "=" only spells out operands to be skipped. */
static void read_operands(struct decoder *d, const char *formula, struct instruction *instruction)
{
    const char *equals = strchr(formula, '=');

    if (strpbrk(formula, "GEgeVW"))
        read_modrm(d);
    if (!equals)
        return;

    if (equals != formula)
        instruction->to = read_operand(d, formula[0]);

    for (const char *letter = equals + 1; *letter; letter++) {
        if (*letter == '-')
            continue;

        struct operand source = read_operand(d, *letter);
        source.is_subtracted = letter[-1] == '-';
        instruction->sources[instruction->source_count++] = source;
    }
}

static void make_absolute(const struct decoder *d, struct instruction *instruction)
{
    enum action action = instruction->action;
    bool has_target = action == ACTION_CALL || action == ACTION_JUMP || action == ACTION_BRANCH;

    if (d->is_relative && instruction->to.kind == OPERAND_MEMORY)
        instruction->to.number += (int64_t)instruction->next;

    for (int i = 0; i < instruction->source_count; i++) {
        struct operand *source = &instruction->sources[i];

        if ((d->is_relative && source->kind == OPERAND_MEMORY) ||
            (has_target && source->kind == OPERAND_CONSTANT))
            source->number += (int64_t)instruction->next;
    }
}

/* A register less itself, or its exclusive or with itself, is how compilers write 0. */
static bool makes_zero(const struct instruction *instruction)
{
    const struct operand *a = &instruction->sources[0], *b = &instruction->sources[1];

    return instruction->source_count == 2 && b->is_subtracted && a->kind == OPERAND_REGISTER &&
           b->kind == OPERAND_REGISTER && a->reg == b->reg;
}

bool x86_decode(const struct binary *b, uint64_t address, struct instruction *instruction)
{
    struct decoder d = {.avx_operand = NO_REGISTER};
    size_t available = binary_read_x86(b, address, d.bytes, MAX_INSTRUCTION_BYTES);

    read_prefixes(&d);
    read_opcode(&d);

    const struct row *row = find_row(&d);
    if (!row)
        return false;

    *instruction = (struct instruction){.action = row->action};
    read_operands(&d, row->formula, instruction);
    instruction->next = address + d.at;
    make_absolute(&d, instruction);

    if (makes_zero(instruction))
        instruction->source_count = 0;
    return d.at <= available;
}
