/* The CPU time of analysing a fabric against that of sweeping it, at three sizes, on the simulator. */
#include "analysis/judge.h"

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

/* Gives analysis's nanoseconds for each port. The best of several samples leaves out other programs' noise. */
static double measure(unsigned hosts)
{
    char spec[40];
    struct judge judge = judge_open(FORMAT(spec, "huge,hosts=%u", hosts), FABRIC_TABLES);
    double sweep_ms = INFINITY, analysis_ms = INFINITY, first_ms = 0, first_sweep_ms = 0;

    for (int sample = 0; sample < SAMPLES; sample++) {
        /* The simulator works out its traffic now, which is no part of a sweep. */
        sim_advance(judge.rig->sim, SECOND);
        (void)sim_statistics(judge.rig->sim);
        double started_ms = cpu_ms();
        rig_poll(judge.rig, judge.wanted);
        double swept_ms = cpu_ms();
        analysis_run(judge.analysis, &judge.rig->snapshot);
        double judged_ms = cpu_ms();
        first_sweep_ms = sample ? first_sweep_ms : swept_ms - started_ms;
        first_ms = sample ? first_ms : judged_ms - swept_ms;
        sweep_ms = MIN(sweep_ms, swept_ms - started_ms);
        analysis_ms = MIN(analysis_ms, judged_ms - swept_ms);
    }
    size_t ports = section_count(judge.rig->snapshot.sections[TABLE_FABRIC_PORTS]);
    printf("%6zu ports, %2zu roots: sweep %6.1f ms, analysis %5.2f ms, ratio %.3f; at discovery %.3f\n", ports,
           rig_count(judge.rig, TABLE_CONGESTION, "depth=0"), sweep_ms, analysis_ms, analysis_ms / sweep_ms,
           first_ms / first_sweep_ms);
    judge_close(&judge);
    return analysis_ms * 1e6 / (double)ports;
}

int main(void)
{
    double small_ns = measure(2500);

    measure(5000);
    printf("cost for each port, at four times the size: %.2f times\n", measure(10000) / small_ns);
    return 0;
}
