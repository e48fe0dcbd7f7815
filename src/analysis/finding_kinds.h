/* What is fixed for each kind of finding: how it is debounced, and the advice that it gives unless a rule has better.
 */
#pragma once

#include "model/finding_rows.h"

enum debounce {
    AT_ONCE, /* it follows a state that is steady in itself */
    HOLD,    /* it follows a rate, so it stays for THRESHOLD_HOLD after the rate drops */
    SETTLE,  /* it shows only after THRESHOLD_SETTLE, since a fabric that is half swept looks wrong */
};

extern const struct finding_kind_spec {
    enum debounce debounce;
    const char *advice;
} finding_kinds[FINDING_KIND_END];
