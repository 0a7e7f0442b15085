/* What each driver call means for dropped waits. */
#ifndef WHYWAIT_INJECT_FIX_RULES_H
#define WHYWAIT_INJECT_FIX_RULES_H

#include "inject/fix/fix.h"

/* The CUDA version whose calls the rules cover. */
enum { RULES_VERSION = 13000 };

/* How a function was named. */
enum form {
    FORM_SYMBOL,  /* in full, with its suffixes */
    FORM_CURRENT, /* to cuGetProcAddress, which gave what it gives for RULES_VERSION */
    FORM_OTHER,   /* likewise, but it gave an older or a newer function */
};

struct rule {
    const char *names; /* separated by spaces; `*` stands for any letters */
    handler *handle;
    uint8_t detail;
    bool exact; /* the handler reads arguments, so only these very symbols will do */
};

/* Never NULL. */
const struct rule *rule_for(const char *name, enum form form);
/* The named function does what we cannot see: keeps every wait from now on. */
void rules_lose_sight(const char *name);

#endif
