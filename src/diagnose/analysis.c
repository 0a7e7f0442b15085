/* The last touches to an analysis, and its memory. */
#include "diagnose/analysis.h"

#include <stdlib.h>

#include "diagnose/fix_summary.h"
#include "diagnose/words.h"

void analysis_set_incomplete(struct analysis *a, char *reason)
{
    if (!a->why_incomplete)
        a->why_incomplete = xstrdup(reason);
    notices_add(&a->notices, NOTICE_PLAIN, reason);
}

void analysis_add_words(struct analysis *a)
{
    budget_finish(&a->budget);
    for (uint32_t i = 0; i < a->findings.count; i++)
        a->findings.at[i].words = word_finding(&a->findings.at[i]);
}

void analysis_free(struct analysis *a)
{
    if (!a)
        return;

    for (uint32_t i = 0; i < a->findings.count; i++)
        finding_free(&a->findings.at[i]);
    free(a->findings.at);

    for (uint32_t i = 0; i < a->suppressed.count; i++)
        finding_free(&a->suppressed.at[i]);
    free(a->suppressed.at);

    digests_free(&a->digests);
    charts_free(&a->charts);
    for (uint32_t i = 0; i < a->process_notices.count; i++) {
        free(a->process_notices.at[i].text);
        free(a->process_notices.at[i].process);
    }
    free(a->process_notices.at);

    free(a->uses.at);
    free(a->ranks.rows.at);
    budget_free(&a->budget);
    step_summary_free(&a->steps);
    notices_free(&a->notices);
    fixes_free(a->fixes);
    free(a->process);
    free(a->command);
    free(a->device);
    free(a->path);
    free(a->tool);
    free(a->why_incomplete);
    free(a);
}
