#include "report/phrases.h"

#include <string.h>
#include <time.h>

struct words phrase_date(uint64_t wall_ns, const char *format)
{
    struct words words = { "" };
    struct tm parts;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    strftime(words.text, sizeof(words.text), format, localtime_r(&(time_t){ (time_t)(wall_ns / SECOND) }, &parts));
#pragma GCC diagnostic pop
    return words;
}

struct words phrase_duration(uint64_t span_ns)
{
    static const char *const units[] = { "s", "min", "h", "d" };
    static const uint64_t sizes_s[] = { 1, 60, 3600, 86400 };
    uint64_t seconds = (span_ns + SECOND / 2) / SECOND;
    size_t unit = ARRAY_LEN(units) - 1;

    if (seconds < 60)
        return words_span(span_ns < 2 * SECOND ? span_ns : seconds * SECOND);
    while (seconds < sizes_s[unit])
        unit--;
    uintmax_t whole = seconds / sizes_s[unit], rest = seconds % sizes_s[unit] / sizes_s[unit - 1];
    return rest ? words_of("%ju %s %ju %s", whole, units[unit], rest, units[unit - 1])
                : words_of("%ju %s", whole, units[unit]);
}

static bool on_one_day(uint64_t a_ns, uint64_t b_ns)
{
    return strcmp(phrase_date(a_ns, "%F").text, phrase_date(b_ns, "%F").text) == 0;
}

struct words phrase_time(const struct report *report, uint64_t wall_ns)
{
    bool is_plain = on_one_day(report->first_ns, report->last_ns) && on_one_day(report->first_ns, wall_ns);
    return phrase_date(wall_ns, is_plain ? "%T" : "%b %-d %T");
}

struct words phrase_period(const struct report *report)
{
    return words_of(
        "%s to %s %s", phrase_date(report->first_ns, "%F %T").text,
        phrase_date(report->last_ns, on_one_day(report->first_ns, report->last_ns) ? "%T" : "%F %T").text,
        phrase_date(report->last_ns, strcmp(phrase_date(report->last_ns, "%Z").text, "UTC") == 0 ? "UTC" : "%Z (UTC%z)")
            .text);
}

struct words phrase_problem_count(const struct report *report)
{
    size_t counts[SEVERITY_END] = { 0 }, causes = 0;
    struct words severities = { "" };

    LIST_EACH (problem, report->problems) {
        counts[problem->rank.severity] += !problem->symptom;
        causes += !problem->symptom;
    }
    if (!causes && report_saw_no_port(report))
        return words_of(NOTHING_SEEN);
    if (!causes && report->samples_without_ports)
        return words_of("Nothing wrong was found, but no port could be read in %s of %s",
                        words_amount((double)report->samples_without_ports, UNIT_COUNT).text,
                        words_count((double)report->samples, "sample").text);
    if (!causes)
        return words_of("Nothing wrong was found");
    if (counts[SEVERITY_CRITICAL])
        ADD_ITEM(severities.text, "%zu critical", counts[SEVERITY_CRITICAL]);
    if (counts[SEVERITY_WARNING])
        ADD_ITEM(severities.text, "%s", words_count((double)counts[SEVERITY_WARNING], "warning").text);
    if (counts[SEVERITY_INFO])
        ADD_ITEM(severities.text, "%zu for information", counts[SEVERITY_INFO]);
    return words_of("%s (%s) in %s", words_count((double)causes, "problem").text, severities.text,
                    words_count((double)report->table->count, "episode").text);
}

static bool blames_host(const struct problem *problem)
{
    LIST_EACH (episode, problem->episodes)
        if ((*episode)->own_fault && (*episode)->severity > SEVERITY_INFO)
            return true;
    return false;
}

struct words phrase_blame(const struct report *report)
{
    enum { MAX_NAMED = 8 };
    struct words numbers = { "" };
    size_t count = 0;

    LIST_EACH (problem, report->problems)
        if (blames_host(problem) && count++ < MAX_NAMED)
            ADD_ITEM(numbers.text, "%s", phrase_number(problem).text);
    if (count)
        return words_of("This host's own hardware or set-up is at fault in problem%s %s%s.", count > 1 ? "s" : "",
                        numbers.text, count > MAX_NAMED ? " and more" : "");
    bool has_alarm = report->problems.count && report->problems.items[0].rank.severity > SEVERITY_INFO;
    if (report_saw_no_port(report))
        return words_of("%s", report->problems.count ? "No port could be read, so more may be wrong." : "");
    return words_of("%s", has_alarm ? "Nothing points to this host's own hardware or set-up." : "");
}

struct words phrase_number(const struct problem *problem)
{
    return problem->symptom ? words_of("%u.%u", problem->number, problem->symptom) : words_of("%u", problem->number);
}

/* A newer recorder may have written a kind that this version lacks. */
const char *phrase_kind(const struct episode_row *episode)
{
    return finding_kind_names[episode->kind] ? finding_kind_names[episode->kind] : "unknown";
}

const char *phrase_severity(const struct episode_row *episode)
{
    return severity_names[MAX(episode->severity, SEVERITY_INFO)];
}

struct words phrase_location(const struct subject *subject)
{
    const char *name = subject->device ? subject->device : subject->node ? subject->node : subject->subnet;

    if (subject->pid)
        return words_of("pid %u", subject->pid);
    return name && subject->port ? words_of("%s/%u", name, subject->port) : words_of("%s", name ? name : "");
}

struct words phrase_end(const struct report *report, const struct episode_row *episode)
{
    if (!episode->end_ns)
        return words_of("the last sample");
    return words_of("%s%s", phrase_time(report, episode->end_ns).text,
                    episode->interrupted ? " (samples break off)" : "");
}

struct words phrase_length(const struct report *report, const struct episode_row *episode)
{
    uint64_t end_ns = episode->end_ns ? episode->end_ns : report->last_ns;

    if (end_ns == episode->start_ns)
        return words_of("one sample");
    return words_of("%s%s", phrase_duration(end_ns - episode->start_ns).text,
                    episode->end_ns && !episode->interrupted ? "" : " or more");
}

struct words phrase_recurrence(const struct report *report, const struct problem *problem)
{
    const struct episode_row *first = problem->episodes.items[0];
    const struct episode_row *last = problem->episodes.items[problem->episodes.count - 1];
    struct words start = phrase_time(report, first->start_ns), end = phrase_end(report, last);

    if (problem->is_constant)
        return words_of("The whole time; first seen at %s", start.text);
    if (first == last)
        return words_of("Once, for %s, from %s to %s", phrase_length(report, first).text, start.text, end.text);
    return words_of("%s, %s in all, between %s and %s", words_count((double)problem->episodes.count, "time").text,
                    phrase_duration(problem->total_ns).text, start.text, end.text);
}

struct words phrase_left_out(size_t count)
{
    return words_of("Not listed: %s. A shorter period, or --json, has them all.",
                    words_count((double)count, "milder episode").text);
}

/* Sources that failed in the same way share one sentence. Returns false for all but the first of them. */
static bool describe_failed_source(const struct report *report, const struct failed_source *failure, char *out,
                                   size_t size)
{
    struct words names = { "" };
    size_t count = 0;

    LIST_EACH (other, report->failed_sources) {
        if (other->samples != failure->samples || strcmp(other->reason, failure->reason) != 0)
            continue;
        if (other < failure)
            return false;
        ADD_ITEM(names.text, "'%s'", other->source);
        count++;
    }
    return format_into(out, size, "The source%s %s %s not fully read in %s of %s: %s", count > 1 ? "s" : "", names.text,
                       count > 1 ? "were" : "was", words_amount((double)failure->samples, UNIT_COUNT).text,
                       words_count((double)report->samples, "sample").text, failure->reason);
}

void write_caveats(const struct report *report, FILE *out, void (*write_note)(FILE *out, const char *sentence))
{
    char sentence[1024];

    if (report->warning)
        write_note(out, report->warning);
    if (report->gaps)
        write_note(out,
                   FORMAT(sentence, "The samples break off, or the clock goes back, %s. They cover %s in all.",
                          words_count((double)report->gaps, "time").text, phrase_duration(report->covered_ns).text));
    if (!report->history.has_fabric && !report_saw_no_port(report))
        write_note(out,
                   FORMAT(sentence, "Only this host was watched, so a cause in the fabric cannot be named.%s",
                          snapshot_has_subnet(&report->last) ? " Recording with --fabric adds the whole subnet." : ""));
    LIST_EACH (failure, report->failed_sources)
        if (describe_failed_source(report, failure, sentence, sizeof(sentence)))
            write_note(out, sentence);
    if (report->episodes.left_out)
        write_note(out,
                   FORMAT(sentence, "There were too many episodes: the oldest %s of the least severe are left out.",
                          words_amount((double)report->episodes.left_out, UNIT_COUNT).text));
    if (report->has_more_events)
        write_note(out, FORMAT(sentence, "There were too many events: those after the first %s are left out.",
                               words_amount((double)report->events.count, UNIT_COUNT).text));
}
