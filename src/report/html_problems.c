#include "report/html_page.h"

#include "model/finding_titles.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IN_OVERVIEW = 8, MOST_EPISODES_LISTED = 1200, MOST_UNFOLDED = 6 };

struct words page_title_of(const struct episode_row *episode)
{
    char title[FINDING_TITLE_SIZE];

    return words_of("%s", finding_title(title, episode->kind));
}

static void write_badge(FILE *out, const struct episode_row *episode)
{
    html(out, "<span class=\"badge %s\">%s</span>", say_severity(episode), say_severity(episode));
}

void page_write_overview(FILE *out, const struct review *review)
{
    if (!review->problems.count)
        return;
    html(out, "<table class=\"overview\"><tr><th><th>Problem<th>At its worst<th class=\"n\">Times"
              "<th class=\"n\">In all\n");
    for (size_t i = 0; i < MIN(review->problems.count, MOST_IN_OVERVIEW); i++) {
        const struct problem *problem = &review->problems.items[i];
        html(out, "<tr><td>");
        write_badge(out, problem->worst);
        html(out, "<td class=\"%s\"><a href=\"#p%s\">%s %s</a>", problem->symptom ? "t symptom" : "t",
             say_number(problem).text, say_number(problem).text, page_title_of(problem->worst).text);
        html(out, "<td>%s<td class=\"n\">%s<td class=\"n\">%s\n", problem->worst->message,
             words_amount((double)problem->episodes.count, UNIT_COUNT).text,
             problem->is_constant ? "throughout" : say_span(problem->total_ns).text);
    }
    html(out, "</table>\n");
    if (review->problems.count > MOST_IN_OVERVIEW)
        html(out, "<p class=\"dim\"><a href=\"#problems\">%zu more below</a></p>\n",
             review->problems.count - MOST_IN_OVERVIEW);
}

static void write_place(FILE *out, const struct subject *subject)
{
    struct words place = say_place(subject);
    char guid[VALUE_TEXT_SIZE];

    if (!*place.text)
        return;
    html(out, "<dt>Where<dd>%s", place.text);
    if (subject->pid && subject->device)
        html(out, " on %s", subject->device);
    if (subject->guid)
        html(out, " (GUID <code>%s</code>)", value_format(guid, WHOLE(subject->guid), UNIT_GUID));
    if (subject->peer_node)
        html(out, ", cabled to %s", subject->peer_node);
    if (subject->peer_node && subject->peer_port)
        html(out, " port %u", subject->peer_port);
}

static void write_episodes(FILE *out, const struct review *review, const struct problem *problem, size_t most)
{
    episode_list chosen = problem_choose(problem, most);

    html(out, "<details%s><summary>%s</summary><table><tr><th>Start<th>End<th>Lasted<th>Worst at<th>Evidence\n",
         chosen.count <= MOST_UNFOLDED ? " open" : "", words_count((double)problem->episodes.count, "episode").text);
    LIST_EACH (each, chosen)
        html(out, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s<br><small>%s</small>\n", say_time(review, (*each)->start_ns).text,
             say_end(review, *each).text, say_length(review, *each).text, say_time(review, (*each)->worst_ns).text,
             (*each)->message, (*each)->evidence);
    html(out, "</table>");
    if (chosen.count < problem->episodes.count)
        html(out, "<p class=\"dim\">%s</p>", say_left_out(problem->episodes.count - chosen.count).text);
    html(out, "</details>");
    free(chosen.items);
}

static void write_problem(FILE *out, const struct review *review, const struct problem *problem, size_t most_episodes)
{
    const struct episode_row *worst = problem->worst;

    html(out, "<article id=\"p%s\" class=\"%s%s\"><h3>%s %s ", say_number(problem).text, say_severity(worst),
         problem->symptom ? " symptom" : "", say_number(problem).text, page_title_of(worst).text);
    write_badge(out, worst);
    html(out, " <code class=\"dim\">%s</code></h3><p>%s</p><dl>", say_kind(worst), worst->message);
    if (problem->symptom)
        html(out, "<dt>Why<dd>Probably a symptom of <a href=\"#p%u\">problem %u</a>, judged by place and time",
             problem->number, problem->number);
    write_place(out, &worst->subject);
    html(out, "<dt>When<dd>%s. Worst at %s.", say_recurrence(review, problem).text,
         say_time(review, worst->worst_ns).text);
    if (*worst->evidence)
        html(out, "<dt>Evidence<dd>%s", worst->evidence);
    if (*worst->advice && !problem->symptom)
        html(out, "<dt>Next step<dd>%s", worst->advice);
    html(out, "</dl>");
    if (problem->episodes.count > 1)
        write_episodes(out, review, problem, most_episodes);
    html(out, "</article>\n");
}

/* The most that each problem may list, so that all together keep to the limit. */
static size_t share_of_episodes(const struct problem *problems, size_t count)
{
    size_t share = MOST_EPISODES_LISTED;

    for (;; share--) {
        size_t listed = 0;
        for (size_t i = 0; i < count; i++)
            listed += MIN(problems[i].episodes.count, share);
        if (listed <= MOST_EPISODES_LISTED)
            return share;
    }
}

void page_write_problems(FILE *out, const struct review *review)
{
    size_t count = MIN(review->problems.count, MOST_PROBLEMS_SHOWN), left_out = 0;
    size_t share = share_of_episodes(review->problems.items, count);

    if (!count)
        return;
    html(out, "<h2 id=\"problems\">Problems and their evidence</h2>\n");
    for (size_t i = 0; i < review->problems.count; i++) {
        if (i < count)
            write_problem(out, review, &review->problems.items[i], share);
        else
            left_out += review->problems.items[i].episodes.count;
    }
    if (left_out)
        html(out, "<p class=\"dim\">%s</p>\n", say_left_out(left_out).text);
}
