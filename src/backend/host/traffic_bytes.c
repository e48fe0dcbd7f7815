#include "backend/host/traffic_bytes.h"

#include <stdlib.h>

/* The most that a packet's headers and checksums add to its payload, on RoCE v2 over IPv6. */
enum { HEADER_BYTES = 106 };
/* Rounding to a float must not lift a sum above the port's rate. */
#define ROUNDING_ROOM (1 - 1e-6)

/* The packet rates of one device's processes, and how to correct them. */
struct share {
    bool is_incomplete; /* some process's rate is unknown */
    double measured[DIRECTION_COUNT], sampled[DIRECTION_COUNT];
    double read_share[DIRECTION_COUNT];    /* of the PSNs, the part whose packets went the other way */
    double sampled_scale[DIRECTION_COUNT]; /* makes the sampled rates fit within the port's */
    double packets[DIRECTION_COUNT], packet_bits[DIRECTION_COUNT];
};

static enum direction opposite(enum direction way)
{
    return way == SENT ? RECEIVED : SENT;
}

static void apply_reads(const struct share *share, double packets[DIRECTION_COUNT])
{
    double returned[] = { packets[SENT] * share->read_share[SENT], packets[RECEIVED] * share->read_share[RECEIVED] };

    EACH_DIRECTION (way)
        packets[way] += returned[opposite(way)] - returned[way];
}

/*
 * An RDMA read uses up one of the reader's send PSNs for each packet of the reply. That shows as far more PSNs than
 * the port carried one way, while the port carried as many more than the PSNs the other way.
 */
static void find_reads(struct share *share, const struct device_load *load)
{
    EACH_DIRECTION (way) {
        enum direction back = opposite(way);
        double psns = share->measured[way] + share->sampled[way], excess = psns - load->packets_per_s[way];
        double room = load->packets_per_s[back] - share->measured[back] - share->sampled[back];
        if (excess > load->packets_per_s[way] && room > excess / 2)
            share->read_share[way] = excess / psns;
    }
    apply_reads(share, share->measured);
    apply_reads(share, share->sampled);
}

/* A port also counts acknowledgements, which hold no data. There is at most one for each packet the other way. */
static double packet_bits(const struct share *share, const struct device_load *load, enum direction way)
{
    double carried = MAX(load->packets_per_s[way], share->packets[way]);

    if (share->packets[way] <= 0)
        return 0;
    double acknowledgements = MIN(carried - share->packets[way], share->packets[opposite(way)]);
    double mean_bits = load->bps[way] / carried, data_bits = load->bps[way] / (carried - acknowledgements);
    double largest_bits = load->mtu_bytes ? 8.0 * (load->mtu_bytes + HEADER_BYTES) : 0;
    return ROUNDING_ROOM * MAX(mean_bits, MIN(data_bits, largest_bits));
}

static void settle(struct share *share, const struct device_load *load)
{
    if (load->has_packets)
        find_reads(share, load);
    EACH_DIRECTION (way) {
        double room = MAX(load->packets_per_s[way] - share->measured[way], 0);
        share->sampled_scale[way] = load->has_packets && share->sampled[way] > room ? room / share->sampled[way] : 1;
        share->packets[way] = share->measured[way] + share->sampled[way] * share->sampled_scale[way];
    }
    EACH_DIRECTION (way)
        share->packet_bits[way] = packet_bits(share, load, way);
}

static void correct_process(struct process_row *process, const struct share *share, const struct device_load *load)
{
    double packets[] = { process->traffic.tx_packets_per_s, process->traffic.rx_packets_per_s };

    apply_reads(share, packets);
    EACH_DIRECTION (way)
        packets[way] *= process->traffic_basis == TRAFFIC_SAMPLED ? share->sampled_scale[way] : 1;
    process->traffic.tx_packets_per_s = (float)packets[SENT];
    process->traffic.rx_packets_per_s = (float)packets[RECEIVED];
    if (load->has_packets && load->has_bytes) {
        ROW_SET(process, traffic.tx_bps, (float)(packets[SENT] * share->packet_bits[SENT]));
        ROW_SET(process, traffic.rx_bps, (float)(packets[RECEIVED] * share->packet_bits[RECEIVED]));
    }
}

/* What is left of a port's rate. A trace of rounding is no traffic. */
static float rest_of(double carried, double accounted)
{
    return accounted >= carried * ROUNDING_ROOM * ROUNDING_ROOM ? 0 : (float)(carried - accounted);
}

static void describe_rest(struct unaccounted_row *row, const struct share *share, const struct device_load *load)
{
    if (load->has_packets) {
        ROW_SET(row, traffic.tx_packets_per_s, rest_of(load->packets_per_s[SENT], share->packets[SENT]));
        ROW_SET(row, traffic.rx_packets_per_s, rest_of(load->packets_per_s[RECEIVED], share->packets[RECEIVED]));
    }
    if (load->has_bytes && (load->has_packets || share->packets[SENT] + share->packets[RECEIVED] <= 0)) {
        ROW_SET(row, traffic.tx_bps, rest_of(load->bps[SENT], share->packets[SENT] * share->packet_bits[SENT]));
        ROW_SET(row, traffic.rx_bps,
                rest_of(load->bps[RECEIVED], share->packets[RECEIVED] * share->packet_bits[RECEIVED]));
    }
}

struct section *traffic_share_bytes(struct section *processes, const struct device_loads *loads, bool has_every_qp)
{
    struct section *unaccounted = section_create(TABLE_UNACCOUNTED, loads->all.count);
    struct share *shares = allocate(MAX(loads->all.count, 1), sizeof(*shares));

    SECTION_EACH (const struct process_row, process, processes) {
        uint32_t at = map_get(&loads->by_name, (uintptr_t)process->device);
        if (at == MAP_MISSING || !process->traffic_basis)
            continue;
        double *sum = process->traffic_basis == TRAFFIC_SAMPLED ? shares[at].sampled : shares[at].measured;
        shares[at].is_incomplete |= !ROW_HAS(process, traffic.tx_packets_per_s);
        sum[SENT] += process->traffic.tx_packets_per_s;
        sum[RECEIVED] += process->traffic.rx_packets_per_s;
    }
    for (size_t i = 0; i < loads->all.count; i++) {
        const struct device_load *load = &loads->all.items[i];
        struct unaccounted_row *row = section_add(unaccounted);
        *row = (struct unaccounted_row){ .head = load->head, .device = load->device };
        settle(&shares[i], load);
        if (has_every_qp && !shares[i].is_incomplete)
            describe_rest(row, &shares[i], load);
    }
    SECTION_EACH (struct process_row, process, processes) {
        uint32_t at = map_get(&loads->by_name, (uintptr_t)process->device);
        if (at != MAP_MISSING && ROW_HAS(process, traffic.tx_packets_per_s))
            correct_process(process, &shares[at], &loads->all.items[at]);
    }
    free(shares);
    return unaccounted;
}
