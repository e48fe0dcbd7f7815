#include "backend/host/local_peers.h"

#include "backend/host/peer_names.h"
#include "backend/host/qp_progress.h"

#include <stdlib.h>
#include <string.h>

enum { CM_CONNECT = 5 };
/* The two ends are read a moment apart, and packets are in flight. Random PSNs come this close once in 500 times. */
enum { NEAR_PSNS = 1 << 14 };
enum { FILTER_BITS = 1 << 20 };
/* More QPs than this with the same two numbers are left as a tie, which bounds the work. */
enum { MAX_LOOK_ALIKES = 64 };

static uint64_t key_of_qp(const char *device, uint32_t qpn)
{
    return hash_mix((uintptr_t)device) ^ qpn;
}

/* In the kernel, one module may make the cm_id and another the QP. */
static bool have_one_owner(const struct qp_row *qp, const struct object_row *cm_id)
{
    return qp->owner == cm_id->owner && qp->pid == cm_id->pid;
}

/* A cm_id keeps its QP's number for ever, even when another QP has taken it. */
void peers_from_cm_ids(struct section *qps, const struct section *cm_ids)
{
    struct map by_qp = { 0 };

    for (size_t i = 0; i < section_count(cm_ids); i++) {
        const struct object_row *cm_id = section_row(cm_ids, i);
        uint64_t key = hash_mix(key_of_qp(cm_id->device, cm_id->qpn)) ^ cm_id->pid;
        if (cm_id->qpn && (cm_id->state == CM_CONNECT || map_get(&by_qp, key) == MAP_MISSING))
            map_put(&by_qp, key, i);
    }
    SECTION_EACH (struct qp_row, qp, by_qp.count ? qps : NULL) {
        uint32_t at = map_get(&by_qp, hash_mix(key_of_qp(qp->device, qp->id)) ^ qp->pid);
        const struct object_row *cm_id = at == MAP_MISSING ? NULL : section_row(cm_ids, at);
        if (!cm_id || !have_one_owner(qp, cm_id))
            continue;
        qp->local_address = section_own_text(qps, cm_id->local_address.text);
        qp->remote_address = section_own_text(qps, cm_id->remote_address.text);
        /* iWARP reports no remote QP number, so only the type and state say that a QP is connected. */
        if (cm_id->state != CM_CONNECT || (qp->type != QP_RC && qp->type != QP_UC) || qp->state < QP_RTR)
            continue;
        if (!qp->peer_address.number)
            qp->peer_address = address_of_endpoint(qp->remote_address.text);
        if (!qp->peer_source && qp->peer_address.number)
            qp->peer_source = PEER_CM_ID;
    }
    map_clear(&by_qp);
}

struct pairing {
    struct name_id host;
    const struct section *ports;
    LIST(struct qp_row *) candidates; /* sorted by their own number, then their peer's */
};

static uint64_t numbers_of(const struct qp_row *qp, bool swapped)
{
    return swapped ? (uint64_t)qp->remote_qpn << 32 | qp->id : (uint64_t)qp->id << 32 | qp->remote_qpn;
}

static int compare_numbers(const void *first, const void *second)
{
    return COMPARE(numbers_of(*(struct qp_row *const *)first, false),
                   numbers_of(*(struct qp_row *const *)second, false));
}

/* Few QPs have a match, so a bit for each pair of numbers weeds out the rest without a table of them all. */
static void find_candidates(struct pairing *pairing, struct section *qps)
{
    uint8_t *seen = allocate(FILTER_BITS / 8, 1);

    for (int pass = 0; pass < 2; pass++) {
        SECTION_EACH (struct qp_row, qp, qps) {
            if (!qp_is_connected(qp))
                continue;
            size_t bit = hash_mix(numbers_of(qp, pass)) % FILTER_BITS;
            if (!pass)
                seen[bit / 8] |= (uint8_t)(1 << bit % 8);
            else if (seen[bit / 8] >> bit % 8 & 1)
                *LIST_PUSH(pairing->candidates) = qp;
        }
    }
    free(seen);
    if (pairing->candidates.count)
        qsort(pairing->candidates.items, pairing->candidates.count, sizeof(struct qp_row *), compare_numbers);
}

static bool psns_are_near(uint32_t first, uint32_t second)
{
    return (first - second + NEAR_PSNS) % PSN_RANGE <= 2 * NEAR_PSNS;
}

/* Whether the address that is known of the QP's peer is that of `other`. */
static bool addresses(const struct pairing *pairing, const struct qp_row *qp, const struct qp_row *other)
{
    const struct port_row *port = port_find(pairing->ports, other->device, other->port);

    if (qp->peer_lid)
        return port && port->lid == qp->peer_lid;
    if (qp->remote_address.text && other->local_address.text)
        return strcmp(qp->remote_address.text, other->local_address.text) == 0;
    return qp->peer_host.number == pairing->host.number && name_by_id(qp->peer_device) == other->device;
}

/*
 * Like hosts of one job hand out the same QP numbers, so a QP's peer on another host often has a twin on this one.
 * Without an address, the PSNs must agree too, must not be the common start of 0, and the twin must not be the QP's
 * own neighbour in one process and device, whose PSNs move alike in a ring.
 */
static bool could_be_pair(const struct pairing *pairing, const struct qp_row *qp, const struct qp_row *other)
{
    if (qp->type != other->type)
        return false;
    if (qp->peer_source || other->peer_source)
        return (!qp->peer_source || addresses(pairing, qp, other)) &&
               (!other->peer_source || addresses(pairing, other, qp));
    bool have_started = !psns_are_near(qp->rq_psn, 0) || !psns_are_near(other->rq_psn, 0);
    /* A QP in RTR has no send PSN yet. */
    return have_started && (qp->device != other->device || qp->pid != other->pid) &&
           (qp->state == QP_RTR || psns_are_near(qp->sq_psn, other->rq_psn)) &&
           (other->state == QP_RTR || psns_are_near(other->sq_psn, qp->rq_psn)) &&
           (qp->state != QP_RTR || other->state != QP_RTR);
}

/* NULL if there is none, or a tie. */
static struct qp_row *only_match(const struct pairing *pairing, const struct qp_row *qp)
{
    struct qp_row **candidates = pairing->candidates.items, *match = NULL;
    size_t first = 0, end = pairing->candidates.count;
    uint64_t wanted = numbers_of(qp, true);

    for (size_t last = end; first < last;) {
        size_t middle = first + (last - first) / 2;
        if (numbers_of(candidates[middle], false) < wanted)
            first = middle + 1;
        else
            last = middle;
    }
    for (size_t i = first; i < end && numbers_of(candidates[i], false) == wanted; i++) {
        bool matches = could_be_pair(pairing, qp, candidates[i]);
        if ((matches && match) || i - first == MAX_LOOK_ALIKES)
            return NULL;
        match = matches ? candidates[i] : match;
    }
    return match;
}

void peers_within_host(struct section *qps, const char *host, const struct section *ports)
{
    struct pairing pairing = { .host = name_id_of(host), .ports = ports };

    find_candidates(&pairing, qps);
    /* All pairs are found before any is noted, since a note changes what is known of an address. */
    const struct qp_row **peers = allocate(MAX(pairing.candidates.count, 1), sizeof(struct qp_row *));
    for (size_t i = 0; i < pairing.candidates.count; i++) {
        const struct qp_row *qp = pairing.candidates.items[i], *match = only_match(&pairing, qp);
        peers[i] = match && only_match(&pairing, match) == qp ? match : NULL;
    }
    for (size_t i = 0; i < pairing.candidates.count; i++) {
        struct qp_row *qp = pairing.candidates.items[i];
        if (!peers[i])
            continue;
        qp->peer_source = qp->peer_source ? qp->peer_source : PEER_UNIQUE_PAIR;
        qp->peer_host = pairing.host;
        qp->peer_device = name_id_of(peers[i]->device);
        ROW_COPY(qp, peer_pid, peers[i], pid);
    }
    free((void *)peers);
    free(pairing.candidates.items);
}
