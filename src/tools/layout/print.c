/* A layout for a terminal. Names come from the binary, so each line is cleaned on its way out. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/layout/layout.h"

enum { PAGE_WIDTH = 96 };

/* Takes the line over. */
static void put_line(FILE *out, char *line)
{
    char *clean = as_printable(line);
    fprintf(out, "%s\n", clean);
    free(clean);
    free(line);
}

/* Whole bytes as "12", and others as "12:3". */
static struct quantity bytes_and_bits(uint64_t bits)
{
    struct quantity q;
    snprintf(q.text, sizeof q.text, "%" PRIu64 "%s%.0u", bits / 8, bits % 8 ? ":" : "",
             (unsigned)(bits % 8));
    return q;
}

static void print_summary(const struct layout *layout, FILE *out)
{
    const struct type *type = layout->type;
    char *title = xstrdup(layout->name);
    if (layout->file)
        append(&title, " (%s:%u)", base_name(layout->file), layout->line);
    append(&title, ", for a %u-bit host", 8 * layout->pointer_bytes);
    put_line(out, title);
    for (enum side side = 0; side < SIDES; side++) {
        bool inferred = side == HOST && type->traits & TRAIT_PACKED && type->alignment[HOST] > 1;
        fprintf(out, "  %-7s %" PRIu64 " byte%s",
                side == HOST ? "host:" : "device:", type->bytes[side], plural(type->bytes[side]));
        if (!(type->traits & TRAIT_VIRTUAL_BASE))
            fprintf(out, " (%" PRIu64 " of padding)", layout->padding_bytes[side]);
        fprintf(out, ", aligned to %s%" PRIu64 "\n", inferred ? "at most " : "",
                type->alignment[side]);
    }
}

static void print_rows(const struct layout *layout, FILE *out)
{
    fputs(layout->differs ? "\n        host            device\n  offset    size    offset    size\n"
                          : "\n  offset    size\n",
          out);
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        char *line = NULL;
        for (int side = 0; side < (layout->differs ? SIDES : 1); side++) {
            bool absent = row->kind == ROW_PADDING && !row->bits[side];
            append(&line, "%8s %7s  ", absent ? "" : bytes_and_bits(row->offset_bits[side]).text,
                   absent ? "" : bytes_and_bits(row->bits[side]).text);
        }
        append(&line, " %*s%s%s", 2 * (int)row->depth, "", row->label,
               row->misalignment ? "   <- misaligned" : "");
        put_line(out, line);
    }
}

static void print_wrapped(const char *text, FILE *out)
{
    for (const char *margin = "* "; *text; margin = "  ") {
        size_t length = strlen(text);
        const char *space = length > PAGE_WIDTH ? memrchr(text, ' ', PAGE_WIDTH) : NULL;
        length = space ? (size_t)(space - text) : length;
        put_line(out, xasprintf("%s%.*s", margin, (int)length, text));
        text += length + (space != NULL);
    }
}

static void print_remarks(const struct layout *layout, FILE *out)
{
    fputc('\n', out);
    if (!layout->differs && !(layout->type->traits & TRAIT_LONG_DOUBLE))
        fputs("Host and device agree on every offset and size.\n", out);
    for (uint32_t i = 0; i < layout->remarks.count; i++)
        print_wrapped(layout->remarks.at[i].text, out);
}

static void print_traffic(const struct layout *layout, FILE *out)
{
    fprintf(out,
            "\nWhat a warp fetches, in sectors of %d bytes, when thread i reads one field of "
            "element i:\n\n  array of structs   struct of arrays\n  sectors     used   "
            "sectors     used\n",
            SECTOR_BYTES);
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind == ROW_FIELD && row->count)
            put_line(out, xasprintf("%9" PRIu64 " %7.1f%% %9" PRIu64 " %7.1f%%   %s",
                                    row->in_structs.sectors, 100 * row->in_structs.used,
                                    row->in_arrays.sectors, 100 * row->in_arrays.used, row->path));
    }
    fputs("\nA kernel that reads all fields together loses less, since they share those sectors.\n"
          "For one that reads few, this is the struct of arrays, for n elements:\n\n",
          out);
    for (const char *line = layout->arrays; *line; line += strcspn(line, "\n") + 1)
        put_line(out, xasprintf("  %.*s", (int)strcspn(line, "\n"), line));
}

void layout_print(const struct layout *layout, FILE *out)
{
    print_summary(layout, out);
    print_rows(layout, out);
    print_remarks(layout, out);
    if (layout->type->data_bits)
        print_traffic(layout, out);
}
