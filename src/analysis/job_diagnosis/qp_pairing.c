/*
 * Finds the QP at the other end. An address and a QP number name it exactly. Without an address, a pair is inferred
 * only if no other watched QP has the same numbers, or the same numbers and resting PSN. A tie stays unknown.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

/* Idle ends that differ by more than this, both ways, are not a pair. */
enum { MAX_IN_FLIGHT = 1 << 20, TIE = MAP_MISSING - 1 };

/* QPs by key. A key that two QPs share gives neither. */
struct directory {
    struct map by_key;
    LIST(struct qp_position) positions;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `at` is a declarator. */
#define EACH_QP(analysis, at) \
    for (struct qp_position at = { 0 }; at.host < (analysis)->hosts.count; at.host++) \
        for (at.qp = 0; at.qp < (analysis)->hosts.items[at.host].tracked.count; at.qp++)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct tracked_qp *qp_at(const struct job_analysis *analysis, struct qp_position at)
{
    return &analysis->hosts.items[at.host].tracked.items[at.qp];
}

static const struct qp_row *row_at(const struct job_analysis *analysis, struct qp_position at)
{
    return tracked_row(&analysis->hosts.items[at.host], qp_at(analysis, at));
}

static bool is_same(struct qp_position a, struct qp_position b)
{
    return a.host == b.host && a.qp == b.qp;
}

static void directory_add(struct directory *directory, uint64_t key, struct qp_position at)
{
    uint32_t found = map_get(&directory->by_key, key);

    if (found == MAP_MISSING) {
        map_put(&directory->by_key, key, directory->positions.count);
        *LIST_PUSH(directory->positions) = at;
    } else if (found < directory->positions.count && !is_same(directory->positions.items[found], at)) {
        map_put(&directory->by_key, key, TIE);
    }
}

static const struct qp_position *directory_find(const struct directory *directory, uint64_t key)
{
    uint32_t found = map_get(&directory->by_key, key);
    return found >= directory->positions.count ? NULL : &directory->positions.items[found];
}

static void directory_free(struct directory *directory)
{
    map_clear(&directory->by_key);
    free(directory->positions.items);
}

/* A QP is listed under own_key, and looks for its peer under peer_key with the same `detail`. */
static uint64_t own_key(const struct qp_row *qp, uint64_t detail)
{
    return hash_mix(hash_mix((uint64_t)qp->id << 32 | qp->remote_qpn) + detail);
}

static uint64_t peer_key(const struct qp_row *qp, uint64_t detail)
{
    return hash_mix(hash_mix((uint64_t)qp->remote_qpn << 32 | qp->id) + detail);
}

static void pair(struct job_analysis *analysis, struct qp_position a, const struct qp_position *b, enum pairing pairing)
{
    struct tracked_qp *first = qp_at(analysis, a), *second = b ? qp_at(analysis, *b) : NULL;

    if (!second || first == second || first->pairing || second->pairing)
        return;
    first->pairing = second->pairing = pairing;
    first->peer = *b;
    second->peer = a;
    first->peer_pid = row_at(analysis, *b)->pid;
    second->peer_pid = row_at(analysis, a)->pid;
    first->peer_identity = second->identity;
    second->peer_identity = first->identity;
    forget_peers(&analysis->hosts.items[a.host]);
    forget_peers(&analysis->hosts.items[b->host]);
}

static void list_addresses(struct directory *directory, const struct job_analysis *analysis, struct qp_position at)
{
    const struct job_host *host = &analysis->hosts.items[at.host];
    const struct qp_row *qp = row_at(analysis, at);
    const struct port_row *port = port_find(host->ports, qp->device, qp->port);

    if (qp->local_address.text)
        directory_add(directory, own_key(qp, text_hash(qp->local_address.text)), at);
    if (port && port->lid)
        directory_add(directory, own_key(qp, port->lid), at);
    SECTION_EACH (const struct gid_row, gid, host->gids) {
        if (gid->device != qp->device || gid->port != qp->port)
            continue;
        directory_add(directory, own_key(qp, text_hash(gid->gid)), at);
        directory_add(directory, own_key(qp, text_hash(gid->address)), at);
    }
}

static void find_by_address(struct job_analysis *analysis, const struct directory *directory, struct qp_position at)
{
    const struct qp_row *qp = row_at(analysis, at);
    const char *address = name_by_id(qp->peer_address);
    const uint64_t addresses[] = {
        qp->remote_address.text ? text_hash(qp->remote_address.text) : 0,
        address ? text_hash(address) : 0,
        qp->peer_lid,
    };

    for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
        if (addresses[i])
            pair(analysis, at, directory_find(directory, peer_key(qp, addresses[i])), PAIRED_BY_ADDRESS);
    /* A GID can be matched only if the hosts' GIDs were collected. */
    qp_at(analysis, at)->peer_is_unwatched =
        qp->remote_address.text || qp->peer_lid || (address && analysis->hosts.items[at.host].gids);
}

static void pair_by_address(struct job_analysis *analysis)
{
    struct directory directory = { 0 };
    bool any = false;

    EACH_QP (analysis, at)
        any |= row_at(analysis, at)->peer_lid || row_at(analysis, at)->peer_address.number ||
               row_at(analysis, at)->remote_address.text;
    if (!any)
        return;
    EACH_QP (analysis, at)
        list_addresses(&directory, analysis, at);
    EACH_QP (analysis, at)
        if (!qp_at(analysis, at)->pairing)
            find_by_address(analysis, &directory, at);
    directory_free(&directory);
}

static bool may_be_inferred(const struct tracked_qp *qp)
{
    return !qp->pairing && !qp->peer_is_unwatched;
}

static bool is_near(uint32_t psn, uint32_t other)
{
    return abs(psn_difference(psn, other)) <= MAX_IN_FLIGHT;
}

static bool psns_rule_out(const struct tracked_qp *a, const struct tracked_qp *b)
{
    return a->sq_repeats && a->rq_repeats && b->sq_repeats && b->rq_repeats && !is_near(a->sq_psn, b->rq_psn) &&
           !is_near(b->sq_psn, a->rq_psn);
}

/*
 * Hosts that run one job number their QPs alike, so a QP towards an unwatched host can seem to match one on its own
 * host. Numbers alone therefore pair only QPs of different hosts.
 */
static void pair_by_numbers(struct job_analysis *analysis)
{
    struct directory directory = { 0 };

    EACH_QP (analysis, at)
        if (may_be_inferred(qp_at(analysis, at)))
            directory_add(&directory, own_key(row_at(analysis, at), 0), at);
    EACH_QP (analysis, at) {
        const struct qp_row *row = row_at(analysis, at);
        const struct qp_position *peer = directory_find(&directory, peer_key(row, 0));
        if (peer && peer->host != at.host && may_be_inferred(qp_at(analysis, at)) &&
            directory_find(&directory, own_key(row, 0)) && !psns_rule_out(qp_at(analysis, at), qp_at(analysis, *peer)))
            pair(analysis, at, peer, PAIRED_BY_NUMBERS);
    }
    directory_free(&directory);
}

static uint64_t device_address(uint32_t host, const char *device)
{
    return hash_mix(host + 1) + name_key(device);
}

/* Takes over the pairs that a host has inferred among its own QPs, unless another host has QPs with those numbers. */
static void pair_within_hosts(struct job_analysis *analysis)
{
    struct directory hosts = { 0 }, claimed = { 0 };

    EACH_QP (analysis, at) {
        const struct qp_row *row = row_at(analysis, at);
        if (row->peer_source == PEER_UNIQUE_PAIR && may_be_inferred(qp_at(analysis, at)))
            directory_add(&claimed, own_key(row, device_address(at.host, row->device)), at);
    }
    if (claimed.positions.count)
        EACH_QP (analysis, at)
            if (may_be_inferred(qp_at(analysis, at)))
                directory_add(&hosts, own_key(row_at(analysis, at), 0), (struct qp_position){ .host = at.host });
    LIST_EACH (at, claimed.positions) {
        const struct qp_row *row = row_at(analysis, *at);
        uint64_t address = device_address(at->host, name_by_id(row->peer_device));
        if (directory_find(&hosts, own_key(row, 0)) && directory_find(&hosts, peer_key(row, 0)))
            pair(analysis, *at, directory_find(&claimed, peer_key(row, address)), PAIRED_BY_NUMBERS);
    }
    directory_free(&hosts);
    directory_free(&claimed);
}

/* Hosts are read at different moments, so PSNs tell tied QPs apart only while all of them rest in that direction. */
static void pair_by_psn(struct job_analysis *analysis)
{
    struct directory senders = { 0 }, receivers = { 0 };
    struct map moving = { 0 }; /* by the numbers of the sending ends */

    EACH_QP (analysis, at) {
        const struct tracked_qp *qp = qp_at(analysis, at);
        const struct qp_row *row = row_at(analysis, at);
        if (!may_be_inferred(qp))
            continue;
        bool is_fresh = tracked_is_fresh(&analysis->hosts.items[at.host], qp);
        if (is_fresh && qp->sq_repeats >= RESTING_READINGS)
            directory_add(&senders, own_key(row, qp->sq_psn), at);
        else
            map_put(&moving, own_key(row, 0), 0);
        if (is_fresh && qp->rq_repeats >= RESTING_READINGS)
            directory_add(&receivers, peer_key(row, qp->rq_psn), at);
        else
            map_put(&moving, peer_key(row, 0), 0);
    }
    LIST_EACH (at, senders.positions) {
        const struct qp_row *row = row_at(analysis, *at);
        uint64_t key = own_key(row, row->sq_psn);
        if (row->sq_psn && map_get(&moving, own_key(row, 0)) == MAP_MISSING && directory_find(&senders, key))
            pair(analysis, *at, directory_find(&receivers, key), PAIRED_BY_PSN);
    }
    directory_free(&senders);
    directory_free(&receivers);
    map_clear(&moving);
}

/* A QP that has come may tie with a pair that was unique. Pairs by PSN are kept, since the QPs may never rest again. */
static void start_again(struct job_analysis *analysis)
{
    struct directory kept = { 0 };

    LIST_EACH (host, analysis->hosts)
        forget_peers(host);
    EACH_QP (analysis, at) {
        struct tracked_qp *qp = qp_at(analysis, at);
        if (qp->pairing == PAIRED_BY_PSN)
            directory_add(&kept, qp->identity, at);
        qp->pairing = UNPAIRED;
        qp->peer_is_unwatched = false;
    }
    pair_by_address(analysis);
    LIST_EACH (at, kept.positions)
        pair(analysis, *at, directory_find(&kept, qp_at(analysis, *at)->peer_identity), PAIRED_BY_PSN);
    directory_free(&kept);
    pair_by_numbers(analysis);
    pair_within_hosts(analysis);
}

void qps_pair(struct job_analysis *analysis)
{
    bool has_news = false;

    if (analysis->qps_changed)
        start_again(analysis);
    analysis->qps_changed = false;
    EACH_QP (analysis, at) {
        const struct tracked_qp *qp = qp_at(analysis, at);
        has_news |= qp->is_new && qp->sq_repeats && may_be_inferred(qp);
    }
    if (has_news)
        pair_by_psn(analysis);
}
