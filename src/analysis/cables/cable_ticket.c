#include "analysis/cables/cable_ticket.h"

#include "base/text.h"
#include "model/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 20, LINE_WIDTH = 76, LEAST_COLUMN_WIDTH = 27, MOST_ROWS = 48 };

struct ticket {
    const struct snapshot *snapshot;
    const struct cable_readings *cable;
    struct ticket_row {
        struct words cells[2];
    } rows[MOST_ROWS];
};

/* Wraps at blanks, under a label. */
static void write_paragraph(FILE *out, const char *label, const char *text)
{
    enum { INDENT = 10 };

    for (; *text; label = "") {
        size_t length = strlen(text);
        for (size_t at = LINE_WIDTH - INDENT; length > LINE_WIDTH - INDENT && at; at--)
            length = text[at] == ' ' ? at : length;
        fprintf(out, "%-*s%.*s\n", INDENT, label, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static struct words field_words(const struct ticket *ticket, const struct phy_row *row, const char *key)
{
    const struct field *field = table_field(&fabric_phy_table, key);
    struct value value = row ? field_value(field, row, &ticket->snapshot->at) : ABSENT;
    char text[VALUE_TEXT_SIZE];

    return words_of("%s", value.type ? value_format(text, value, field->unit) : "");
}

/* Each of these gives one cell, which is empty if the value is unknown. `key` is a field of the physical layer. */
typedef struct words cell_fn(const struct ticket *ticket, const struct end_readings *end, const char *key);

static struct words plain_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    return field_words(ticket, end->phy, key);
}

static struct words node_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    if (end->device && !end->node)
        return words_of("%s %s", ticket->snapshot->host ? ticket->snapshot->host : "", end->device);
    return words_of("%s", end->node ? end->node : "");
}

static struct words port_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    if (end->phy && end->phy->netdev)
        return words_of("%u (%s)", end->port, end->phy->netdev);
    return end->port ? words_of("%u", end->port) : words_of("%s", "");
}

static struct words guid_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    return end->guid ? words_of("0x%016" PRIx64, end->guid) : words_of("%s", "");
}

/* An adapter is found by its slot, and a switch by the serial number on its label. */
static struct words hardware_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    const struct device_row *device = device_find(ticket->snapshot->sections[TABLE_DEVICES], end->device);

    if (end->device && device && device->pci_address)
        return words_of("PCI %s", device->pci_address);
    SECTION_EACH (const struct switch_vitals_row, row, ticket->snapshot->sections[TABLE_SWITCH_VITALS])
        if (row->guid == end->guid && *row->serial)
            return words_of("%s %s", row->part, row->serial);
    return words_of("%s", "");
}

static struct words link_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct link link = end->link ? *end->link : (struct link){ 0 };
    struct words cell = { "" };

    if (!end->link && end->phy) {
        link.state = end->phy->state;
        link_set_speed(&link, end->phy->lanes, end->phy->speed);
    }
    if (link.state && link.state < PORT_STATE_END)
        ADD_ITEM(cell.text, "%s", port_state_names[link.state]);
    if (link.rate_bps && link.state != PORT_DOWN)
        ADD_ITEM(cell.text, "%s", words_link_mode(link.lanes, link.speed, link.rate_bps).text);
    return cell;
}

static struct words fec_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key);

    if (end->phy && end->phy->retransmits)
        ADD_ITEM(cell.text, "with retransmission");
    return cell;
}

static struct words module_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key);

    if (end->phy && end->phy->form_factor)
        ADD_ITEM(cell.text, "%s", end->phy->form_factor);
    if (end->phy && end->phy->length_meters > 0)
        ADD_ITEM(cell.text, "%g m", end->phy->length_meters);
    return cell;
}

static struct words ber_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key);
    enum ber_kind kind = text_starts(key, "raw") ? BER_RAW : text_starts(key, "effective") ? BER_EFFECTIVE : BER_SYMBOL;

    if (!*cell.text)
        return cell;
    return words_of("%s (limit %s)", cell.text, words_amount(ber_limits_of(end->phy).of[kind], UNIT_BER).text);
}

static struct words span_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key);

    if (*cell.text)
        ADD_ITEM(cell.text, "%s", field_words(ticket, end->phy, "ber_basis").text);
    return cell;
}

static struct words average_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key), span = field_words(ticket, end->phy, "since_clear_seconds");
    return *cell.text && *span.text ? words_of("%s over %s", cell.text, span.text) : cell;
}

/* Every lane's value, or the weakest lane's if the lanes were not read. */
static struct words lanes_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    const struct field *field = table_field(&phy_lanes_table, key);
    const struct phy_lane_row *lanes = NULL;
    size_t count = end->phy ? phy_lanes_of(ticket->snapshot, end->phy, &lanes) : 0;
    struct words cell = { "" };
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < count; i++) {
        struct value value = field_value(field, &lanes[i], &ticket->snapshot->at);
        if (value.type && field->unit == UNIT_DBM)
            words_append(cell.text, sizeof(cell.text), " ", "%.1f", value_number(value));
        else if (value.type)
            words_append(cell.text, sizeof(cell.text), " ", "%s", value_format(text, value, field->unit));
    }
    return *cell.text || field->unit != UNIT_DBM ? cell : field_words(ticket, end->phy, key);
}

static struct words alarms_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    const struct phy_row *row = end->phy;
    struct words cell = { "" };

    if (row && ROW_HAS(row, rx_limits.low))
        ADD_ITEM(cell.text, "rx %.1f", row->rx_limits.low);
    if (row && ROW_HAS(row, tx_limits.low))
        ADD_ITEM(cell.text, "tx %.1f", row->tx_limits.low);
    return cell;
}

static struct words heat_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key),
                 alarm = field_words(ticket, end->phy, "temperature_high_celsius");
    return *cell.text && *alarm.text ? words_of("%s (alarm %s)", cell.text, alarm.text) : cell;
}

static struct words codeword_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    struct words cell = field_words(ticket, end->phy, key);
    unsigned most = *cell.text ? fec_correctable_symbols(end->phy->fec) : 0;

    return most ? words_of("%s bad symbols of %u", cell.text, most) : cell;
}

/* NAN if it is unknown. */
static double times_down(const struct end_readings *end)
{
    if (end->phy && ROW_HAS(end->phy, link_downs))
        return end->phy->link_downs;
    return end->link && end->link->counters[LINK_DOWNED].known ? (double)end->link->counters[LINK_DOWNED].raw : NAN;
}

static struct words downs_cell(const struct ticket *ticket, const struct end_readings *end, const char *key)
{
    return isnan(times_down(end)) ? words_of("%s", "") : words_amount(times_down(end), UNIT_COUNT);
}

/* A row without a label is a blank line. */
static const struct {
    const char *label, *key;
    cell_fn *cell;
} row_specs[] = {
    { "Node", NULL, node_cell },
    { "Port", NULL, port_cell },
    { "Front-panel cage", "cage", plain_cell },
    { "GUID", NULL, guid_cell },
    { "Hardware", NULL, hardware_cell },
    { "Link", NULL, link_cell },
    { "FEC", "fec", fec_cell },
    { "Times down", NULL, downs_cell },
    { "Last down reason", "down_reason", plain_cell },
    { "Why not up", "diagnosis", plain_cell },
    { 0 },
    { "Module", "cable_type", module_cell },
    { "Vendor", "vendor", plain_cell },
    { "Part number", "part", plain_cell },
    { "Revision", "revision", plain_cell },
    { "Serial number", "serial", plain_cell },
    { "Module firmware", "module_firmware", plain_cell },
    { "Temperature", "temperature_celsius", heat_cell },
    { "Light sent, dBm", "tx_power_dbm", lanes_cell },
    { "Light received, dBm", "rx_power_dbm", lanes_cell },
    { "Low alarms, dBm", NULL, alarms_cell },
    { 0 },
    { "Raw BER", "raw_ber", ber_cell },
    { "Effective BER", "effective_ber", ber_cell },
    { "Symbol BER", "symbol_ber", ber_cell },
    { "BER taken over", "ber_seconds", span_cell },
    { "Raw BER by lane", "raw_ber", lanes_cell },
    { "Raw BER on average", "since_clear_raw_ber", average_cell },
    { "Worst FEC codeword", "fec_worst_bin", codeword_cell },
};
_Static_assert(ARRAY_LEN(row_specs) <= MOST_ROWS, "a ticket has room for every row");

static void write_table(FILE *out, struct ticket *ticket)
{
    size_t width = LEAST_COLUMN_WIDTH;
    bool needs_gap = true;

    for (size_t i = 0; i < ARRAY_LEN(row_specs); i++) {
        struct ticket_row *row = &ticket->rows[i];
        for (unsigned end = 0; end < 2 && row_specs[i].label; end++)
            row->cells[end] = row_specs[i].cell(ticket, &ticket->cable->ends[end], row_specs[i].key);
        width = MAX(width, text_width(row->cells[0].text));
    }
    for (size_t i = 0; i < ARRAY_LEN(row_specs); i++) {
        const char *near = ticket->rows[i].cells[0].text, *far = ticket->rows[i].cells[1].text;
        needs_gap |= !row_specs[i].label;
        if (!*near && !*far)
            continue;
        near = *near ? near : "-";
        fprintf(out, "%s%-*s %s", needs_gap ? "\n" : "", LABEL_WIDTH, row_specs[i].label, near);
        if (ticket->cable->ends[1].port)
            fprintf(out, "%*s%s", (int)(width + 2 - text_width(near)), "", *far ? far : "-");
        fputc('\n', out);
        needs_gap = false;
    }
}

static bool has_measurements(const struct phy_row *row)
{
    return row && (row->raw_ber.value > 0 || row->symbol_ber.value > 0 || ROW_HAS(row, rx_power_dbm));
}

static void write_problems(FILE *out, const struct snapshot *snapshot, const struct cable_readings *cable)
{
    const struct end_readings *ends = cable->ends;
    bool has_problem = false;

    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        char problem[sizeof(finding->message) + 64];
        if (!finding_is_about_cable(finding, cable))
            continue;
        fputc('\n', out);
        write_paragraph(out, "Problem:",
                        FORMAT(problem, "%s (%s, %s)", finding->message, finding_kind_names[finding->kind],
                               severity_names[finding->severity]));
        write_paragraph(out, "Evidence:", finding->evidence);
        write_paragraph(out, "Action:", finding->advice);
        has_problem = true;
    }
    if (has_problem)
        return;
    fputc('\n', out);
    if (has_measurements(ends[0].phy) && has_measurements(ends[1].phy))
        write_paragraph(out, "Problem:", "None was found at either end.");
    else if (has_measurements(ends[0].phy) || has_measurements(ends[1].phy))
        write_paragraph(out, "Problem:",
                        words_of("None was found at %s, but the other end was not read.",
                                 end_readings_name(&ends[!has_measurements(ends[0].phy)]).text)
                            .text);
    else
        write_paragraph(out, "Problem:", "Unknown, since neither end gave its bit errors or its light.");
    double downs = fmax(times_down(&ends[0]), times_down(&ends[1]));
    char history[256];
    /* One failure is what a single reboot leaves. */
    if (downs > 1)
        write_paragraph(out, "History:",
                        FORMAT(history,
                               "The link has gone down %s since its counters were cleared. Reboots count too. "
                               "rdmatop check --state tells whether it still flaps.",
                               words_count(downs, "time").text));
}

static void write_unread(FILE *out, const struct snapshot *snapshot)
{
    const char *gap = "\n";

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        if (source->status == SOURCE_OK || !*source->reason ||
            !words_have("cables modules registers phy", source->name))
            continue;
        fputs(gap, out);
        write_paragraph(out, "Not read:", source->reason);
        gap = "";
    }
}

void cable_ticket_write(FILE *out, const struct snapshot *snapshot, const struct cable_readings *cable)
{
    struct ticket ticket = { .snapshot = snapshot, .cable = cable };
    char time[VALUE_TEXT_SIZE];

    fprintf(out, "Cable %s %s", cable->ends[1].port ? "from" : "at", end_readings_name(&cable->ends[0]).text);
    if (cable->ends[1].port)
        fprintf(out, " to %s", end_readings_name(&cable->ends[1]).text);
    fprintf(out, "%s\nRead on %s at %s\n", SNAPSHOT_MARK(snapshot, " [", "]"),
            snapshot->host ? snapshot->host : "a host", time_format(time, snapshot->wall_ns));
    write_problems(out, snapshot, cable);
    write_table(out, &ticket);
    write_unread(out, snapshot);
}
