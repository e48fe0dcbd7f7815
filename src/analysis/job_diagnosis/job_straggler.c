/*
 * Finds the host or rank that a running job waits for. All ranks then send equally slowly, so rates do not show it. It
 * is the one that does not wait in the collectives, or the one that is off the CPU while the others spin.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <math.h>
#include <stdlib.h>

/* Shares of a window's readings. */
static const double MOSTLY = 0.75, HALF = 0.5;
/* Shares of the next lowest rank's CPU time, and of the job's best packet rate. */
static const double LOW_CPU_SHARE = 0.5, SLOWED_SHARE = 0.75;

struct job_means {
    bool is_known;
    double packets_per_s, running_share, moving_share; /* over all ranks */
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
        job_means.moving_share += (means.moving_share - job_means.moving_share) / count;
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

/* A coordinator also uses little CPU. But it always did, and its traffic is not that of the other ranks. */
static bool idlest_holds_others_up(const struct job_means *means, bool has_slowed)
{
    const struct rank_means *own = &means->of_idlest;
    unsigned low = 0;

    if (!means->is_known || means->running_share < MOSTLY || own->moving_share < HALF)
        return false;
    for (size_t i = 0; i < RANK_WINDOW; i++)
        low += means->idlest->rank->window[i].cpu_ratio < LOW_CPU_SHARE * means->next_cpu_ratio;
    bool is_alike =
        own->packets_per_s >= MOSTLY * means->packets_per_s && MOSTLY * own->packets_per_s <= means->packets_per_s;
    return low > MOSTLY * RANK_WINDOW &&
           ((has_slowed && idlest_was_busy(means)) || (is_alike && own->running_share <= HALF));
}

void rule_job_straggler(struct job_analysis *analysis, struct job *job)
{
    struct job_means means = measure(job);

    if (means.is_known)
        job->top_packets_per_s = fmax(job->top_packets_per_s, means.packets_per_s);
    if (job->has_cause || !job->was_moving || job->gone.count ||
        (job->is_silent && job->silent_s > job->longest_pause_s))
        return;
    /* A pause also lowers the mean rate. */
    bool has_slowed =
        means.is_known && means.packets_per_s < SLOWED_SHARE * job->top_packets_per_s * means.moving_share;
    bool by_cpu = means.idlest && idlest_holds_others_up(&means, has_slowed);
    struct last_party last =
        staircase_of_moving_job(job, thresholds_get(analysis->thresholds, THRESHOLD_STRAGGLER_WAIT));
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
                   words_amount(means.packets_per_s / job->top_packets_per_s, UNIT_RATIO).text);
}
