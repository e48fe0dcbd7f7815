/* Rules for this host's links that went down, bonds that lost a member, and devices that come, go or are missing. */
#include "analysis/rules/rules.h"

#include <string.h>

bool link_has_failed(const struct analysis *analysis, const struct graph_port *port)
{
    const struct fault_log *faults = port->history.faults;
    uint64_t wall_ns = analysis->snapshot->wall_ns;

    if (port->history.is_forgotten)
        return false;
    /* A cable in the fabric's table was up once, even if we did not see it fail. */
    if (!faults || !faults->down_ns)
        return !port_is_local(port);
    return to_seconds(wall_ns - MIN(faults->down_ns, wall_ns)) < threshold(analysis, THRESHOLD_LOST_LINK);
}

struct finding_row *raise_link_down(struct analysis *analysis, const struct graph_port *port, enum severity severity,
                                    const char *state)
{
    const struct fault_log *faults = port->history.faults;
    struct finding_row *finding = RAISE(analysis, LINK_DOWN, severity, port_subject(port), cable_key(port), "%s %s",
                                        cable_words(port).text, state);

    finding->cause = port_is_local(port) ? CAUSE_OWN_CABLE : CAUSE_CABLE;
    if (faults && faults->up_ns)
        ADD_CLAUSE(finding->evidence, "last seen up at %s", words_time(faults->up_ns).text);
    else if (faults && faults->down_ns)
        ADD_CLAUSE(finding->evidence, "it has been up before, and was first seen down at %s",
                   words_time(faults->down_ns).text);
    if (port->link->physical_state && port->link->physical_state < ARRAY_LEN(physical_state_names))
        ADD_CLAUSE(finding->evidence, "its physical state is %s", physical_state_names[port->link->physical_state]);
    return finding;
}

static void raise_vanished_card(struct analysis *analysis, const struct graph_port *port)
{
    const struct card_identity *card = &port->node->identity;
    struct finding_row *finding = raise_link_down(analysis, port, SEVERITY_CRITICAL, "has vanished with its device");

    if (card->former_name)
        FORMAT(finding->message, "The card %s has vanished; it was %s, a name that another device has now",
               port->node->name, card->former_name);
    else if (card->pci_address)
        ADD_CLAUSE(finding->evidence, "it was at %s", card->pci_address);
    FORMAT(finding->advice,
           "Look for the card with lspci, and for its errors with dmesg. If it was removed on purpose: --forget %s",
           port->node->name);
    blame_port(finding, port, "ports have vanished with their devices");
}

static void raise_card_elsewhere(struct analysis *analysis, const struct graph_port *port)
{
    struct finding_row *finding =
        RAISE(analysis, DEVICE_MISSING, SEVERITY_INFO, node_subject(port->node), name_key(port->node->name),
              "%s is out of view, but its card is still on the bus", port->node->name);

    FORMAT(finding->evidence, "%s may serve a guest, a pod or a bond", port->node->identity.pci_address);
    FORMAT(finding->advice, "If that is meant to last: --forget %s", port->node->name);
    finding->plural = "devices are out of view, but their cards are still on the bus";
}

static void raise_local_port_down(struct analysis *analysis, const struct graph_port *port)
{
    const struct port_row *local = local_row(port);
    struct finding_row *finding =
        raise_link_down(analysis, port, port->history.was_set_down ? SEVERITY_INFO : SEVERITY_CRITICAL, "is down");

    if (!port->history.was_set_down) {
        FORMAT(finding->advice,
               "Check the cable, both transceivers and the switch. If it was unplugged on purpose: --state FILE "
               "--forget %s",
               port_words(port).text);
        blame_port(finding, port, "ports are down");
        return;
    }
    ADD_CLAUSE(finding->evidence, "its network interface %s",
               local->netdev_state == NETDEV_DISABLED ? "was set down" : "is in another namespace");
    FORMAT(finding->advice, "If it should be in use, set the interface up, and require it with --expect-ports.");
    finding->plural = "ports are down because of their network interfaces";
}

static void check_bond(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    if (!local->bond_members_down || !link_is_up(port))
        return;
    bool is_one = !strchr(local->bond_members_down, ' ');
    struct finding_row *finding =
        RAISE(analysis, BOND_DEGRADED, SEVERITY_WARNING, port_subject(port), cable_key(port),
              "%s, %s of %s on %s, %s no link", local->bond_members_down, is_one ? "a member" : "members",
              local->netdev ? local->netdev : "the bond", port_words(port).text, is_one ? "has" : "have");
    FORMAT(finding->evidence, "the bond has %s", words_count(local->bond_members, "member").text);
    if (local->link.rate_bps)
        ADD_CLAUSE(finding->evidence, "%s are left", words_amount((double)local->link.rate_bps, UNIT_BIT_RATE).text);
    /* These are not merged, since each message names its own bond member. */
    blame_port(finding, port, NULL);
}

/* Four or more similar InfiniBand ports in Polling, with none of their kind up, are failed rails and not spares. */
static bool is_one_of_failed_rails(const struct analysis *analysis, const struct graph_port *port)
{
    enum { FEWEST_RAILS = 4 };
    unsigned polling = 0;

    if (local_row(port)->protocol != PROTOCOL_IB || port->history.is_forgotten)
        return false;
    for (EACH_PORT(other, &analysis->host)) {
        if (!ports_are_alike(port, other) || other->history.is_forgotten)
            continue;
        if (other->mode.state != PORT_DOWN)
            return false;
        polling += other->link->physical_state == PHYSICAL_POLLING;
    }
    return polling >= FEWEST_RAILS;
}

/* A port that was never up is not a fault, unless the host has no working port or no working rail. */
static void check_ports_never_up(struct analysis *analysis)
{
    bool all_are_down = true;

    for (EACH_PORT(port, &analysis->host))
        all_are_down &= !port->is_checked || !local_row(port) || port->mode.state == PORT_DOWN;
    for (EACH_PORT(port, &analysis->host)) {
        if (!port->is_checked || !local_row(port) || port->mode.state != PORT_DOWN || port->history.was_set_down ||
            !(all_are_down || is_one_of_failed_rails(analysis, port)))
            continue;
        struct finding_row *finding = raise_link_down(analysis, port, SEVERITY_CRITICAL, "is down");
        ADD_CLAUSE(finding->evidence, "no port %s is up", all_are_down ? "in view" : "of its kind");
        finding->own_fault = true;
        finding->plural = "ports are down";
    }
}

void rule_local_links_down(struct analysis *analysis)
{
    check_ports_never_up(analysis);
    for (EACH_PORT(port, &analysis->host)) {
        const struct port_row *local = local_row(port);
        enum function_status status = local ? 0 : function_status_of(analysis, port->node);
        bool has_failed = port->is_checked && port->mode.state == PORT_DOWN && link_has_failed(analysis, port);
        if (status == FUNCTION_ELSEWHERE && port->history.state > PORT_DOWN && !port->node->identity.is_left_out)
            raise_card_elsewhere(analysis, port);
        else if (has_failed && local)
            raise_local_port_down(analysis, port);
        else if (has_failed && !status)
            raise_vanished_card(analysis, port);
        else if (port->is_checked && local)
            check_bond(analysis, port, local);
    }
}

static void log_missing_devices(struct analysis *analysis, const struct section *from, const struct section *in,
                                enum event_kind kind, const char *verb)
{
    enum { NO_INDEX = INT32_MAX };
    struct map indexes = { 0 };

    SECTION_EACH (const struct device_row, device, in)
        map_put(&indexes, (uintptr_t)device->name, ROW_HAS(device, index) ? device->index : NO_INDEX);
    SECTION_EACH (const struct device_row, device, from) {
        uint32_t index = map_get(&indexes, (uintptr_t)device->name);
        /* sysfs shows a new device before netlink gives it an index. */
        if (index == MAP_MISSING || (index != NO_INDEX && ROW_HAS(device, index) && index != device->index))
            event_log_add(&analysis->event_log,
                          &(struct new_event){ .kind = kind, .subject = { .device = device->name } },
                          "The device %s %s", device->name, verb);
    }
    map_clear(&indexes);
}

void rule_device_changes(struct analysis *analysis)
{
    const struct section *before = analysis->before.sections[TABLE_DEVICES], *now = INPUT(analysis, DEVICES);

    if (before && now && before != now) {
        log_missing_devices(analysis, before, now, EVENT_DEVICE_REMOVED, "went away");
        log_missing_devices(analysis, now, before, EVENT_DEVICE_ADDED, "appeared");
    }
}

void rule_missing_devices(struct analysis *analysis)
{
    SECTION_EACH (const struct pci_function_row, function, INPUT(analysis, PCI_FUNCTIONS)) {
        const char *name = NULL;
        bool is_left_out = false;
        if (!function->status || function->status >= FUNCTION_ELSEWHERE)
            continue;
        for (EACH_NODE(node, &analysis->host)) {
            if (node->identity.pci_address != function->pci_address)
                continue;
            name = node->identity.former_name ? node->identity.former_name : node->name;
            is_left_out |= node->identity.is_left_out;
        }
        if (is_left_out)
            continue;
        bool has_driver = function->status == FUNCTION_NO_DEVICE;
        struct finding_row *finding =
            RAISE(analysis, DEVICE_MISSING, SEVERITY_CRITICAL, (struct subject){ .device = function->pci_address },
                  name_key(function->pci_address), "The %s at %s%s has no %s",
                  function->model ? function->model : "adapter", function->pci_address,
                  name ? words_of(", which was %s,", name).text : "", has_driver ? "RDMA device" : "driver");
        FORMAT(finding->evidence, "it is on the PCI bus, but %s",
               has_driver ? "its driver has registered no device for it" : "no driver is bound to it");
        finding->own_fault = true;
        finding->plural = has_driver ? "adapters have no RDMA device" : "adapters have no driver";
    }
}
