/* Joined, they are the first piece's blocks, and then those of the others without their preambles,
 * which only repeat what the earlier pieces say. Nothing has to be unpacked for that. */
#include "load/wwt/pieces.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/path.h"
#include "base/progress.h"
#include "load/wwt/recording.h"

/* A running process may drop a piece just while they are opened. It does so ten times a second at
 * most. */
enum { MAX_ATTEMPTS = 10 };

typedef VEC(FILE *) open_pieces;

bool is_later_piece(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (!dot || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")])
        return false;

    char *first = xstrndup(path, (size_t)(dot - path));
    bool follows = ends_with(first, TRACE_SUFFIX) && is_regular_file(first);
    free(first);
    return follows;
}

static texts later_pieces(const char *path)
{
    char *folder = folder_of(path);
    char *prefix = xasprintf("%s.", base_name(path));
    texts named = files_in(folder, prefix, "");
    texts pieces = {0};

    for (uint32_t i = 0; i < named.count; i++)
        if (is_later_piece(named.at[i]))
            VEC_PUSH(&pieces, xstrdup(named.at[i]));

    texts_free(&named);
    free(prefix);
    free(folder);
    return pieces;
}

static void close_all(open_pieces *pieces)
{
    for (uint32_t i = 0; i < pieces->count; i++)
        fclose(pieces->at[i]);

    free(pieces->at);
    *pieces = (open_pieces){0};
}

static bool add_piece(open_pieces *pieces, const char *path)
{
    FILE *file = fopen(path, "re");

    if (file)
        VEC_PUSH(pieces, file);
    return file != NULL;
}

/* They are a whole row only if the first is still the first at the end. */
static bool try_to_open(const char *path, open_pieces *pieces)
{
    if (!add_piece(pieces, path))
        return false;

    texts later = later_pieces(path);
    bool ok = true;
    for (uint32_t i = 0; i < later.count && ok; i++)
        ok = add_piece(pieces, later.at[i]);
    texts_free(&later);

    struct stat opened, now;
    return ok && fstat(fileno(pieces->at[0]), &opened) == 0 && stat(path, &now) == 0 &&
           opened.st_ino == now.st_ino;
}

/* Half a block at the end, as a kill leaves it, is left out. `stored` is scratch space. */
static void copy_blocks(FILE *from, FILE *to, bool wants_preamble, char *stored)
{
    struct block_head head;

    while (fread(&head, sizeof head, 1, from) == 1) {
        /* The reader is to find the damage, and say so. */
        if (head.stored_bytes > MAX_STORED_BYTES) {
            fwrite(&head, sizeof head, 1, to);
            return;
        }
        if (fread(stored, 1, head.stored_bytes, from) < head.stored_bytes)
            return;

        if (wants_preamble || head.thread != BLOCK_OF_PREAMBLE) {
            fwrite(&head, sizeof head, 1, to);
            fwrite(stored, 1, head.stored_bytes, to);
        }
    }
}

static bool write_joined(const char *path, const open_pieces *pieces, FILE *to)
{
    struct file_head joined = {0};
    char *stored = xmalloc(MAX_STORED_BYTES);
    bool ok = fwrite(&joined, sizeof joined, 1, to) == 1;

    for (uint32_t i = 0; i < pieces->count && ok; i++) {
        struct file_head head;
        if (fread(&head, sizeof head, 1, pieces->at[i]) != 1)
            break;

        if (i == 0)
            joined = head;
        if (head.write_errno)
            joined.write_errno = head.write_errno;

        progress_show("joining", path, i, pieces->count);
        copy_blocks(pieces->at[i], to, i == 0, stored);
        ok = !ferror(pieces->at[i]);
    }
    free(stored);

    return ok && fseek(to, 0, SEEK_SET) == 0 && fwrite(&joined, sizeof joined, 1, to) == 1 &&
           fflush(to) == 0 && !ferror(to);
}

static bool join(const char *path, FILE *to)
{
    open_pieces pieces = {0};
    bool are_open = false;

    for (int attempt = 0; attempt < MAX_ATTEMPTS && !are_open; attempt++) {
        close_all(&pieces);
        are_open = try_to_open(path, &pieces);
    }

    bool ok = are_open && write_joined(path, &pieces, to);
    int error = errno;
    close_all(&pieces);
    errno = error;
    return ok;
}

static bool holds_later_piece(const char *folder)
{
    texts entries = files_in(folder, "", "");
    bool holds_one = false;

    for (uint32_t i = 0; i < entries.count && !holds_one; i++)
        holds_one = is_later_piece(entries.at[i]);

    texts_free(&entries);
    return holds_one;
}

bool may_have_later_pieces(const texts *paths)
{
    char *listed = NULL;
    bool may_have = false;

    for (uint32_t i = 0; i < paths->count && !may_have; i++) {
        char *folder = folder_of(paths->at[i]);

        if (!listed || strcmp(folder, listed) != 0)
            may_have = holds_later_piece(folder);
        free(listed);
        listed = folder;
    }

    free(listed);
    return may_have;
}

bool has_later_pieces(const char *path)
{
    if (!ends_with(path, TRACE_SUFFIX))
        return false;

    texts later = later_pieces(path);
    bool has_any = later.count > 0;

    texts_free(&later);
    return has_any;
}

int pieces_open_joined(const char *path, struct error *err)
{
    FILE *joined = tmpfile();
    int descriptor = -1;

    if (joined && join(path, joined) && fseek(joined, 0, SEEK_SET) == 0)
        descriptor = dup(fileno(joined));
    if (descriptor < 0)
        error_set(err, "cannot join the pieces of %s in a temporary file: %s", path,
                  strerror(errno));
    if (joined)
        fclose(joined);
    return descriptor;
}

/* Between the rename and the last unlink, a reader would find some work twice. Files that are open
 * go at once, however large they are, since their blocks are freed only when they are closed. */
static bool replace_pieces(const char *draft, const char *path, const texts *later)
{
    open_pieces held = {0};
    bool ok = try_to_open(path, &held) && rename(draft, path) == 0;

    for (uint32_t i = 0; ok && i < later->count; i++)
        unlink(later->at[i]);

    close_all(&held);
    return ok;
}

void pieces_merge(const char *path)
{
    texts later = later_pieces(path);
    char *folder = folder_of(path);
    char *draft = xasprintf("%s/.%s", folder, base_name(path));
    FILE *joined = later.count ? fopen(draft, "wxe") : NULL;

    if (joined) {
        bool ok = join(path, joined);

        if (fclose(joined) != 0 || !ok || !replace_pieces(draft, path, &later))
            unlink(draft);
    }

    free(draft);
    free(folder);
    texts_free(&later);
}
