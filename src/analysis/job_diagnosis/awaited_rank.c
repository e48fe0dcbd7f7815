/*
 * Names the host or rank that the others wait for, from their balances. In a ring, each one that waits has sent one
 * message more than it has received, and the last to arrive has not. Every answer must pass a check that the balances
 * fit together, so that a job with another pattern, or with unwatched hosts, gets no answer rather than a wrong one.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

enum { FEWEST_READINGS = 16, CLEAR_FACTOR = 4, NEARLY_ZERO = 1 << 16 };
/* The usual balances are only estimates, so a party must differ from the rest by this many packets. */
enum { CLEAR_PACKETS = 2 * BALANCE_TOLERANCE + 1 };

static int32_t signed_balance(uint32_t balance)
{
    return psn_difference(balance, 0);
}

static bool balances_are_known(const struct job *job)
{
    LIST_EACH (party, job->parties)
        if (!party->balance->is_known)
            return false;
    return job->parties.count >= FEWEST_PARTIES && !job->unknown_hosts;
}

static size_t count_with_zero(const struct job *job)
{
    size_t count = 0;

    LIST_EACH (party, job->parties)
        count += party->balance->has_been_zero;
    return count;
}

/* Returns false if a party has no usual balance. */
static bool add_up_usual(const struct job *job, int32_t *sum)
{
    uint32_t total = 0;

    LIST_EACH (party, job->parties) {
        if (!party->balance->has_usual)
            return false;
        total += party->balance->usual;
    }
    *sum = signed_balance(total);
    return true;
}

void staircase_learn(struct job *job)
{
    int32_t sum;

    if (!job->gone.count && balances_are_known(job) && add_up_usual(job, &sum))
        job->rests_at_usual = abs(sum) <= BALANCE_TOLERANCE * (int64_t)job->parties.count;
}

/*
 * If the job was held up while its usual balances were learnt, they are those at which its ranks wait. So they count
 * only while all can be compared, and a rank that has lost a QP cannot.
 */
static bool usual_tells_of_rest(const struct job *job)
{
    LIST_EACH (member, job->ranks)
        if (member->rank->balance.sums.qps < member->rank->most_qps)
            return false;
    return job->rests_at_usual;
}

bool job_is_at_rest(const struct job *job)
{
    bool trusts_usual = usual_tells_of_rest(job), any = false;

    LIST_EACH (party, job->parties) {
        const struct balance *balance = party->balance;
        bool has_usual = trusts_usual && balance->has_usual;
        bool rests =
            !balance->now || (has_usual && abs(psn_difference(balance->now, balance->usual)) <= BALANCE_TOLERANCE);
        if (!rests && (has_usual || balance->has_been_zero))
            return false;
        any |= rests && balance->is_known;
    }
    return any;
}

/* The level that more than half of the parties are near, if any. Otherwise, one of the levels. */
static uint32_t common_level(const uint32_t *levels, size_t count, int32_t tolerance)
{
    uint32_t level = 0;

    for (size_t i = 0, lead = 0; i < count; i++) {
        level = lead ? level : levels[i];
        lead = abs(psn_difference(levels[i], level)) <= tolerance ? lead + 1 : lead - 1;
    }
    return level;
}

/* The one party whose level is not that of all the others. */
static const struct party *odd_one_out(const struct job *job, const uint32_t *levels, int32_t tolerance)
{
    uint32_t common = common_level(levels, job->parties.count, tolerance);
    const struct party *odd = NULL;

    for (size_t i = 0; i < job->parties.count; i++) {
        if (abs(psn_difference(levels[i], common)) <= tolerance)
            continue;
        if (odd)
            return NULL;
        odd = &job->parties.items[i];
    }
    return odd;
}

/*
 * NCCL sends only what the receiver has granted. A rank that has not arrived holds just the few packets of its
 * neighbours' grants, while those that are blocked behind it hold whole messages.
 */
static const struct party *behind_by_least(const struct job *job, const uint32_t *levels)
{
    int64_t least = INT32_MAX, next = INT32_MAX;
    const struct party *found = NULL;

    for (size_t i = 0; i < job->parties.count; i++) {
        int64_t behind = -signed_balance(levels[i]);
        if (behind <= 0)
            continue;
        next = MIN(next, MAX(behind, least));
        found = behind < least ? &job->parties.items[i] : found;
        least = MIN(least, behind);
    }
    return next >= CLEAR_FACTOR * least && least < NEARLY_ZERO / 16 ? found : NULL;
}

/* `levels` are balances that count from a common start. Each packet sent was received, so they add up to zero. */
static const struct party *last_by_exact_levels(const struct job *job, const uint32_t *levels)
{
    uint32_t sum = 0;
    size_t even = 0;

    for (size_t i = 0; i < job->parties.count; i++) {
        even += !levels[i];
        sum += levels[i];
    }
    /* One that is blocked may happen to be even. If more are, the job does not wait as a whole. */
    if (sum & PSN_MASK || even > 1)
        return NULL;
    const struct party *odd = odd_one_out(job, levels, 0);
    return odd ? odd : behind_by_least(job, levels);
}

/* `levels` are relative to what is usual for each party. */
static const struct party *last_by_usual_levels(const struct job *job, const uint32_t *levels)
{
    const struct party *odd = odd_one_out(job, levels, 2 * BALANCE_TOLERANCE);
    int32_t sum;

    /* With random PSNs, the sum is near zero only if both ends of every QP are watched. */
    if (!odd || !add_up_usual(job, &sum) || abs(sum) > NEARLY_ZERO)
        return NULL;
    size_t position = (size_t)(odd - job->parties.items);
    int32_t others = signed_balance(levels[position ? 0 : 1]);
    /* In a large ring, the last one is behind by more than the range of PSNs can show. */
    return others >= CLEAR_PACKETS || others - signed_balance(levels[position]) >= CLEAR_PACKETS ? odd : NULL;
}

/* Whether the party often holds just the packets that the others, at their levels, are ahead by. */
static bool completes_levels(const struct job *job, const uint32_t *levels, const struct party *last, double share)
{
    const struct balance *balance = last->balance;
    int32_t tolerance = BALANCE_TOLERANCE * (int32_t)MIN(job->parties.count, 4);
    uint32_t missing = 0;

    LIST_EACH (party, job->parties)
        if (party != last)
            missing -= party->balance->usual + levels[party - job->parties.items];
    return abs(psn_difference(missing, balance->usual)) > tolerance + BALANCE_TOLERANCE &&
           balance_count_near(balance, missing, tolerance) >= share * MIN(balance->readings, BALANCE_WINDOW);
}

struct step {
    int32_t sent;
    const struct party *party;
};

static int compare_steps(const void *first, const void *second)
{
    const struct step *a = first, *b = second;
    return COMPARE(a->sent, b->sent);
}

/* The party that has sent least, if most are ahead by the same amount, and what they have sent rises in even steps. */
static const struct party *foot_of_staircase(const struct job *job, const uint32_t *levels)
{
    size_t count = job->parties.count, waiting = 0;
    uint32_t common = common_level(levels, count, 0);

    for (size_t i = 0; i < count; i++)
        waiting += levels[i] == common;
    if (signed_balance(common) <= 0 || 2 * waiting <= count)
        return NULL;
    struct step *steps = allocate(count, sizeof(*steps));
    double *rises = allocate(count, sizeof(*rises));
    /* A whole host's sum could span more than the range of PSNs, so its first rank stands for it. */
    for (size_t i = 0; i < count; i++)
        steps[i] = (struct step){ psn_difference(job->parties.items[i].first_rank->balance.sent,
                                                 job->parties.items[0].first_rank->balance.sent),
                                  &job->parties.items[i] };
    qsort(steps, count, sizeof(*steps), compare_steps);
    for (size_t i = 1; i < count; i++)
        rises[i - 1] = steps[i].sent - steps[i - 1].sent;
    double first_rise = rises[0], rise = median_of(rises, count - 1);
    const struct party *foot = steps[0].party;
    bool is_even =
        first_rise > 0 && first_rise <= 2 * rise && steps[count - 1].sent - steps[0].sent <= 2 * rise * (double)count;
    free(steps);
    free(rises);
    return is_even && foot->balance->now != common ? foot : NULL;
}

struct last_party staircase_of_silent_job(const struct job *job)
{
    struct last_party last = { .is_exact = true };
    uint32_t sum = 0;

    if (!balances_are_known(job))
        return last;
    LIST_EACH (party, job->parties) {
        if (!party->balance->is_still)
            return last;
        sum += party->balance->now;
    }
    if (sum & PSN_MASK)
        return last;
    uint32_t *levels = allocate(job->parties.count, sizeof(*levels));
    for (size_t i = 0; i < job->parties.count; i++)
        levels[i] = job->parties.items[i].balance->now;
    last.party = foot_of_staircase(job, levels);
    if (!last.party && 2 * count_with_zero(job) > job->parties.count) {
        last.party = last_by_exact_levels(job, levels);
    } else if (!last.party) {
        for (size_t i = 0; i < job->parties.count; i++)
            levels[i] -= job->parties.items[i].balance->usual;
        last = (struct last_party){ .party = last_by_usual_levels(job, levels) };
        /* If it often rested there, it is its usual balance that is wrong. */
        const struct balance *balance = last.party ? last.party->balance : NULL;
        if (balance &&
            2 * balance_count_near(balance, balance->now, BALANCE_TOLERANCE) > MIN(balance->readings, BALANCE_WINDOW))
            last.party = NULL;
    }
    free(levels);
    return last;
}

/* The balance other than zero at which the party rested most often. */
static struct resting_level exact_waiting_level(const struct balance *balance)
{
    struct resting_level best = { 0 };

    for (size_t i = 0; i < MIN(balance->readings, BALANCE_WINDOW); i++) {
        uint32_t value = balance->window[i];
        unsigned readings = value && value != best.value ? balance_count_near(balance, value, 0) : 0;
        if (readings >= RESTING_READINGS && readings > best.readings)
            best = (struct resting_level){ value, readings };
    }
    return best;
}

/* The highest balance at which the party often rested, relative to its usual one. If it waits, it does so there. */
static struct resting_level highest_resting_level(const struct balance *balance)
{
    size_t count = MIN(balance->readings, BALANCE_WINDOW);
    struct resting_level best = { 0 };

    for (size_t i = 0; i < count; i++) {
        uint32_t value = balance->window[i] - balance->usual;
        if (best.readings && psn_difference(value, best.value) <= BALANCE_TOLERANCE)
            continue;
        unsigned readings = balance_count_near(balance, balance->window[i], BALANCE_TOLERANCE);
        if (readings > RESTING_READINGS && 8 * readings >= count)
            best = (struct resting_level){ value, readings };
    }
    return best;
}

/* One transfer that is not answered, such as a gather, shifts balances for good. Those that wait keep coming back. */
static bool most_return_to_zero(const struct job *job)
{
    size_t count = 0;

    LIST_EACH (party, job->parties)
        count += party->balance->has_been_zero && balance_count_near(party->balance, 0, 0) >= RESTING_READINGS;
    return 2 * count > job->parties.count;
}

struct last_party staircase_of_moving_job(const struct job *job, double least_waiting_share)
{
    struct last_party last = { .is_exact = 2 * count_with_zero(job) > job->parties.count };
    size_t count = job->parties.count, listed = 0;

    if (!balances_are_known(job) || (last.is_exact && !most_return_to_zero(job)))
        return last;
    uint32_t *levels = allocate(count, sizeof(*levels));
    double *shares = allocate(count, sizeof(*shares));
    for (; listed < count; listed++) {
        const struct balance *balance = job->parties.items[listed].balance;
        struct resting_level level = last.is_exact ? exact_waiting_level(balance) : highest_resting_level(balance);
        if (balance->readings < FEWEST_READINGS || (!level.readings && !last.is_exact))
            break;
        levels[listed] = level.value;
        shares[listed] = (double)level.readings / MIN(balance->readings, BALANCE_WINDOW);
    }
    last.waiting_share = listed == count ? median_of(shares, count) : 0;
    if (listed == count && last.waiting_share >= least_waiting_share)
        last.party = last.is_exact ? last_by_exact_levels(job, levels) : last_by_usual_levels(job, levels);
    if (last.party && !last.is_exact && !completes_levels(job, levels, last.party, least_waiting_share))
        last.party = NULL;
    free(levels);
    free(shares);
    return last;
}
