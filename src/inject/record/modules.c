/* Walks the dynamic loader's list. */
#include "inject/record/modules.h"

#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

enum { MAX_BUILD_ID_BYTES = 32 };

static struct extent extent_of(const struct dl_phdr_info *module)
{
    struct extent all = {UINT64_MAX, 0};
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uint64_t start = module->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && start < all.start)
            all.start = start;
        if (part->p_type == PT_LOAD && start + part->p_memsz > all.end)
            all.end = start + part->p_memsz;
    }
    return all;
}

static void find_build_id(const char *notes, size_t bytes, char *hex)
{
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= bytes;) {
        memcpy(&note, notes + at, sizeof note);
        size_t value = at + sizeof note + ((note.n_namesz + 3ul) & ~3ul);
        at = value + ((note.n_descsz + 3ul) & ~3ul);
        if (note.n_type == NT_GNU_BUILD_ID && at <= bytes && note.n_descsz <= MAX_BUILD_ID_BYTES)
            for (size_t i = 0; i < note.n_descsz; i++)
                snprintf(hex + 2 * i, 3, "%02x", (unsigned char)notes[value + i]);
    }
}

static void record_module(const struct dl_phdr_info *module)
{
    char hex[2 * MAX_BUILD_ID_BYTES + 1] = "", path[PATH_MAX];
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_NOTE)
            find_build_id((const char *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr),
                          module->dlpi_phdr[i].p_memsz, hex);
    const char *name = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
    struct extent extent = extent_of(module);
    struct module_record record = {now_ns(), module->dlpi_addr, extent.start, extent.end};
    bool needs_resolving = *name != '/' || !*module->dlpi_name;
    log_texts(RECORD_MODULE, 0, &record, sizeof record,
              needs_resolving && realpath(name, path) ? path : name, hex);
}

static int record_if_new(struct dl_phdr_info *module, size_t size, void *is_first)
{
    static _Atomic uint64_t loads_seen;
    (void)size;
    if (*(bool *)is_first && atomic_exchange(&loads_seen, module->dlpi_adds) == module->dlpi_adds)
        return 1;
    *(bool *)is_first = false;
    bool is_new;
    log_id(hash_bytes(module->dlpi_addr, module->dlpi_name, strlen(module->dlpi_name)), &is_new);
    if (is_new)
        record_module(module);
    return 0;
}

void modules_record_new(void)
{
    dl_iterate_phdr(record_if_new, &(bool){true});
}

static int widen_to_module(struct dl_phdr_info *module, size_t size, void *closure)
{
    (void)size;
    struct extent *wanted = closure, extent = extent_of(module);
    if (!extent_holds(extent, wanted->start))
        return 0;
    *wanted = extent;
    return 1;
}

struct extent module_around(const void *address)
{
    struct extent extent = {(uintptr_t)address, (uintptr_t)address};
    dl_iterate_phdr(widen_to_module, &extent);
    return extent;
}

static int replace_by_path(struct dl_phdr_info *module, size_t size, void *closure)
{
    (void)size;
    const char **prefix = closure, *slash = strrchr(module->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, *prefix, strlen(*prefix)) != 0)
        return 0;
    *prefix = module->dlpi_name;
    return 1;
}

const char *module_named(const char *prefix)
{
    return dl_iterate_phdr(replace_by_path, &prefix) ? prefix : NULL;
}
