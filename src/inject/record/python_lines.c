/* PyCode_Addr2Line() would crash on a code object that has been freed, so we read the table
 * ourselves. It has had three forms, and each is a row of steps: so much bytecode, so many lines.
 */
#include "inject/record/python_lines.h"

enum { CHUNK_BYTES = 256, MAX_TABLE_BYTES = 1 << 24, NO_LINE = 0, END = -1 };

struct table {
    memory_reader *read;
    uint64_t address, bytes_left; /* of what is not in the chunk yet */
    uint8_t chunk[CHUNK_BYTES];
    size_t at, filled;
};

/* END after the last. */
static int next_byte(struct table *table)
{
    if (table->at == table->filled) {
        size_t bytes = table->bytes_left < CHUNK_BYTES ? table->bytes_left : CHUNK_BYTES;
        if (bytes == 0 || !table->read(table->address, table->chunk, bytes))
            return END;

        table->address += bytes;
        table->bytes_left -= bytes;
        table->filled = bytes;
        table->at = 0;
    }
    return table->chunk[table->at++];
}

/* 3.9: pairs of bytes, which say that after so much bytecode the line changes by so much. */
static int64_t line_from_changes(struct table *table, int64_t line, int64_t offset)
{
    for (int bytes = next_byte(table); bytes != END && bytes <= offset; bytes = next_byte(table)) {
        offset -= bytes;
        line += (int8_t)next_byte(table);
    }
    return line;
}

/* 3.10: pairs of bytes, which say that so much bytecode lies so many lines further on. */
static int64_t line_from_ranges(struct table *table, int64_t line, int64_t offset)
{
    for (int bytes = next_byte(table); bytes != END; bytes = next_byte(table)) {
        int8_t change = (int8_t)next_byte(table);
        bool has_line = change != INT8_MIN;
        if (has_line)
            line += change;

        offset -= bytes;
        if (offset < 0)
            return has_line ? line : NO_LINE;
    }
    return NO_LINE;
}

/* Six bits to a byte, the lowest first. The lowest bit of all is the sign. */
static int64_t next_signed(struct table *table)
{
    enum { BITS = 6, MORE = 1 << BITS, MAX_BITS = 36 };
    int64_t value = 0;
    int byte = MORE;

    for (int shift = 0; byte & MORE && shift < MAX_BITS; shift += BITS) {
        byte = next_byte(table);
        value |= (int64_t)(byte & (MORE - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Since 3.11: entries of several bytes. Only the first has its top bit set, and holds the entry's
 * form and its number of instructions, less one. */
static int64_t line_from_locations(struct table *table, int64_t line, int64_t offset)
{
    enum { STARTS_ENTRY = 0x80, FORM_SHIFT = 3, FORM_MASK = 15, COUNT_MASK = 7, UNIT_BYTES = 2 };
    enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

    for (int byte = next_byte(table); byte != END; byte = next_byte(table)) {
        if (!(byte & STARTS_ENTRY))
            continue;

        int form = byte >> FORM_SHIFT & FORM_MASK;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += next_signed(table);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;

        offset -= (int64_t)((byte & COUNT_MASK) + 1) * UNIT_BYTES;
        if (offset < 0)
            return form == FORM_NO_LINE ? NO_LINE : line;
    }
    return NO_LINE;
}

uint32_t python_line(memory_reader *read, const struct python_layout *layout, uint64_t table,
                     int32_t first_line, int64_t offset)
{
    struct table steps = {
        .read = read,
        .address = table + layout->bytes_data,
        .bytes_left = read_word(read, table + layout->bytes_length),
    };
    if (steps.bytes_left > MAX_TABLE_BYTES)
        return NO_LINE;

    int64_t line;
    if (offset < 0)
        line = first_line;
    else if (layout->minor_version == 9)
        line = line_from_changes(&steps, first_line, offset);
    else if (layout->minor_version == 10)
        line = line_from_ranges(&steps, first_line, offset);
    else
        line = line_from_locations(&steps, first_line, offset);

    return line > 0 && line <= INT32_MAX ? (uint32_t)line : NO_LINE;
}
