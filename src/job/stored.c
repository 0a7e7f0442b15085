/* The summary of NAME.wwt is .NAME.wwt.summary. It is hidden, so that a shell's wildcard
 * names only traces. docs/internals/ranks.md describes the file. */
#include "job/stored.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "diagnose/suppression_file.h"

#define SUMMARY_MAGIC "WWSUMMRY"
enum { SUMMARY_VERSION = 1 };

/* A recording is only ever appended to, and its ends hold its process, its clock and its outcome.
 * Its date would not survive a copy from the node. */
enum { FINGERPRINT_BYTES = 1 << 14 };

struct summary_head {
    char magic[8];
    uint64_t version;
    uint64_t terms, recording; /* hashes */
    uint64_t checksum;         /* of all that follows */
};

/* 0 if the command has no build id. */
static uint64_t hash_build(void)
{
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    uint64_t hash = bytes > 0 ? hash_bytes(0, id, (size_t)bytes) : 0;

    elf_end(elf);
    close(file);
    return hash;
}

static uint64_t hash_text_or_null(uint64_t hash, const char *text)
{
    return text ? hash_text(hash, text) : hash_word(hash, UINT64_MAX);
}

static uint64_t hash_words(uint64_t hash, const word_list *words)
{
    for (uint32_t i = 0; i < words->count; i++)
        hash = hash_text_or_null(hash, words->at[i]);
    return hash_word(hash, words->count);
}

uint64_t summary_terms(const struct diagnose_options *options)
{
    /* A picture is made from the trace itself. */
    uint64_t hash = options->pictures ? 0 : hash_build();
    if (!hash)
        return 0;

    hash = hash_bytes(hash, &options->profile, sizeof options->profile);
    hash = hash_words(hash_words(hash, &options->libraries), &options->mine);
    hash = hash_word(hash_text_or_null(hash, options->range), options->every_wait);

    for (uint32_t i = 0; options->suppressions && i < options->suppressions->entries.count; i++)
        for (enum suppression_key key = 0; key < KEY_REASON; key++)
            hash = hash_text_or_null(hash, options->suppressions->entries.at[i].values[key]);
    return hash;
}

/* 0 if it cannot be read. */
static uint64_t fingerprint(const char *recording)
{
    int file = open(recording, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;

    off_t size = lseek(file, 0, SEEK_END);
    ssize_t each = min64(size, FINGERPRINT_BYTES);
    char ends[2 * FINGERPRINT_BYTES];
    bool was_read = size > 0 && pread(file, ends, (size_t)each, 0) == each &&
                    pread(file, ends + each, (size_t)each, size - each) == each;

    close(file);
    return was_read ? hash_bytes((uint64_t)size, ends, 2 * (size_t)each) : 0;
}

static struct summary_head head_for(const char *recording, uint64_t terms, const char *body,
                                    size_t bytes)
{
    struct summary_head head = {
        .version = SUMMARY_VERSION,
        .terms = terms,
        .recording = fingerprint(recording),
        .checksum = hash_bytes(0, body, bytes),
    };

    memcpy(head.magic, SUMMARY_MAGIC, sizeof head.magic);
    return head;
}

/* Allocated. */
static char *summary_path(const char *recording)
{
    const char *name = base_name(recording);

    return xasprintf("%.*s.%s.summary", (int)(name - recording), recording, name);
}

static void write_new_file(const char *path, const struct summary_head *head, const char *body,
                           size_t bytes)
{
    FILE *out = fopen(path, "wxe");
    if (!out)
        return;

    bool is_whole = fwrite(head, sizeof *head, 1, out) == 1 && fwrite(body, bytes, 1, out) == 1;
    if (fclose(out) != 0 || !is_whole)
        unlink(path);
}

void summary_store(const char *recording, uint64_t terms, struct process_summary summary)
{
    char *body = NULL;
    size_t bytes = 0;
    struct archive x = {.out = open_memstream(&body, &bytes)};
    if (!x.out)
        out_of_memory();

    carry_process(&x, &summary);
    if (ferror(x.out) || fclose(x.out) != 0)
        out_of_memory();

    struct summary_head head = head_for(recording, terms, body, bytes);
    char *path = summary_path(recording);

    write_new_file(path, &head, body, bytes);
    free(path);
    free(body);
}

/* Allocated: all that follows the head of a regular file, or NULL. */
static char *read_file(const char *path, struct summary_head *head, size_t *bytes)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= (off_t)sizeof *head)
        return NULL;

    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;

    *bytes = (size_t)status.st_size - sizeof *head;
    char *body = xmalloc(*bytes);
    if (fread(head, sizeof *head, 1, in) != 1 || fread(body, *bytes, 1, in) != 1) {
        free(body);
        body = NULL;
    }

    fclose(in);
    return body;
}

bool summary_fetch(const char *recording, uint64_t terms, struct process_summary *summary)
{
    struct summary_head head;
    size_t bytes;
    char *path = summary_path(recording);
    char *body = read_file(path, &head, &bytes);

    free(path);
    if (!body)
        return false;

    struct summary_head wanted = head_for(recording, terms, body, bytes);
    bool fits = wanted.recording && memcmp(&head, &wanted, sizeof head) == 0;
    if (fits) {
        carry_process(&(struct archive){.next = body, .left = bytes}, summary);

        /* The two files may have been moved. */
        set_text(&summary->analysis->path, "%s", recording);
        if (summary->rank)
            set_text(&summary->rank->path, "%s", recording);
    }

    free(body);
    return fits;
}
