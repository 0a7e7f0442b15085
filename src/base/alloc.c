/* Allocation that either succeeds or ends whywait with a message. */
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int out_of_memory_status = EXIT_FAILURE;

void out_of_memory(void)
{
    fputs("whywait: out of memory\n", stderr);
    _Exit(out_of_memory_status);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

/* A long trace's arrays run to gigabytes, and faulting them in by 4 KiB was a third of its time. */
static void *in_huge_pages(void *memory, size_t bytes)
{
    enum { PAGE = 4096, LARGE = 32 << 20 }; /* glibc maps what is this large by itself */
    uintptr_t start = (uintptr_t)memory & ~(uintptr_t)(PAGE - 1);
    if (bytes >= LARGE)
        madvise((void *)start, (uintptr_t)memory - start + bytes, MADV_HUGEPAGE);
    return memory;
}

void *xmalloc(size_t bytes)
{
    return in_huge_pages(checked(malloc(bytes ? bytes : 1)), bytes);
}

void *xcalloc(size_t count, size_t each)
{
    return in_huge_pages(checked(calloc(count ? count : 1, each)), count * each);
}

void *xrealloc(void *old, size_t bytes)
{
    return in_huge_pages(checked(realloc(old, bytes ? bytes : 1)), bytes);
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
    return checked(strndup(text, most));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

uint32_t *new_indices(size_t count)
{
    return memset(xmalloc(count * sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

uint32_t count_below(const void *items, uint32_t count, size_t each, size_t offset, int64_t limit)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        int64_t key;
        memcpy(&key, (const char *)items + middle * each + offset, sizeof key);
        if (key < limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void *vec_doubled(void *at, uint32_t *room, size_t each)
{
    if (*room > UINT32_MAX / 4)
        return checked(NULL);
    *room = *room ? *room * 2 : 8;
    return xrealloc(at, *room * each);
}
