/* The number behind a finding, by which an episode's worst moment is chosen. */
#include "analysis/history/episodes.h"
#include "model/fabric_rows.h"
#include "model/phy_rows.h"

#include <math.h>

/* The stall of all ports in the tree together, since a root that is merely full does not wait itself. */
static double congestion_intensity(const struct subject *root, const struct section *congestion)
{
    double stall = 0, ticks_per_s = 0;

    SECTION_EACH (const struct congestion_row, row, congestion) {
        if (row->root_guid == root->guid && row->root_port == root->port) {
            stall += row->stall_ratio;
            ticks_per_s += row->xmit_wait_per_s;
        }
    }
    return stall > 0 ? stall : ticks_per_s;
}

static const struct link *link_of(const struct subject *subject, const struct port_row *port,
                                  const struct snapshot *snapshot)
{
    if (port)
        return &port->link;
    const struct fabric_port_row *row =
        fabric_port_find(snapshot->sections[TABLE_FABRIC_PORTS], subject->guid, subject->port);
    return row ? &row->link : NULL;
}

struct counter port_errors(const struct port_row *port)
{
    struct counter sum = link_errors(&port->link);

    counter_add(&sum, &port->PORT_MORE(FEC_UNCORRECTED));
    counter_add(&sum, &port->PORT_MORE(PHYSICAL_ERRORS));
    return sum;
}

/* The highest BER or temperature, or the weakest light, at either end of the subject's cable. */
static float cable_intensity(const struct finding_row *finding, const struct snapshot *snapshot)
{
    const struct subject *subject = &finding->subject;
    const struct phy_row *ends[] = {
        phy_find_local(snapshot->sections[TABLE_PHY], subject->device, subject->port),
        phy_find_peer(snapshot->sections[TABLE_PEER_PHY], subject->device, subject->port),
        phy_find(snapshot->sections[TABLE_FABRIC_PHY], subject->guid, subject->port),
    };
    float worst = 0;

    for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
        if (ends[i] && finding->kind == FINDING_LINK_BER && !ends[i]->raw_ber.is_bound)
            worst = fmaxf(worst, ends[i]->raw_ber.value);
        if (ends[i] && finding->kind == FINDING_MODULE_HOT)
            worst = fmaxf(worst, ends[i]->temperature_celsius);
        if (ends[i] && finding->kind == FINDING_OPTICS_POWER)
            worst = fmaxf(worst, -fminf(ends[i]->rx_power_dbm, ends[i]->tx_power_dbm));
    }
    return worst;
}

float finding_intensity(const struct finding_row *finding, const struct snapshot *snapshot)
{
    const struct subject *subject = &finding->subject;
    const struct port_row *port =
        subject->device ? port_find(snapshot->sections[TABLE_PORTS], subject->device, subject->port) : NULL;
    const struct link *link;

    switch (finding->kind) {
    case FINDING_CONGESTION_ROOT:
        return (float)congestion_intensity(subject, snapshot->sections[TABLE_CONGESTION]);
    case FINDING_PORT_STALLED:
    case FINDING_PAUSE_STORM:
        return port ? port->link.stall_ratio : 0;
    case FINDING_PAUSE_SOURCE:
        return port ? port->pause_sent_ratio : 0;
    case FINDING_ROCE_LOSSY:
    case FINDING_RETRANSMITS:
        return port ? (float)counter_rate(&port->PORT_MORE(RETRANSMITS)) : 0;
    case FINDING_PEERS_UNRESPONSIVE:
        return port ? (float)counter_rate(&port->PORT_MORE(UNRESPONSIVE_PEERS)) : 0;
    case FINDING_LINK_DISCARDS:
        link = link_of(subject, port, snapshot);
        return link ? (float)counter_rate(&link->counters[XMIT_DISCARDS]) : 0;
    case FINDING_LINK_ERRORS:
        link = link_of(subject, port, snapshot);
        return port ? port_errors(port).raw_per_s : link ? link_errors(link).raw_per_s : 0;
    case FINDING_LINK_FLAPPING:
        link = link_of(subject, port, snapshot);
        return link ? (float)link->counters[LINK_DOWNED].raw : 0;
    case FINDING_LINK_BER:
    case FINDING_OPTICS_POWER:
    case FINDING_MODULE_HOT:
        return cable_intensity(finding, snapshot);
    default:
        return 0;
    }
}
