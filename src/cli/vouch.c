/* A site's code is what the line table or the symbols give it, and all that was inlined there. */
#include "cli/vouch.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/demangle.h"

/* The kernel takes 128 KiB in one environment variable. */
enum { MOST_RANGES_BYTES = 100000, DEEPEST_SCOPE = 256 };

struct search {
    char *name;    /* of the file or the function */
    unsigned line; /* 0 for a function */
    uint64_t inode;
    char **ranges;
    size_t found;
};

static void add_range(struct search *s, uint64_t from, uint64_t to)
{
    if (!from || from >= to) /* the linker points discarded code at 0 */
        return;
    if (!*s->ranges || strlen(*s->ranges) <= MOST_RANGES_BYTES)
        append(s->ranges, "%" PRIx64 ":%" PRIx64 "-%" PRIx64 " ", s->inode, from, to);
    s->found++;
}

static bool is_function(const struct search *s, const char *name)
{
    char *plain = name ? plain_name(name) : NULL;
    bool same = plain && strcmp(plain, s->name) == 0;
    free(plain);
    return same;
}

static bool is_line(const struct search *s, const char *path, uint64_t line)
{
    if (!path || line != s->line || !ends_with(path, s->name))
        return false;
    size_t before = strlen(path) - strlen(s->name);
    return !before || path[before - 1] == '/';
}

static void search_symbols(struct search *s, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr head;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &head) ||
            (head.sh_type != SHT_SYMTAB && head.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
                is_function(s, elf_strptr(elf, head.sh_link, symbol.st_name)))
                add_range(s, symbol.st_value, symbol.st_value + symbol.st_size);
    }
}

static void search_lines(struct search *s, Dwarf_Die *unit)
{
    Dwarf_Lines *rows;
    size_t count = 0;
    dwarf_getsrclines(unit, &rows, &count);
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr from, to;
        int line;
        bool ends;
        if (!dwarf_lineno(row, &line) && is_line(s, dwarf_linesrc(row, NULL, NULL), line) &&
            !dwarf_lineendsequence(row, &ends) && !ends && !dwarf_lineaddr(row, &from) &&
            !dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &to))
            add_range(s, from, to);
    }
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static bool is_inlined_site(const struct search *s, Dwarf_Die *die, Dwarf_Files *files)
{
    Dwarf_Attribute attribute;
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine)
        return false;
    if (s->line)
        return files &&
               is_line(s, dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL),
                       number_of(die, DW_AT_call_line));
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return is_function(s, linked ? linked : dwarf_diename(die));
}

static void search_inlined(struct search *s, Dwarf_Die *parent, Dwarf_Files *files, int depth)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || dwarf_child(parent, &child) != 0)
        return;
    do {
        Dwarf_Addr base, from, to;
        if (!is_inlined_site(s, &child, files))
            search_inlined(s, &child, files, depth + 1);
        else
            for (ptrdiff_t at = 0; (at = dwarf_ranges(&child, at, &base, &from, &to)) > 0;)
                add_range(s, from, to);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void search_binary(struct search *s, Elf *elf)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_Die unit;
    if (!s->line)
        search_symbols(s, elf);
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(&unit, &files, NULL);
        if (s->line)
            search_lines(s, &unit);
        search_inlined(s, &unit, files, 0);
    }
    dwarf_end(dwarf);
}

static bool search_file(struct search *s, const char *path, struct error *err)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail(err, "--vouch cannot open %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    bool is_file = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    Elf *elf = is_file ? elf_begin(file, ELF_C_READ_MMAP, NULL) : NULL;
    bool is_binary = elf && elf_kind(elf) == ELF_K_ELF;
    if (is_binary) {
        s->inode = status.st_ino;
        search_binary(s, elf);
    }
    elf_end(elf);
    close(file);
    return is_binary ||
           fail(err, "--vouch: %s is no program or library; name one with SITE@BINARY", path);
}

/* The file that the shell would run, or the name itself. */
static char *on_path(const char *program)
{
    for (const char *at = strchr(program, '/') ? NULL : getenv("PATH"); at && *at;
         at += *at == ':') {
        int length = (int)strcspn(at, ":");
        char *path = xasprintf("%.*s%s%s", length, at, length ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        at += length;
    }
    return xstrdup(program);
}

bool vouch_resolve(const char *site, const char *program, char **ranges, struct error *err)
{
    const char *binary = strchr(site, '@');
    struct search s = {xstrndup(site, strcspn(site, "@")), .ranges = ranges};
    char *path = binary ? xstrdup(binary + 1) : on_path(program), *colon = strrchr(s.name, ':');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
        (s.line = (unsigned)strtoul(colon + 1, NULL, 10)))
        *colon = '\0';
    bool good =
        *s.name ? search_file(&s, path, err) : fail(err, "--vouch takes FILE:LINE or FUNCTION");
    if (good && !s.found)
        good = fail(err,
                    "--vouch %s: %s has no code there. Build it with -g, or name the library "
                    "that has it with SITE@BINARY",
                    site, path);
    if (good && strlen(*ranges) > MOST_RANGES_BYTES)
        good =
            fail(err, "--vouch %s: its code is in too many places; name one of its callers", site);
    free(s.name);
    free(path);
    return good;
}
