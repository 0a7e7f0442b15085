/* Memory for the analyser, which may die when it runs out. Injected code never includes this. */
#ifndef WHYWAIT_BASE_ALLOC_H
#define WHYWAIT_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* An index that names nothing. */
#define NONE UINT32_MAX

extern int out_of_memory_status; /* main() picks it */
_Noreturn void out_of_memory(void);

/* NOLINTBEGIN(readability-redundant-declaration): libiberty's demangle.h declares them too */
void *xmalloc(size_t bytes) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t each) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t bytes) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t most) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *xvasprintf(const char *format, va_list args)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* NOLINTEND(readability-redundant-declaration) */

/* `count` indices, each NONE. */
uint32_t *new_indices(size_t count) __attribute__((returns_nonnull));

/* As qsort, but stable, and quick on what is nearly in order. */
void sort(void *items, size_t count, size_t each, int (*compare)(const void *, const void *));

/* Of items that are sorted by the 64-bit field at `offset`, how many have it below `limit`. */
uint32_t count_below(const void *items, uint32_t count, size_t each, size_t offset, int64_t limit);

/* A growing array. All zero is empty; free(v.at) releases it. A push may move the elements. */
#define VEC(type)             \
    struct {                  \
        type *at;             \
        uint32_t count, room; \
    }
typedef VEC(const char *) word_list; /* borrowed */

#define VEC_PUSH(v, ...)                                                    \
    ((v)->at = vec_grown((v)->at, (v)->count, &(v)->room, sizeof *(v)->at), \
     (v)->at[(v)->count] = (__VA_ARGS__), (v)->count++)
#define VEC_BELOW(v, field, limit) \
    count_below((v)->at, (v)->count, sizeof *(v)->at, offsetof(__typeof__(*(v)->at), field), limit)
#define VEC_SORT(v, compare) sort((v)->at, (v)->count, sizeof *(v)->at, compare)

void *vec_doubled(void *at, uint32_t *room, size_t each) __attribute__((returns_nonnull));

static inline void *vec_grown(void *at, uint32_t count, uint32_t *room, size_t each)
{
    return at && count < *room ? at : vec_doubled(at, room, each);
}

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int compare64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

#endif
