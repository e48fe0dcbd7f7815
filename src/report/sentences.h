/* The sentences that the text and the page have in common. Times are local. */
#pragma once

#include "analysis/message_parts.h"
#include "report/report_data.h"

#define NOTHING_SEEN "Nothing could be seen: no port was read in any sample"

struct words say_date(uint64_t wall_ns, const char *format);
/* "40 s", "2 min 49 s", "3 h 5 min" */
struct words say_span(uint64_t span_ns);
/* With its date, unless it is on the one day that the whole period is on. */
struct words say_time(const struct review *review, uint64_t wall_ns);
/* "2026-03-01 03:10:00 to 03:15:00 CET (UTC+0100)" */
struct words say_period(const struct review *review);
/* "3 problems in 12 episodes" */
struct words say_tally(const struct review *review);
/* Whether this host is to blame. Empty if nothing is worse than information. */
struct words say_blame(const struct review *review);

/* "3", or "3.1" for its first symptom. */
struct words say_number(const struct problem *problem);
const char *say_kind(const struct episode_row *episode);
const char *say_severity(const struct episode_row *episode);
/* "leaf-08/8", "mlx5_1/1", "pid 4121"; empty if it is about nothing in particular. */
struct words say_place(const struct subject *subject);
/* "5 times, 3 min in all, from 03:10:02 to 03:14:50" */
struct words say_recurrence(const struct review *review, const struct problem *problem);
/* Its end, or why it has none. */
struct words say_end(const struct review *review, const struct episode_row *episode);
/* "40 s", or "40 s or more" */
struct words say_length(const struct review *review, const struct episode_row *episode);
/* For the end of a list of episodes that was cut short. */
struct words say_left_out(size_t count);

/* Calls `say` with a sentence for each thing that the report could not see, or leaves out. */
void say_limits(const struct review *review, FILE *out, void (*say)(FILE *out, const char *sentence));
