/* The environment variables that change when CUDA blocks the host. */
#ifndef WHYWAIT_TOOLS_PROBE_SETTINGS_H
#define WHYWAIT_TOOLS_PROBE_SETTINGS_H

struct setting {
    const char *name;
    const char *value_to_try; /* where the user has not set it; NULL to try none */
    const char *effect;
};

enum { SETTING_COUNT = 8 };
extern const struct setting settings[SETTING_COUNT];

#endif
