#include "analysis/thresholds.h"

#include "base/glob.h"
#include "base/text.h"
#include "model/typo_suggestions.h"
#include "model/units.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct threshold_spec threshold_specs[] = {
    [THRESHOLD_STALL] = { "stall", 0.1, UNIT_RATIO, "Wait, as a share of time, at which a port counts as congested" },
    [THRESHOLD_WAIT_FLOOR] = { "wait_floor", 1000, UNIT_PER_SECOND,
                               "PortXmitWait ticks a second that are ignored, if the tick length is unknown" },
    [THRESHOLD_FULL] = { "full", 0.95, UNIT_RATIO, "Load at which a link counts as full" },
    [THRESHOLD_ERRORS] = { "errors_per_hour", 120, UNIT_COUNT, "CRC, symbol and other errors that a port receives" },
    [THRESHOLD_FLAPS] = { "flaps_per_hour", 2, UNIT_COUNT, "Times that a link flaps (goes down)" },
    [THRESHOLD_DISCARDS] = { "discards_per_hour", 100, UNIT_COUNT, "Packets that a working port drops" },
    [THRESHOLD_MODULE_CELSIUS] = { "module_celsius", 70, UNIT_CELSIUS, "Temperature above which a module is hot" },
    [THRESHOLD_LIMIT_WARNING] = { "limit_warning", 0.9, UNIT_RATIO, "Share of a device, memlock or cgroup limit" },
    [THRESHOLD_LIMIT_CRITICAL] = { "limit_critical", 0.98, UNIT_RATIO, "Share of a device's limit that is critical" },
    [THRESHOLD_GROWTH_WINDOW] = { "growth_window", 60, UNIT_SECONDS, "How long use must rise to be steady growth" },
    [THRESHOLD_GROWTH_HORIZON] = { "growth_horizon", 3600, UNIT_SECONDS, "How soon that growth must reach the limit" },
    [THRESHOLD_QP_ERRORS] = { "qp_errors", 1, UNIT_COUNT, "QPs in ERR in one process" },
    [THRESHOLD_RAIL_SHARE] = { "rail_share", 0.5, UNIT_RATIO, "Share of its siblings' traffic that makes a rail slow" },
    [THRESHOLD_RAIL_TIME] = { "rail_time", 10, UNIT_SECONDS, "How long a rail must stay that slow" },
    [THRESHOLD_HOST_SHARE] = { "host_share", 0.5, UNIT_RATIO,
                               "Share of the median host's traffic below which a host is slow" },
    [THRESHOLD_HOST_BUSY] = { "host_busy", 1e9, UNIT_BIT_RATE,
                              "Traffic of the median host above which hosts are compared" },
    [THRESHOLD_HOST_COUNT] = { "host_count", 3, UNIT_COUNT, "Fewest hosts among which one can be called slow" },
    [THRESHOLD_HANG_TIME] = { "hang_time", 120, UNIT_SECONDS, "How long a silent job may wait for one running rank" },
    [THRESHOLD_STRAGGLER_WAIT] = { "straggler_wait", 0.25, UNIT_RATIO,
                                   "Share of time for which a job must wait for a straggler" },
    [THRESHOLD_PAUSE] = { "pause", 0.25, UNIT_RATIO, "Share of time paused that is a pause storm" },
    [THRESHOLD_RETRANSMITS] = { "retransmits_per_second", 10, UNIT_PER_SECOND, "Retransmits on a RoCE or EFA port" },
    [THRESHOLD_SM_GRACE] = { "sm_grace", 15, UNIT_SECONDS, "How long a subnet may have no master, or two" },
    [THRESHOLD_INIT_GRACE] = { "init_grace", 10, UNIT_SECONDS, "How long a port may stay in INIT" },
    [THRESHOLD_LOST_LINK] = { "lost_link", INFINITY, UNIT_SECONDS, "How long a link that went down stays a finding" },
    [THRESHOLD_SETTLE] = { "settle", 2, UNIT_SECONDS, "How long a change in the fabric must last to be reported" },
    [THRESHOLD_HOLD] = { "hold", 5, UNIT_SECONDS, "How long a finding stays after the rate behind it drops" },
};

struct thresholds {
    double values[THRESHOLD_COUNT];
    bool is_set[THRESHOLD_COUNT], ignored[FINDING_KIND_END];
    LIST(const char *) silenced;
};

static struct thresholds *create_if_null(struct thresholds **thresholds)
{
    if (!*thresholds) {
        *thresholds = NEW(struct thresholds);
        for (enum threshold which = 0; which < THRESHOLD_COUNT; which++)
            (*thresholds)->values[which] = threshold_specs[which].default_value;
    }
    return *thresholds;
}

/* Returns NULL if the text is valid, or else a description of what was expected. */
static const char *parse(enum unit unit, const char *text, double *number)
{
    const double most = 1e9;
    struct value value = value_parse(text, unit);

    *number = value_number(value);
    if (unit == UNIT_SECONDS)
        return value.type && *number <= most ? NULL : "a time, such as 30 or 5min";
    if (unit == UNIT_RATIO)
        return *number > 0 && *number <= 1 ? NULL : "a share above 0 and up to 1, such as 0.2 or 20%";
    return *number > 0 ? NULL : "a number above 0";
}

bool thresholds_set(struct thresholds **thresholds, const char *name, const char *value, char error[ERROR_SIZE])
{
    enum threshold which = 0;
    double number = INFINITY;
    struct typo guess = { .typed = name };

    while (which < THRESHOLD_COUNT && !spelled_alike(threshold_specs[which].name, name))
        typo_offer(&guess, threshold_specs[which++].name);
    if (which == THRESHOLD_COUNT) {
        format_into(error, ERROR_SIZE, "there is no threshold '%.40s'%s", name, typo_hint(&guess, "; there are"));
        for (which = 0; !*guess.nearest && which < THRESHOLD_COUNT; which++) {
            size_t used = strlen(error);
            format_into(error + used, ERROR_SIZE - used, "%s %s", which ? "," : "", threshold_specs[which].name);
        }
        return false;
    }
    bool is_endless = which == THRESHOLD_LOST_LINK && strcmp(value, "forever") == 0;
    const char *wanted = is_endless ? NULL : parse(threshold_specs[which].unit, value, &number);
    if (wanted) {
        format_into(error, ERROR_SIZE, "the threshold %s needs %s, not '%s'", name, wanted, value);
        return false;
    }
    create_if_null(thresholds)->values[which] = number;
    create_if_null(thresholds)->is_set[which] = true;
    return true;
}

static bool ignore_kinds(struct thresholds *thresholds, const char *word, char error[ERROR_SIZE])
{
    struct typo guess = { .typed = word };
    bool found = false;

    for (enum finding_kind kind = 1; kind < FINDING_KIND_END; kind++) {
        const char *name = finding_kind_names[kind];
        if (spelled_alike(name, word) || glob_matches(word, name, FNM_CASEFOLD))
            found = thresholds->ignored[kind] = true;
        typo_offer(&guess, name);
    }
    if (!found)
        format_into(error, ERROR_SIZE, "there is no kind of finding '%s'%s", word,
                    typo_hint(&guess, "; check prints each finding's kind, such as link_errors, and --silence takes "
                                      "the names of devices and nodes"));
    return found;
}

bool thresholds_ignore(struct thresholds **thresholds, const char *kinds, char error[ERROR_SIZE])
{
    char word[64];

    item_next(&kinds, ", ", word, sizeof(word));
    do {
        if (!ignore_kinds(create_if_null(thresholds), word, error))
            return false;
    } while (item_next(&kinds, ", ", word, sizeof(word)));
    return true;
}

void thresholds_silence(struct thresholds **thresholds, const char *pattern)
{
    struct thresholds *owned = create_if_null(thresholds);

    if (*pattern)
        *LIST_PUSH(owned->silenced) = name_of(pattern);
}

void thresholds_free(struct thresholds *thresholds)
{
    if (thresholds)
        free(thresholds->silenced.items);
    free(thresholds);
}

double thresholds_get(const struct thresholds *thresholds, enum threshold which)
{
    return thresholds ? thresholds->values[which] : threshold_specs[which].default_value;
}

bool thresholds_is_set(const struct thresholds *thresholds, enum threshold which)
{
    return thresholds && thresholds->is_set[which];
}

bool thresholds_ignores(const struct thresholds *thresholds, enum finding_kind kind)
{
    return thresholds && thresholds->ignored[kind];
}

static bool matches_name(const char *pattern, const char *name, uint32_t port)
{
    char with_port[320];

    return name && (glob_matches(pattern, name, 0) ||
                    (port && glob_matches(pattern, FORMAT(with_port, "%s/%u", name, port), 0)));
}

static bool matches_subject(const char *pattern, const struct subject *subject)
{
    char guid[VALUE_TEXT_SIZE];

    return matches_name(pattern, subject->device, subject->port) ||
           matches_name(pattern, subject->node, subject->port) ||
           matches_name(pattern, subject->peer_node, subject->peer_port) ||
           (subject->guid && matches_name(pattern, FORMAT(guid, "0x%016" PRIx64, subject->guid), subject->port));
}

/* A node's name may itself contain a comma, so the whole pattern is tried as well as each item. */
bool subject_matches(const struct subject *subject, const char *pattern)
{
    char item[256];

    if (matches_subject(pattern, subject))
        return true;
    for (const char *rest = strchr(pattern, ',') ? pattern : ""; item_next(&rest, ",", item, sizeof(item));)
        if (matches_subject(item, subject))
            return true;
    return false;
}

bool thresholds_silences(const struct thresholds *thresholds, const struct subject *subject)
{
    if (!thresholds)
        return false;
    LIST_EACH (pattern, thresholds->silenced)
        if (subject_matches(subject, *pattern))
            return true;
    return false;
}
