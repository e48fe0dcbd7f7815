#include "ui/cable_findings.h"

static bool is_in_force(const struct finding_row *finding)
{
    return !finding->clearing && !finding->silenced;
}

static bool is_about(const struct finding_row *finding, uint64_t guid, uint32_t port)
{
    return guid && finding->subject.guid == guid && finding->subject.port == port;
}

enum heat_mark finding_mark(const struct finding_row *finding)
{
    if (!is_in_force(finding))
        return NO_MARK;
    switch (finding->kind) {
    case FINDING_CONGESTION_ROOT:
        return MARK_ROOT;
    case FINDING_LINK_ERRORS:
    case FINDING_LINK_FLAPPING:
        return MARK_FAULT;
    case FINDING_LINK_DEGRADED:
    case FINDING_LINK_BER:
    case FINDING_OPTICS_POWER:
    case FINDING_MODULE_HOT:
    case FINDING_MISCABLED:
        /* One that only informs may be so by design. */
        return finding->severity > SEVERITY_INFO ? MARK_FAULT : NO_MARK;
    default:
        return NO_MARK;
    }
}

bool finding_is_physical(const struct finding_row *finding)
{
    return finding && (finding->kind == FINDING_LINK_BER || finding->kind == FINDING_OPTICS_POWER ||
                       finding->kind == FINDING_MODULE_HOT);
}

bool has_physical_finding(const struct section *findings, const char *device, uint32_t port)
{
    SECTION_EACH (const struct finding_row, finding, findings)
        if (finding_is_physical(finding) && finding->subject.device == device &&
            (!port || finding->subject.port == port))
            return true;
    return false;
}

bool mark_suits(enum heat_mark mark, enum metric metric)
{
    return mark == MARK_FAULT || (mark == MARK_ROOT && metric == METRIC_WAIT);
}

/* A finding about one of this host's cables has no GUID, but names the switch's port as its peer. */
static bool has_as_peer(const struct finding_row *finding, const char *node, uint32_t port)
{
    return !finding->subject.guid && node && finding->subject.peer_node == node && finding->subject.peer_port == port;
}

const struct finding_row *cable_finding(const struct section *findings, const struct fabric_port_row *port)
{
    SECTION_EACH (const struct finding_row, finding, findings)
        if (is_in_force(finding) &&
            (is_about(finding, port->guid, port->port) || is_about(finding, port->peer_guid, port->peer_port) ||
             (!port->name_shared && has_as_peer(finding, port->node, port->port)) ||
             (!port->peer_name_shared && has_as_peer(finding, port->peer_node, port->peer_port))))
            return finding;
    return NULL;
}

enum heat_mark port_mark(const struct section *findings, uint64_t guid, uint32_t port)
{
    SECTION_EACH (const struct finding_row, finding, findings)
        if (is_about(finding, guid, port) && finding_mark(finding) != NO_MARK)
            return finding_mark(finding);
    return NO_MARK;
}
