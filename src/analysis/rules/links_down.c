/* Links that are down and were not always, bonds that have lost a member, and cards that have no device. */
#include "analysis/rules/rules.h"

#include <string.h>

bool link_has_failed(const struct analysis *analysis, const struct end *end)
{
    const struct troubles *troubles = end->history.troubles;
    uint64_t wall_ns = analysis->snapshot->wall_ns;

    if (end->history.is_retired)
        return false;
    /* A cable in the fabric's table was up once, even if we did not see it fail. */
    if (!troubles || !troubles->down_ns)
        return !end_is_ours(end);
    return to_seconds(wall_ns - MIN(troubles->down_ns, wall_ns)) < threshold(analysis, THRESHOLD_LOST_LINK);
}

struct finding_row *raise_link_down(struct analysis *analysis, const struct end *end, enum severity severity,
                                    const char *state)
{
    const struct troubles *troubles = end->history.troubles;
    struct finding_row *finding = RAISE(analysis, LINK_DOWN, severity, end_subject(end), end_cable_key(end), "%s %s",
                                        cable_words(end).text, state);

    finding->cause = end_is_ours(end) ? CAUSE_OWN_CABLE : CAUSE_CABLE;
    if (troubles && troubles->up_ns)
        ADD_CLAUSE(finding->evidence, "last seen up at %s", words_time(troubles->up_ns).text);
    else if (troubles && troubles->down_ns)
        ADD_CLAUSE(finding->evidence, "it has been up before, and was first seen down at %s",
                   words_time(troubles->down_ns).text);
    if (end->link->physical_state && end->link->physical_state < ARRAY_LEN(physical_state_names))
        ADD_CLAUSE(finding->evidence, "its physical state is %s", physical_state_names[end->link->physical_state]);
    return finding;
}

enum function_status function_status_of(const struct analysis *analysis, const struct vertex *vertex)
{
    SECTION_EACH (const struct pci_function_row, function, INPUT(analysis, PCI_FUNCTIONS))
        /* --device leaves out a card without a driver only for want of a name, which we remember. */
        if (function->pci_address == vertex->identity.pci_address)
            return function->status == FUNCTION_EXCLUDED && !function->driver ? 0 : function->status;
    return 0;
}

static void tell_of_vanished_card(struct analysis *analysis, const struct end *end)
{
    const struct card_identity *card = &end->vertex->identity;
    struct finding_row *finding = raise_link_down(analysis, end, SEVERITY_CRITICAL, "has vanished with its device");

    if (card->former_name)
        FORMAT(finding->message, "The card %s has vanished; it was %s, a name that another has now", end->vertex->name,
               card->former_name);
    else if (card->pci_address)
        ADD_CLAUSE(finding->evidence, "it was at %s", card->pci_address);
    FORMAT(finding->advice,
           "Look for the card with lspci, and for its errors with dmesg. If it was removed on purpose: --forget %s",
           end->vertex->name);
    blame_port(finding, end, "ports have vanished with their devices");
}

static void tell_of_card_elsewhere(struct analysis *analysis, const struct end *end)
{
    struct finding_row *finding =
        RAISE(analysis, DEVICE_MISSING, SEVERITY_INFO, vertex_subject(end->vertex), name_key(end->vertex->name),
              "%s is out of view, but its card is still on the bus", end->vertex->name);

    FORMAT(finding->evidence, "%s may serve a guest, a pod or a bond", end->vertex->identity.pci_address);
    FORMAT(finding->advice, "If that is meant to last: --forget %s", end->vertex->name);
    finding->plural = "devices are out of view, but their cards are still on the bus";
}

static void tell_of_down_port(struct analysis *analysis, const struct end *end)
{
    const struct port_row *port = end_local_row(end);
    struct finding_row *finding =
        raise_link_down(analysis, end, end->history.was_set_down ? SEVERITY_INFO : SEVERITY_CRITICAL, "is down");

    if (!end->history.was_set_down) {
        FORMAT(finding->advice,
               "Check the cable, both transceivers and the switch. If it was unplugged on purpose: --state FILE "
               "--forget %s",
               end_words(end).text);
        blame_port(finding, end, "ports are down");
        return;
    }
    ADD_CLAUSE(finding->evidence, "its network interface %s",
               port->netdev_state == NETDEV_DISABLED ? "was set down" : "is in another namespace");
    FORMAT(finding->advice, "If it should be in use, set the interface up, and require it with --expect-ports.");
    finding->plural = "ports are down because of their network interfaces";
}

static void judge_bond(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    if (!port->bond_members_down || !end_is_up(end))
        return;
    bool is_one = !strchr(port->bond_members_down, ' ');
    struct finding_row *finding =
        RAISE(analysis, BOND_DEGRADED, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
              "%s, %s of %s on %s, %s no link", port->bond_members_down, is_one ? "a member" : "members",
              port->netdev ? port->netdev : "the bond", end_words(end).text, is_one ? "has" : "have");
    FORMAT(finding->evidence, "the bond has %s", words_count(port->bond_members, "member").text);
    if (port->link.rate_bps)
        ADD_CLAUSE(finding->evidence, "%s are left", words_amount((double)port->link.rate_bps, UNIT_BIT_RATE).text);
    /* Each has its own member to name, so these are not gathered. */
    blame_port(finding, end, NULL);
}

/* Nobody leaves four like InfiniBand ports looking for a link, and not one of their kind with one. */
static bool is_one_of_dark_rails(const struct analysis *analysis, const struct end *end)
{
    enum { FEWEST_RAILS = 4 };
    unsigned polling = 0;

    if (end_local_row(end)->protocol != PROTOCOL_IB || end->history.is_retired)
        return false;
    for (EACH_END(other, &analysis->host)) {
        if (!ports_are_alike(end, other) || other->history.is_retired)
            continue;
        if (other->form.state != PORT_DOWN)
            return false;
        polling += other->link->physical_state == PHYSICAL_POLLING;
    }
    return polling >= FEWEST_RAILS;
}

/* An unused port is no fault, unless that leaves the host with none. */
static void judge_dark_host(struct analysis *analysis)
{
    bool all_are_down = true;

    for (EACH_END(end, &analysis->host))
        all_are_down &= !end->is_judged || !end_local_row(end) || end->form.state == PORT_DOWN;
    for (EACH_END(end, &analysis->host)) {
        if (!end->is_judged || !end_local_row(end) || end->form.state != PORT_DOWN || end->history.was_set_down ||
            !(all_are_down || is_one_of_dark_rails(analysis, end)))
            continue;
        struct finding_row *finding = raise_link_down(analysis, end, SEVERITY_CRITICAL, "is down");
        ADD_CLAUSE(finding->evidence, "no port %s is up", all_are_down ? "in view" : "of its kind");
        finding->own_fault = true;
        finding->plural = "ports are down";
    }
}

void judge_own_ports(struct analysis *analysis)
{
    judge_dark_host(analysis);
    for (EACH_END(end, &analysis->host)) {
        const struct port_row *port = end_local_row(end);
        enum function_status status = port ? 0 : function_status_of(analysis, end->vertex);
        bool has_failed = end->is_judged && end->form.state == PORT_DOWN && link_has_failed(analysis, end);
        if (status == FUNCTION_ELSEWHERE && end->history.state > PORT_DOWN && !end->vertex->identity.is_left_out)
            tell_of_card_elsewhere(analysis, end);
        else if (has_failed && port)
            tell_of_down_port(analysis, end);
        else if (has_failed && !status)
            tell_of_vanished_card(analysis, end);
        else if (end->is_judged && port)
            judge_bond(analysis, end, port);
    }
}

void judge_missing_devices(struct analysis *analysis)
{
    SECTION_EACH (const struct pci_function_row, function, INPUT(analysis, PCI_FUNCTIONS)) {
        const char *name = NULL;
        bool is_left_out = false;
        if (!function->status || function->status >= FUNCTION_ELSEWHERE)
            continue;
        for (EACH_VERTEX(vertex, &analysis->host)) {
            if (vertex->identity.pci_address != function->pci_address)
                continue;
            name = vertex->identity.former_name ? vertex->identity.former_name : vertex->name;
            is_left_out |= vertex->identity.is_left_out;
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
