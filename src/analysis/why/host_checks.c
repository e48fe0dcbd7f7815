/* What a host can check at its own end: the QP, the port, and on RoCE the GID, the MTU and the priority. */
#include "analysis/why/diagnosis.h"
#include "analysis/why/error_codes.h"
#include "analysis/why/log_parser.h"
#include "model/roce_rows.h"
#include "model/units.h"

#include <errno.h>
#include <string.h>

#define GID_ADVICE \
    "Choose the RoCE v2 entry with the rail's address from rdmatop --tables gids, and set NCCL_IB_GID_INDEX or " \
    "UCX_IB_GID_INDEX to it."
#define LEAD(weight, ...) diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_##weight, subject_of(end, port), __VA_ARGS__)

static struct subject subject_of(const struct connection_end *end, const struct port_row *port)
{
    return (struct subject){ .host = end->snapshot->host, .device = port->device, .port = port->port };
}

static struct words port_words(const struct connection_end *end, const struct port_row *port)
{
    return words_of("%s %s/%u", end->snapshot->host, port->device, port->port);
}

static bool is_end_port(const struct connection_end *end, const struct port_row *port)
{
    return end->device ? port->device == end->device && (!end->port || port->port == end->port)
                       : port->link.state >= PORT_ACTIVE && port_is_counted(end->snapshot, port);
}

const struct port_row *connection_end_only_port(const struct connection_end *end)
{
    const struct port_row *found = NULL;

    SECTION_EACH (const struct port_row, port, end->snapshot ? end->snapshot->sections[TABLE_PORTS] : NULL) {
        if (found && is_end_port(end, port))
            return NULL;
        found = is_end_port(end, port) ? port : found;
    }
    return found;
}

static void describe_qp(struct diagnosis *diagnosis, const struct connection_end *end, const struct qp_row *qp)
{
    const struct moment *at = &end->snapshot->at;
    struct subject subject = { .host = end->snapshot->host, .device = qp->device, .port = qp->port, .pid = qp->pid };
    char state[VALUE_TEXT_SIZE], type[VALUE_TEXT_SIZE];

    diagnosis_add(
        diagnosis, qp->activity == QP_RETRYING ? RESULT_LEAD : RESULT_NOTE,
        qp->activity == QP_RETRYING ? WEIGHT_HINT : 0, subject, "%s QP %u of %s belongs to %s%s%s, and is in %s%s.",
        value_format(type, field_value(table_field(&qps_table, "type"), qp, at), UNIT_PLAIN), qp->id, qp->device,
        qp->pid    ? words_of("%s (pid %u)", qp->comm ? qp->comm : "a process", qp->pid).text
        : qp->comm ? qp->comm
                   : "the kernel",
        qp->job ? " of job " : "", qp->job ? qp->job : "",
        value_format(state, field_value(table_field(&qps_table, "state"), qp, at), UNIT_PLAIN),
        qp->activity == QP_RETRYING ? ", resending without progress" : "");
}

bool diagnosis_check_port_findings(struct diagnosis *diagnosis, const struct snapshot *host,
                                   const struct port_row *port)
{
    bool found = false;

    SECTION_EACH (const struct finding_row, finding, host->sections[TABLE_FINDINGS]) {
        const struct subject *subject = &finding->subject;
        /* A finding about several ports has the first as its subject, and lists the others. */
        bool is_about_port =
            (subject->device == port->device && (!subject->port || subject->port == port->port)) ||
            (finding->affected > 1 && strstr(finding->message, words_of(" %s/%u", port->device, port->port).text));
        if (is_about_port && (!subject->pid || !diagnosis->error.pid || subject->pid == diagnosis->error.pid))
            found |= diagnosis_add_finding(diagnosis, finding, host->host);
    }
    return found;
}

static bool is_link_local(const char *address)
{
    return text_starts(address, "fe80:");
}

static void check_gid(struct diagnosis *diagnosis, const struct connection_end *end, const struct port_row *port)
{
    const struct log_error_row *error = &diagnosis->error;
    const char *peer = diagnosis->ends[1].gid, *own = end->gid;
    const struct gid_row *used = NULL, *routable = NULL;
    struct diagnosis_row *lead = NULL;

    SECTION_EACH (const struct gid_row, gid, end->snapshot->sections[TABLE_GIDS]) {
        const char *address = gid->device == port->device && gid->port == port->port ? address_at(gid->gid) : NULL;
        if (address && (ROW_HAS(error, gid_index) ? gid->index == error->gid_index : address == own))
            used = gid;
        if (address && !is_link_local(address) && gid->type && strstr(gid->type, "v2"))
            routable = gid;
    }
    own = own ? own : used ? address_at(used->gid) : NULL;
    if (!end->snapshot->sections[TABLE_GIDS])
        return;
    if (!used && (own || ROW_HAS(error, gid_index)))
        lead = LEAD(MISMATCH, "%s has no GID %s now.", port_words(end, port).text,
                    ROW_HAS(error, gid_index) ? words_of("at index %u", error->gid_index).text : own);
    else if (own && peer && !strchr(own, ':') != !strchr(peer, ':'))
        lead = LEAD(MISMATCH, "One end uses an IPv4 GID and the other an IPv6 GID: %s and %s.", own, peer);
    else if (own && is_link_local(own) && routable)
        lead = LEAD(LOSS,
                    "The job uses the link-local GID %s, which no router forwards. Index %u of %s has the address %s.",
                    own, routable->index, port_words(end, port).text, routable->address);
    else if (used && ROW_HAS(error, gid_index) && routable && used->type && strstr(used->type, "v1"))
        lead = LEAD(LOSS, "GID index %u of %s is RoCE v1, which no router forwards. Index %u is RoCE v2.", used->index,
                    port_words(end, port).text, routable->index);
    else if (!routable)
        lead = LEAD(HINT, "%s has no RoCE v2 GID with an IP address, so it reaches only its own Ethernet segment.",
                    port_words(end, port).text);
    else if (used)
        DIAGNOSIS_SAY(diagnosis, RULED_OUT, "The GID: %s is an address of %s.", own, port_words(end, port).text);
    else
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "Which GID the job uses. On %s the right one is probably index %u, %s.",
                      port_words(end, port).text, routable->index, routable->address);
    if (lead)
        FORMAT(lead->advice, GID_ADVICE);
}

static void check_mtu(struct diagnosis *diagnosis, const struct connection_end *end, const struct port_row *port)
{
    const struct connection_end *peer = &diagnosis->ends[1];
    const struct port_row *other = connection_end_only_port(peer);
    unsigned largest = 0;

    SECTION_EACH (const struct port_row, sibling, end->snapshot->sections[TABLE_PORTS])
        largest = sibling->protocol == port->protocol && sibling->link.state >= PORT_ACTIVE
                      ? MAX(largest, sibling->link.mtu)
                      : largest;
    if (!port->link.mtu)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The MTU of %s.", port_words(end, port).text);
    else if (other && other->link.mtu && other->link.mtu != port->link.mtu)
        FORMAT(LEAD(LOSS, "The MTUs differ: %s has %u, and %s has %u.", port_words(end, port).text, port->link.mtu,
                    port_words(peer, other).text, other->link.mtu)
                   ->advice,
               "Give both network interfaces, and the switch ports between them, the same MTU.");
    else if (other && other->link.mtu)
        DIAGNOSIS_SAY(diagnosis, RULED_OUT, "The MTU: both ports have %u.", port->link.mtu);
    else if (port->link.mtu < largest)
        FORMAT(LEAD(HINT, "%s has an MTU of %u, and other ports of that host have %u.", port_words(end, port).text,
                    port->link.mtu, largest)
                   ->advice,
               "Compare the MTU of its network interface with the peer's.");
    else
        DIAGNOSIS_SAY(diagnosis, NOTE, "%s has an MTU of %u. The peer and every switch between must allow as much.",
                      port_words(end, port).text, port->link.mtu);
}

static void check_priority(struct diagnosis *diagnosis, const struct connection_end *end, const struct port_row *port)
{
    const struct log_error_row *error = &diagnosis->error;

    SECTION_EACH (const struct roce_row, roce, end->snapshot->sections[TABLE_ROCE]) {
        if (roce->device != port->device || roce->port != port->port || !roce->verdict)
            continue;
        bool is_unmarked = end == diagnosis->ends && ROW_HAS(error, traffic_class) && !(error->traffic_class >> 2);
        if (roce->verdict == ROCE_LOSSLESS_IF_MARKED && is_unmarked)
            FORMAT(LEAD(CONGESTION,
                        "The job sends with traffic class %u, which misses the lossless priority of %s: %s.",
                        error->traffic_class, port_words(end, port).text, roce->summary)
                       ->advice,
                   "Set NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS to four times the DSCP of the lossless priority.");
        else if (roce->verdict == ROCE_LOSSLESS)
            DIAGNOSIS_SAY(diagnosis, RULED_OUT, "The priority of %s: %s.", port_words(end, port).text, roce->summary);
        else
            LEAD(HINT, "%s may drop packets under load: %s.", port_words(end, port).text, roce->summary);
        return;
    }
    DIAGNOSIS_SAY(diagnosis, UNSEEN, "Whether RDMA on %s has a lossless priority.", port_words(end, port).text);
}

static void check_port(struct diagnosis *diagnosis, const struct connection_end *end, const struct port_row *port,
                       char *healthy, size_t size)
{
    const struct counter *retransmits = &port->PORT_MORE(RETRANSMITS);
    bool has_leads = diagnosis_check_port_findings(diagnosis, end->snapshot, port);

    LIST_EACH (each, diagnosis->ports_on_bad_cables)
        has_leads |= *each == port;
    if (port->link.state < PORT_ACTIVE && !has_leads)
        FORMAT(LEAD(BROKEN, "%s is not active.", port_words(end, port).text)->advice,
               "Run rdmatop cable %s on that host.", port->device);
    if (counter_moving(retransmits) && !has_leads)
        LEAD(HINT, "%s resends %s packets a second.", port_words(end, port).text,
             words_amount(counter_rate(retransmits), UNIT_PER_SECOND).text);
    has_leads = has_leads || port->link.state < PORT_ACTIVE || counter_moving(retransmits) ||
                (!diagnosis->routes_out &&
                 diagnosis_check_counters(diagnosis, &port->link, subject_of(end, port), port_words(end, port).text));
    if (!has_leads)
        words_append(healthy, size, ", ", "%s/%u", port->device, port->port);
    if (port->protocol != PROTOCOL_ROCE || port != connection_end_only_port(end))
        return;
    if (end == diagnosis->ends) {
        check_gid(diagnosis, end, port);
        check_mtu(diagnosis, end, port);
    }
    check_priority(diagnosis, end, port);
}

static void check_limits(struct diagnosis *diagnosis, const struct connection_end *end)
{
    SECTION_EACH (const struct finding_row, finding, end->snapshot->sections[TABLE_FINDINGS])
        if (finding->kind == FINDING_RESOURCE_NEAR_LIMIT &&
            (!finding->subject.pid || finding->subject.pid == diagnosis->error.pid))
            diagnosis_add_finding(diagnosis, finding, end->snapshot->host);
}

/* A port that was never cabled is down too, but its host does not warn of that. */
static bool has_failed(const struct snapshot *host, const struct port_row *port)
{
    SECTION_EACH (const struct finding_row, finding,
                  port->link.state < PORT_ACTIVE ? host->sections[TABLE_FINDINGS] : NULL)
        if (finding->subject.device == port->device && finding->subject.port == port->port &&
            finding->severity > SEVERITY_INFO)
            return true;
    return false;
}

static void check_end(struct diagnosis *diagnosis, const struct connection_end *end)
{
    char healthy[200] = "";
    unsigned ports = 0;
    bool has_ethernet = false;

    SECTION_EACH (const struct port_row, port, end->snapshot->sections[TABLE_PORTS]) {
        if (!is_end_port(end, port) && (end->device || !has_failed(end->snapshot, port)))
            continue;
        ports++;
        has_ethernet |= protocol_is_ethernet(port->protocol);
        diagnosis->possible_rail = end->device || port == connection_end_only_port(end) ? 0 : (uintptr_t)port->device;
        check_port(diagnosis, end, port, healthy, sizeof(healthy));
    }
    diagnosis->possible_rail = 0;
    if (!ports)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "%s has no %s%s, so the text may be from another host.", end->snapshot->host,
                      end->device ? "device " : "active RDMA port", end->device ? end->device : "");
    if (*healthy)
        DIAGNOSIS_SAY(diagnosis, RULED_OUT, "The port%s %s of %s: active, with no finding and no rising error counter.",
                      strchr(healthy, ',') ? "s" : "", healthy, end->snapshot->host);
    if (has_ethernet && ports > 1 && end == diagnosis->ends)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "Which rail it was, and so its GID, MTU and priority; -d DEVICE chooses one.");
    if (has_ethernet && end == diagnosis->ends)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The Ethernet switches between the two hosts.");
}

void diagnosis_check_hosts(struct diagnosis *diagnosis)
{
    const struct connection_end *source = &diagnosis->ends[0], *peer = &diagnosis->ends[1];
    const struct log_error_row *error = &diagnosis->error;

    if (diagnosis->qp)
        describe_qp(diagnosis, source, diagnosis->qp);
    else if (source->snapshot && ROW_HAS(error, qpn))
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "QP %u: %s has none now, or it is one that the kernel does not list.",
                      error->qpn, source->snapshot->host);
    if (source->snapshot)
        check_end(diagnosis, source);
    else
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The host %s, which wrote the error. Run this there, or add --hosts %s.",
                      source->host, source->host);
    if (source->snapshot && error->error_number == ENOMEM)
        check_limits(diagnosis, source);
    if (peer->snapshot)
        check_end(diagnosis, peer);
    else if (peer->host)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The peer's own counters and settings; --hosts %s reads them over ssh.",
                      peer->host);
    else if (peer->gid && !peer->nodes.count)
        DIAGNOSIS_SAY(diagnosis, UNSEEN,
                      "The peer, since no known host has the address %s. --hosts LIST looks for it among those hosts.",
                      peer->gid);
    else if (log_error_peer(error) && !peer->nodes.count)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The peer, since no known host or node has %s%s.",
                      error->peer_lid ? "" : "the address ", log_error_peer(error));
    else if (!peer->nodes.count &&
             (error->error_class == ERROR_NO_ANSWER || error->error_class == ERROR_REMOTE_PROGRAM || diagnosis->qp))
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The peer, since neither the text nor a QP names it.");
}
