/* Things that come and go. */
#pragma once

#include "base/base.h"

#include <math.h>

/* Holds for `on_s` of every `period_s`, from `first_s` on. Zeroed means always. */
struct schedule {
    double first_s, on_s, period_s;
};

static inline bool schedule_holds(struct schedule schedule, double seconds)
{
    double since_s = seconds - schedule.first_s;
    return schedule.period_s == 0 || (since_s >= 0 && fmod(since_s, schedule.period_s) < schedule.on_s);
}

/* How many whole periods have passed. */
static inline double schedule_rounds(struct schedule schedule, double seconds)
{
    return schedule.period_s == 0 ? 0 : floor(fmax(seconds - schedule.first_s, 0) / schedule.period_s);
}

/* For how long something periodic has held so far. */
static inline double schedule_total_s(struct schedule schedule, double seconds)
{
    double rounds = schedule_rounds(schedule, seconds);
    double this_round_s = seconds - schedule.first_s - rounds * schedule.period_s;
    return rounds * schedule.on_s + CLAMP(this_round_s, 0, schedule.on_s);
}
