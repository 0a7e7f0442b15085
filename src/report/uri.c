/* Turns paths into URIs by their text alone, without asking the file system. */
#include "report/uri.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Shortens "/a/b/" to "/a/", and returns the new length. The root stays as it is. */
static size_t drop_last_folder(const char *path, size_t length)
{
    if (length <= 1)
        return length;

    const char *slash = memrchr(path, '/', length - 1);
    return (size_t)(slash - path) + 1;
}

char *normalised_path(const char *path)
{
    char *result = xmalloc(strlen(path) + 1);
    size_t length = 0;
    bool is_absolute = *path == '/';

    while (*path) {
        /* A component includes the slash after it. */
        size_t bytes = strcspn(path, "/");
        if (path[bytes] == '/')
            bytes++;

        bool is_doubled_slash = *path == '/' && length > 0;
        if (is_absolute && starts_with(path, "../")) {
            length = drop_last_folder(result, length);
        } else if (!is_doubled_slash && !starts_with(path, "./")) {
            memcpy(result + length, path, bytes);
            length += bytes;
        }
        path += bytes;
    }

    result[length] = '\0';
    return result;
}

/* Only the slash and RFC 3986's unreserved characters stand for themselves. */
static bool needs_escape(unsigned char byte)
{
    return !isascii(byte) || !(isalnum(byte) || strchr("/-._~", byte));
}

char *path_to_uri(const char *path)
{
    char *uri = xstrdup(*path == '/' ? "file://" : "");

    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (needs_escape(*at))
            append(&uri, "%%%02X", *at);
        else
            append(&uri, "%c", *at);
    }
    return uri;
}
