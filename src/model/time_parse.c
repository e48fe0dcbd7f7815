#include "model/time_parse.h"

#include "model/units.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

/* Reads the time of day and the zone, on the date in `parts`. */
static bool parse_clock(const char *text, struct tm parts, uint64_t *wall_ns)
{
    uint64_t fraction_ns = 0;

    parts.tm_sec = 0;
    parts.tm_isdst = -1;
    const char *rest = strptime(text, "%H:%M", &parts);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &parts);
    if (rest && *rest == '.')
        for (uint64_t digit_ns = SECOND / 10; isdigit((unsigned char)*++rest); digit_ns /= 10)
            fraction_ns += digit_ns * (uint64_t)(*rest - '0');
    bool zoned = rest && *rest;
    if (zoned)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    long offset_s = parts.tm_gmtoff;
    time_t seconds = zoned ? timegm(&parts) - offset_s : mktime(&parts);
    *wall_ns = (uint64_t)seconds * SECOND + fraction_ns;
    return seconds >= 0 && (uint64_t)seconds < INT64_MAX / SECOND;
}

bool time_parse(const char *text, uint64_t *wall_ns)
{
    struct tm parts = { 0 };
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    struct tm real = parts;

    /* strptime takes 30 February, which would become a day in March. */
    timegm(&real);
    if (real.tm_mday != parts.tm_mday)
        return false;
    return rest && (!*rest || strchr("Tt ", *rest)) && parse_clock(*rest ? rest + 1 : "00:00", parts, wall_ns);
}

bool time_parse_within(const char *text, uint64_t first_ns, uint64_t last_ns, uint64_t *wall_ns)
{
    struct tm day;

    if (*text == '+' || *text == '-') {
        struct value seconds = value_parse(text + 1, UNIT_SECONDS);
        uint64_t span_ns = (uint64_t)(CLAMP(value_number(seconds), 0, 1e9) * (double)SECOND);
        *wall_ns = *text == '+' ? first_ns + span_ns : last_ns - MIN(span_ns, last_ns);
        return seconds.type;
    }
    if (time_parse(text, wall_ns))
        return true;
    if (!localtime_r(&(time_t){ (time_t)(last_ns / SECOND) }, &day) || !parse_clock(text, day, wall_ns))
        return false;
    uint64_t day_before_ns;
    day.tm_mday--;
    if (*wall_ns > last_ns && parse_clock(text, day, &day_before_ns) && day_before_ns >= first_ns)
        *wall_ns = day_before_ns;
    return true;
}
