/* Adds up the PSNs of QPs by rank, by pair of ranks and by job on the host, and keeps a window of the results. */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

/* A pause adds no more readings than this to the window, so that a checkpoint cannot fill it. */
enum { MAX_REPEATS = 2, READINGS_FOR_USUAL = LEARNING_READINGS / 2 };
/* A rank of a binomial tree among a million has no more. */
enum { MAX_PEERS = 20 };

struct job_part *host_part(struct job_host *host, const char *job)
{
    LIST_EACH (part, host->parts)
        if (part->job == job)
            return part;
    struct job_part *part = LIST_PUSH(host->parts);
    *part = (struct job_part){ .job = job };
    return part;
}

static void add_qp(struct balance_sums *sums, const struct tracked_qp *qp, bool is_fresh)
{
    sums->qps++;
    sums->sent += qp->sq_psn;
    sums->received += qp->rq_psn;
    sums->members += qp->identity;
    sums->newest_ns = MAX(sums->newest_ns, qp->read_ns);
    sums->has_stale |= !is_fresh;
    sums->has_moved |= qp->has_moved;
    if (!qp->sq_repeats || !qp->rq_repeats)
        sums->oldest_moving_ns = sums->oldest_moving_ns ? MIN(sums->oldest_moving_ns, qp->read_ns) : qp->read_ns;
}

static void add_to_peer(struct rank *rank, const struct tracked_qp *qp, bool is_fresh)
{
    struct peer_balance *found = NULL;

    LIST_EACH (peer, rank->peers)
        found = qp->pairing && peer->host == qp->peer.host && peer->pid == qp->peer_pid ? peer : found;
    if (!found && qp->pairing && rank->peers.count < MAX_PEERS) {
        found = LIST_PUSH(rank->peers);
        *found = (struct peer_balance){ .host = qp->peer.host, .pid = qp->peer_pid };
    }
    if (found)
        add_qp(&found->balance.sums, qp, is_fresh);
    else
        rank->has_unknown_peer |= qp->has_moved;
}

unsigned balance_count_near(const struct balance *balance, uint32_t value, int32_t tolerance)
{
    unsigned count = 0;

    for (size_t i = 0; i < MIN(balance->readings, BALANCE_WINDOW); i++)
        count += abs(psn_difference(balance->window[i], value)) <= tolerance;
    return count;
}

static void count_side(struct balance *balance, uint32_t value)
{
    balance->above += psn_difference(value, balance->usual) > BALANCE_TOLERANCE;
    balance->below += psn_difference(value, balance->usual) < -BALANCE_TOLERANCE;
}

static void learn_usual(struct balance *balance)
{
    unsigned most = 0;

    for (size_t i = 0; i < balance->readings; i++) {
        unsigned count = balance_count_near(balance, balance->window[i], BALANCE_TOLERANCE);
        balance->usual = count > most ? balance->window[i] : balance->usual;
        most = MAX(most, count);
    }
    balance->has_usual = 3 * most >= balance->readings;
    balance->above = balance->below = 0;
    for (size_t i = 0; i < balance->readings; i++)
        count_side(balance, balance->window[i]);
}

static void take_sums(struct balance *balance, bool is_complete)
{
    const struct balance_sums sums = balance->sums;

    if (sums.members != balance->members || sums.newest_ns < balance->read_ns)
        *balance = (struct balance){ .sums = sums, .members = sums.members };
    balance->now = (sums.sent - sums.received) & PSN_MASK;
    balance->sent = sums.sent & PSN_MASK;
    balance->is_known = sums.qps && !sums.has_stale && is_complete;
    balance->is_still = !sums.oldest_moving_ns;
    /* QPs that are read in turns give a sum only when each that moves has been read again. */
    if (!balance->is_known || sums.newest_ns < balance->read_ns + WINDOW_STEP ||
        (!balance->is_still && sums.oldest_moving_ns <= balance->read_ns))
        return;
    balance->read_ns = sums.newest_ns;
    balance->repeats = balance->is_still ? MIN(balance->repeats, MAX_REPEATS) + 1 : 0;
    if (balance->repeats > MAX_REPEATS)
        return;
    balance->has_been_zero |= !balance->now && balance->sent;
    balance->window[balance->readings++ % BALANCE_WINDOW] = balance->now;
    if (balance->readings >= READINGS_FOR_USUAL && balance->readings <= LEARNING_READINGS && !balance->is_still)
        learn_usual(balance);
    else if (balance->has_usual && !balance->is_still)
        count_side(balance, balance->now);
}

static void clear_sums_of_rank(struct rank *rank)
{
    rank->has_unknown_peer = false;
    rank->balance.sums = (struct balance_sums){ 0 };
    LIST_EACH (peer, rank->peers)
        peer->balance.sums = (struct balance_sums){ 0 };
}

static void take_sums_of_rank(struct rank *rank, bool is_complete)
{
    size_t kept = 0;

    take_sums(&rank->balance, is_complete);
    rank->most_qps = MAX(rank->most_qps, rank->balance.sums.qps);
    LIST_EACH (peer, rank->peers) {
        take_sums(&peer->balance, is_complete);
        if (peer->balance.sums.qps && peer != &rank->peers.items[kept++])
            rank->peers.items[kept - 1] = *peer;
    }
    rank->peers.count = kept;
}

void balances_update(struct job_host *host)
{
    size_t kept = 0;

    LIST_EACH (rank, host->ranks)
        clear_sums_of_rank(rank);
    LIST_EACH (part, host->parts)
        part->balance.sums = (struct balance_sums){ 0 };
    LIST_EACH (qp, host->tracked) {
        struct rank *rank = rank_of_pid(host, tracked_row(host, qp)->pid);
        if (!rank)
            continue;
        bool is_fresh = tracked_is_fresh(host, qp);
        add_qp(&rank->balance.sums, qp, is_fresh);
        add_to_peer(rank, qp, is_fresh);
        add_qp(&host_part(host, rank->job)->balance.sums, qp, is_fresh);
    }
    LIST_EACH (rank, host->ranks)
        take_sums_of_rank(rank, !host->lacks_job_qps);
    LIST_EACH (part, host->parts) {
        take_sums(&part->balance, !host->lacks_job_qps);
        if (part->balance.sums.qps)
            host->parts.items[kept++] = *part;
    }
    host->parts.count = kept;
}
