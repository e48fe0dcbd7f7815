#include "analysis/message_parts.h"

#include "model/units.h"

#include <string.h>

struct words words_of(const char *format, ...)
{
    struct words words;
    va_list values;

    va_start(values, format);
    vformat_into(words.text, sizeof(words.text), format, values);
    va_end(values);
    return words;
}

struct words words_amount(double number, enum unit unit)
{
    char text[VALUE_TEXT_SIZE];
    return words_of("%s", value_format(text, REAL(number), unit));
}

struct words words_time(uint64_t wall_ns)
{
    char text[VALUE_TEXT_SIZE];
    return words_of("%s", value_format(text, WHOLE(wall_ns), UNIT_TIME));
}

struct words words_span(uint64_t span_ns)
{
    struct words span = words_amount(to_seconds(span_ns), UNIT_SECONDS);
    int digits = (int)strspn(span.text, "0123456789.");

    return words_of("%.*s %s", digits, span.text, span.text + digits);
}

struct words words_count(double count, const char *noun)
{
    return words_of("%s %s%s", words_amount(count, UNIT_COUNT).text, noun, count == 1 ? "" : "s");
}

struct words words_link_mode(unsigned lanes, enum speed speed, uint64_t rate_bps)
{
    if (!rate_bps || rate_bps != speed_rate_bps(lanes, speed))
        return words_amount((double)rate_bps, UNIT_BIT_RATE);
    return words_of("%uX %s", lanes, speed_names[speed]);
}

struct words process_words(const struct process_row *process)
{
    if (process->pid)
        return words_of("%s (pid %u)", process->comm ? process->comm : "a process", process->pid);
    return process->comm ? words_of("the kernel's %s", process->comm) : words_of("a process out of view");
}

void words_append(char *out, size_t size, const char *separator, const char *format, ...)
{
    size_t used = strlen(out);
    va_list values;

    if (used)
        used += strlen(format_into(out + used, size - used, "%s", separator));
    va_start(values, format);
    vformat_into(out + used, size - used, format, values);
    va_end(values);
}
