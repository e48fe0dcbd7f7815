/* The limits at which findings are raised, and the subjects and kinds that the operator has silenced. */
#pragma once

#include "base/user_file.h"
#include "model/finding_rows.h"

enum threshold {
    THRESHOLD_STALL,
    THRESHOLD_WAIT_FLOOR,
    THRESHOLD_FULL,
    THRESHOLD_ERRORS,
    THRESHOLD_FLAPS,
    THRESHOLD_DISCARDS,
    THRESHOLD_MODULE_CELSIUS,
    THRESHOLD_LIMIT_WARNING,
    THRESHOLD_LIMIT_CRITICAL,
    THRESHOLD_GROWTH_WINDOW,
    THRESHOLD_GROWTH_HORIZON,
    THRESHOLD_QP_ERRORS,
    THRESHOLD_RAIL_SHARE,
    THRESHOLD_RAIL_TIME,
    THRESHOLD_HOST_SHARE,
    THRESHOLD_HOST_BUSY,
    THRESHOLD_HOST_COUNT,
    THRESHOLD_HANG_TIME,
    THRESHOLD_STRAGGLER_WAIT,
    THRESHOLD_PAUSE,
    THRESHOLD_RETRANSMITS,
    THRESHOLD_SM_GRACE,
    THRESHOLD_INIT_GRACE,
    THRESHOLD_LOST_LINK,
    THRESHOLD_SETTLE,
    THRESHOLD_HOLD,
    THRESHOLD_COUNT
};

struct threshold_spec {
    const char *name;
    double default_value;
    enum unit unit;
    const char *help;
};
extern const struct threshold_spec threshold_specs[THRESHOLD_COUNT];

/* A NULL pointer means the defaults. The setters allocate one when they first need it. */
struct thresholds;

/* `value` is as people type it: "25%", "0.25", "100", "30s". Fails with `error` for a wrong name or value. */
bool thresholds_set(struct thresholds **thresholds, const char *name, const char *value, char error[ERROR_SIZE]);
/* `pattern` is a glob for a device, node name or GUID, with /PORT after it to mean one link, by either end. */
void thresholds_silence(struct thresholds **thresholds, const char *pattern);
/* `kinds` is a comma-separated list. Fails with `error` if an item is not a kind of finding. */
bool thresholds_ignore(struct thresholds **thresholds, const char *kinds, char error[ERROR_SIZE]);
void thresholds_free(struct thresholds *thresholds);

double thresholds_get(const struct thresholds *thresholds, enum threshold which);
bool thresholds_is_set(const struct thresholds *thresholds, enum threshold which);
bool thresholds_ignores(const struct thresholds *thresholds, enum finding_kind kind);
bool thresholds_silences(const struct thresholds *thresholds, const struct subject *subject);
/* Whether a pattern, as for thresholds_silence, names the subject. */
bool subject_matches(const struct subject *subject, const char *pattern);
