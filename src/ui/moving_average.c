#include "ui/moving_average.h"

#include <math.h>

static void average(struct port_row *port, const struct history *history, int slots)
{
    const struct port_history *past = history_of_port(history, port);
    struct link *link = &port->link;
    enum heat_kind kind = history_sample(history, past, 0).wait.kind;
    double wait = 0;
    int count = 0;

    for (enum series series = 0; past && series < SERIES_COUNT; series++) {
        struct counter *counter = &link->counters[(past->counts_packets ? TX_PACKETS : TX_BYTES) + series];
        float mean = history_summary(history, past, series, slots).mean;
        if (counter->has_rate && !isnan(mean))
            counter->raw_per_s = mean / (float)((past->counts_packets ? 1 : 8) << counter->shift);
    }
    for (int age = 0; kind >= HEAT_STALL && age < slots; age++) {
        struct heat heat = history_sample(history, past, age).wait;
        wait += heat.kind == kind ? heat.value : 0;
        count += heat.kind == kind;
    }
    if (count && kind == HEAT_TICKS)
        link->counters[XMIT_WAIT].raw_per_s = (float)(wait / count);
    else if (count)
        link->stall_ratio = (float)(wait / count);
}

int average_slots(const struct history *history, unsigned window_seconds)
{
    return (int)CLAMP(window_seconds * SECOND / MAX(history->slot_ns, 1), 1, HOST_SLOTS);
}

void average_apply(const struct history *history, unsigned window_seconds, struct snapshot *snapshot)
{
    if (!window_seconds || !snapshot->sections[TABLE_PORTS])
        return;
    struct section *ports = section_create(TABLE_PORTS, 0);
    section_append(ports, snapshot->sections[TABLE_PORTS]);
    SECTION_EACH (struct port_row, port, ports)
        average(port, history, average_slots(history, window_seconds));
    section_replace(&snapshot->sections[TABLE_PORTS], ports);
}
