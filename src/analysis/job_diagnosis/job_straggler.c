/*
 * Finds the host or rank that a running job waits for. All ranks then send equally slowly, so rates do not show it. It
 * is the one that does not wait in the collectives, or the one that is off the CPU while the others spin.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <math.h>
#include <stdlib.h>

/* Shares of a window's readings. */
static const double MOSTLY = 0.75, HALF = 0.5, LONGEST_PAUSE_SHARE = 0.35;
/* Shares of the next lowest rank's CPU time, and of the job's best packet rate. */
static const double LOW_CPU_SHARE = 0.5, SLOWED_SHARE = 0.75;
/* A rank's share of the CPU and the job's share of its best rate count as equal within this. */
static const double SHARE_TOLERANCE = 0.1;

struct job_means {
    bool is_known;
    double packets_per_s, running_share, pause_share; /* over all ranks */
    const struct member *idlest;
    struct rank_means of_idlest;
    double next_cpu_ratio;
};

static struct job_means measure(const struct job *job)
{
    struct job_means job_means = { .of_idlest.cpu_ratio = INFINITY, .next_cpu_ratio = INFINITY };
    double count = 0;

    LIST_EACH (member, job->ranks) {
        struct rank_means means;
        if (!member->rank->moving_readings)
            continue;
        if (!rank_means(member->rank, &means))
            return job_means;
        count++;
        job_means.packets_per_s += (means.packets_per_s - job_means.packets_per_s) / count;
        job_means.running_share += (means.running_share - job_means.running_share) / count;
        job_means.pause_share += (means.pause_share - job_means.pause_share) / count;
        job_means.next_cpu_ratio = fmin(job_means.next_cpu_ratio, fmax(means.cpu_ratio, job_means.of_idlest.cpu_ratio));
        if (means.cpu_ratio < job_means.of_idlest.cpu_ratio) {
            job_means.idlest = member;
            job_means.of_idlest = means;
        }
    }
    job_means.is_known = count >= FEWEST_PARTIES;
    /* The others' share, without the idlest. */
    if (job_means.is_known)
        job_means.running_share = (job_means.running_share * count - job_means.of_idlest.running_share) / (count - 1);
    return job_means;
}

static bool idlest_was_busy(const struct job_means *means)
{
    return means->idlest->rank->top_cpu_ratio >= MOSTLY * means->next_cpu_ratio;
}

/* It is often seen asleep, and the job has lost no more of its speed than this rank has lost of its CPU time. */
static bool sleep_explains_slowness(const struct job_means *means, double speed_share)
{
    const struct rank_means *own = &means->of_idlest;
    return own->running_share <= MOSTLY &&
           own->cpu_ratio <= fmin(speed_share + SHARE_TOLERANCE, MOSTLY) * means->next_cpu_ratio;
}

/* A coordinator also uses little CPU. But it always did, and its traffic is not that of the other ranks. */
static bool idlest_holds_others_up(const struct job_means *means, bool has_slowed, double speed_share)
{
    const struct rank_means *own = &means->of_idlest;
    unsigned low = 0;

    if (!means->is_known || means->running_share < MOSTLY)
        return false;
    if (has_slowed && idlest_was_busy(means) && sleep_explains_slowness(means, speed_share))
        return true;
    for (size_t i = 0; i < RANK_WINDOW; i++)
        low += means->idlest->rank->window[i].cpu_ratio < LOW_CPU_SHARE * means->next_cpu_ratio;
    bool is_alike =
        own->packets_per_s >= MOSTLY * means->packets_per_s && MOSTLY * own->packets_per_s <= means->packets_per_s;
    return own->moving_share >= HALF && low > MOSTLY * RANK_WINDOW &&
           ((has_slowed && idlest_was_busy(means)) || (is_alike && own->running_share <= HALF));
}

void rule_job_straggler(struct job_analysis *analysis, struct job *job)
{
    struct job_means means = measure(job);

    /* Beside a long pause, too few readings are left to tell the job's rate. */
    bool has_rate = means.is_known && means.pause_share <= LONGEST_PAUSE_SHARE;
    /* Its best rate includes every pause, so that a job with long iterations does not seem to slow down by chance. */
    if (means.is_known)
        job->top_packets_per_s = fmax(job->top_packets_per_s, means.packets_per_s * (1 - means.pause_share));
    if (job->has_cause || !job->was_moving || job->gone.count ||
        (job->is_silent && job->silent_s > job->longest_pause_s))
        return;
    double speed_share = has_rate && job->top_packets_per_s > 0 ? means.packets_per_s / job->top_packets_per_s : 1;
    double least_waiting_share = thresholds_get(analysis->thresholds, THRESHOLD_STRAGGLER_WAIT);
    bool has_slowed = speed_share < SLOWED_SHARE;
    bool by_cpu = means.idlest && idlest_holds_others_up(&means, has_slowed, speed_share);
    struct last_party last = staircase_of_moving_job(job, least_waiting_share);
    if (has_slowed)
        tree_note_slowness(job);
    if (!last.party && has_slowed)
        last = tree_of_moving_job(analysis, job, least_waiting_share);
    bool by_psn = last.party && (last.is_exact || has_slowed);
    if (!by_cpu && !by_psn)
        return;
    struct suspect suspect = by_psn
                                 ? suspect_of_party(job, last.party, last.is_exact ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW)
                                 : (struct suspect){ means.idlest->host, means.idlest->rank, CONFIDENCE_MEDIUM };
    if (by_psn && by_cpu && suspect.rank == means.idlest->rank)
        suspect.confidence = CONFIDENCE_HIGH;
    struct finding_row *finding = raise_on_job(job, FINDING_JOB_STRAGGLER, SEVERITY_WARNING, suspect,
                                               "Job %s keeps waiting for %s", job->name, suspect_words(suspect).text);
    if (by_psn)
        FORMAT(finding->evidence, "by their PSNs, the other %zu %s wait for it in %s of the readings",
               job->parties.count - 1, last.party->rank ? "ranks" : "hosts",
               words_amount(last.waiting_share, UNIT_RATIO).text);
    else
        FORMAT(finding->evidence, "the job runs, and the other ranks spin while this one is off the CPU");
    add_suspect_evidence(finding, job, suspect);
    if (has_slowed)
        ADD_CLAUSE(finding->evidence, "the job moves at %s of its earlier rate",
                   words_amount(speed_share, UNIT_RATIO).text);
}
