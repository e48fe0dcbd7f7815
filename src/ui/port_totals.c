#include "ui/port_totals.h"

#include <math.h>

struct tally {
    struct summary summary;
    struct counter bytes[SERIES_COUNT], packets[SERIES_COUNT];
    bool capacity_unknown, has_bytes, has_packets;
};

static void add_rate(struct counter *sum, const struct counter *part)
{
    if (part->has_rate)
        counter_add(sum, &(struct counter){ .raw_per_s = (float)counter_rate(part), .known = true, .has_rate = true });
    else if (!sum->known)
        *sum = (struct counter){ .saturated = sum->saturated || part->saturated, .reset = sum->reset || part->reset };
}

/* A port that mirrors another's link adds only its own traffic. */
static void add_port(struct tally *tally, const struct port_row *port, const struct moment *at, bool is_link)
{
    struct summary *summary = &tally->summary;
    const struct link *link = &port->link;
    bool active = link->state >= PORT_ACTIVE, stale = row_is_stale(port, at);
    struct heat wait = heat_of(METRIC_WAIT, port, link, at, true);
    struct counter errors = link_errors(link);

    summary->stale |= stale;
    summary->netdev_bytes |= port->bytes_source == BYTES_NETDEV;
    tally->has_bytes |= link->counters[TX_BYTES].known;
    tally->has_packets |= link->counters[TX_PACKETS].known;
    for (enum series series = 0; !stale && series < SERIES_COUNT; series++) {
        add_rate(&tally->bytes[series], &link->counters[TX_BYTES + series]);
        add_rate(&tally->packets[series], &link->counters[TX_PACKETS + series]);
    }
    if (!is_link)
        return;
    if (!summary->first || (active && !summary->active)) {
        summary->first = summary->most_waiting = port;
        summary->wait = wait;
    } else if (active && heat_rank(wait) > heat_rank(summary->wait)) {
        summary->most_waiting = port;
        summary->wait = wait;
    }
    summary->ports++;
    summary->active += active;
    summary->capacity_bps += active ? link->rate_bps : 0;
    tally->capacity_unknown |= active && !link->rate_bps;
    counter_add(&summary->errors, &errors);
    counter_add(&summary->discards, &link->counters[XMIT_DISCARDS]);
}

static struct summary conclude(struct tally *tally)
{
    struct summary *summary = &tally->summary;

    summary->counts_packets = !tally->has_bytes && tally->has_packets;
    if (tally->capacity_unknown || summary->counts_packets)
        summary->capacity_bps = 0;
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct value *rate = &summary->rates[series];
        *rate = counter_rate_value(summary->counts_packets ? &tally->packets[series] : &tally->bytes[series]);
        if (rate->type && !summary->counts_packets)
            rate->real *= 8;
    }
    return *summary;
}

struct summary summary_of(const struct ui *ui, const char *device)
{
    struct tally tally = { .summary.device = device };

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (device ? port->device == device : port->role != PORT_NVLINK_MANAGEMENT)
            add_port(&tally, port, &ui->snapshot.at,
                     device ? port->role != PORT_REPRESENTOR || !tally.summary.first
                            : port_is_counted(&ui->snapshot, port));
    return conclude(&tally);
}

struct summary summary_of_port(const struct ui *ui, const struct port_row *port)
{
    struct tally tally = { .summary.device = port->device };
    add_port(&tally, port, &ui->snapshot.at, true);
    return conclude(&tally);
}

const char *summary_format(const struct ui *ui, char out[VALUE_TEXT_SIZE], const struct summary *summary, double rate)
{
    char number[VALUE_TEXT_SIZE];

    if (summary->counts_packets && !isnan(rate))
        return format_into(out, VALUE_TEXT_SIZE, "%s p/s", value_format(number, REAL(rate), UNIT_PER_SECOND));
    return ui_format(ui, out, isnan(rate) ? ABSENT : REAL(rate), UNIT_BIT_RATE);
}

const char *summary_rate_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], const struct summary *summary,
                              enum series series)
{
    struct value rate = summary->rates[series];
    return rate.type ? summary_format(ui, out, summary, rate.real) : value_format(out, rate, UNIT_BIT_RATE);
}

double summary_load(const struct summary *summary, enum series series)
{
    struct value load =
        summary->capacity_bps
            ? load_if_plausible(REAL(value_number(summary->rates[series]) / (double)summary->capacity_bps))
            : ABSENT;
    return load.type ? load.real : NAN;
}

enum role state_role(unsigned state)
{
    return state >= PORT_ACTIVE ? ROLE_GOOD : state == PORT_DOWN ? ROLE_CRITICAL : ROLE_WARNING;
}

void summary_draw_state(struct pen *pen, const struct summary *summary, int width)
{
    unsigned state = summary->first ? summary->first->link.state : 0;
    char text[32];

    if (summary->stale || !state || state >= PORT_STATE_END)
        pen_left(pen, ROLE_WARNING, summary->stale ? "stale" : "-", width);
    else if (summary->ports > 1 && summary->active)
        pen_left(pen, ROLE_GOOD, FORMAT(text, "%u/%u up", summary->active, summary->ports), width);
    else
        pen_left(pen, state_role(state), port_state_names[state], width);
}

const char *link_text(const struct link *link)
{
    const char *name = link_name(PROTOCOL_IB, link->lanes, link->speed, link->rate_bps);
    return name ? name : "";
}

const char *port_link_text(const struct port_row *port)
{
    const char *name = port && port->role == PORT_NVLINK_MANAGEMENT ? "NVLink" : port ? port_link_name(port) : NULL;
    return name ? name : "";
}

const char *port_label(char out[96], const struct port_row *port)
{
    return format_into(out, 96, "%s/%u", port->device, port->port);
}
