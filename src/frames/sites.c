/* The site is the innermost frame of the user's code. */
#include "frames/sites.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "frames/libraries.h"
#include "symbols/demangle.h"

static const char *function_of(const struct trace *t, uint32_t frame)
{
    return trace_text(t, t->frames.at[frame].function);
}

/* A pattern without a wildcard matches anywhere in the text. */
static bool matches(const struct trace *t, const struct frame *f, const word_list *list)
{
    const uint32_t names[] = {f->file, f->function, f->module};
    for (uint32_t i = 0; list && i < list->count; i++) {
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            const char *text = trace_text(t, names[n]);
            if (*text && (strstr(text, list->at[i]) || fnmatch(list->at[i], text, 0) == 0 ||
                          fnmatch(list->at[i], base_name(text), 0) == 0))
                return true;
        }
    }
    return false;
}

static const struct library *library_at(const struct sites *s, uint32_t frame)
{
    static const struct library unnamed = {0};
    const struct trace *t = s->t;
    const struct frame *f = &t->frames.at[frame];
    if (matches(t, f, s->mine))
        return NULL;
    const char *file = trace_text(t, f->file);
    const struct library *library =
        library_of(trace_text(t, f->module), function_of(t, frame), file);
    if (!library && f->kind == FRAME_PYTHON && !t->own_format)
        library = library_of_import(file); /* PyTorch's profiler cuts sys.path off its paths */
    bool has_no_source = f->kind == FRAME_OPERATOR || (f->kind == FRAME_PYTHON && !f->file);
    return library || !(has_no_source || matches(t, f, s->libraries)) ? library : &unnamed;
}

bool frame_is_users(const struct sites *s, uint32_t frame)
{
    return !library_at(s, frame);
}

/* Users have functions such as cudaCheck, but those have lines. */
static bool is_runtime_entry(const struct trace *t, uint32_t frame)
{
    const char *name = function_of(t, frame);
    name += starts_with(name, "__") ? 2 : 0;
    return !t->frames.at[frame].line && starts_with(name, "cuda") &&
           isupper((unsigned char)name[4]);
}

/* nvcc wraps each launch stub in a function with the kernel's name and its definition's line. */
static bool wraps_stub(const struct trace *t, uint32_t frame, uint32_t inner)
{
    const char *stub = function_of(t, inner), *name = function_of(t, frame),
               *colon = strrchr(name, ':');
    char mangled[512];
    name = colon ? colon + 1 : name;
    snprintf(mangled, sizeof mangled, "%zu%s", strlen(name), name);
    return *name && contains_any(stub, LIST("__device_stub_")) &&
           (strstr(stub, mangled) || ends_with(stub, name)) &&
           t->frames.at[frame].module == t->frames.at[inner].module;
}

/* With a static runtime, the frames inside its entry are in the user's module but not the user's.
 */
static uint32_t runtime_entry(const struct trace *t, uint32_t stack)
{
    for (uint32_t frame = stack; frame; frame = t->frames.at[frame].outer) {
        if (is_runtime_entry(t, frame))
            return frame;
        if (t->frames.at[frame].kind != FRAME_NATIVE)
            break;
    }
    return 0;
}

static bool is_wrapper_of_all_calls(const struct trace *t, uint32_t frame)
{
    return ends_with(function_of(t, frame), "safe_cuda_api_call"); /* Numba's */
}

static uint32_t innermost_python(const struct trace *t, uint32_t frame)
{
    while (frame && !(t->frames.at[frame].kind == FRAME_PYTHON && t->frames.at[frame].file &&
                      !is_wrapper_of_all_calls(t, frame)))
        frame = t->frames.at[frame].outer;
    return frame;
}

static void pass_library_frame(const struct sites *s, struct site *site, uint32_t frame)
{
    const struct library *library = library_at(s, frame);
    const struct frame *f = &s->t->frames.at[frame];
    if (library && library->name) {
        site->library = library->name;
        if (library_has_advice(library->name))
            site->advisor = library->name;
        site->maker = site->maker ? site->maker : library->name;
    }
    bool names_operator = f->kind == FRAME_OPERATOR
                              ? starts_with(function_of(s->t, frame), "aten::") || !site->inside
                              : starts_with(function_of(s->t, frame), "at::_ops::");
    if (names_operator && s->t->frames.at[site->inside].kind != FRAME_PYTHON)
        site->inside = frame;
    site->is_launch |= contains_any(function_of(s->t, frame),
                                    LIST("__device_stub_", "cudaLaunch", "__cudaGetKernel"));
}

/* With no line of the user's, the innermost package that is no framework is the program. */
static uint32_t installed_application(const struct sites *s, uint32_t frame)
{
    for (; frame; frame = s->t->frames.at[frame].outer) {
        const struct library *library = library_at(s, frame);
        if (library && !library->name &&
            strstr(trace_text(s->t, s->t->frames.at[frame].file), "-packages/"))
            break;
    }
    return frame;
}

/* The report names the line's own library, and not that of a decorator around it. */
static void set_inside(const struct sites *s, struct site *site, uint32_t python)
{
    const struct library *library = library_at(s, python);
    site->inside = python;
    if (library && library->name)
        site->library = library->name;
}

/* Without debug information, a stub that was inlined into its wrapper does not show. */
static bool is_named_as_kernel(const struct trace *t, uint32_t frame)
{
    const char *name = function_of(t, frame), *colon = strrchr(name, ':');
    bool found = false;
    for (uint32_t i = 0; i < t->kernels.count && *name && !t->frames.at[frame].line && !found;
         i++) {
        const char *kernel = trace_text(t, t->kernels.at[i].name);
        char *plain = strstr(kernel, colon ? colon + 1 : name) ? plain_name(kernel) : NULL;
        found = plain && strcmp(plain, name) == 0;
        free(plain);
    }
    return found;
}

static void find_user(const struct sites *s, struct site *site, uint32_t stack)
{
    const struct trace *t = s->t;
    uint32_t python = innermost_python(t, stack);
    site->runtime = runtime_entry(t, stack);
    for (uint32_t frame = site->runtime ? site->runtime : stack; frame;
         frame = t->frames.at[frame].outer) {
        const struct frame *f = &t->frames.at[frame];
        /* Under Python, native code without lines is some extension, and the script says more. */
        bool may_be_users =
            frame != site->runtime && (!python || f->kind != FRAME_NATIVE || f->line);
        if (site->is_launch && (wraps_stub(t, frame, site->callee) ||
                                (site->callee == site->runtime && is_named_as_kernel(t, frame)))) {
            site->kernel = frame;
        } else if (may_be_users && frame_is_users(s, frame)) {
            site->user = frame;
            break;
        }
        pass_library_frame(s, site, frame);
        site->callee = frame;
    }
    if (python && !site->user)
        site->user = t->own_format ? installed_application(s, python) : python;
    if (python && site->user != python && !(t->frames.at[python].flags & FRAME_LINE_IS_FIRST) &&
        (!site->user || t->frames.at[site->user].kind == FRAME_PYTHON))
        set_inside(s, site, python);
}

static uint64_t key_of(const struct trace *t, uint32_t frame, uint64_t seed)
{
    const struct frame *f = &t->frames.at[frame];
    if (f->line)
        return hash_word(hash_word(seed, f->file), f->line);
    return hash_word(hash_word(hash_word(seed, f->function), f->module), f->offset);
}

const struct site *site_of(const struct sites *s, uint32_t stack)
{
    struct site *site = &s->by_stack[stack];
    if (site->is_resolved || !stack)
        return site;
    site->is_resolved = true;
    find_user(s, site, stack);
    const struct frame *user = &s->t->frames.at[site->user],
                       *inside = &s->t->frames.at[site->inside];
    if (site->user && !user->function && !user->line)
        site->key = hash_word(0, stack); /* stripped: the frame may be the static runtime's */
    else if (site->user)
        site->key = key_of(s->t, site->user, 0);
    site->user_key = site->key;
    if (inside->kind == FRAME_PYTHON)
        site->key = key_of(s->t, site->inside, site->key);
    else if (site->inside && (!site->user || user->flags & FRAME_LINE_IS_FIRST))
        site->key = hash_word(site->key, inside->function);
    return site;
}

bool stack_passes_through(const struct sites *s, uint32_t stack, const char *const *parts)
{
    uint32_t user = site_of(s, stack)->user;
    for (uint32_t frame = stack; frame != user; frame = s->t->frames.at[frame].outer)
        if (contains_any(function_of(s->t, frame), parts))
            return true;
    return false;
}

/* at::_ops::to_dtype_layout::call is aten::to. The overload's name follows an underscore too. */
static char *operator_text(const char *name)
{
    static const char *const overloads[] = {"_dtype_layout", "_memory_format", "_dtype",
                                            "_device",       "_other",         "_dim",
                                            "_int",          "_out",           "_generator"};
    size_t length = 0;
    while (name[length] && name[length] != ':' &&
           !(name[length] == '_' && isupper((unsigned char)name[length + 1])))
        length++;
    char *text = xasprintf("aten::%.*s", (int)length, name);
    for (size_t i = 0; i < COUNT_OF(overloads); i++)
        if (ends_with(text, overloads[i]))
            text[strlen(text) - strlen(overloads[i])] = '\0';
    return text;
}

char *site_inside_text(const struct trace *t, const struct site *site)
{
    const struct frame *f = &t->frames.at[site->inside];
    const char *name = function_of(t, site->inside), *file = trace_text(t, f->file);
    const char *installed = strstr(file, "-packages/"), *callee = function_of(t, site->callee);
    for (const char *local; (local = strstr(name, "<locals>."));)
        name = local + strlen("<locals>.");
    if (f->kind == FRAME_PYTHON)
        return xasprintf("%s (%s:%u)", name, installed ? installed + strlen("-packages/") : file,
                         f->line);
    if (starts_with(name, "at::_ops::"))
        return operator_text(name + strlen("at::_ops::"));
    if (site->inside)
        return xstrdup(name);
    bool is_readable = *callee && !contains_any(callee, LIST("__pyx_", "nanobind::", "pybind11::"));
    return site->library && site->user && is_readable ? xstrdup(callee) : NULL;
}

static char *text_or_null(const struct trace *t, uint32_t name)
{
    return name ? xstrdup(trace_text(t, name)) : NULL;
}

struct location location_of(const struct trace *t, uint32_t frame)
{
    const struct frame *f = &t->frames.at[frame];
    return (struct location){frame != 0,
                             text_or_null(t, f->function),
                             text_or_null(t, f->file),
                             text_or_null(t, f->module),
                             f->line,
                             f->offset};
}
