/* Tells by a call's name which kind of object it makes or destroys. */
#include "diagnose/objects.h"

#include "base/hash.h"
#include "diagnose/groups.h"

struct object_kind {
    const char *name;
    const char *const *made_by, *const *ended_by; /* parts of the names of CUDA's calls */
    const char *fix;
};

/* The runtime and the driver name these calls alike, but for textures and surfaces. */
static const struct object_kind kinds[] = {
    {"a graph", LIST("GraphInstantiate", "GraphCreate", "GraphClone", "GraphAdd"),
     LIST("GraphDestroy", "GraphExecDestroy"),
     "instantiate the graph once and keep it; where its arguments change, use cudaGraphExecUpdate"},
    {"a stream", LIST("StreamCreate"), LIST("StreamDestroy"),
     "create the stream once before the loop, and keep it"},
    {"an event", LIST("EventCreate"), LIST("EventDestroy"),
     "create the event once before the loop; it can be recorded any number of times"},
    {"a module", LIST("ModuleLoad", "LibraryLoad"), LIST("ModuleUnload", "LibraryUnload"),
     "load the module once before the loop, and keep it"},
    {"a texture object", LIST("CreateTextureObject", "TexObjectCreate"),
     LIST("DestroyTextureObject", "TexObjectDestroy"),
     "create one texture object for each buffer before the loop, and keep it"},
    {"a surface object", LIST("CreateSurfaceObject", "SurfObjectCreate"),
     LIST("DestroySurfaceObject", "SurfObjectDestroy"),
     "create one surface object for each array before the loop, and keep it"},
    {"a memory pool", LIST("MemPoolCreate"), LIST("MemPoolDestroy"),
     "create the pool once before the loop, and keep it"},
    {"a mapping of another process's memory", LIST("IpcOpenMemHandle"), LIST("IpcCloseMemHandle"),
     "open each handle once before the loop, and keep its pointer"},
};

static const struct object_kind *object_kind_of(const char *api)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (contains_any(api, kinds[i].made_by) || contains_any(api, kinds[i].ended_by))
            return &kinds[i];
    return NULL;
}

bool makes_object(const struct diagnosis *d, uint32_t call)
{
    const struct object_kind *kind = object_kind_of(name_at(d, call));

    return kind && contains_any(name_at(d, call), kind->made_by);
}

bool ends_object(const struct diagnosis *d, uint32_t call)
{
    return object_kind_of(name_at(d, call)) && !makes_object(d, call);
}

/* As cublasCreate, cufftPlan2d or cudnnDestroy do, with whichever calls of CUDA's they need. */
static bool makes_or_ends_handle(const struct diagnosis *d, const struct site *site)
{
    const char *function = frame_function(d->t, site->callee);

    return site->library && starts_with(function, "cu") &&
           contains_any(function, LIST("Create", "Destroy", "cufftPlan"));
}

/* Equal for calls that are about one kind of object; 0 if the call is about none. A library's
 * objects are not the program's to keep in the same way, so they are kinds of their own. */
static uint64_t object_key(const struct diagnosis *d, uint32_t call)
{
    const struct site *site = site_at(d, call);
    const struct object_kind *kind = object_kind_of(name_at(d, call));

    if (makes_or_ends_handle(d, site))
        return hash_word((uintptr_t)site->library, 0);
    return kind ? hash_word((uintptr_t)site->library, (uintptr_t)kind) : 0;
}

static bool repeats_with_fix(const struct group *g)
{
    return g->edit != EDIT_NONE && g->occurrences >= MIN_ROUNDS && group_is_finding(g) &&
           !g->worst.is_between_calls && !g->worst.is_start_up;
}

void join_groups_by_object(struct diagnosis *d)
{
    struct map first_of = {0};

    for (uint32_t i = 0; i < d->groups.count; i++) {
        struct group *g = &d->groups.at[i];
        uint64_t key = repeats_with_fix(g) ? object_key(d, g->worst.call) : 0;
        if (!key)
            continue;

        uint32_t first = map_get(&first_of, key);

        if (first == NONE)
            map_set(&first_of, key, i);
        else if (!g->pays_with.count || g->pays_with.at[0] != first)
            VEC_PUSH(&g->pays_with, first);
    }
    map_free(&first_of);
}

void word_repeated_object(const struct finding *f, struct words *words)
{
    const struct object_kind *kind = object_kind_of(f->api);
    if (!kind)
        return;

    set_text(&words->message, "%s %s %s again and again", f->api,
             contains_any(f->api, kind->made_by) ? "builds" : "destroys", kind->name);
    set_text(&words->fix, "%s", kind->fix);
}
