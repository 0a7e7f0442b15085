/* Finds the function that a hook stands in for, in a library that the program may not have at all,
 * or may have loaded for one module alone, as Python does. */
#ifndef WHYWAIT_INJECT_RECORD_INTERPOSED_H
#define WHYWAIT_INJECT_RECORD_INTERPOSED_H

struct interposed {
    const char *name;
    void *_Atomic global; /* its next definition in the global scope, once that is known */
};

/* What `caller` would have reached without the hook. NULL if nothing defines it. */
void *interposed_function(struct interposed *function, const void *caller);

/* A handle for the module that holds `address`, which then stays loaded. It may be NULL. */
void *module_handle(const void *address);

#endif
