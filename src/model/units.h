/* Formatting and parsing values with their units. */
#pragma once

#include "model/field.h"

enum { VALUE_TEXT_SIZE = 40 };

/*
 * A short form for screens and plain tables: "331 Gb/s", "41,208", "~14%". An absent value is "-", "sat" or "reset".
 * The result is `out` or the value's own text.
 */
const char *value_format(char out[VALUE_TEXT_SIZE], struct value value, enum unit unit);
/* Formats a bit rate in bytes per second. */
const char *byte_rate_format(char out[VALUE_TEXT_SIZE], double bits_per_s);
/* RFC 3339 in UTC, to the millisecond. */
const char *time_format(char out[VALUE_TEXT_SIZE], uint64_t wall_ns);

/*
 * Reads "4096", "0x1f", "10G", "2.5Gb/s", "64KiB", "50%" or "500ms". Absent if it is none of these, or is not in
 * this unit: as a time, "5m" is not five million.
 */
struct value value_parse(const char *text, enum unit unit);
/* Returns -1, 0 or 1; text compares in natural order. Both must be present, and both numbers or both text. */
int value_compare(struct value a, struct value b);
