/* Which episodes explain which others. This is inferred from location and time, and is shown as a guess. */
#include "analysis/history/episodes.h"

#define KIND(name) (UINT64_C(1) << FINDING_##name)
_Static_assert(FINDING_KIND_END <= 64, "a set of kinds is 64 bits");

#define BAD_CABLE (KIND(LINK_ERRORS) | KIND(LINK_BER) | KIND(OPTICS_POWER) | KIND(MODULE_HOT))

/* A QP fails only once its retries have run out, and QPs are read every 10 s or less often. */
#define QP_FAILURE_DELAY (60 * SECOND)

/* For each kind of symptom, the kinds that can cause it. These must not form a cycle. */
static const struct {
    uint64_t on_cable, on_device, on_subnet;
} causes[FINDING_KIND_END] = {
    [FINDING_OPTICS_POWER] = { .on_cable = KIND(MODULE_HOT) },
    [FINDING_LINK_BER] = { .on_cable = KIND(OPTICS_POWER) | KIND(MODULE_HOT) },
    [FINDING_LINK_ERRORS] = { .on_cable = KIND(LINK_BER) | KIND(OPTICS_POWER) | KIND(MODULE_HOT) },
    [FINDING_LINK_FLAPPING] = { .on_cable = BAD_CABLE },
    [FINDING_LINK_DOWN] = { .on_cable = BAD_CABLE | KIND(LINK_FLAPPING), .on_device = KIND(DEVICE_MISSING) },
    [FINDING_LINK_DEGRADED] = { .on_cable = BAD_CABLE | KIND(LINK_FLAPPING) | KIND(LINK_DOWN) },
    [FINDING_PORT_INIT] = { .on_cable = KIND(LINK_FLAPPING) | KIND(LINK_DOWN), .on_subnet = KIND(SM_MISSING) },
    [FINDING_NODE_UNREACHABLE] = { .on_cable = BAD_CABLE | KIND(LINK_FLAPPING) },
    [FINDING_SM_NO_STANDBY] = { .on_subnet = KIND(SM_MISSING) },
    [FINDING_CONGESTION_ROOT] = { .on_cable = KIND(LINK_DEGRADED) },
    [FINDING_PORT_STALLED] = { .on_cable = KIND(LINK_DEGRADED) },
    [FINDING_LINK_DISCARDS] = { .on_cable =
                                    KIND(CONGESTION_ROOT) | KIND(PORT_STALLED) | KIND(PAUSE_STORM) | KIND(LINK_DOWN) },
    [FINDING_RETRANSMITS] = { .on_cable = KIND(ROCE_LOSSY) | KIND(PAUSE_STORM) | BAD_CABLE | KIND(LINK_FLAPPING) |
                                          KIND(LINK_DOWN),
                              .on_device = KIND(BOND_DEGRADED) },
    [FINDING_QP_STUCK] = { .on_device = KIND(LINK_DOWN) | KIND(LINK_FLAPPING) | KIND(PAUSE_STORM) },
    [FINDING_QP_ERROR] = { .on_device = KIND(LINK_DOWN) | KIND(LINK_FLAPPING) | KIND(DEVICE_MISSING) },
};

static bool is_far_end_of(const struct subject *port, const struct subject *other)
{
    return port->node && port->node == other->peer_node && port->port == other->peer_port;
}

static bool share_device(const struct subject *a, const struct subject *b)
{
    return a->device && a->device == b->device;
}

static bool share_cable(const struct subject *a, const struct subject *b)
{
    bool same_node = share_device(a, b) || (a->guid && a->guid == b->guid);
    return (same_node && a->port == b->port) || is_far_end_of(a, b) || is_far_end_of(b, a);
}

bool episode_explains(const struct episode_row *cause, const struct episode_row *symptom)
{
    const struct subject *here = &symptom->subject, *there = &cause->subject;
    uint64_t kind = UINT64_C(1) << cause->kind;
    bool has_stale_routes = symptom->kind == FINDING_NODE_UNREACHABLE && symptom->cause == CAUSE_STALE_ROUTES;
    uint64_t on_subnet = has_stale_routes ? KIND(SM_MISSING) : causes[symptom->kind].on_subnet;
    bool is_near = (causes[symptom->kind].on_cable & kind && share_cable(here, there)) ||
                   (causes[symptom->kind].on_device & kind && share_device(here, there)) ||
                   (on_subnet & kind && (!here->subnet || here->subnet == there->subnet));

    if (!is_near || cause->silenced || cause->start_ns > symptom->start_ns + CAUSE_SLACK)
        return false;
    /* QPs fail for many reasons, so a link that has long been down does not explain one. */
    if (symptom->kind == FINDING_QP_ERROR && symptom->start_ns > cause->start_ns + QP_FAILURE_DELAY)
        return false;
    return !cause->end_ns || symptom->start_ns <= cause->end_ns + CAUSE_SLACK;
}
