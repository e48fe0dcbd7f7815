/* The sections of the HTML report. Each has a limit, so that the page stays small enough to mail. */
#pragma once

#include "report/html_escape.h"
#include "report/phrases.h"

enum { MAX_PROBLEMS_SHOWN = 150 };

/* Charts that share one axis of time. */
void html_write_timeline(FILE *out, const struct report *report);
void html_write_heatmap(FILE *out, const struct report *report);

/* A line for each of the worst problems. */
void html_write_overview(FILE *out, const struct report *report);
/* Each problem with its evidence, and that of its episodes. */
void html_write_problems(FILE *out, const struct report *report);
/* The kind of finding in plain words, such as "Congestion" or "Link down". */
struct words html_title_of(const struct episode_row *episode);
