#include "analysis/check/expectations.h"

#include "analysis/diff/diff.h"
#include "analysis/message_parts.h"

/* In a guest with InfiniBand, an Ethernet VF is the front-end network, and must not be counted as a rail. */
static bool port_counts(const struct snapshot *snapshot, const struct port_row *port)
{
    SECTION_EACH (const struct port_row, other, snapshot->sections[TABLE_PORTS])
        if (port->role == PORT_VIRTUAL_FUNCTION && port->protocol != PROTOCOL_IB && other->protocol == PROTOCOL_IB &&
            port_is_counted(snapshot, other))
            return false;
    return port_is_counted(snapshot, port);
}

static bool is_active(const struct snapshot *snapshot, const struct port_row *port)
{
    return port->link.state == PORT_ACTIVE && port_counts(snapshot, port);
}

static bool is_fast_enough(const struct expectations *expected, const struct port_row *port)
{
    /* People name FDR by its 56 Gb/s of signalling, 3% above its data rate. */
    return (double)port->link.rate_bps >= 0.97 * expected->rate_bps;
}

static bool is_same_model(const struct snapshot *snapshot, const struct port_row *a, const struct port_row *b)
{
    const struct device_row *one = device_find(snapshot->sections[TABLE_DEVICES], a->device),
                            *other = device_find(snapshot->sections[TABLE_DEVICES], b->device);

    return a->protocol == b->protocol &&
           (!one || !other || (one->model == other->model && one->board_id == other->board_id));
}

/* With a count and a rate, the rails are ports of the same model as one that has the rate. Others are for storage. */
static bool is_rail(const struct expectations *expected, const struct snapshot *snapshot, const struct port_row *port)
{
    bool any_is_fast = false;

    if (!port_counts(snapshot, port))
        return false;
    if (!expected->active_ports || expected->rate_bps <= 0)
        return true;
    SECTION_EACH (const struct port_row, other, snapshot->sections[TABLE_PORTS]) {
        if (!is_active(snapshot, other) || !is_fast_enough(expected, other))
            continue;
        if (is_same_model(snapshot, port, other))
            return true;
        any_is_fast = true;
    }
    return !any_is_fast;
}

static void raise_too_few_ports(const struct expectations *expected, const struct snapshot *snapshot, unsigned good,
                                finding_list *unmet)
{
    struct words rate = words_of(" at %s", words_amount(expected->rate_bps, UNIT_BIT_RATE).text);
    struct finding_row *finding =
        finding_add(unmet, FINDING_EXPECTATION_UNMET, SEVERITY_CRITICAL, (struct subject){ 0 }, 0,
                    "Only %u of the %s expected are active%s", good, words_count(expected->active_ports, "port").text,
                    expected->rate_bps > 0 ? rate.text : "");
    const char *separator = ": ";

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (!port_counts(snapshot, port) || (is_active(snapshot, port) && is_fast_enough(expected, port)))
            continue;
        struct words state =
            is_active(snapshot, port)
                ? words_of("%s/%u runs at %s", port->device, port->port,
                           port->link.rate_bps ? words_amount((double)port->link.rate_bps, UNIT_BIT_RATE).text
                                               : "an unknown rate")
                : words_of("%s/%u is %s", port->device, port->port, port_state_names[port->link.state]);
        ADD_ITEM(finding->evidence, "%s", state.text);
        if (is_rail(expected, snapshot, port)) {
            words_append(finding->message, sizeof(finding->message), separator, "%s", state.text);
            separator = ", ";
        }
    }
    if (!*finding->evidence)
        FORMAT(finding->evidence, "the host has no other port that counts");
    finding->own_fault = true;
}

static void raise_slow_port(const struct expectations *expected, const struct port_row *port, finding_list *unmet)
{
    struct finding_row *finding =
        finding_add(unmet, FINDING_EXPECTATION_UNMET, SEVERITY_WARNING,
                    (struct subject){ .device = port->device, .port = port->port }, name_key(port->device) + port->port,
                    "%s/%u runs at %s, not the %s expected", port->device, port->port,
                    words_amount((double)port->link.rate_bps, UNIT_BIT_RATE).text,
                    words_amount(expected->rate_bps, UNIT_BIT_RATE).text);

    FORMAT(finding->evidence, "these are data rates, in each direction");
    finding->own_fault = true;
    finding->plural = "ports run below the expected rate";
}

/* A device that does not answer may have any number of good ports. */
static bool has_unread_port(const struct snapshot *snapshot)
{
    const struct source_row *ports = source_named(snapshot, "ports");

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (!port->link.state && port_is_counted(snapshot, port))
            return true;
    return !snapshot->sections[TABLE_PORTS] || (ports && source_status_at(ports, &snapshot->at) == SOURCE_STALE);
}

static void expect_ports(const struct expectations *expected, const struct snapshot *snapshot, finding_list *unmet,
                         char unverified[ERROR_SIZE])
{
    unsigned good = 0, rails = 0;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        good += is_active(snapshot, port) && is_fast_enough(expected, port);
        rails += is_active(snapshot, port) && is_rail(expected, snapshot, port);
    }
    if (expected->active_ports && good >= expected->active_ports)
        return;
    if (rails < expected->active_ports) {
        if (has_unread_port(snapshot))
            format_into(unverified, ERROR_SIZE, "--expect-ports cannot be checked, since some ports cannot be read");
        else
            raise_too_few_ports(expected, snapshot, good, unmet);
        return;
    }
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (!is_active(snapshot, port) || is_fast_enough(expected, port) || !is_rail(expected, snapshot, port))
            continue;
        if (port->link.rate_bps)
            raise_slow_port(expected, port, unmet);
        else
            format_into(unverified, ERROR_SIZE,
                        "--expect-rate cannot be checked, since the driver gives no true rate for %s/%u", port->device,
                        port->port);
    }
}

static bool is_about_uncounted_port(const struct snapshot *snapshot, const struct subject *subject)
{
    bool is_found = false;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (port->device != subject->device || (subject->port && port->port != subject->port))
            continue;
        if (port_is_counted(snapshot, port))
            return false;
        is_found = true;
    }
    return is_found;
}

/* --device chooses by name, and the expected card may have another name now. */
static bool is_left_out(const struct snapshot *expected, const struct snapshot *snapshot, const char *name)
{
    const struct device_row *card = device_find(expected->sections[TABLE_DEVICES], name);

    SECTION_EACH (const struct pci_function_row, function, snapshot->sections[TABLE_PCI_FUNCTIONS])
        if (card && function->pci_address == card->pci_address)
            return function->status == FUNCTION_EXCLUDED && function->driver;
    return false;
}

/* Extra or faster hardware is not a fault, nor is a replaced module. LIDs, SMs and device names change with the boot
 * order. */
static bool is_shortfall(const struct difference_row *row, const struct snapshot *expected,
                         const struct snapshot *snapshot)
{
    const unsigned shortfalls =
        1 << DIFFERENCE_LOST | 1 << DIFFERENCE_MOVED | 1 << DIFFERENCE_SLOWER | 1 << DIFFERENCE_CHANGED;
    /* A lost card counts even if a VF has its name now. For the rest use today's role too, as 0.1.0 files have none. */
    bool is_lost_card = words_have("devices", row->table) && !row->field;

    return shortfalls >> row->kind & 1 && !words_have("lid serial", row->field) && !words_have("sms", row->table) &&
           !(row->subject.device && words_have("name", row->field)) &&
           (is_lost_card || !is_about_uncounted_port(snapshot, &row->subject)) &&
           (row->field || (!is_about_uncounted_port(expected, &row->subject) &&
                           !is_left_out(expected, snapshot, row->subject.device)));
}

static void expect_snapshot(const struct snapshot *expected, const struct snapshot *snapshot, finding_list *unmet,
                            char unverified[ERROR_SIZE])
{
    struct section *differences = diff_snapshots(expected, snapshot);
    bool compares_host = section_count(expected->sections[TABLE_PORTS]) && snapshot->sections[TABLE_PORTS];
    bool compares_fabric =
        section_count(expected->sections[TABLE_FABRIC_PORTS]) && section_count(snapshot->sections[TABLE_FABRIC_PORTS]);

    if (!compares_host && !compares_fabric)
        format_into(unverified, ERROR_SIZE,
                    "the --expect file has none of the ports that were read, so nothing was compared");
    SECTION_EACH (const struct difference_row, row, differences) {
        if (!is_shortfall(row, expected, snapshot) || (row->subject.device && !row->field && has_unread_port(snapshot)))
            continue;
        bool is_critical = row->kind == DIFFERENCE_LOST && words_have("devices ports", row->table);
        struct finding_row *finding =
            finding_add(unmet, FINDING_EXPECTATION_UNMET, is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                        row->subject, text_hash(row->message), "Not as expected: %s", row->message);
        FORMAT(finding->evidence, "%s, against the snapshot of %s from %s", difference_kind_names[row->kind],
               expected->host ? expected->host : "a host", words_time(expected->wall_ns).text);
        finding->own_fault = row->subject.device;
    }
    section_release(differences);
}

void expectations_check(const struct expectations *expected, const struct snapshot *snapshot, finding_list *unmet,
                        char unverified[ERROR_SIZE])
{
    expect_ports(expected, snapshot, unmet, unverified);
    if (expected->snapshot)
        expect_snapshot(expected->snapshot, snapshot, unmet, unverified);
}
