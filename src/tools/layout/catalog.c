/* Opens a binary through libdwfl, which relocates object files and finds separate debug files,
 * and lists its types in one pass. */
#include "tools/layout/catalog.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "tools/layout/die.h"

enum { DEEPEST_SCOPE = 64 };

static void add_entry(struct catalog *catalog, Dwarf_Die *die, const char *scope)
{
    char *name = dwarf_hasattr(die, DW_AT_specification)
                     ? die_qualified_name(die)
                     : xasprintf("%s%s", scope, dwarf_diename(die));
    struct entry entry = {*die, names_add(&catalog->names, name)};
    free(name);
    Dwarf_Die sized = *die;
    die_follow(die, DW_AT_type, &sized); /* a typedef of an unnamed struct has no size itself */
    uint64_t key = hash_word(key_pair(entry.name, dwarf_tag(die) == DW_TAG_typedef),
                             die_number(&sized, DW_AT_byte_size, 0));
    key = hash_word(key, die_number(die, DW_AT_decl_line, 0));
    if (map_get(&catalog->seen, key) == NONE)
        map_set(&catalog->seen, key, VEC_PUSH(&catalog->entries, entry));
}

static void add_children(struct catalog *catalog, Dwarf_Die *parent, const char *scope, int depth)
{
    Dwarf_Die die;
    for (bool more = die_child(parent, &die); more; more = die_next(&die)) {
        int tag = dwarf_tag(&die);
        bool is_type = die_is_record(&die) || tag == DW_TAG_typedef;
        if (is_type && dwarf_diename(&die) && !dwarf_hasattr(&die, DW_AT_signature))
            add_entry(catalog, &die, scope);
        if (dwarf_haschildren(&die) <= 0 || depth == DEEPEST_SCOPE)
            continue;
        const char *name = die_scope_name(&die);
        char *inner = name ? xasprintf("%s%s::", scope, name) : NULL;
        add_children(catalog, &die, inner ? inner : scope, depth + 1);
        free(inner);
    }
}

static void add_units(struct catalog *catalog, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die top, split;
    uint8_t kind;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &top, &split) == 0) {
        Dwarf_Die *root = kind == DW_UT_skeleton ? &split : &top;
        if (root->addr)
            add_children(catalog, root, "", 0);
    }
}

/* An archive has a module for each of its members. */
static int add_module(Dwfl_Module *module, void **data __attribute__((unused)),
                      const char *name __attribute__((unused)),
                      Dwarf_Addr start __attribute__((unused)), void *context)
{
    struct catalog *catalog = context;
    Dwarf_Addr bias;
    GElf_Ehdr header;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf || !gelf_getehdr(dwarf_getelf(dwarf), &header))
        return DWARF_CB_OK;
    catalog->machine = header.e_ident[EI_DATA] == ELFDATA2LSB ? header.e_machine : EM_NONE;
    add_units(catalog, dwarf);
    add_units(catalog, dwarf_getalt(dwarf)); /* what dwz has moved out */
    return DWARF_CB_OK;
}

static bool load(struct catalog *catalog, struct error *err)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const char *path = catalog->path;
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(err, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(err, "%s is no regular file", path);
    unsetenv("DEBUGINFOD_URLS"); /* with it, libdwfl asks servers for what it does not find */
    catalog->dwfl = dwfl_begin(&callbacks);
    if (!catalog->dwfl || !dwfl_report_offline(catalog->dwfl, path, path, -1))
        return fail(err, "cannot read %s as a program, library or object file: %s", path,
                    dwfl_errmsg(-1));
    dwfl_report_end(catalog->dwfl, NULL, NULL);
    dwfl_getmodules(catalog->dwfl, add_module, catalog, 0);
    if (!catalog->entries.count)
        return fail(err,
                    "%s has no debug information on types: compile it with -g (-lineinfo is "
                    "not enough), or put its debug file beside it",
                    path);
    return catalog->machine != EM_NONE ||
           fail(err, "%s is for a big-endian machine, where CUDA does not run", path);
}

struct catalog *catalog_open(const char *path, struct error *err)
{
    struct catalog *catalog = xcalloc(1, sizeof *catalog);
    catalog->path = path;
    if (load(catalog, err))
        return catalog;
    catalog_close(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    dwfl_end(catalog->dwfl);
    names_free(&catalog->names);
    map_free(&catalog->seen);
    free(catalog->entries.at);
    free(catalog);
}

static const char *without_keyword(const char *typed)
{
    static const char *const prefixes[] = {"struct ", "class ", "union ", "::"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(typed, prefixes[i]))
            typed += strlen(prefixes[i]);
    return typed;
}

bool entry_matches(const struct catalog *catalog, const struct entry *entry, const char *typed,
                   bool loosely)
{
    Dwarf_Die die = entry->die;
    const char *name = names_text(&catalog->names, entry->name);
    typed = without_keyword(typed);
    size_t n = strlen(name), t = strlen(typed);
    for (;; n--, t--) { /* from the end, since the scopes that may be missing come first */
        while (n && name[n - 1] == ' ')
            n--;
        while (t && typed[t - 1] == ' ')
            t--;
        if (!n || !t)
            return !t && (!n || (loosely && name[n - 1] == ':'));
        unsigned char a = name[n - 1], b = typed[t - 1];
        if (a != b && (tolower(a) != tolower(b) || die_language(&die) != LANGUAGE_FORTRAN))
            return false;
    }
}

bool catalog_define(const struct catalog *catalog, Dwarf_Die *die)
{
    if (!dwarf_hasattr(die, DW_AT_declaration))
        return true;
    char *name = die_qualified_name(die);
    bool found = false;
    for (uint32_t i = 0; name && !found && i < catalog->entries.count; i++) {
        struct entry entry = catalog->entries.at[i];
        found = entry_matches(catalog, &entry, name, false) && die_is_record(&entry.die) &&
                !dwarf_hasattr(&entry.die, DW_AT_declaration);
        if (found)
            *die = entry.die;
    }
    free(name);
    return found;
}
