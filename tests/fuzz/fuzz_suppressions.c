/* Any bytes as a suppressions file, which is then held against a finding. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "diagnose/suppressions.h"
#include "harness.h"

static void apply(const struct suppressions *s)
{
    struct analysis *a = xcalloc(1, sizeof *a);
    VEC_PUSH(&a->findings, (struct finding){.cause = CAUSE_READBACK,
                                            .api = xstrdup("cuMemcpyDtoH"),
                                            .site = {.is_known = true,
                                                     .function = xstrdup("converged"),
                                                     .file = xstrdup("/src/train.py"),
                                                     .line = 4},
                                            .source_line = xstrdup("gpu.item()"),
                                            .inside = xstrdup("item (gpu.py:30)")});
    suppressions_apply(s, a);
    assert(a->findings.count + a->suppressed.count == 1);
    assert(!a->suppressed.count || *a->suppressed.at[0].suppressed);
    analysis_free(a);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    int fd = file_of(data, bytes);
    char path[32];
    struct error err;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct suppressions *s = suppressions_load(path, &err);
    if (s)
        apply(s);
    else
        assert(starts_with(err.text, path));
    suppressions_free(s);
    close(fd);
    return 0;
}
