/* A site is a call with its stack, stored as offsets in modules; the command names them later. */
#include "inject/fix/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "inject/fix/table.h"
#include "wire/environment.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct ledger *) opened;
static char *folder, *vouched;
static struct table by_stack;
static struct entry entries[LEDGER_SITES]; /* in step with the ledger's sites */

static char *copy_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strdup(value) : NULL;
}

static void copy_settings(void)
{
    folder = copy_of(ENV_FIX_STATS);
    vouched = copy_of(ENV_FIX_VOUCHED);
}

void sites_read_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, copy_settings);
}

static struct ledger *map_file(void)
{
    char path[PATH_MAX];
    struct rlimit limit; /* past it the kernel would send SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct ledger))
        return NULL;
    if (!folder || snprintf(path, sizeof path, "%s/XXXXXX", folder) >= (int)sizeof path)
        return NULL;
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return NULL;
    /* Allocated now, or a full disk would be a SIGBUS later. */
    void *map =
        posix_fallocate(file, 0, sizeof(struct ledger))
            ? MAP_FAILED
            : mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return map == MAP_FAILED ? NULL : map;
}

/* A child that goes on to use CUDA needs a ledger of its own. */
static void after_fork(void)
{
    opened = NULL;
}

struct ledger *ledger(void)
{
    static struct ledger unsaved;
    if (opened)
        return opened;
    sites_read_settings();
    pthread_mutex_lock(&lock);
    if (!opened) {
        struct ledger *fresh = map_file();
        fresh = fresh ? fresh : &unsaved;
        memcpy(fresh->magic, LEDGER_MAGIC, sizeof fresh->magic);
        fresh->site_count = 1;
        opened = fresh;
        pthread_atfork(NULL, NULL, after_fork);
    }
    pthread_mutex_unlock(&lock);
    return opened;
}

static bool is_vouched(const char *path, uint64_t offset)
{
    struct stat file;
    if (!vouched || stat(path, &file) != 0)
        return false;
    for (char *at = vouched; *at;) {
        uint64_t inode = strtoull(at, &at, 16);
        uint64_t from = *at == ':' ? strtoull(at + 1, &at, 16) : 0;
        uint64_t to = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
        if (*at++ != ' ')
            break;
        if (inode == file.st_ino && from < offset && offset <= to) /* it is a return address */
            return true;
    }
    return false;
}

/* LEDGER_MODULES if there is no room. */
static uint8_t module_index(struct ledger *book, const char *path)
{
    pthread_mutex_lock(&lock);
    uint32_t i = 0;
    while (i < book->module_count && strcmp(book->modules[i], path) != 0)
        i++;
    if (i == book->module_count && i < LEDGER_MODULES && strlen(path) < sizeof book->modules[i])
        memcpy(book->modules[book->module_count++], path, strlen(path));
    i = i < book->module_count ? i : LEDGER_MODULES;
    pthread_mutex_unlock(&lock);
    return (uint8_t)i;
}

static void add_frame(struct ledger_site *site, void *address)
{
    Dl_info info;
    struct link_map *module;
    char path[PATH_MAX];
    if (!dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) ||
        strstr(module->l_name, FIX_LIBRARY) ||
        !realpath(*module->l_name ? module->l_name : "/proc/self/exe", path))
        return;
    uint64_t offset = (uintptr_t)address - module->l_addr;
    site->vouched |= is_vouched(path, offset);
    site->offsets[site->frames] = offset;
    site->modules[site->frames++] = module_index(ledger(), path);
}

/* Without `fresh`, LEDGER_SITES if the site is new and there is room for it. */
static size_t index_of(uint64_t key, const struct ledger_site *fresh)
{
    struct ledger *book = ledger();
    pthread_mutex_lock(&lock);
    struct entry *entry = table_find(&by_stack, key);
    if (!entry && fresh && book->site_count < LEDGER_SITES) {
        entry = &entries[book->site_count];
        entry->key = key;
        table_put(&by_stack, entry);
        book->sites[book->site_count++] = *fresh;
    }
    size_t absent = book->site_count < LEDGER_SITES ? LEDGER_SITES : 0;
    pthread_mutex_unlock(&lock);
    return entry ? (size_t)(entry - entries) : absent;
}

struct ledger_site *site_here(const char *call)
{
    void *addresses[LEDGER_FRAMES];
    int count = backtrace(addresses, LEDGER_FRAMES);
    uint64_t key = hash_bytes((uintptr_t)call, addresses, count * sizeof *addresses);
    size_t index = index_of(key, NULL);
    if (index == LEDGER_SITES) {
        struct ledger_site fresh = {0};
        snprintf(fresh.call, sizeof fresh.call, "%s", call);
        for (int i = 0; i < count; i++)
            add_frame(&fresh, addresses[i]);
        index = index_of(key, &fresh);
    }
    return &ledger()->sites[index];
}

void site_count(struct ledger_site *site, enum fate fate, int64_t waited_ns)
{
    ledger_add(&site->count[fate], 1);
    ledger_add(&site->waited_ns[fate], waited_ns);
}
