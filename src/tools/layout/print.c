/* A layout for a terminal. Names come from the binary and may hold any bytes, so each line that has
 * one goes through print_line(). */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/text.h"
#include "tools/layout/layout.h"

/* With its bullet, a line of a remark fits into 100 columns. */
enum { REMARK_WIDTH = 96 };

enum { INDENT_PER_DEPTH = 2 };

static void print_title(const struct layout *layout, FILE *out)
{
    unsigned host_bits = 8 * layout->pointer_bytes;

    if (layout->file)
        print_line(out, "%s (%s:%u), for a %u-bit host", layout->name, base_name(layout->file),
                   layout->line, host_bits);
    else
        print_line(out, "%s, for a %u-bit host", layout->name, host_bits);
}

static void print_size(const struct layout *layout, enum side side, FILE *out)
{
    static const char *const labels[SIDES] = {[HOST] = "host:", [DEVICE] = "device:"};
    const struct type *type = layout->type;

    fprintf(out, "  %-7s %" PRIu64 " byte%s", labels[side], type->bytes[side],
            plural(type->bytes[side]));

    /* A virtual base cannot be told from padding. */
    if (!(type->traits & TRAIT_VIRTUAL_BASE))
        fprintf(out, " (%" PRIu64 " of padding)", layout->padding_bytes[side]);

    /* A tighter packing than the inferred one may give the same offsets. */
    bool is_upper_bound = side == HOST && type->traits & TRAIT_PACKED && type->alignment[HOST] > 1;
    fprintf(out, ", aligned to %s%" PRIu64 "\n", is_upper_bound ? "at most " : "",
            type->alignment[side]);
}

/* "12" for whole bytes, and "12:3" for 12 bytes and 3 bits. */
static struct quantity bytes_and_bits(uint64_t bits)
{
    struct quantity q;

    if (bits % 8)
        snprintf(q.text, sizeof q.text, "%" PRIu64 ":%" PRIu64, bits / 8, bits % 8);
    else
        snprintf(q.text, sizeof q.text, "%" PRIu64, bits / 8);
    return q;
}

/* The columns of offset and size stay empty for padding that only the other side has. */
static void print_columns(const struct row *row, enum side side, FILE *out)
{
    struct quantity offset = {.text = ""};
    struct quantity length = {.text = ""};

    if (row->kind != ROW_PADDING || row->bits[side]) {
        offset = bytes_and_bits(row->offset_bits[side]);
        length = bytes_and_bits(row->bits[side]);
    }
    fprintf(out, "%8s %7s  ", offset.text, length.text);
}

static void print_rows(const struct layout *layout, FILE *out)
{
    if (layout->differs)
        fputs("\n        host            device\n"
              "  offset    size    offset    size\n",
              out);
    else
        fputs("\n  offset    size\n", out);

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];

        print_columns(row, HOST, out);
        if (layout->differs)
            print_columns(row, DEVICE, out);

        print_line(out, " %*s%s%s", INDENT_PER_DEPTH * (int)row->depth, "", row->label,
                   row->misalignment == ALIGNED ? "" : "   <- misaligned");
    }
}

/* Breaks the text at blanks. If a word alone is too long, the rest stays on one line. */
static void print_remark(const char *text, FILE *out)
{
    const char *margin = "* ";

    while (strlen(text) > REMARK_WIDTH) {
        const char *blank = memrchr(text, ' ', REMARK_WIDTH);
        if (!blank)
            break;

        print_line(out, "%s%.*s", margin, (int)(blank - text), text);
        text = blank + 1;
        margin = "  ";
    }
    print_line(out, "%s%s", margin, text);
}

static void print_remarks(const struct layout *layout, FILE *out)
{
    fputc('\n', out);

    /* The offsets after a long double are not the device's, so they prove nothing. */
    if (!layout->differs && !(layout->type->traits & TRAIT_LONG_DOUBLE))
        fputs("Host and device agree on every offset and size.\n", out);

    for (uint32_t i = 0; i < layout->remarks.count; i++)
        print_remark(layout->remarks.at[i].text, out);
}

static void print_traffic(const struct layout *layout, FILE *out)
{
    fprintf(out,
            "\nWhat a warp fetches, in sectors of %d bytes, when thread i reads one field of "
            "element i:\n\n"
            "  array of structs   struct of arrays\n"
            "  sectors     used   sectors     used\n",
            SECTOR_BYTES);

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind != ROW_FIELD || !row->count)
            continue;

        print_line(out, "%9" PRIu64 " %7.1f%% %9" PRIu64 " %7.1f%%   %s", row->in_structs.sectors,
                   100 * row->in_structs.used, row->in_arrays.sectors, 100 * row->in_arrays.used,
                   row->path);
    }
}

static void print_struct_of_arrays(const struct layout *layout, FILE *out)
{
    fputs("\nA kernel that reads all fields together loses less, since they share those sectors.\n"
          "For one that reads few, this is the struct of arrays, for n elements:\n\n",
          out);

    const char *line = layout->struct_of_arrays;
    while (*line) {
        size_t length = strcspn(line, "\n");

        print_line(out, "  %.*s", (int)length, line);
        line += length + 1;
    }
}

void layout_print(const struct layout *layout, FILE *out)
{
    print_title(layout, out);
    print_size(layout, HOST, out);
    print_size(layout, DEVICE, out);

    print_rows(layout, out);
    print_remarks(layout, out);

    /* An empty class has nothing to fetch. */
    if (layout->type->data_bits) {
        print_traffic(layout, out);
        print_struct_of_arrays(layout, out);
    }
}
