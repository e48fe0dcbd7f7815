/* The answer of `rdmatop why` as text. */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

/* For answer_write. The context is the struct diagnosis. */
void why_text_write(FILE *out, const struct snapshot *snapshot, const void *context);
