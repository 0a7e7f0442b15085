/* Any bytes as the profile that `whywait probe` saves. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "model/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    int fd = file_of(data, bytes);
    char path[32];
    struct error err;
    struct profile profile;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    /* The model divides by these. */
    if (profile_load(&profile, path, &err))
        assert(profile.queue_depth > 0 && profile.upload_bytes_per_ms > 0 &&
               profile.download_bytes_per_ms > 0);
    else
        assert(strstr(err.text, path));

    close(fd);
    return 0;
}
