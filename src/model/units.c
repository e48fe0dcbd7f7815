#include "model/units.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PUT(...) format_into(out, VALUE_TEXT_SIZE, __VA_ARGS__)

/* Three significant digits, so that a column keeps its width. */
static const char *scaled(char *out, double number, double step, const char *gap, const char *unit)
{
    static const char *const decimal[] = { "", "k", "M", "G", "T", "P", "E", "Z" };
    static const char *const binary[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi" };
    size_t power = 0;

    for (; fabs(number) >= 999.5 && power + 1 < ARRAY_LEN(decimal); power++)
        number /= step;
    int decimals = fabs(number) >= 99.95 || (!power && number == rint(number)) ? 0 : fabs(number) >= 9.995 ? 1 : 2;
    return PUT("%.*f%s%s%s", decimals, number, gap, (step == 1000 ? decimal : binary)[power], unit);
}

static const char *count(char *out, double number)
{
    if (fabs(number) >= 1e6)
        return scaled(out, number, 1000, "", "");
    int whole = (int)number;
    return abs(whole) < 1000 ? PUT("%d", whole) : PUT("%d,%03d", whole / 1000, abs(whole) % 1000);
}

static const char *percent(char *out, double ratio, bool estimate)
{
    const char *mark = estimate && ratio > 0 ? "~" : "";
    if (ratio > 0 && ratio < 0.001)
        return "<0.1%";
    return PUT("%s%.*f%%", mark, ratio > 0 && ratio < 0.0995, ratio * 100);
}

static const char *duration(char *out, double seconds)
{
    if (seconds < 0.9995)
        return seconds < 0.00995 && seconds > 0 ? PUT("%.1fms", seconds * 1000) : PUT("%.0fms", seconds * 1000);
    if (seconds < 120)
        return PUT("%.*fs", seconds < 9.95 && fabs(seconds - rint(seconds)) >= 0.05, seconds);
    if (seconds < 2 * 3600)
        return PUT("%.0fmin", seconds / 60);
    return seconds < 2 * 86400 ? PUT("%.0fh", seconds / 3600) : PUT("%.0fd", seconds / 86400);
}

/* Such as "5.3e-10", "2.0e-6" or, for an upper bound, "<8e-12". */
static const char *bit_error_rate(char *out, double rate, bool is_bound)
{
    if (is_bound && rate > 0) {
        double step = pow(10, floor(log10(rate)));
        rate = ceil(rate / step - 1e-4) * step; /* rounded up, so that it stays a bound */
    }
    char *exponent = strchr(PUT("%s%.*e", is_bound ? "<" : "", !is_bound, rate), 'e');
    if (exponent && exponent[2] == '0')
        memmove(exponent + 2, exponent + 3, strlen(exponent + 2));
    return out;
}

static const char *clock_time(char *out, uint64_t wall_ns)
{
    struct tm parts;
    strftime(out, VALUE_TEXT_SIZE, "%b %e %T", localtime_r(&(time_t){ (time_t)(wall_ns / SECOND) }, &parts));
    return out;
}

const char *time_format(char out[VALUE_TEXT_SIZE], uint64_t wall_ns)
{
    struct tm parts;
    size_t used = strftime(out, VALUE_TEXT_SIZE, "%FT%T", gmtime_r(&(time_t){ (time_t)(wall_ns / SECOND) }, &parts));
    format_into(out + used, VALUE_TEXT_SIZE - used, ".%03uZ", (unsigned)(wall_ns % SECOND / MILLISECOND));
    return out;
}

const char *byte_rate_format(char out[VALUE_TEXT_SIZE], double bits_per_s)
{
    return scaled(out, rint(bits_per_s / 8), 1000, " ", "B/s");
}

static const char *number_format(char *out, struct value value, enum unit unit)
{
    double number = value_number(value);

    switch (unit) {
    case UNIT_PLAIN:
        if (value.type == VALUE_REAL)
            return PUT("%g", number);
        out[text_put_decimal(out, value.whole)] = '\0';
        return out;
    case UNIT_GUID:
        return PUT("0x%016" PRIx64, value.whole);
    case UNIT_HEX:
        return PUT("0x%04" PRIx64, value.whole);
    case UNIT_TIME:
        return clock_time(out, value.whole);
    case UNIT_COUNT:
        return count(out, number);
    case UNIT_PER_SECOND:
        return scaled(out, number, 1000, "", "");
    case UNIT_BYTES:
        return scaled(out, number, 1024, " ", "B");
    case UNIT_BIT_RATE:
        return scaled(out, rint(number), 1000, " ", "b/s");
    case UNIT_RATIO:
        return percent(out, number, value.estimate);
    case UNIT_SECONDS:
        return duration(out, number);
    case UNIT_BER:
        return bit_error_rate(out, number, value.estimate);
    case UNIT_FACTOR:
        return number < 9.95 ? PUT("%.1fx", number) : scaled(out, rint(number), 1000, "", "x");
    case UNIT_CELSIUS:
        return PUT("%.0f C", rint(number) + 0.0);
    case UNIT_DBM:
        return PUT("%.1f dBm", rint(number * 10) / 10 + 0.0);
    }
    return "";
}

const char *value_format(char out[VALUE_TEXT_SIZE], struct value value, enum unit unit)
{
    char number[VALUE_TEXT_SIZE];

    if (value.type == VALUE_ABSENT)
        return value.saturated ? "overflow" : value.reset ? "reset" : "-";
    if (value.type == VALUE_TEXT)
        return value.text;
    if (value.type == VALUE_BOOL)
        return value.whole ? "yes" : "no";
    if (value.estimate && unit != UNIT_RATIO && unit != UNIT_BER && value_number(value) > 0)
        return PUT("~%s", number_format(number, value, unit));
    return value.saturated ? PUT("%s+", number_format(number, value, unit)) : number_format(out, value, unit);
}

static double seconds_in(const char *suffix)
{
    static const struct {
        const char *suffix;
        double seconds;
    } spans[] = { { "", 1 }, { "ms", 0.001 }, { "s", 1 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 } };

    for (size_t i = 0; i < ARRAY_LEN(spans); i++)
        if (strcmp(suffix, spans[i].suffix) == 0)
            return spans[i].seconds;
    return NAN;
}

/* Steps over a "k", "Mi" or the like, and returns what it stands for. */
static double take_prefix(const char **suffix)
{
    static const char prefixes[] = "kmgtpe";
    const char *prefix = **suffix ? strchr(prefixes, tolower((unsigned char)**suffix)) : NULL;

    if (!prefix)
        return 1;
    bool binary = (*suffix)[1] == 'i';
    *suffix += 1 + binary;
    return pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

/* NAN if the suffix does not suit the unit. */
static double suffix_scale(const char *suffix, enum unit unit)
{
    if (unit == UNIT_SECONDS)
        return seconds_in(suffix);
    if (unit == UNIT_RATIO)
        return !*suffix ? 1 : strcmp(suffix, "%") == 0 ? 0.01 : NAN;
    if (unit >= UNIT_BER) {
        const char *endings = unit == UNIT_DBM ? "dBm dbm" : unit == UNIT_CELSIUS ? "C c \u00b0C" : "x";
        return !*suffix || (unit != UNIT_BER && words_have(endings, suffix)) ? 1 : NAN;
    }
    double scale = take_prefix(&suffix);
    if (unit == UNIT_BIT_RATE && strcmp(suffix, "B/s") == 0)
        return scale * 8;
    const char *endings = unit == UNIT_BIT_RATE ? "b b/s bps /s" : unit == UNIT_PER_SECOND ? "/s" : "B b";
    return !*suffix || words_have(endings, suffix) ? scale : NAN;
}

struct value value_parse(const char *text, enum unit unit)
{
    uint64_t whole;
    char *suffix;

    if (text_to_number(text, &whole))
        return WHOLE(whole);
    double number = strtod(text, &suffix);
    number *= suffix_scale(suffix + strspn(suffix, " "), unit);
    return suffix != text && isfinite(number) && (number >= 0 || unit != UNIT_SECONDS) ? REAL(number) : ABSENT;
}

int value_compare(struct value a, struct value b)
{
    if (a.type == VALUE_TEXT) {
        int order = a.text == b.text ? 0 : strverscmp(a.text, b.text);
        return COMPARE(order, 0);
    }
    if (a.type == VALUE_REAL || b.type == VALUE_REAL)
        return COMPARE(value_number(a), value_number(b));
    return COMPARE(a.whole, b.whole);
}
