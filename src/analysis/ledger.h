/* The findings in force. Rules raise them anew for each sample; the ledger keeps them steady and in order. */
#pragma once

#include "analysis/thresholds.h"
#include "base/map.h"
#include "base/text.h"

struct ledger_entry {
    struct finding_row row;
    uint64_t first_ns, last_ns;
    uint64_t worst_ns; /* when it last deserved its severity */
    bool shown;
};

struct ledger_clock {
    uint64_t key, first_ns;
    bool running;
};

typedef LIST(struct finding_row) finding_list;

/* Zeroed means empty. */
struct ledger {
    finding_list raised; /* for this sample */
    LIST(struct ledger_entry) entries;
    LIST(struct ledger_clock) clocks;
    struct map clocks_by_key;
    bool has_closed;
};

/* A name as part of a key. Its address would give the finding another id in every run. */
static inline uint64_t name_key(const char *name)
{
    return text_hash(name ? name : "");
}

/*
 * Adds a finding with its kind's usual advice; the row is valid until the next is added. Of those with the same
 * kind and `key`, the worst or else the first is kept, and it is the same finding from sample to sample.
 */
PRINTF_LIKE(6)
struct finding_row *finding_add(finding_list *list, enum finding_kind kind, enum severity severity,
                                struct subject subject, uint64_t key, const char *message, ...);

/* For how many seconds a rule has asked this for every sample, under the same kind and key. */
double ledger_time(struct ledger *ledger, enum finding_kind kind, uint64_t key, uint64_t now_ns);
/* Ends a sample, and gives the findings table. */
struct section *ledger_close(struct ledger *ledger, const struct thresholds *thresholds, uint64_t now_ns,
                             uint64_t wall_ns);
void ledger_free(struct ledger *ledger);

/* Leaves the worst of each kind up to a limit, and one more finding that counts the rest. */
void findings_cap(finding_list *list, const struct thresholds *thresholds);
/* Silences, orders and gathers the rows of a findings table that is not shared yet. */
void findings_finish(struct section *findings, const struct thresholds *thresholds);
