/* Opens a binary through libdwfl, which relocates object files and finds separate debug files, and
 * lists its types in one pass. */
#include "tools/layout/catalog.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "tools/layout/type_name.h"

/* Each unit that includes a header repeats its types, with the same name, size and line. */
static uint64_t definition_key(Dwarf_Die *die, uint32_t name)
{
    /* A typedef has no size of its own. */
    Dwarf_Die sized = *die;
    die_follow(die, DW_AT_type, &sized);

    uint64_t key = key_pair(name, dwarf_tag(die) == DW_TAG_typedef);
    key = hash_word(key, die_number(&sized, DW_AT_byte_size, 0));
    return hash_word(key, die_number(die, DW_AT_decl_line, 0));
}

/* `prefix` has the names of the enclosing scopes, as in "geo::Point::". */
static void add_entry(struct catalog *catalog, Dwarf_Die *die, const char *prefix)
{
    char *name;
    if (dwarf_hasattr(die, DW_AT_specification))
        name = qualified_name(die); /* it is defined outside its scope */
    else
        name = xasprintf("%s%s", prefix, dwarf_diename(die));

    struct entry entry = {.die = *die, .name = names_add(&catalog->names, name)};
    free(name);

    uint64_t key = definition_key(die, entry.name);
    if (map_get(&catalog->seen, key) == NONE)
        map_set(&catalog->seen, key, VEC_PUSH(&catalog->entries, entry));
}

static bool is_named_type(Dwarf_Die *die)
{
    if (!die_is_record(die) && dwarf_tag(die) != DW_TAG_typedef)
        return false;

    /* A stub with a signature stands for a type unit, which is listed by itself. */
    return dwarf_diename(die) && !dwarf_hasattr(die, DW_AT_signature);
}

static void add_scope(struct catalog *catalog, Dwarf_Die *scope, const char *prefix, int depth)
{
    Dwarf_Die die;

    for (bool more = die_child(scope, &die); more; more = die_next(&die)) {
        if (is_named_type(&die))
            add_entry(catalog, &die, prefix);
        if (dwarf_haschildren(&die) <= 0 || depth == MAX_SCOPE_DEPTH)
            continue;

        const char *name = die_scope_name(&die);
        if (name) {
            char *longer_prefix = xasprintf("%s%s::", prefix, name);
            add_scope(catalog, &die, longer_prefix, depth + 1);
            free(longer_prefix);
        } else {
            add_scope(catalog, &die, prefix, depth + 1);
        }
    }
}

static void add_units(struct catalog *catalog, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, split_root;
    uint8_t kind;

    while (dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &root, &split_root) == 0) {
        /* With -gsplit-dwarf the types are in a .dwo file. If that is missing, addr is NULL. */
        if (kind == DW_UT_skeleton)
            root = split_root;
        if (root.addr)
            add_scope(catalog, &root, "", 0);
    }
}

/* Called once for most binaries, and for each member of an archive. */
static int add_module(Dwfl_Module *module, void **data __attribute__((unused)),
                      const char *name __attribute__((unused)),
                      Dwarf_Addr start __attribute__((unused)), void *closure)
{
    struct catalog *catalog = closure;
    Dwarf_Addr bias;
    GElf_Ehdr header;

    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf || !gelf_getehdr(dwarf_getelf(dwarf), &header))
        return DWARF_CB_OK;

    /* Big-endian machines are not supported, which EM_NONE stands for. */
    catalog->machine = EM_NONE;
    if (header.e_ident[EI_DATA] == ELFDATA2LSB)
        catalog->machine = header.e_machine;

    add_units(catalog, dwarf);

    /* dwz moves what several binaries share to a further file. */
    Dwarf *shared = dwarf_getalt(dwarf);
    if (shared)
        add_units(catalog, shared);
    return DWARF_CB_OK;
}

static bool open_binary(struct catalog *catalog, struct error *err)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    const char *path = catalog->path;

    struct stat status;
    if (stat(path, &status) != 0)
        return fail(err, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(err, "%s is no regular file", path);

    /* With this variable, libdwfl would ask servers for what it does not find. */
    unsetenv("DEBUGINFOD_URLS");

    catalog->dwfl = dwfl_begin(&callbacks);
    if (!catalog->dwfl || !dwfl_report_offline(catalog->dwfl, path, path, -1))
        return fail(err, "cannot read %s as a program, library or object file: %s", path,
                    dwfl_errmsg(-1));

    dwfl_report_end(catalog->dwfl, NULL, NULL);
    return true;
}

static bool list_types(struct catalog *catalog, struct error *err)
{
    dwfl_getmodules(catalog->dwfl, add_module, catalog, 0);

    if (!catalog->entries.count)
        return fail(err,
                    "%s has no debug information on types: compile it with -g (-lineinfo is "
                    "not enough), or put its debug file beside it",
                    catalog->path);
    if (catalog->machine == EM_NONE)
        return fail(err, "%s is for a big-endian machine, where CUDA does not run", catalog->path);
    return true;
}

struct catalog *catalog_open(const char *path, struct error *err)
{
    struct catalog *catalog = xcalloc(1, sizeof *catalog);
    catalog->path = path;

    if (!open_binary(catalog, err) || !list_types(catalog, err)) {
        catalog_close(catalog);
        return NULL;
    }
    return catalog;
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

/* The length of the first `length` bytes of `text`, without the blanks at their end. */
static size_t trimmed_length(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

static bool letters_match(const struct entry *entry, unsigned char a, unsigned char b)
{
    if (a == b)
        return true;

    Dwarf_Die die = entry->die;
    return tolower(a) == tolower(b) && die_language(&die) == LANGUAGE_FORTRAN;
}

bool entry_matches(const struct catalog *catalog, const struct entry *entry, const char *typed,
                   bool loosely)
{
    const char *name = names_text(&catalog->names, entry->name);
    typed = without_keyword(typed);

    /* The names are compared from the end, since the scopes that may be missing come first. */
    size_t name_left = trimmed_length(name, strlen(name));
    size_t typed_left = trimmed_length(typed, strlen(typed));

    while (name_left && typed_left) {
        if (!letters_match(entry, name[name_left - 1], typed[typed_left - 1]))
            return false;

        name_left = trimmed_length(name, name_left - 1);
        typed_left = trimmed_length(typed, typed_left - 1);
    }

    if (typed_left)
        return false;
    return !name_left || (loosely && name[name_left - 1] == ':');
}

static bool find_definition(const struct catalog *catalog, const char *name, Dwarf_Die *found)
{
    for (uint32_t i = 0; i < catalog->entries.count; i++) {
        struct entry entry = catalog->entries.at[i];
        if (!entry_matches(catalog, &entry, name, false))
            continue;

        if (die_is_record(&entry.die) && !dwarf_hasattr(&entry.die, DW_AT_declaration)) {
            *found = entry.die;
            return true;
        }
    }
    return false;
}

bool catalog_define(const struct catalog *catalog, Dwarf_Die *die)
{
    if (!dwarf_hasattr(die, DW_AT_declaration))
        return true;

    char *name = qualified_name(die);
    if (!name)
        return false;

    bool was_found = find_definition(catalog, name, die);
    free(name);
    return was_found;
}
