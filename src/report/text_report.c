/* A report for a terminal or a ticket. */
#include "report/sentences.h"

#include <stdlib.h>

enum { MOST_EPISODES_A_PROBLEM = 20, MOST_EVENTS_LISTED = 100, INDENT = 4 };

static void write_episodes(FILE *out, const struct review *review, const struct problem *problem, int indent)
{
    episode_list chosen = problem_choose(problem, MOST_EPISODES_A_PROBLEM);

    LIST_EACH (each, chosen)
        fprintf(out, "%*s%s to %s, %s: %s\n", indent, "", say_time(review, (*each)->start_ns).text,
                say_end(review, *each).text, say_length(review, *each).text, (*each)->message);
    if (chosen.count < problem->episodes.count)
        fprintf(out, "%*s%s\n", indent, "", say_left_out(problem->episodes.count - chosen.count).text);
    free(chosen.items);
}

static void write_problem(FILE *out, const struct review *review, const struct problem *problem)
{
    const struct episode_row *worst = problem->worst;
    int margin = problem->symptom ? INDENT : 0, indent = margin + INDENT;

    fprintf(out, "\n%*s%-*s %s %s: %s\n", margin, "", INDENT - 1, say_number(problem).text, say_severity(worst),
            say_kind(worst), worst->message);
    if (problem->symptom)
        fprintf(out, "%*sProbably a symptom of %u.\n", indent, "", problem->number);
    fprintf(out, "%*s%s. Worst at %s.\n", indent, "", say_recurrence(review, problem).text,
            say_time(review, worst->worst_ns).text);
    if (*worst->evidence)
        fprintf(out, "%*sEvidence: %s\n", indent, "", worst->evidence);
    if (*worst->advice && !problem->symptom)
        fprintf(out, "%*sNext: %s\n", indent, "", worst->advice);
    if (problem->episodes.count > 1)
        write_episodes(out, review, problem, indent + 2);
}

static void write_note(FILE *out, const char *sentence)
{
    fprintf(out, "Note: %s\n", sentence);
}

void review_write_text(FILE *out, const struct review *review)
{
    struct words blame = say_blame(review);

    fprintf(out, "%s, %s, %s%s\n", review->last.host, say_period(review).text,
            words_count((double)review->samples, "sample").text, review->last.simulated ? ", SIMULATED" : "");
    fprintf(out, "%s.%s%s\n", say_tally(review).text, *blame.text ? " " : "", blame.text);
    say_limits(review, out, write_note);
    LIST_EACH (problem, review->problems)
        write_problem(out, review, problem);
    if (review->events.count)
        fputs("\nEvents\n", out);
    for (size_t i = 0; i < MIN(review->events.count, MOST_EVENTS_LISTED); i++)
        fprintf(out, "%*s%s  %s\n", INDENT, "", say_time(review, review->events.items[i].time_ns).text,
                review->events.items[i].message);
    if (review->events.count > MOST_EVENTS_LISTED)
        fprintf(out, "%*sand %zu more\n", INDENT, "", review->events.count - MOST_EVENTS_LISTED);
}
