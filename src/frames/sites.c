/* Finds the user's line in a stack, and what lies between it and the call. Each stack is looked at
 * once, when it is first asked about. */
#include "frames/sites.h"

#include <fnmatch.h>
#include <string.h>

#include "base/hash.h"
#include "frames/frameworks/pytorch.h"
#include "frames/launch_stubs.h"

/* How site-packages/ and dist-packages/ end. */
#define PACKAGES "-packages/"

/* A pattern without a wildcard matches anywhere in the text. */
static bool text_matches(const char *pattern, const char *text)
{
    return strstr(text, pattern) || fnmatch(pattern, text, 0) == 0 ||
           fnmatch(pattern, base_name(text), 0) == 0;
}

static bool frame_matches(const struct trace *t, const struct frame *f, const word_list *patterns)
{
    const uint32_t names[] = {f->file, f->function, f->module};

    if (!patterns)
        return false;

    for (uint32_t i = 0; i < patterns->count; i++)
        for (size_t n = 0; n < COUNT_OF(names); n++)
            if (names[n] && text_matches(patterns->at[i], trace_text(t, names[n])))
                return true;
    return false;
}

/* NULL for the user's own code. */
static const struct library *find_library(const struct sites *s, uint32_t frame)
{
    static const struct library unnamed = {0};
    const struct trace *t = s->t;
    const struct frame *f = frame_at(t, frame);
    const char *file = trace_text(t, f->file);

    if (frame_matches(t, f, s->mine))
        return NULL;

    const struct library *library =
        library_of(trace_text(t, f->module), frame_function(t, frame), file);

    /* PyTorch's profiler cuts sys.path off its paths. */
    if (!library && f->kind == FRAME_PYTHON && !t->own_format)
        library = library_of_import(file);
    if (library)
        return library;

    bool has_no_source = f->kind == FRAME_OPERATOR || (f->kind == FRAME_PYTHON && !f->file);

    if (has_no_source || frame_matches(t, f, s->libraries))
        return &unnamed;
    return NULL;
}

struct sites sites_new(const struct trace *t, const word_list *libraries, const word_list *mine)
{
    struct sites s = {t, libraries, mine, xcalloc(t->frames.count, sizeof *s.by_stack)};
    struct map first_named = {0};

    for (uint32_t i = 0; i < t->frames.count; i++) {
        const struct frame *f = frame_at(t, i);
        uint64_t key =
            hash_word(hash_word(0, key_pair(f->function, f->file)), key_pair(f->module, f->kind));

        if (map_get(&first_named, key) == NONE)
            map_set(&first_named, key, i);
        s.by_stack[i].namesake = map_get(&first_named, key);
    }

    map_free(&first_named);
    return s;
}

static const struct library *library_at(const struct sites *s, uint32_t frame)
{
    struct site *site = &s->by_stack[s->by_stack[frame].namesake];

    if (!site->knows_own_library) {
        site->own_library = find_library(s, frame);
        site->launches = is_launch_frame(s->t, frame);
        site->knows_own_library = true;
    }
    return site->own_library;
}

bool frame_is_users(const struct sites *s, uint32_t frame)
{
    return !library_at(s, frame);
}

static uint32_t innermost_python_line(const struct trace *t, uint32_t stack)
{
    for (uint32_t frame = stack; frame; frame = frame_at(t, frame)->outer) {
        const struct frame *f = frame_at(t, frame);

        if (f->kind == FRAME_PYTHON && f->file && !is_library_wrapper(frame_function(t, frame)))
            return frame;
    }
    return 0;
}

/* Notes what a frame between the call and the user's line tells. Frames come from the inside out,
 * so of each thing the outermost stays. */
static void note_library_frame(const struct sites *s, struct site *site, uint32_t frame)
{
    const struct library *library = library_at(s, frame);
    bool is_first_operator = frame_at(s->t, frame)->kind == FRAME_OPERATOR && !site->inside;

    if (library && library->name) {
        site->library = library;
        if (library->advice)
            site->advisor = library;
        if (!site->innermost)
            site->innermost = library;
    }

    if (is_first_operator || is_aten_operator(s->t, frame))
        site->inside = frame;
    if (s->by_stack[s->by_stack[frame].namesake].launches)
        site->is_launch = true;
    site->callee = frame;
}

static bool has_kernels_name(const struct sites *s, uint32_t frame)
{
    struct site *known = &s->by_stack[s->by_stack[frame].namesake];

    if (!known->knows_if_kernel)
        known->has_kernels_name = is_named_as_kernel(s->t, frame);
    known->knows_if_kernel = true;
    return known->has_kernels_name;
}

static bool is_kernel_wrapper(const struct sites *s, const struct site *site, uint32_t frame)
{
    const struct trace *t = s->t;

    if (!site->is_launch)
        return false;
    return wraps_launch_stub(t, frame, site->callee) ||
           (site->callee == site->runtime && !frame_at(t, frame)->line &&
            has_kernels_name(s, frame));
}

/* Walks outwards from the runtime's entry, up to the user's frame. */
static void find_user_frame(const struct sites *s, struct site *site, uint32_t stack,
                            bool has_python)
{
    const struct trace *t = s->t;
    uint32_t first = site->runtime ? site->runtime : stack;

    for (uint32_t frame = first; frame; frame = frame_at(t, frame)->outer) {
        const struct frame *f = frame_at(t, frame);
        /* Under Python, native code without lines is some extension, and the script says more. */
        bool is_extension = has_python && f->kind == FRAME_NATIVE && !f->line;

        if (is_kernel_wrapper(s, site, frame)) {
            site->kernel = frame;
        } else if (frame != site->runtime && !is_extension && frame_is_users(s, frame)) {
            site->user = frame;
            return;
        }
        if (!(f->flags & FRAME_IS_RANGE))
            note_library_frame(s, site, frame);
    }
}

/* A program that pip installed has no line outside site-packages/. The innermost package that is no
 * framework is then taken for the program. */
static uint32_t installed_program(const struct sites *s, uint32_t stack)
{
    for (uint32_t frame = stack; frame; frame = frame_at(s->t, frame)->outer) {
        const struct library *library = library_at(s, frame);
        const char *file = trace_text(s->t, frame_at(s->t, frame)->file);

        if (library && !library->name && strstr(file, PACKAGES))
            return frame;
    }
    return 0;
}

/* `python` is the stack's innermost Python line. */
static void note_python_line(const struct sites *s, struct site *site, uint32_t python)
{
    const struct trace *t = s->t;

    if (!site->user)
        site->user = t->own_format ? installed_program(s, python) : python;

    bool is_exact_line = !(frame_at(t, python)->flags & FRAME_LINE_IS_FIRST);
    bool has_native_user = site->user && frame_at(t, site->user)->kind != FRAME_PYTHON;

    if (python == site->user || !is_exact_line || has_native_user)
        return;

    /* The report names this line's own library, and not that of a decorator around it. */
    const struct library *library = library_at(s, python);

    site->inside = python;
    if (library && library->name)
        site->library = library;
    else
        site->is_in_package = strstr(trace_text(t, frame_at(t, python)->file), PACKAGES);
}

/* Keys are made of texts, not of their ids, so that the ranks of a job agree on them. */
static uint64_t hash_frame(uint64_t seed, const struct trace *t, uint32_t frame)
{
    const struct frame *f = frame_at(t, frame);

    if (f->line)
        return hash_word(hash_text(seed, trace_text(t, f->file)), f->line);

    seed = hash_text(seed, frame_function(t, frame));
    seed = hash_text(seed, base_name(trace_text(t, f->module)));
    return hash_word(seed, f->offset);
}

static uint64_t user_key(const struct trace *t, const struct site *site, uint32_t stack)
{
    const struct frame *user = frame_at(t, site->user);
    uint64_t key = 0;

    if (!site->user)
        return 0;
    if (user->function || user->line)
        return hash_frame(0, t, site->user);

    /* In a stripped program the frame may be the static runtime's, which many lines share. */
    for (uint32_t frame = stack; frame; frame = frame_at(t, frame)->outer)
        key = hash_frame(key, t, frame);
    return key;
}

static uint64_t site_key(const struct trace *t, const struct site *site)
{
    bool has_exact_line = site->user && !(frame_at(t, site->user)->flags & FRAME_LINE_IS_FIRST);

    if (frame_at(t, site->inside)->kind == FRAME_PYTHON)
        return hash_frame(site->user_key, t, site->inside);

    /* Where only the user's function is known, the operator tells its lines apart. */
    if (site->inside && !has_exact_line)
        return hash_text(site->user_key, frame_function(t, site->inside));
    return site->user_key;
}

const struct site *site_of(const struct sites *s, uint32_t stack)
{
    struct site *site = &s->by_stack[stack];

    if (site->is_resolved || !stack)
        return site;

    uint32_t python = innermost_python_line(s->t, stack);

    site->runtime = runtime_entry(s->t, stack);
    find_user_frame(s, site, stack, python != 0);
    if (python)
        note_python_line(s, site, python);

    site->user_key = user_key(s->t, site, stack);
    site->key = site_key(s->t, site);
    site->is_resolved = true;
    return site;
}

struct stack_part site_route(const struct sites *s, uint32_t stack)
{
    return (struct stack_part){s->t, .inner = stack, .outer = site_of(s, stack)->user};
}

struct location site_location(const struct sites *s, uint32_t stack)
{
    return location_of(s->t, site_of(s, stack)->user);
}

/* "forward (torch/nn/linear.py:114)" */
static char *python_line_text(const struct trace *t, uint32_t frame)
{
    const char *function = frame_function(t, frame);
    const char *file = trace_text(t, frame_at(t, frame)->file);

    while (strstr(function, "<locals>."))
        function = strstr(function, "<locals>.") + strlen("<locals>.");
    if (strstr(file, PACKAGES))
        file = strstr(file, PACKAGES) + strlen(PACKAGES);

    return xasprintf("%s (%s:%u)", function, file, frame_at(t, frame)->line);
}

char *site_library_text(const struct trace *t, const struct site *site)
{
    if (!site->library)
        return NULL;
    if (!site->is_in_package)
        return xstrdup(site->library->name);

    const char *file = trace_text(t, frame_at(t, site->inside)->file);
    const char *package = strstr(file, PACKAGES) + strlen(PACKAGES);

    return xstrndup(package, strcspn(package, "/."));
}

char *site_inside_text(const struct trace *t, const struct site *site)
{
    if (frame_at(t, site->inside)->kind == FRAME_PYTHON)
        return python_line_text(t, site->inside);
    if (site->inside)
        return operator_name(frame_function(t, site->inside));

    /* The names that binding generators make mean nothing to a user. */
    const char *callee = frame_function(t, site->callee);
    bool is_readable = *callee && !contains_any(callee, LIST("__pyx_", "nanobind::", "pybind11::"));

    if (site->library && site->user && is_readable)
        return xstrdup(callee);
    return NULL;
}
