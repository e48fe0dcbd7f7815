/* What is wrong with one cable, from the readings at both its ends, and which end to touch. */
#pragma once

#include "analysis/cables/ber_history.h"
#include "analysis/cables/ber_limits.h"
#include "analysis/history/active_findings.h"
#include "analysis/message_parts.h"

struct cable_end {
    const struct phy_row *row;    /* NULL if this end was not read */
    struct error_span remembered; /* from earlier samples or runs */
    double like_links_ber;        /* 0 if unknown */
    bool has_flapped;             /* within the span of the row's BERs, which so include errors of training */
    bool name_shared;
};

/* Causes come before their symptoms. */
enum cable_fault {
    CABLE_WEAK_TRANSMITTER,
    CABLE_WEAK_LIGHT,
    CABLE_STRONG_LIGHT,
    CABLE_HOT_MODULE,
    CABLE_HIGH_BER,
    CABLE_BAD_LANE,
    CABLE_RISING_BER,
    CABLE_FAULT_COUNT
};

struct cable_diagnosis {
    enum finding_kind kind;
    enum severity severity;
    enum cause cause;
    unsigned end;        /* the one to touch first */
    bool harms_the_link; /* false for heat at the second end alone, and for errors of unknown age */
    char message[240], evidence[280], advice[200];
};

/* Returns false, and writes nothing, if the cable is healthy or down. */
bool cable_diagnose(const struct cable_end ends[2], const struct thresholds *thresholds,
                    struct cable_diagnosis *diagnosis);
/* Adds the diagnosis to a list, as finding_add does. */
struct finding_row *cable_diagnosis_raise(finding_list *findings, const struct cable_diagnosis *diagnosis,
                                          struct subject subject, uint64_t key);

/*
 * Whether an end that was read only once needs a second reading: it has no earlier one, or its errors since then
 * come near what a finding needs. `link_bps` stands in for a line rate that the row does not give.
 */
bool ber_needs_second_reading(const struct cable_end *end, double link_bps);

/* The temperature above which a module counts as hot. */
double module_heat_limit(const struct phy_row *end, const struct thresholds *thresholds);
/* The module's own low alarms, or a default if it has none. */
double module_rx_alarm(const struct phy_row *end);
double module_tx_alarm(const struct phy_row *end);
/* Whether a link that is up has a believable reading of the light that it receives. */
bool has_rx_light(const struct phy_row *end);

/* "leaf-09/3", "mlx5_0/1", or "mlx5_bond_0/1 (ens1f0)" */
struct words phy_end_words(const struct phy_row *end, bool name_shared);
/* "5.3e-10" or "<8e-12" */
struct words ber_words(struct ber ber);
/* "high BER, at leaf-09/3": why the link last went down. Empty if neither end knows. */
struct words down_reason_words(const struct cable_end ends[2]);

/* The rest is for the files in this folder. */

/* One fault at one end. A severity of 0 means that it is not there. */
struct cable_symptom {
    enum severity severity;
    bool is_of_unknown_age;
    char claim[120]; /* follows the end's name: "receives too little light" */
    char evidence[200];
};

/* Each fills in the faults of its kind at `end`. `far->row` may be NULL. */
void find_ber_faults(const struct cable_end *end, struct cable_symptom faults[CABLE_FAULT_COUNT]);
void find_module_faults(const struct cable_end *end, const struct cable_end *far, const struct thresholds *thresholds,
                        struct cable_symptom faults[CABLE_FAULT_COUNT]);
/* Sets the severity, and returns the symptom with its texts empty. */
static inline struct cable_symptom *symptom_begin(struct cable_symptom *symptom, enum severity severity)
{
    *symptom = (struct cable_symptom){ .severity = severity };
    return symptom;
}
