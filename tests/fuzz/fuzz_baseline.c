/* Any bytes as a JSON report, which `diff` then holds against a fixed one, in both directions. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "report/diff/baseline.h"
#include "report/diff/writers.h"

static const char fixed_report[] =
    "{\"schema\": 1, \"findings\": [], \"steps\": {\"count\": 9, \"mean_ns\": 100},"
    " \"budget\": {\"gpus\": 1, \"span_ns\": 900, \"compute_ns\": 900, \"work\": [{\"name\": \"k\","
    " \"ns\": 900, \"count\": 9, \"site\": {\"file\": \"a.cu\", \"line\": 3}, \"source\": "
    "\"k()\"}]}}";

static struct analysis *load(const void *data, size_t bytes)
{
    int fd = file_of(data, bytes);
    char path[32];
    struct error err;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct analysis *a = baseline_load(path, &err);

    assert(a || strstr(err.text, path));
    close(fd);
    return a;
}

static void compare_every_way(const struct analysis *old, const struct analysis *new, bool all)
{
    FILE *out = fopen("/dev/null", "we");
    struct comparison c = compare_analyses(old, new);
    struct story story = story_of(&c, all);

    story_terminal(&story, out);
    story_markdown(&story, out);
    story_html(&story, out);
    comparison_json(&c, out);
    comparison_sarif(&c, out);

    story_free(&story);
    comparison_free(&c);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct analysis *a = load(data, bytes);
    if (!a)
        return 0;

    struct analysis *fixed = load(fixed_report, strlen(fixed_report));

    compare_every_way(a, fixed, false);
    compare_every_way(fixed, a, false);
    compare_every_way(a, a, true);

    analysis_free(fixed);
    analysis_free(a);
    return 0;
}
