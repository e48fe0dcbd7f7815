/* A rig whose every sample is analysed. Header only, since each test program is one file. */
#pragma once

#include "analysis/analysis.h"
#include "rig.h"

#define HOST_TABLES (ANALYSIS_LIVE_INPUTS | ANALYSIS_DETAIL_INPUTS | ANALYSIS_SLOW_INPUTS)
#define FABRIC_TABLES (ANALYSIS_FABRIC_INPUTS | TABLE(FORWARDING))

struct analysis_rig {
    struct rig *rig;
    struct analysis *analysis;
    table_set wanted;
};

/* Nothing is read before the first step, so that files and faults can be put in place. */
static inline struct analysis_rig analysis_rig_open(const char *spec, table_set wanted)
{
    return (struct analysis_rig){ rig_open(spec), analysis_create(NULL, SECOND), wanted };
}

/* Takes samples a second apart. */
static inline void analysis_rig_steps(const struct analysis_rig *fixture, unsigned count)
{
    while (count--) {
        rig_step(fixture->rig, fixture->wanted, 1);
        analysis_run(fixture->analysis, &fixture->rig->snapshot);
    }
}

static inline void analysis_rig_close(const struct analysis_rig *fixture)
{
    analysis_destroy(fixture->analysis);
    rig_close(fixture->rig);
}

/* Exactly this many findings are worse than information; if not, shows them all. */
static inline void assert_alarms(const struct rig *rig, size_t count)
{
    size_t found = rig_count(rig, TABLE_FINDINGS, "severity!=info");

    SECTION_EACH (const struct finding_row, row, found == count ? NULL : rig->snapshot.sections[TABLE_FINDINGS])
        print_error("%s: %s (%s)\n", severity_names[row->severity], row->message, row->evidence);
    assert_int_equal(found, count);
}
