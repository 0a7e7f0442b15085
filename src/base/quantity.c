/* Numbers for people: two or three digits, and a unit. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

/* A value that would be rounded to 1000 is shown in the next unit: "1.0 ms", not "1000 µs". */
#define ROUNDS_TO_THOUSAND 999.5

/* A value that would be rounded to 10.0 needs no decimal: "9.9 ms", but "10 ms". */
#define ROUNDS_TO_TEN 9.95

static struct quantity with_unit(double value, int decimals, const char *unit)
{
    struct quantity q;

    snprintf(q.text, sizeof q.text, "%.*f %s", decimals, value, unit);
    return q;
}

static struct quantity in_small_unit(double ns, int64_t unit_ns, const char *unit)
{
    double value = ns / (double)unit_ns;

    if (fabs(value) < ROUNDS_TO_TEN)
        return with_unit(value, 1, unit);
    return with_unit(value, 0, unit);
}

/* Seconds have one decimal more than the smaller units: "1.25 s" and "12.5 s". */
static struct quantity in_seconds(double ns)
{
    double seconds = ns / SECOND;

    if (fabs(seconds) < 10)
        return with_unit(seconds, 2, "s");
    return with_unit(seconds, 1, "s");
}

struct quantity duration(int64_t ns)
{
    double value = (double)ns;

    if (!ns)
        return with_unit(0, 0, "ms");
    if (fabs(value) < ROUNDS_TO_THOUSAND * US)
        return in_small_unit(value, US, "µs");
    if (fabs(value) < ROUNDS_TO_THOUSAND * MS)
        return in_small_unit(value, MS, "ms");
    return in_seconds(value);
}

struct quantity size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;

    while (value >= 1024 && unit + 1 < COUNT_OF(units)) {
        value /= 1024;
        unit++;
    }

    /* "1.5 KiB", but "4 KiB" and "12 KiB". */
    if (value < 10 && value != floor(value))
        return with_unit(value, 1, units[unit]);
    return with_unit(value, 0, units[unit]);
}

struct quantity grouped(uint64_t n)
{
    char digits[QUANTITY_BYTES];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, n);

    struct quantity q = {.text = ""};
    char *to = q.text;

    for (int i = 0; i < count; i++) {
        bool starts_group = i > 0 && (count - i) % 3 == 0;
        if (starts_group)
            *to++ = ',';
        *to++ = digits[i];
    }
    return q;
}

const char *plural(uint64_t count)
{
    if (count == 1)
        return "";
    return "s";
}
