/* Writing HTML in which no value can become markup. */
#pragma once

#include "base/base.h"

#include <stdio.h>

/*
 * As fprintf, but each %s is escaped, and so is safe in text and in a quoted attribute. Markup can come only from the
 * format. It knows %s, %u, %zu, %g and %%; %g has two decimals at most.
 */
PRINTF_LIKE(2) void html(FILE *out, const char *format, ...);
