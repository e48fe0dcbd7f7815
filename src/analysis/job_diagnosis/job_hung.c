/* Explains a job that has stopped receiving. Silence alone only informs, since a checkpoint looks the same. */
#include "analysis/job_diagnosis/job_state.h"

#include <math.h>
#include <string.h>

/* A profiler stops a rank for less, and the ranks of a job that ends are usually gone within this time. */
static const double STOPPED_S = 1.5, GONE_S = 3.5;
/* A shorter silence is not worth a word. A rank that goes after so long a silence did not cause it. */
static const double QUIET_S = 10;
/* Sleeping ranks use less CPU than this. */
static const float SPINNING_CPU_RATIO = 0.02F;

static struct words silence_words(const struct job *job)
{
    struct words ranks =
        words_of("%s on %s", words_count((double)job->ranks.count, "rank").text, words_count(job->hosts, "host").text);

    return job->silent_s < 1 ? words_of("%s received nothing in the last interval", ranks.text)
                             : words_of("%s received nothing for %s", ranks.text,
                                        words_span((uint64_t)round(job->silent_s) * SECOND).text);
}

static struct words more_words(size_t count)
{
    return words_of("%s", count > 1 ? words_of(" (and %zu more)", count - 1).text : "");
}

/*
 * How many ranks have been in the state for so long. `first` gets the one that has been in it longest. A stopped
 * process without which the job went on does not count.
 */
static size_t count_in_state(const struct job *job, enum process_state state, double seconds, struct member *first)
{
    size_t count = 0;

    LIST_EACH (member, job->ranks) {
        const struct rank *rank = member->rank;
        if (rank->state != state || (rank->state_s < seconds && !(state == PROCESS_STOPPED && rank->state_is_first)) ||
            job_has_outlived(job, rank))
            continue;
        if (!count++ || rank->state_s > first->rank->state_s)
            *first = *member;
    }
    return count;
}

static bool rank_sleeps(const struct rank *rank)
{
    return rank->state == PROCESS_SLEEPING && rank->readings &&
           rank->window[(rank->readings - 1) % RANK_WINDOW].cpu_ratio < SPINNING_CPU_RATIO;
}

static bool most_ranks_sleep(const struct job *job)
{
    size_t asleep = 0;

    LIST_EACH (member, job->ranks)
        asleep += rank_sleeps(member->rank);
    return 2 * asleep > job->ranks.count;
}

/* Ranks that wait in a collective spin. If PSNs start at 0, they also show that a collective has begun. */
static bool others_seem_to_wait(const struct job *job, size_t stopped)
{
    size_t busy = 0, even = 0;

    LIST_EACH (member, job->ranks)
        busy += member->rank->state == PROCESS_RUNNING ||
                (member->rank->state == PROCESS_SLEEPING && member->rank->readings && !rank_sleeps(member->rank));
    LIST_EACH (party, job->parties)
        even += !party->balance->now;
    return 2 * busy > job->ranks.count - stopped && (!even || even < job->parties.count);
}

/* How many ranks are stopped, or 0 if most are: the job was then suspended. */
static size_t count_stopped(const struct job *job)
{
    size_t stopped = count_in_state(job, PROCESS_STOPPED, 0, &(struct member){ 0 });
    return 2 * stopped > job->ranks.count ? 0 : stopped;
}

/*
 * The stopped rank that a silent job may be waiting for. That is sure only if the job was seen to stop with it, and
 * unlikely if the job had long been silent.
 */
static struct suspect stopped_suspect(const struct job *job)
{
    struct member first = { 0 };

    if (!job->is_silent || !count_stopped(job) || !count_in_state(job, PROCESS_STOPPED, STOPPED_S, &first))
        return (struct suspect){ 0 };
    struct suspect suspect = { first.host, first.rank, CONFIDENCE_LOW };
    if (job->silent_s > first.rank->state_s + 2 * QUIET_S)
        return suspect;
    if (job->was_moving && !first.rank->state_is_first)
        suspect.confidence = CONFIDENCE_HIGH;
    else if (others_seem_to_wait(job, count_stopped(job)))
        suspect.confidence = CONFIDENCE_MEDIUM;
    return suspect;
}

/* Returns false if the suspect is none, or less sure than `least`. */
static bool raise_stopped_rank(const struct job *job, enum confidence least)
{
    struct suspect suspect = stopped_suspect(job);
    bool hangs = suspect.confidence > CONFIDENCE_LOW;

    if (!suspect.rank || suspect.confidence < least)
        return false;
    struct finding_row *finding =
        raise_on_job(job, FINDING_JOB_HUNG, hangs ? SEVERITY_WARNING : SEVERITY_INFO, suspect,
                     "Job %s %s %s is stopped%s", job->name, hangs ? "hangs:" : "is silent, and",
                     suspect_words(suspect).text, more_words(count_stopped(job)).text);
    FORMAT(finding->evidence, "%s; this rank is in state T", silence_words(job).text);
    if (suspect.confidence < CONFIDENCE_HIGH)
        ADD_CLAUSE(finding->evidence, "the job was not seen to stop with it%s",
                   hangs ? ", but most other ranks spin" : "");
    FORMAT(finding->advice, "A signal or a debugger has stopped it. To resume it, run kill -CONT %u on %s.",
           suspect.rank->pid, suspect.host->name);
    return true;
}

struct losses {
    struct suspect first;
    size_t count;
    uint64_t first_ns, last_ns;
};

/* A launcher kills the other ranks of a host when one fails, so only the first to go is the suspect. */
static struct losses count_losses(const struct job *job)
{
    struct losses losses = { .first_ns = NEVER };

    LIST_EACH (member, job->gone) {
        const struct rank *rank = member->rank;
        if (!rank->moving_readings)
            continue;
        losses.count++;
        losses.last_ns = MAX(losses.last_ns, rank->gone_ns);
        if (rank->gone_ns < losses.first_ns) {
            losses.first = (struct suspect){ member->host, rank, CONFIDENCE_HIGH };
            losses.first_ns = rank->gone_ns;
        } else if (rank->gone_ns == losses.first_ns && member->host == losses.first.host) {
            losses.first.rank = NULL;
        } else if (rank->gone_ns == losses.first_ns) {
            losses.first.confidence = CONFIDENCE_LOW;
        }
    }
    return losses;
}

/* A job that ends also loses ranks. But then most soon follow, and those that stay do not wait in a collective. */
static bool raise_dead_rank(const struct job_analysis *analysis, struct job *job)
{
    struct losses losses = count_losses(job);

    if (!losses.first.host || 2 * losses.count > job->ranks.count || !job->is_silent || job->silent_s < GONE_S - 1 ||
        to_seconds(analysis->now_ns - losses.last_ns) < GONE_S ||
        to_seconds(losses.first_ns) > to_seconds(job->moved_ns) + 2 * QUIET_S || job_is_at_rest(job) ||
        most_ranks_sleep(job))
        return false;
    struct finding_row *finding =
        raise_on_job(job, FINDING_JOB_HUNG, SEVERITY_WARNING, losses.first, "Job %s hangs: %s%s died%s", job->name,
                     losses.first.rank ? "" : "ranks on ", suspect_words(losses.first).text,
                     more_words(losses.first.rank ? losses.count : 0).text);
    FORMAT(finding->evidence, "%s vanished with %s QPs; the other %s", words_count((double)losses.count, "rank").text,
           losses.count == 1 ? "its" : "their", silence_words(job).text);
    FORMAT(finding->advice,
           "Look at the end of that rank's log, and in dmesg on %s for the OOM killer or a GPU error. "
           "The job will not recover by itself.",
           losses.first.host->name);
    return true;
}

void rule_rank_lost(struct job_analysis *analysis, struct job *job)
{
    analysis->is_undecided |= !job->is_silent && count_stopped(job);
    job->has_cause = raise_stopped_rank(job, CONFIDENCE_MEDIUM) || raise_dead_rank(analysis, job);
}

static bool raise_blocked_rank(const struct job *job, double hang_s)
{
    struct member first = { 0 };
    size_t blocked = count_in_state(job, PROCESS_BLOCKED, hang_s, &first);

    if (!blocked || 2 * blocked >= job->ranks.count || job->silent_s < hang_s || !job->was_moving)
        return false;
    struct suspect suspect = { first.host, first.rank, CONFIDENCE_MEDIUM };
    struct finding_row *finding =
        raise_on_job(job, FINDING_JOB_HUNG, SEVERITY_WARNING, suspect, "Job %s hangs: %s is blocked in the kernel%s",
                     job->name, suspect_words(suspect).text, more_words(blocked).text);
    FORMAT(finding->evidence, "%s; this rank has been in state D at every reading for %s", silence_words(job).text,
           words_span((uint64_t)first.rank->state_s * SECOND).text);
    FORMAT(finding->advice,
           "On %s, see what it waits for in /proc/%u/task/*/stack. A file system or a driver is likely.",
           first.host->name, first.rank->pid);
    return true;
}

/* Ranks that wait in a collective spin, so one that fell asleep when the job stopped is not among them. */
static struct suspect only_sleeper(const struct job *job)
{
    struct suspect suspect = { 0 };
    size_t running = 0;

    LIST_EACH (member, job->ranks) {
        const struct rank *rank = member->rank;
        running += rank->state == PROCESS_RUNNING;
        if (rank_sleeps(rank) && rank->moving_readings && !rank->state_is_first && rank->state_s >= job->silent_s / 2 &&
            rank->state_s <= job->silent_s + QUIET_S)
            suspect = (struct suspect){ member->host, rank, CONFIDENCE_LOW };
    }
    bool is_clear = running >= 2 && running + 1 == job->ranks.count && !job->gone.count && !job_is_at_rest(job);
    return is_clear ? suspect : (struct suspect){ 0 };
}

static bool raise_last_rank(const struct job_analysis *analysis, const struct job *job, double hang_s)
{
    struct last_party last = job->gone.count ? (struct last_party){ 0 } : staircase_of_silent_job(job);

    if (!last.party && !job->gone.count)
        last = tree_of_silent_job(analysis, job);
    struct suspect suspect = last.party
                                 ? suspect_of_party(job, last.party, last.is_exact ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW)
                                 : only_sleeper(job);

    if (!suspect.host)
        return false;
    bool hangs = job->silent_s >= hang_s;
    struct finding_row *finding = raise_on_job(
        job, FINDING_JOB_HUNG, hangs ? SEVERITY_WARNING : SEVERITY_INFO, suspect, "Job %s %s for %s", job->name,
        hangs ? "hangs, probably waiting" : "is silent, and seems to wait", suspect_words(suspect).text);
    FORMAT(finding->evidence, "%s", silence_words(job).text);
    if (last.party)
        ADD_CLAUSE(finding->evidence, "by their PSNs, the other %s wait in a collective that this one has not reached",
                   last.party->rank ? "ranks" : "hosts");
    else
        ADD_CLAUSE(finding->evidence, "this rank has stopped running, while all the others spin");
    add_suspect_evidence(finding, job, suspect);
    if (!hangs)
        ADD_CLAUSE(finding->evidence, "it may be writing a checkpoint");
    return true;
}

static void raise_silence(const struct job *job)
{
    const char *id = strchr(job->name, ':');
    struct member first = { 0 };
    bool is_suspended = 2 * count_in_state(job, PROCESS_STOPPED, 0, &first) > job->ranks.count;
    struct finding_row *finding = raise_on_job(job, FINDING_JOB_HUNG, SEVERITY_INFO, (struct suspect){ 0 }, "Job %s %s",
                                               job->name, is_suspended ? "is suspended" : "has gone silent");

    FORMAT(finding->evidence, "%s; %s", silence_words(job).text,
           is_suspended ? "most are stopped" : "nothing points to one rank");
    if (job->unknown_hosts)
        ADD_CLAUSE(finding->evidence, "there are no fresh readings from %s%s", job->unknown_host->name,
                   more_words(job->unknown_hosts).text);
    FORMAT(finding->advice, "A checkpoint, a long computation or an idle service looks the same.");
    if (job->hosts + job->unknown_hosts == 1)
        words_append(finding->advice, sizeof(finding->advice), " ", "If it has other hosts, run: rdmatop job %s",
                     id ? id + 1 : job->name);
}

void rule_job_silent(struct job_analysis *analysis, struct job *job)
{
    /* The job has come back from pauses before, so it gets twice the longest. */
    double hang_s = fmax(thresholds_get(analysis->thresholds, THRESHOLD_HANG_TIME), 2 * job->longest_pause_s);
    bool is_long = job->silent_s >= fmin(fmax(QUIET_S, 2 * job->longest_pause_s), hang_s);

    /* A job that was never seen to move may have hung before it was watched, which only a staircase can show. */
    if (job->has_cause || !job->is_silent || (job->moved_ns && !is_long))
        return;
    if (!raise_blocked_rank(job, hang_s) && !raise_last_rank(analysis, job, hang_s) &&
        !raise_stopped_rank(job, CONFIDENCE_LOW) && job->was_moving && job->ranks.count > job->gone.count)
        raise_silence(job);
}
