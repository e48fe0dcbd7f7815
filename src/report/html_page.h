/* The parts of the page. Each has a limit, so that the page stays small enough to mail. */
#pragma once

#include "report/html_escape.h"
#include "report/sentences.h"

enum { MOST_PROBLEMS_SHOWN = 150 };

/* Charts that share one axis of time. */
void page_write_timeline(FILE *out, const struct review *review);
void page_write_heatmap(FILE *out, const struct review *review);

/* A line for each of the worst problems. */
void page_write_overview(FILE *out, const struct review *review);
/* Each problem with its evidence, and that of its episodes. */
void page_write_problems(FILE *out, const struct review *review);
/* "Congestion", "Link down": a kind, for those who do not know rdmatop. */
struct words page_title_of(const struct episode_row *episode);
