#include "report/sentences.h"

#include <string.h>
#include <time.h>

struct words say_date(uint64_t wall_ns, const char *format)
{
    struct words words = { "" };
    struct tm parts;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    strftime(words.text, sizeof(words.text), format, localtime_r(&(time_t){ (time_t)(wall_ns / SECOND) }, &parts));
#pragma GCC diagnostic pop
    return words;
}

struct words say_span(uint64_t span_ns)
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
    return strcmp(say_date(a_ns, "%F").text, say_date(b_ns, "%F").text) == 0;
}

struct words say_time(const struct review *review, uint64_t wall_ns)
{
    bool is_plain = on_one_day(review->first_ns, review->last_ns) && on_one_day(review->first_ns, wall_ns);
    return say_date(wall_ns, is_plain ? "%T" : "%b %-d %T");
}

struct words say_period(const struct review *review)
{
    return words_of(
        "%s to %s %s", say_date(review->first_ns, "%F %T").text,
        say_date(review->last_ns, on_one_day(review->first_ns, review->last_ns) ? "%T" : "%F %T").text,
        say_date(review->last_ns, strcmp(say_date(review->last_ns, "%Z").text, "UTC") == 0 ? "UTC" : "%Z (UTC%z)")
            .text);
}

struct words say_tally(const struct review *review)
{
    size_t counts[SEVERITY_END] = { 0 }, causes = 0;
    struct words severities = { "" };

    LIST_EACH (problem, review->problems) {
        counts[problem->rank.severity] += !problem->symptom;
        causes += !problem->symptom;
    }
    if (!causes && review_is_blind(review))
        return words_of(NOTHING_SEEN);
    if (!causes && review->blind_samples)
        return words_of("Nothing wrong was found, but no port could be read in %s of %s",
                        words_amount((double)review->blind_samples, UNIT_COUNT).text,
                        words_count((double)review->samples, "sample").text);
    if (!causes)
        return words_of("Nothing wrong was found");
    if (counts[SEVERITY_CRITICAL])
        ADD_ITEM(severities.text, "%zu critical", counts[SEVERITY_CRITICAL]);
    if (counts[SEVERITY_WARNING])
        ADD_ITEM(severities.text, "%s", words_count((double)counts[SEVERITY_WARNING], "warning").text);
    if (counts[SEVERITY_INFO])
        ADD_ITEM(severities.text, "%zu for information", counts[SEVERITY_INFO]);
    return words_of("%s (%s) in %s", words_count((double)causes, "problem").text, severities.text,
                    words_count((double)review->table->count, "episode").text);
}

static bool blames_host(const struct problem *problem)
{
    LIST_EACH (episode, problem->episodes)
        if ((*episode)->own_fault && (*episode)->severity > SEVERITY_INFO)
            return true;
    return false;
}

struct words say_blame(const struct review *review)
{
    enum { MOST_NAMED = 8 };
    struct words numbers = { "" };
    size_t count = 0;

    LIST_EACH (problem, review->problems)
        if (blames_host(problem) && count++ < MOST_NAMED)
            ADD_ITEM(numbers.text, "%s", say_number(problem).text);
    if (count)
        return words_of("This host's own hardware or set-up is at fault in problem%s %s%s.", count > 1 ? "s" : "",
                        numbers.text, count > MOST_NAMED ? " and more" : "");
    bool has_alarm = review->problems.count && review->problems.items[0].rank.severity > SEVERITY_INFO;
    if (review_is_blind(review))
        return words_of("%s", review->problems.count ? "No port could be read, so more may be wrong." : "");
    return words_of("%s", has_alarm ? "Nothing points to this host's own hardware or set-up." : "");
}

struct words say_number(const struct problem *problem)
{
    return problem->symptom ? words_of("%u.%u", problem->number, problem->symptom) : words_of("%u", problem->number);
}

/* A newer recorder may have written a kind that this version lacks. */
const char *say_kind(const struct episode_row *episode)
{
    return finding_kind_names[episode->kind] ? finding_kind_names[episode->kind] : "unknown";
}

const char *say_severity(const struct episode_row *episode)
{
    return severity_names[MAX(episode->severity, SEVERITY_INFO)];
}

struct words say_place(const struct subject *subject)
{
    const char *name = subject->device ? subject->device : subject->node ? subject->node : subject->subnet;

    if (subject->pid)
        return words_of("pid %u", subject->pid);
    return name && subject->port ? words_of("%s/%u", name, subject->port) : words_of("%s", name ? name : "");
}

struct words say_end(const struct review *review, const struct episode_row *episode)
{
    if (!episode->end_ns)
        return words_of("the last sample");
    return words_of("%s%s", say_time(review, episode->end_ns).text, episode->interrupted ? " (samples break off)" : "");
}

struct words say_length(const struct review *review, const struct episode_row *episode)
{
    uint64_t end_ns = episode->end_ns ? episode->end_ns : review->last_ns;

    return words_of("%s%s", say_span(end_ns - episode->start_ns).text,
                    episode->end_ns && !episode->interrupted ? "" : " or more");
}

struct words say_recurrence(const struct review *review, const struct problem *problem)
{
    const struct episode_row *first = problem->episodes.items[0];
    const struct episode_row *last = problem->episodes.items[problem->episodes.count - 1];
    struct words start = say_time(review, first->start_ns), end = say_end(review, last);

    if (problem->is_constant)
        return words_of("The whole time; first seen at %s", start.text);
    if (first == last)
        return words_of("Once, for %s, from %s to %s", say_length(review, first).text, start.text, end.text);
    return words_of("%s, %s in all, between %s and %s", words_count((double)problem->episodes.count, "time").text,
                    say_span(problem->total_ns).text, start.text, end.text);
}

struct words say_left_out(size_t count)
{
    return words_of("Not listed: %s. A shorter period, or --json, has them all.",
                    words_count((double)count, "milder episode").text);
}

/* Sources that failed alike share a sentence. False if an earlier one has had it. */
static bool describe_blind_spot(const struct review *review, const struct blind_spot *spot, char *out, size_t size)
{
    struct words names = { "" };
    size_t count = 0;

    LIST_EACH (other, review->blind_spots) {
        if (other->samples != spot->samples || strcmp(other->reason, spot->reason) != 0)
            continue;
        if (other < spot)
            return false;
        ADD_ITEM(names.text, "'%s'", other->source);
        count++;
    }
    return format_into(out, size, "The source%s %s %s not fully read in %s of %s: %s", count > 1 ? "s" : "", names.text,
                       count > 1 ? "were" : "was", words_amount((double)spot->samples, UNIT_COUNT).text,
                       words_count((double)review->samples, "sample").text, spot->reason);
}

void say_limits(const struct review *review, FILE *out, void (*say)(FILE *out, const char *sentence))
{
    char sentence[1024];

    if (review->warning)
        say(out, review->warning);
    if (review->breaks)
        say(out, FORMAT(sentence, "The samples break off, or the clock goes back, %s. They cover %s in all.",
                        words_count((double)review->breaks, "time").text, say_span(review->covered_ns).text));
    if (!review->history.has_fabric && !review_is_blind(review))
        say(out, FORMAT(sentence, "Only this host was watched, so a cause in the fabric cannot be named.%s",
                        snapshot_has_subnet(&review->last) ? " Recording with --fabric adds the whole subnet." : ""));
    LIST_EACH (spot, review->blind_spots)
        if (describe_blind_spot(review, spot, sentence, sizeof(sentence)))
            say(out, sentence);
    if (review->episodes.left_out)
        say(out, FORMAT(sentence, "There were too many episodes: the oldest %s of the least severe are left out.",
                        words_amount((double)review->episodes.left_out, UNIT_COUNT).text));
    if (review->has_more_events)
        say(out, FORMAT(sentence, "There were too many events: those after the first %s are left out.",
                        words_amount((double)review->events.count, UNIT_COUNT).text));
}
