/* What the findings about jobs share: naming a suspect, and saying what it does. */
#include "analysis/job_diagnosis/job_state.h"

#include <math.h>
#include <stdlib.h>

/* Ranks that wait spin, so one with less than this share of the next lowest's CPU time is doing something else. */
static const double CLEARLY_LESS_CPU = 0.8;

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof(*numbers), compare_numbers);
    return numbers[count / 2];
}

/* Over the last few readings of a silent job, or else over the window. NAN if it is unknown. */
static double recent_cpu_ratio(const struct job *job, const struct rank *rank)
{
    unsigned count = MIN(rank->readings, job->is_silent ? 3 : RANK_WINDOW);
    double sum = 0;

    for (unsigned back = 1; back <= count; back++)
        sum += rank->window[(rank->readings - back) % RANK_WINDOW].cpu_ratio;
    return count ? sum / count : NAN;
}

struct suspect suspect_of_party(const struct job *job, const struct party *party, enum confidence confidence)
{
    struct suspect suspect = { .host = party->host, .rank = party->rank, .confidence = confidence };
    double least = INFINITY, next = INFINITY;
    unsigned ranks = 0, known = 0;

    LIST_EACH (member, job->ranks) {
        if (party->rank || member->host != party->host || !member->rank->balance.sums.qps)
            continue;
        double cpu_ratio = recent_cpu_ratio(job, member->rank);
        suspect.rank = !ranks++ || cpu_ratio < least ? member->rank : suspect.rank;
        known += !isnan(cpu_ratio);
        next = fmin(next, fmax(cpu_ratio, least));
        least = fmin(least, cpu_ratio);
    }
    if (ranks > 1 && (known < ranks || least >= CLEARLY_LESS_CPU * next))
        suspect.rank = NULL;
    return suspect;
}

struct words suspect_words(struct suspect suspect)
{
    return suspect.rank ? words_of("%s (pid %u) on %s", suspect.rank->comm, suspect.rank->pid, suspect.host->name)
                        : words_of("%s", suspect.host->name);
}

struct finding_row *raise_on_job(const struct job *job, enum finding_kind kind, enum severity severity,
                                 struct suspect suspect, const char *message, ...)
{
    const struct job_host *host = suspect.host && suspect.host->raised ? suspect.host : job->ranks.items[0].host;
    struct subject subject = { .host = suspect.host ? suspect.host->name : NULL,
                               .pid = suspect.rank ? suspect.rank->pid : 0 };
    struct finding_row *finding = finding_add(host->raised, kind, severity, subject,
                                              hash_mix(name_key(job->name)) + name_key(subject.host), "%s", "");
    va_list values;

    va_start(values, message);
    vformat_into(finding->message, sizeof(finding->message), message, values);
    va_end(values);
    finding->job = job->name;
    finding->confidence = (uint8_t)suspect.confidence;
    ROW_SET(finding, job_hosts, job->hosts + job->unknown_hosts);
    ROW_SET(finding, affected, (uint32_t)job->ranks.count);
    return finding;
}

/* A rank that waits in a collective spins in a kernel, so its GPU is busy. One that never entered it may be idle. */
static void add_gpu_evidence(struct finding_row *finding, const struct job *job, const struct rank *suspect)
{
    double *others = allocate(job->ranks.count, sizeof(*others));
    size_t count = 0;

    LIST_EACH (member, job->ranks)
        if (member->rank != suspect && member->rank->has_gpu_load)
            others[count++] = member->rank->gpu_busy_ratio;
    ADD_CLAUSE(finding->evidence, "its GPU is %s busy", words_amount(suspect->gpu_busy_ratio, UNIT_RATIO).text);
    if (count)
        ADD_ITEM(finding->evidence, "and the median rank's %s",
                 words_amount(median_of(others, count), UNIT_RATIO).text);
    free(others);
}

/* What else tells a rank that works from those that wait. */
void add_suspect_evidence(struct finding_row *finding, const struct job *job, struct suspect suspect)
{
    double own = suspect.rank ? recent_cpu_ratio(job, suspect.rank) : NAN;
    double *others = allocate(job->ranks.count, sizeof(*others));
    size_t count = 0;

    LIST_EACH (member, job->ranks)
        if (member->rank != suspect.rank && member->rank->readings)
            others[count++] = recent_cpu_ratio(job, member->rank);
    if (!suspect.rank)
        ADD_CLAUSE(finding->evidence, "its ranks cannot be told apart");
    else if (count && !isnan(own))
        ADD_CLAUSE(finding->evidence, "it uses %s of a core, and the median rank %s",
                   words_amount(own, UNIT_RATIO).text, words_amount(median_of(others, count), UNIT_RATIO).text);
    if (suspect.rank && suspect.rank->has_gpu_load)
        add_gpu_evidence(finding, job, suspect.rank);
    free(others);
}
