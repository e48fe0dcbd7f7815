/* The current findings. Rules raise them again for each sample; this debounces, limits and sorts them. */
#pragma once

#include "analysis/thresholds.h"
#include "base/hash_map.h"
#include "base/text.h"

struct active_finding {
    struct finding_row row;
    uint64_t first_ns, last_ns;
    uint64_t worst_ns; /* when it was last raised with its current severity */
    bool shown;
};

struct finding_timer {
    uint64_t key, first_ns;
    bool running;
};

typedef LIST(struct finding_row) finding_list;

/* Zeroed means empty. */
struct active_findings {
    finding_list raised; /* for this sample */
    LIST(struct active_finding) entries;
    LIST(struct finding_timer) timers;
    struct map timers_by_key;
    bool has_closed;
};

/* A name as part of a key. Its address would give the finding another id in every run. */
static inline uint64_t name_key(const char *name)
{
    return text_hash(name ? name : "");
}

/*
 * Adds a finding with its kind's usual advice; the row is valid until the next is added. The kind and `key` identify it
 * from sample to sample. Of several with the same kind and key, the worst or else the first is kept.
 */
PRINTF_LIKE(6)
struct finding_row *finding_add(finding_list *list, enum finding_kind kind, enum severity severity,
                                struct subject subject, uint64_t key, const char *message, ...);

/* The `id` of the finding with this kind and key. */
uint64_t finding_id(enum finding_kind kind, uint64_t key);

/* A timer: the seconds since the first call with this kind and key. A sample with no such call resets it. */
double active_findings_duration(struct active_findings *active, enum finding_kind kind, uint64_t key, uint64_t now_ns);
/* Ends a sample, and gives the findings table. */
struct section *active_findings_close(struct active_findings *active, const struct thresholds *thresholds,
                                      uint64_t now_ns, uint64_t wall_ns);
void active_findings_free(struct active_findings *active);

/* Keeps the worst of each kind up to a limit, and adds one finding that counts the rest. */
void findings_cap(finding_list *list, const struct thresholds *thresholds);
/* Adds findings that need no debouncing, as first seen at the time of the snapshot. */
void findings_append(struct section *findings, finding_list *more, const struct snapshot *snapshot);
/* Puts the worst first, in a findings table that is not shared yet. */
void findings_sort(struct section *findings);
/* Merges the same fault on several local ports into the first such row. The table must be sorted and not shared. */
void findings_merge(struct section *findings);
/* Silences, sorts and merges the rows of a findings table that is not shared yet. */
void findings_finish(struct section *findings, const struct thresholds *thresholds);
