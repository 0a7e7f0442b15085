/* The files are read before any trace is, so that a slip in one costs no run. */
#include "job/settings.h"

#include <stdlib.h>

bool settings_load(struct diagnose_settings *settings, struct error *err)
{
    if (settings->suppressions_path) {
        settings->suppressions = suppressions_load(settings->suppressions_path, err);
        if (!settings->suppressions)
            return false;
        settings->options.suppressions = settings->suppressions;
    }

    settings->options.profile = default_profile;
    if (!settings->profile_path)
        return true;
    return profile_load(&settings->options.profile, settings->profile_path, err);
}

void settings_free(struct diagnose_settings *settings)
{
    suppressions_free(settings->suppressions);
    free(settings->options.libraries.at);
    free(settings->options.mine.at);
}
