/* A report for a terminal or a ticket. */
#include "report/phrases.h"

#include <stdlib.h>

enum { MAX_EPISODES_A_PROBLEM = 20, MAX_EVENTS_LISTED = 100, INDENT = 4 };

static void write_episodes(FILE *out, const struct report *report, const struct problem *problem, int indent)
{
    episode_list chosen = problem_worst_episodes(problem, MAX_EPISODES_A_PROBLEM);

    LIST_EACH (each, chosen)
        fprintf(out, "%*s%s to %s, %s: %s\n", indent, "", phrase_time(report, (*each)->start_ns).text,
                phrase_end(report, *each).text, phrase_length(report, *each).text, (*each)->message);
    if (chosen.count < problem->episodes.count)
        fprintf(out, "%*s%s\n", indent, "", phrase_left_out(problem->episodes.count - chosen.count).text);
    free(chosen.items);
}

static void write_problem(FILE *out, const struct report *report, const struct problem *problem)
{
    const struct episode_row *worst = problem->worst;
    int margin = problem->symptom ? INDENT : 0, indent = margin + INDENT;

    fprintf(out, "\n%*s%-*s %s %s: %s\n", margin, "", INDENT - 1, phrase_number(problem).text, phrase_severity(worst),
            phrase_kind(worst), worst->message);
    if (problem->symptom)
        fprintf(out, "%*sProbably a symptom of %u.\n", indent, "", problem->number);
    fprintf(out, "%*s%s. Worst at %s.\n", indent, "", phrase_recurrence(report, problem).text,
            phrase_time(report, worst->worst_ns).text);
    if (*worst->evidence)
        fprintf(out, "%*sEvidence: %s\n", indent, "", worst->evidence);
    if (*worst->advice && !problem->symptom)
        fprintf(out, "%*sNext: %s\n", indent, "", worst->advice);
    if (problem->episodes.count > 1)
        write_episodes(out, report, problem, indent + 2);
}

static void write_note(FILE *out, const char *sentence)
{
    fprintf(out, "Note: %s\n", sentence);
}

void report_write_text(FILE *out, const struct report *report)
{
    struct words blame = phrase_blame(report);

    fprintf(out, "%s, %s, %s%s\n", report->last.host, phrase_period(report).text,
            words_count((double)report->samples, "sample").text, report->last.simulated ? ", SIMULATED" : "");
    fprintf(out, "%s.%s%s\n", phrase_problem_count(report).text, *blame.text ? " " : "", blame.text);
    write_caveats(report, out, write_note);
    LIST_EACH (problem, report->problems)
        write_problem(out, report, problem);
    if (report->events.count)
        fputs("\nEvents\n", out);
    for (size_t i = 0; i < MIN(report->events.count, MAX_EVENTS_LISTED); i++)
        fprintf(out, "%*s%s  %s\n", INDENT, "", phrase_time(report, report->events.items[i].time_ns).text,
                report->events.items[i].message);
    if (report->events.count > MAX_EVENTS_LISTED)
        fprintf(out, "%*sand %zu more\n", INDENT, "", report->events.count - MAX_EVENTS_LISTED);
}
