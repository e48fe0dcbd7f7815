#include "backend/host/device_load.h"

#include <math.h>
#include <stdlib.h>

static void add_port(struct device_load *load, const struct port_row *port, bool is_fresh)
{
    static const enum link_counter packet_counters[] = { TX_PACKETS, RX_PACKETS };
    static const enum link_counter byte_counters[] = { TX_BYTES, RX_BYTES };

    load->head.read_ns = MIN(load->head.read_ns, port->head.read_ns);
    load->head.stale_ns = MIN(load->head.stale_ns, port->head.stale_ns);
    load->mtu_bytes = MAX(load->mtu_bytes, port->link.mtu);
    EACH_DIRECTION (way) {
        const struct counter *packets = &port->link.counters[packet_counters[way]];
        const struct counter *bytes = &port->link.counters[byte_counters[way]];
        load->has_packets &= is_fresh && packets->has_rate;
        load->has_bytes &= is_fresh && bytes->has_rate;
        load->packets += packets->raw;
        load->packets_per_s[way] += counter_rate(packets);
        load->bps[way] += 8 * counter_rate(bytes);
    }
}

struct device_loads device_loads_of(const struct section *ports, uint64_t now_ns)
{
    struct device_loads loads = { 0 };

    SECTION_EACH (const struct port_row, port, ports) {
        if (port->role == PORT_REPRESENTOR)
            continue;
        uint32_t at = map_get(&loads.by_name, (uintptr_t)port->device);
        if (at >= loads.all.count) {
            at = (uint32_t)loads.all.count;
            map_put(&loads.by_name, (uintptr_t)port->device, at);
            *LIST_PUSH(loads.all) = (struct device_load){ .head = { .read_ns = NEVER, .stale_ns = NEVER },
                                                          .device = port->device,
                                                          .has_packets = true,
                                                          .has_bytes = true };
        }
        add_port(&loads.all.items[at], port, port->head.stale_ns > now_ns);
    }
    return loads;
}

const struct device_load *device_load_find(const struct device_loads *loads, const char *device)
{
    static const struct device_load unknown;
    uint32_t at = map_get(&loads->by_name, (uintptr_t)device);

    return at < loads->all.count ? &loads->all.items[at] : &unknown;
}

void device_loads_free(struct device_loads *loads)
{
    free(loads->all.items);
    map_clear(&loads->by_name);
}

double device_load_packets_in(const struct device_load *load, uint64_t span_ns)
{
    return load->has_packets ? MAX(load->packets_per_s[SENT], load->packets_per_s[RECEIVED]) * to_seconds(span_ns)
                             : NAN;
}
