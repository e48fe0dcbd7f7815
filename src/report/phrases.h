/* The phrases that the text report and the HTML report share. Times are local. */
#pragma once

#include "analysis/message_parts.h"
#include "report/report_data.h"

#define NOTHING_SEEN "Nothing could be seen: no port was read in any sample"

struct words phrase_date(uint64_t wall_ns, const char *format);
/* "40 s", "2 min 49 s", "3 h 5 min" */
struct words phrase_duration(uint64_t span_ns);
/* Includes the date, unless the whole period lies within that day. */
struct words phrase_time(const struct report *report, uint64_t wall_ns);
/* "2026-03-01 03:10:00 to 03:15:00 CET (UTC+0100)" */
struct words phrase_period(const struct report *report);
/* "3 problems in 12 episodes" */
struct words phrase_problem_count(const struct report *report);
/* Whether this host is to blame. Empty if nothing is worse than information. */
struct words phrase_blame(const struct report *report);

/* "3", or "3.1" for its first symptom. */
struct words phrase_number(const struct problem *problem);
const char *phrase_kind(const struct episode_row *episode);
const char *phrase_severity(const struct episode_row *episode);
/* "leaf-08/8", "mlx5_1/1", "pid 4121"; empty if it is about nothing in particular. */
struct words phrase_location(const struct subject *subject);
/* "5 times, 3 min in all, from 03:10:02 to 03:14:50" */
struct words phrase_recurrence(const struct report *report, const struct problem *problem);
/* Its end, or why it has none. */
struct words phrase_end(const struct report *report, const struct episode_row *episode);
/* "40 s", or "40 s or more" */
struct words phrase_length(const struct report *report, const struct episode_row *episode);
/* For the end of a list of episodes that was cut short. */
struct words phrase_left_out(size_t count);

/* Calls `write_note` with a sentence for each thing that the report could not see, or leaves out. */
void write_caveats(const struct report *report, FILE *out, void (*write_note)(FILE *out, const char *sentence));
