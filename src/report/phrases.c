/* Words the figures that several writers show. It reads a finding's data, never its words. */
#include "report/phrases.h"

#include "base/text.h"
#include "diagnose/significance.h"

/* Percentages are printed without decimals, so a smaller one would read "0%". */
#define MIN_PRINTED_PERCENT 0.5

void separate(char **text, const char *separator)
{
    if (*text)
        append(text, "%s", separator);
}

double percent_of(int64_t part, int64_t whole)
{
    if (whole == 0)
        return 0;
    return 100.0 * (double)part / (double)whole;
}

const char *saving_qualifier(bool is_upper_bound)
{
    return is_upper_bound ? "up to" : "about";
}

bool has_percent_saving(const struct finding *f)
{
    return f->promises_saving && f->saving_percent >= MIN_PRINTED_PERCENT;
}

char *saving_phrase(const struct finding *f)
{
    if (!f->promises_saving)
        return NULL;

    if (has_percent_saving(f))
        return xasprintf("Saves %s %s (%.0f%%)", saving_qualifier(f->is_upper_bound),
                         duration(f->saving_ns).text, f->saving_percent);
    if (f->saving_ns >= SIGNIFICANT_NS)
        return xasprintf("Saves only %s here", duration(f->saving_ns).text);
    return xstrdup("That gains next to nothing here");
}

bool has_saving_alone(const struct finding *f)
{
    return f->saving_alone_ns >= SIGNIFICANT_NS;
}

char *site_phrase(const struct finding *f)
{
    char *text = location_text(&f->site);

    /* Without a line, location_text() has named the function already. */
    if (f->site.line && f->site.function)
        append(&text, " in %s", f->site.function);
    return text;
}

char *library_phrase(const struct finding *f)
{
    char *text = NULL;

    if (f->library)
        append(&text, "%s", f->library);
    if (f->inside) {
        separate(&text, ": ");
        append(&text, "%s", f->inside);
    }
    return text;
}

char *health_phrase(const struct analysis *a)
{
    if (a->is_worth_fixing)
        return xasprintf("No single fix gains %d%% of the run", WARNING_PERCENT);
    return xstrdup("No wait is worth fixing");
}
