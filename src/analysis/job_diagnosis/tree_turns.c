/*
 * Names the rank that the others wait for in a tree, where a child sends to its parent and gets as much back. The two
 * take turns, and their balance tells whose turn it is. Every rank waits for a neighbour, except the one that is late.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

/* One of two ranks usually sends first if it was seen ahead this often, and this many times as often as behind. */
enum { LEADING_READINGS = 2, LEADING_FACTOR = 4 };

enum standing {
    STANDING_UNKNOWN,
    STANDING_AHEAD,  /* it has sent, and waits for the answer */
    STANDING_BEHIND, /* it owes the answer */
    /* Both have sent as much as usual, so it is the turn of the one that usually sends first. */
    STANDING_SENDS_FIRST,
    STANDING_ANSWERS,
    STANDING_COUNT
};

struct search {
    const struct job_analysis *analysis;
    const struct job *job;
    bool is_silent;
    double least_waiting_share;
};

/* Two ranks' balances with each other. While nothing is in flight, each is the negative of the other. */
struct rank_pair {
    const struct balance *own, *far;
    struct member peer;
    uint32_t usual; /* this and all other levels are as `own` has them */
};

static unsigned window_length(const struct balance *balance)
{
    return MIN(balance->readings, BALANCE_WINDOW);
}

static bool is_near(uint32_t level, uint32_t other)
{
    return abs(psn_difference(level, other)) <= BALANCE_TOLERANCE;
}

/* The two ends are sampled at different moments, so one often sees what the other misses. */
static unsigned readings_at(const struct rank_pair *pair, uint32_t level)
{
    return balance_count_near(pair->own, level, BALANCE_TOLERANCE) +
           balance_count_near(pair->far, -level, BALANCE_TOLERANCE);
}

/* Returns false unless the two ranks have a usual balance that still holds. */
static bool find_pair(const struct search *search, struct member member, const struct peer_balance *peer,
                      struct rank_pair *pair)
{
    struct job_host *hosts = search->analysis->hosts.items;

    *pair = (struct rank_pair){ .own = &peer->balance,
                                .peer = { &hosts[peer->host], rank_of_pid(&hosts[peer->host], peer->pid) } };
    if (!pair->peer.rank || pair->peer.rank->job != member.rank->job || peer->was_learnt_late)
        return false;
    LIST_EACH (back, pair->peer.rank->peers)
        if (&hosts[back->host] == member.host && back->pid == member.rank->pid && !back->was_learnt_late)
            pair->far = &back->balance;
    const struct balance *own = pair->own, *far = pair->far;
    if (!far || !own->is_known || !far->is_known || (!own->has_usual && !far->has_usual) ||
        (own->has_usual && far->has_usual && !is_near(own->usual, -far->usual)))
        return false;
    pair->usual = own->has_usual ? own->usual : -far->usual;
    /* Where one side sends a little more than the other, the balance drifts away from its usual value. */
    return readings_at(pair, pair->usual) > RESTING_READINGS;
}

static enum standing standing_when_even(const struct rank_pair *pair)
{
    const struct balance *own = pair->own, *far = pair->far;
    uint64_t ahead = (own->has_usual ? own->above : 0) + (far->has_usual ? far->below : 0);
    uint64_t behind = (own->has_usual ? own->below : 0) + (far->has_usual ? far->above : 0);

    if (MAX(ahead, behind) < MAX(LEADING_READINGS, LEADING_FACTOR * MIN(ahead, behind)))
        return STANDING_UNKNOWN;
    return ahead > behind ? STANDING_SENDS_FIRST : STANDING_ANSWERS;
}

static enum standing standing_at(const struct rank_pair *pair, uint32_t level)
{
    return is_near(level, pair->usual)              ? standing_when_even(pair)
           : psn_difference(level, pair->usual) > 0 ? STANDING_AHEAD
                                                    : STANDING_BEHIND;
}

/* Where the two rest most often, apart from their usual balance. */
static struct resting_level waiting_level(const struct rank_pair *pair)
{
    unsigned own_length = window_length(pair->own), length = own_length + window_length(pair->far);
    struct resting_level best = { .value = pair->usual };

    for (unsigned i = 0; i < length && 2 * best.readings < length - i; i++) {
        uint32_t value = i < own_length ? pair->own->window[i] : -pair->far->window[i - own_length];
        unsigned readings = is_near(value, pair->usual) || is_near(value, best.value) ? 0 : readings_at(pair, value);
        if (readings > best.readings)
            best = (struct resting_level){ value, readings };
    }
    return best;
}

/* How one rank stands with each of its peers. */
struct standings {
    unsigned peers[STANDING_COUNT];
    struct member parent; /* a peer to which it sends first */
    bool sees_peer_wait;  /* in its own readings, so at the same moments as it sees its other peers */
    double waiting_share; /* with a peer that it is ahead of */
};

static enum standing standing_in_silence(const struct rank_pair *pair, struct standings *all)
{
    if (!pair->own->is_still || !pair->far->is_still || !is_near(pair->own->now, -pair->far->now))
        return STANDING_UNKNOWN;
    enum standing standing = standing_at(pair, pair->own->now);
    all->sees_peer_wait |= standing == STANDING_BEHIND;
    return standing;
}

static enum standing standing_in_motion(const struct rank_pair *pair, double least_share, struct standings *all)
{
    struct resting_level level = waiting_level(pair);
    double share = (double)level.readings / (window_length(pair->own) + window_length(pair->far));

    if (level.readings <= RESTING_READINGS)
        return standing_when_even(pair);
    enum standing standing = share >= least_share ? standing_at(pair, level.value) : STANDING_UNKNOWN;
    all->waiting_share = standing == STANDING_AHEAD ? share : all->waiting_share;
    all->sees_peer_wait |= standing == STANDING_BEHIND &&
                           balance_count_near(pair->own, level.value, BALANCE_TOLERANCE) > 2 * RESTING_READINGS;
    return standing;
}

static struct standings standings_of(const struct search *search, struct member member)
{
    struct standings all = { .peers[STANDING_UNKNOWN] = member.rank->has_unknown_peer };
    struct rank_pair pair;

    LIST_EACH (peer, member.rank->peers) {
        if (peer->balance.is_known && !peer->balance.sums.has_moved)
            continue;
        enum standing standing = STANDING_UNKNOWN;
        if (find_pair(search, member, peer, &pair))
            standing = search->is_silent ? standing_in_silence(&pair, &all)
                                         : standing_in_motion(&pair, search->least_waiting_share, &all);
        all.peers[standing]++;
        all.parent = standing == STANDING_SENDS_FIRST ? pair.peer : all.parent;
    }
    return all;
}

static bool waits_for_children(const struct standings *standings, unsigned count)
{
    const unsigned *peers = standings->peers;
    return peers[STANDING_ANSWERS] == count && !peers[STANDING_AHEAD] && !peers[STANDING_UNKNOWN] &&
           peers[STANDING_SENDS_FIRST] <= 1;
}

/*
 * A late rank waits for nobody, and its parent waits only for it. Samples that keep step with the job can miss all
 * waiting, which makes any leaf seem late. So one of the two must have seen a child wait.
 */
static bool is_late(const struct search *search, const struct standings *own)
{
    if (!waits_for_children(own, 0))
        return false;
    /* A leaf whose usual balance was learnt while it waited would pass for a root with one child. */
    if (!own->parent.rank)
        return own->sees_peer_wait && own->peers[STANDING_BEHIND] > 1;
    struct standings parent = standings_of(search, own->parent);
    return waits_for_children(&parent, 1) && (own->sees_peer_wait || parent.sees_peer_wait);
}

static const struct party *party_of(const struct job *job, struct member member)
{
    LIST_EACH (party, job->parties)
        if (party->host == member.host && (!party->rank || party->rank == member.rank))
            return party;
    return NULL;
}

/* Each rail has a tree of its own. Their late ranks must all be of one party, and most ranks must wait. */
static struct last_party find_late_party(const struct search *search)
{
    const struct job *job = search->job;
    struct last_party last = { 0 };
    size_t connected = 0, waiting = 0;

    if (job->unknown_hosts || job->parties.count < FEWEST_PARTIES)
        return last;
    LIST_EACH (member, job->ranks) {
        struct standings standings = standings_of(search, *member);
        connected += member->rank->balance.sums.has_moved;
        if (standings.peers[STANDING_AHEAD])
            last.waiting_share += (standings.waiting_share - last.waiting_share) / (double)++waiting;
        if (!is_late(search, &standings))
            continue;
        const struct party *party = party_of(job, *member);
        if (last.party && last.party != party)
            return (struct last_party){ 0 };
        last.party = party;
    }
    return 2 * waiting > connected ? last : (struct last_party){ 0 };
}

void tree_note_slowness(struct job *job)
{
    LIST_EACH (member, job->ranks)
        LIST_EACH (peer, member->rank->peers)
            peer->was_learnt_late |= peer->balance.readings < LEARNING_READINGS;
}

struct last_party tree_of_silent_job(const struct job_analysis *analysis, const struct job *job)
{
    return find_late_party(&(struct search){ .analysis = analysis, .job = job, .is_silent = true });
}

struct last_party tree_of_moving_job(const struct job_analysis *analysis, const struct job *job,
                                     double least_waiting_share)
{
    return find_late_party(
        &(struct search){ .analysis = analysis, .job = job, .least_waiting_share = least_waiting_share });
}
