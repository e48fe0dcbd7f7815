/* Periodic on and off times for simulated jobs and faults. */
#pragma once

#include "base/base.h"

#include <math.h>

/* On for `on_s` of every `period_s`, starting at `first_s`. Zeroed means always on. */
struct schedule {
    double first_s, on_s, period_s;
};

static inline bool schedule_is_on(struct schedule schedule, double seconds)
{
    double since_s = seconds - schedule.first_s;
    return schedule.period_s == 0 || (since_s >= 0 && fmod(since_s, schedule.period_s) < schedule.on_s);
}

/* How many whole periods have passed. */
static inline double schedule_periods(struct schedule schedule, double seconds)
{
    return schedule.period_s == 0 ? 0 : floor(fmax(seconds - schedule.first_s, 0) / schedule.period_s);
}

/* The total time for which a periodic schedule has been on. */
static inline double schedule_total_s(struct schedule schedule, double seconds)
{
    double periods = schedule_periods(schedule, seconds);
    double this_period_s = seconds - schedule.first_s - periods * schedule.period_s;
    return periods * schedule.on_s + CLAMP(this_period_s, 0, schedule.on_s);
}
