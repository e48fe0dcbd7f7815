/* Prints a simulated fabric's ports, the CPU milliseconds of a sweep, and those of analysing it. */
#include "analysis/analysis_rig.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { SAMPLES = 9 };

static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct analysis_rig fixture = analysis_rig_open(argv[1], FABRIC_TABLES);
    double sweep_ms = INFINITY, analysis_ms = INFINITY;

    /* The best of several samples leaves out other programs' noise. */
    for (int sample = 0; sample < SAMPLES; sample++) {
        /* The simulator works out its traffic now, which is no part of a sweep. */
        sim_advance(fixture.rig->sim, SECOND);
        (void)sim_statistics(fixture.rig->sim);
        double started_ms = cpu_ms();
        rig_poll(fixture.rig, fixture.wanted);
        double swept_ms = cpu_ms();
        analysis_run(fixture.analysis, &fixture.rig->snapshot);
        double analyzed_ms = cpu_ms();
        sweep_ms = MIN(sweep_ms, swept_ms - started_ms);
        analysis_ms = MIN(analysis_ms, analyzed_ms - swept_ms);
    }
    printf("%zu %f %f\n", section_count(fixture.rig->snapshot.sections[TABLE_FABRIC_PORTS]), sweep_ms, analysis_ms);
    analysis_rig_close(&fixture);
    return 0;
}
