/*
 * Finds QPs that resend without progress. Retries move the send PSN back and forth, so progress is judged by the PSN
 * that the receiver expects. A gap in one sample means nothing, since the two ends are never read at the same moment.
 */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

/* No send queue holds more packets. Without the receiver's word the limit is lower, so that a wrap cannot pass. */
enum { MAX_IN_FLIGHT = 1 << 22, MAX_IN_FLIGHT_ALONE = 1 << 18 };
/* Evidence is needed this often, and expires after so many readings without more. */
enum { ENOUGH = 2, CALM_READINGS = 12 };
static const double STUCK_S = 2.5, STUCK_ALONE_S = 5;

/* The time since the receiver's PSN last moved or, if the receiver is not watched, since the send PSN last rose. */
struct stall {
    uint64_t since_ns;
    bool is_paired;
    uint32_t expected, receiver_readings; /* as they were at the start */
    uint32_t lowest, highest;             /* send PSNs */
    unsigned ahead, behind, went_back, revisits, retries, calm;
};

/* What one finding says: the stuck QPs of one process. */
struct stuck {
    struct job_host *host;
    const struct tracked_qp *qp; /* the first */
    uint32_t count;
    enum stuck_kind { NOT_STUCK, RECEIVER_UNSEEN, ACKS_LOST, DATA_LOST } kind;
};

static void end_stall(struct tracked_qp *qp)
{
    free(qp->stall);
    qp->stall = NULL;
}

static struct stall *start_stall(struct tracked_qp *qp, uint32_t expected)
{
    qp->stall = NEW(struct stall);
    *qp->stall = (struct stall){ .since_ns = qp->read_ns,
                                 .is_paired = qp->pairing,
                                 .expected = expected,
                                 .lowest = qp->sq_psn,
                                 .highest = qp->sq_psn };
    return qp->stall;
}

static void count_evidence(struct stall *stall, const struct tracked_qp *qp)
{
    bool retried = qp->sq_repeats && qp->port_resends;

    stall->revisits += !qp->sq_repeats && qp->read_ns != stall->since_ns &&
                       (qp->sq_psn == stall->lowest || qp->sq_psn == stall->highest);
    stall->went_back += qp->went_back && qp->read_ns != stall->since_ns;
    stall->retries += stall->is_paired ? retried : qp->port_resends;
    stall->lowest = psn_difference(qp->sq_psn, stall->lowest) < 0 ? qp->sq_psn : stall->lowest;
    stall->highest = psn_difference(qp->sq_psn, stall->highest) > 0 ? qp->sq_psn : stall->highest;
}

static void follow_pair(struct tracked_qp *qp, const struct tracked_qp *receiver)
{
    int32_t gap = psn_difference(qp->sq_psn, receiver->rq_psn);

    if (qp->stall && (!qp->stall->is_paired || qp->stall->expected != receiver->rq_psn || abs(gap) > MAX_IN_FLIGHT))
        end_stall(qp);
    if (!qp->is_new ||
        (!qp->stall && (!gap || abs(gap) > MAX_IN_FLIGHT || !(receiver->rq_repeats || qp->port_resends))))
        return;
    if (!qp->stall)
        start_stall(qp, receiver->rq_psn)->receiver_readings = receiver->readings;
    count_evidence(qp->stall, qp);
    qp->stall->ahead += gap > 0;
    qp->stall->behind += gap < 0;
    qp->stall->calm = gap || qp->went_back || (qp->port_resends && qp->stall->ahead) ? 0 : qp->stall->calm + 1;
}

static void follow_alone(struct tracked_qp *qp)
{
    struct stall *stall = qp->stall;

    if (stall && (stall->is_paired || stall->expected != qp->rq_psn ||
                  abs(psn_difference(qp->sq_psn, stall->lowest)) > MAX_IN_FLIGHT_ALONE))
        end_stall(qp);
    if (!qp->is_new || (!qp->stall && !(qp->rq_repeats && qp->port_resends)))
        return;
    stall = qp->stall ? qp->stall : start_stall(qp, qp->rq_psn);
    count_evidence(stall, qp);
    stall->calm = qp->went_back ? 0 : stall->calm + 1;
}

static enum stuck_kind judge(struct job_analysis *analysis, const struct job_host *host, struct tracked_qp *qp)
{
    const struct job_host *far = qp->pairing ? &analysis->hosts.items[qp->peer.host] : NULL;
    const struct tracked_qp *receiver = far ? &far->tracked.items[qp->peer.qp] : NULL;

    if (receiver)
        follow_pair(qp, receiver);
    else
        follow_alone(qp);
    analysis->is_undecided |=
        qp->port_falters || (qp->stall && (qp->stall->went_back || (receiver && qp->stall->retries)));
    if (qp->stall && (qp->stall->calm > CALM_READINGS || tracked_row(host, qp)->state != QP_RTS))
        end_stall(qp);
    const struct stall *stall = qp->stall;
    if (!stall || !tracked_is_fresh(host, qp) || qp->read_ns < stall->since_ns)
        return NOT_STUCK;
    double seconds = to_seconds(qp->read_ns - stall->since_ns);
    if (!receiver)
        return seconds >= STUCK_ALONE_S && MIN(stall->went_back, MIN(stall->revisits, stall->retries)) >= ENOUGH
                   ? RECEIVER_UNSEEN
                   : NOT_STUCK;
    if (seconds < STUCK_S || receiver->readings < stall->receiver_readings + ENOUGH || !tracked_is_fresh(far, receiver))
        return NOT_STUCK;
    if (stall->ahead >= ENOUGH && stall->went_back + stall->retries)
        return DATA_LOST;
    /* The old readings of a host whose samples come late are also behind, but they never go back. */
    return stall->behind >= ENOUGH && stall->went_back ? ACKS_LOST : NOT_STUCK;
}

static struct words owner_words(const struct job_host *host, const struct qp_row *qp)
{
    struct process_row owner = { .pid = qp->pid, .comm = qp->comm };
    return words_of("%s on %s", process_words(&owner).text, host->name);
}

static void raise_stuck(const struct job_analysis *analysis, const struct stuck *stuck)
{
    const struct tracked_qp *qp = stuck->qp;
    const struct stall *stall = qp->stall;
    const struct qp_row *row = tracked_row(stuck->host, qp);
    const struct job_host *far = qp->pairing ? &analysis->hosts.items[qp->peer.host] : NULL;
    const struct qp_row *peer = far ? tracked_row(far, &far->tracked.items[qp->peer.qp]) : NULL;
    struct job *job = job_named(analysis, row->job);
    struct subject subject = { .host = stuck->host->name, .device = row->device, .port = row->port, .pid = row->pid };
    struct words span = words_span((qp->read_ns - stall->since_ns + SECOND / 2) / SECOND * SECOND);
    struct finding_row *finding =
        finding_add(stuck->host->raised, FINDING_QP_STUCK, SEVERITY_WARNING, subject, name_key(subject.host) + row->pid,
                    "%s resends %s%s", owner_words(stuck->host, row).text,
                    peer ? words_of("to %s, ", owner_words(far, peer).text).text : "",
                    stuck->kind == DATA_LOST   ? "but nothing arrives"
                    : stuck->kind == ACKS_LOST ? "but no acknowledgement comes back"
                                               : "the same packets without progress");

    FORMAT(finding->evidence, "QP %u on %s has stayed %s for %s", row->id, row->device,
           stall->lowest == stall->highest ? words_of("at PSN %u", stall->lowest).text
                                           : words_of("between PSNs %u and %u", stall->lowest, stall->highest).text,
           span.text);
    if (peer)
        ADD_CLAUSE(finding->evidence, "QP %u on %s still expects %u", peer->id, peer->device, stall->expected);
    else
        ADD_CLAUSE(finding->evidence, "the receiver is not watched, or not known");
    if (stall->retries)
        ADD_CLAUSE(finding->evidence, "the port counts retransmits");
    if (job && job->is_silent)
        ADD_CLAUSE(finding->evidence, "job %s has stopped", job->name);
    finding->confidence = qp->pairing == PAIRED_BY_ADDRESS ? CONFIDENCE_HIGH
                          : peer                           ? CONFIDENCE_MEDIUM
                                                           : CONFIDENCE_LOW;
    finding->job = row->job;
    ROW_SET(finding, affected, stuck->count);
    ROW_SET(finding, job_hosts, job ? job->hosts + job->unknown_hosts : 1U + (far && far != stuck->host));
    if (job)
        job->has_cause = true;
}

static const char *job_of(const struct stuck *stuck)
{
    return tracked_row(stuck->host, stuck->qp)->job;
}

void rule_qp_stuck(struct job_analysis *analysis)
{
    LIST(struct stuck) all = { 0 };
    struct map by_process = { 0 }, losing_data = { 0 }; /* the second is by job */

    LIST_EACH (host, analysis->hosts) {
        LIST_EACH (qp, host->tracked) {
            struct stuck stuck = { .host = host, .qp = qp, .count = 1, .kind = judge(analysis, host, qp) };
            const struct job *job = stuck.kind ? job_named(analysis, job_of(&stuck)) : NULL;
            qp->is_new = false;
            if (!stuck.kind || (job && job->has_cause))
                continue;
            if (stuck.kind == DATA_LOST && job)
                map_put(&losing_data, (uintptr_t)job->name, 0);
            uint64_t key = hash_mix((uintptr_t)host + stuck.kind) + tracked_row(host, qp)->pid;
            uint32_t at = map_get(&by_process, key);
            if (at < all.count) {
                all.items[at].count++;
                continue;
            }
            map_put(&by_process, key, all.count);
            *LIST_PUSH(all) = stuck;
        }
    }
    /* A path that loses data one way also loses the acknowledgements for the other way. That is one cause. */
    LIST_EACH (stuck, all)
        if (stuck->kind == DATA_LOST || map_get(&losing_data, (uintptr_t)job_of(stuck)) == MAP_MISSING)
            raise_stuck(analysis, stuck);
    free(all.items);
    map_clear(&by_process);
    map_clear(&losing_data);
}
