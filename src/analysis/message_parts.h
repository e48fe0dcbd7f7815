/* Pieces of sentences. Each is returned by value, so `.text` lasts to the end of the statement that uses it. */
#pragma once

#include "model/object_rows.h"

struct words {
    char text[200];
};

PRINTF_LIKE(1) struct words words_of(const char *format, ...);
/* "331 Gb/s", "41,208", "14%" */
struct words words_amount(double number, enum unit unit);
struct words words_time(uint64_t wall_ns);
/* "20 s", "35 min" */
struct words words_span(uint64_t span_ns);
/* "1 port", "37 ports" */
struct words words_count(double count, const char *noun);
/* "4X HDR"; for Ethernet and unknown speeds, the rate. */
struct words words_link_mode(unsigned lanes, enum speed speed, uint64_t rate_bps);
/* "python (pid 4121)" */
struct words process_words(const struct process_row *process);

/* Appends to the text in `out`, with `separator` in between unless that text is empty. */
PRINTF_LIKE(4) void words_append(char *out, size_t size, const char *separator, const char *format, ...);
#define ADD_CLAUSE(array, ...) words_append(array, sizeof(array), "; ", __VA_ARGS__)
#define ADD_ITEM(array, ...) words_append(array, sizeof(array), ", ", __VA_ARGS__)
