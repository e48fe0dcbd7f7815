/* A rig whose every sample is judged. Header only, since each test program is one file. */
#pragma once

#include "analysis/analysis.h"
#include "rig.h"

#define HOST_TABLES (ANALYSIS_LIVE_INPUTS | ANALYSIS_DETAIL_INPUTS | ANALYSIS_SLOW_INPUTS)
#define FABRIC_TABLES (ANALYSIS_FABRIC_INPUTS | TABLE(FORWARDING))

struct judge {
    struct rig *rig;
    struct analysis *analysis;
    table_set wanted;
};

/* Nothing is read before the first step, so that files and faults can be put in place. */
static inline struct judge judge_open(const char *spec, table_set wanted)
{
    return (struct judge){ rig_open(spec), analysis_create(NULL, SECOND), wanted };
}

/* Takes samples a second apart. */
static inline void judge_steps(const struct judge *judge, unsigned count)
{
    while (count--) {
        rig_step(judge->rig, judge->wanted, 1);
        analysis_run(judge->analysis, &judge->rig->snapshot);
    }
}

static inline void judge_close(const struct judge *judge)
{
    analysis_destroy(judge->analysis);
    rig_close(judge->rig);
}

/* Exactly this many findings are worse than information; if not, shows them all. */
static inline void assert_alarms(const struct rig *rig, size_t count)
{
    size_t found = rig_count(rig, TABLE_FINDINGS, "severity!=info");

    SECTION_EACH (const struct finding_row, row, found == count ? NULL : rig->snapshot.sections[TABLE_FINDINGS])
        print_error("%s: %s (%s)\n", severity_names[row->severity], row->message, row->evidence);
    assert_int_equal(found, count);
}
