/* Reads one line of a log. */
#pragma once

#include "model/diagnosis_rows.h"

enum line_kind {
    LINE_OTHER,
    LINE_ERROR,
    LINE_DETAILS /* of an earlier error from the same library */
};

/* The line must be printable ASCII, with single spaces. */
enum line_kind log_line_read(const char *line, struct log_error_row *error);
/* Fills in what the error lacks. */
void log_error_complete(struct log_error_row *error, const struct log_error_row *details);
