/* The list of problems in the HTML report, with their evidence. */
#include "report/html_page.h"

#include "model/finding_titles.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_IN_OVERVIEW = 8, MAX_EPISODES_LISTED = 1200, MAX_UNFOLDED = 6 };

struct words html_title_of(const struct episode_row *episode)
{
    char title[FINDING_TITLE_SIZE];

    return words_of("%s", finding_title(title, episode->kind));
}

static void write_badge(FILE *out, const struct episode_row *episode)
{
    html(out, "<span class=\"badge %s\">%s</span>", phrase_severity(episode), phrase_severity(episode));
}

void html_write_overview(FILE *out, const struct report *report)
{
    if (!report->problems.count)
        return;
    html(out, "<table class=\"overview\"><tr><th><th>Problem<th>At its worst<th class=\"n\">Times"
              "<th class=\"n\">In all\n");
    for (size_t i = 0; i < MIN(report->problems.count, MAX_IN_OVERVIEW); i++) {
        const struct problem *problem = &report->problems.items[i];
        html(out, "<tr><td>");
        write_badge(out, problem->worst);
        html(out, "<td class=\"%s\"><a href=\"#p%s\">%s %s</a>", problem->symptom ? "t symptom" : "t",
             phrase_number(problem).text, phrase_number(problem).text, html_title_of(problem->worst).text);
        html(out, "<td>%s<td class=\"n\">%s<td class=\"n\">%s\n", problem->worst->message,
             words_amount((double)problem->episodes.count, UNIT_COUNT).text,
             problem->is_constant ? "throughout" : phrase_duration(problem->total_ns).text);
    }
    html(out, "</table>\n");
    if (report->problems.count > MAX_IN_OVERVIEW)
        html(out, "<p class=\"dim\"><a href=\"#problems\">%zu more below</a></p>\n",
             report->problems.count - MAX_IN_OVERVIEW);
}

static void write_location(FILE *out, const struct subject *subject)
{
    struct words location = phrase_location(subject);
    char guid[VALUE_TEXT_SIZE];

    if (!*location.text)
        return;
    html(out, "<dt>Where<dd>%s", location.text);
    if (subject->pid && subject->device)
        html(out, " on %s", subject->device);
    if (subject->guid)
        html(out, " (GUID <code>%s</code>)", value_format(guid, WHOLE(subject->guid), UNIT_GUID));
    if (subject->peer_node)
        html(out, ", cabled to %s", subject->peer_node);
    if (subject->peer_node && subject->peer_port)
        html(out, " port %u", subject->peer_port);
}

static void write_episodes(FILE *out, const struct report *report, const struct problem *problem, size_t most)
{
    episode_list chosen = problem_worst_episodes(problem, most);

    html(out, "<details%s><summary>%s</summary><table><tr><th>Start<th>End<th>Lasted<th>Worst at<th>Evidence\n",
         chosen.count <= MAX_UNFOLDED ? " open" : "", words_count((double)problem->episodes.count, "episode").text);
    LIST_EACH (each, chosen)
        html(out, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s<br><small>%s</small>\n",
             phrase_time(report, (*each)->start_ns).text, phrase_end(report, *each).text,
             phrase_length(report, *each).text, phrase_time(report, (*each)->worst_ns).text, (*each)->message,
             (*each)->evidence);
    html(out, "</table>");
    if (chosen.count < problem->episodes.count)
        html(out, "<p class=\"dim\">%s</p>", phrase_left_out(problem->episodes.count - chosen.count).text);
    html(out, "</details>");
    free(chosen.items);
}

static void write_problem(FILE *out, const struct report *report, const struct problem *problem, size_t most_episodes)
{
    const struct episode_row *worst = problem->worst;

    html(out, "<article id=\"p%s\" class=\"%s%s\"><h3>%s %s ", phrase_number(problem).text, phrase_severity(worst),
         problem->symptom ? " symptom" : "", phrase_number(problem).text, html_title_of(worst).text);
    write_badge(out, worst);
    html(out, " <code class=\"dim\">%s</code></h3><p>%s</p><dl>", phrase_kind(worst), worst->message);
    if (problem->symptom)
        html(out,
             "<dt>Why<dd>Probably a symptom of <a href=\"#p%u\">problem %u</a>, judged by where and when both happened",
             problem->number, problem->number);
    write_location(out, &worst->subject);
    html(out, "<dt>When<dd>%s. Worst at %s.", phrase_recurrence(report, problem).text,
         phrase_time(report, worst->worst_ns).text);
    if (*worst->evidence)
        html(out, "<dt>Evidence<dd>%s", worst->evidence);
    if (*worst->advice && !problem->symptom)
        html(out, "<dt>Next step<dd>%s", worst->advice);
    html(out, "</dl>");
    if (problem->episodes.count > 1)
        write_episodes(out, report, problem, most_episodes);
    html(out, "</article>\n");
}

/* The most that each problem may list, so that all together keep to the limit. */
static size_t share_of_episodes(const struct problem *problems, size_t count)
{
    size_t share = MAX_EPISODES_LISTED;

    for (;; share--) {
        size_t listed = 0;
        for (size_t i = 0; i < count; i++)
            listed += MIN(problems[i].episodes.count, share);
        if (listed <= MAX_EPISODES_LISTED)
            return share;
    }
}

void html_write_problems(FILE *out, const struct report *report)
{
    size_t count = MIN(report->problems.count, MAX_PROBLEMS_SHOWN), left_out = 0;
    size_t share = share_of_episodes(report->problems.items, count);

    if (!count)
        return;
    html(out, "<h2 id=\"problems\">Problems and their evidence</h2>\n");
    for (size_t i = 0; i < report->problems.count; i++) {
        if (i < count)
            write_problem(out, report, &report->problems.items[i], share);
        else
            left_out += report->problems.items[i].episodes.count;
    }
    if (left_out)
        html(out, "<p class=\"dim\">%s</p>\n", phrase_left_out(left_out).text);
}
