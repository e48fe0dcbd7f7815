/* What completion statuses, vendors' syndromes and error numbers mean. */
#pragma once

#include "model/diagnosis_rows.h"

enum { STATUS_FLUSHED = 5, STATUS_INVALID_REQUEST = 9, STATUS_RETRY_EXCEEDED = 12, NO_STATUS = -1 };

/* The completion status that a text names in words or by its constant, or NO_STATUS. */
int status_named_in(const char *text);
/* The status that belongs to the syndrome in an mlx5 completion, or NO_STATUS. */
int status_of_syndrome(uint64_t syndrome);
/* The error number whose usual English text this holds, or 0. */
unsigned error_number_named_in(const char *text);

/* Sets the row's class, name and meaning from its codes. An event or EFA error must be in `name` already. */
void error_explain(struct log_error_row *error);
/* What to do about a suspect that the code alone points to. */
const char *error_advice(const struct log_error_row *error);
