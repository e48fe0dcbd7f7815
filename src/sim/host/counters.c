/* Each driver's hw_counters and ethtool statistics, as multiples of a few quantities that only grow. */
#include "base/text.h"
#include "sim/state.h"

#include <string.h>

enum meter {
    ZERO,
    ONE,
    TX_BYTES,
    RX_BYTES,
    TX_PACKETS,
    RX_PACKETS,
    RUNNING_S,
    FAULTY_S,
    WAIT,
    DISCARDS,
    DOWNED,
    CORRECTED_BITS,
    UNCORRECTED_BITS,
    LANE_0_BITS,
    LANE_1_BITS,
    LANE_2_BITS,
    LANE_3_BITS,
    PAUSED_S,
    PAUSING_S,
    METER_COUNT
};
enum { HFI1_CONTEXTS = 160 };

struct counter {
    const char *name;
    double factor;
    enum meter meter;
    enum { SINGLE, EACH_VL, EACH_CONTEXT } copies; /* numbered, between the name and the suffix */
    const char *suffix;
};

/* clang-format off */
#define OF(text, quantity, times) { .name = (text), .meter = (quantity), .factor = (times) }
#define QUIET(text) OF(text, ZERO, 0)
#define PER_VL(text, quantity, times, end) { (text), (times), (quantity), EACH_VL, (end) }
#define END { .name = NULL }

#define MLX5_QUEUE_COUNTERS \
    OF("rx_write_requests", RX_PACKETS, 0.007), OF("rx_read_requests", RX_PACKETS, 0.001), \
    QUIET("rx_atomic_requests"), QUIET("rx_dct_connect"), OF("out_of_buffer", FAULTY_S, 2), \
    OF("out_of_sequence", FAULTY_S, 14), OF("duplicate_request", FAULTY_S, 3), QUIET("rnr_nak_retry_err"), \
    OF("packet_seq_err", FAULTY_S, 11), QUIET("implied_nak_seq_err"), OF("local_ack_timeout_err", FAULTY_S, 0.5), \
    QUIET("resp_local_length_error"), QUIET("resp_cqe_error"), QUIET("req_cqe_error"), \
    QUIET("req_remote_invalid_request"), QUIET("req_remote_access_errors"), QUIET("resp_remote_access_errors"), \
    QUIET("resp_cqe_flush_error"), QUIET("req_cqe_flush_error"), QUIET("req_transport_retries_exceeded"), \
    QUIET("req_rnr_retries_exceeded"), OF("roce_adp_retrans", FAULTY_S, 40), QUIET("roce_adp_retrans_to"), \
    QUIET("roce_slow_restart"), QUIET("roce_slow_restart_cnps"), QUIET("roce_slow_restart_trans")

#define MLX5_BIT_ERRORS \
    OF("rx_pcs_symbol_err_phy", UNCORRECTED_BITS, 1), OF("rx_corrected_bits_phy", CORRECTED_BITS, 1), \
    OF("rx_err_lane_0_phy", LANE_0_BITS, 1), OF("rx_err_lane_1_phy", LANE_1_BITS, 1), \
    OF("rx_err_lane_2_phy", LANE_2_BITS, 1), OF("rx_err_lane_3_phy", LANE_3_BITS, 1)

static const struct counter mlx5_infiniband[] = { MLX5_QUEUE_COUNTERS, END };
static const struct counter mlx5_ipoib[] = { OF("link_down_events_phy", DOWNED, 1), MLX5_BIT_ERRORS, END };
static const struct counter mlx5_roce[] = {
    MLX5_QUEUE_COUNTERS, OF("rp_cnp_handled", FAULTY_S, 18000), QUIET("rp_cnp_ignored"),
    OF("np_cnp_sent", FAULTY_S, 5200), OF("np_ecn_marked_roce_packets", FAULTY_S, 61000),
    QUIET("rx_icrc_encapsulated"), END
};
static const struct counter mlx5_netdev[] = {
    OF("rx_vport_rdma_unicast_packets", RX_PACKETS, 1), OF("rx_vport_rdma_unicast_bytes", RX_BYTES, 1),
    OF("tx_vport_rdma_unicast_packets", TX_PACKETS, 1), OF("tx_vport_rdma_unicast_bytes", TX_BYTES, 1),
    OF("tx_bytes_phy", TX_BYTES, 1.02), OF("rx_bytes_phy", RX_BYTES, 1.02), OF("rx_crc_errors_phy", FAULTY_S, 0.2),
    QUIET("rx_symbol_err_phy"), OF("rx_discards_phy", FAULTY_S, 6), QUIET("tx_discards_phy"),
    OF("rx_pause_ctrl_phy", PAUSED_S, 9000), OF("tx_pause_ctrl_phy", PAUSING_S, 33000), QUIET("link_down_events_phy"),
    MLX5_BIT_ERRORS,
    OF("rx_prio0_bytes", RUNNING_S, 34000), OF("tx_prio0_bytes", RUNNING_S, 21000),
    OF("rx_prio3_bytes", RX_BYTES, 1), OF("tx_prio3_bytes", TX_BYTES, 1),
    OF("rx_prio6_bytes", FAULTY_S, 18000 * 78), OF("tx_prio6_bytes", FAULTY_S, 5200 * 78),
    OF("rx_prio3_pause", PAUSED_S, 9000), OF("rx_prio3_pause_duration", PAUSED_S, 320000),
    OF("tx_prio3_pause", PAUSING_S, 33000), OF("tx_prio3_pause_duration", PAUSING_S, 1e6),
    OF("rx_prio3_pause_transition", PAUSED_S, 4500), QUIET("tx_pause_storm_warning_events"),
    QUIET("tx_pause_storm_error_events"), END
};
static const struct counter mlx4_port[] = {
    QUIET("rq_num_lle"), QUIET("sq_num_lle"), QUIET("rq_num_rnr"), QUIET("sq_num_rnr"), QUIET("rq_num_oos"),
    QUIET("sq_num_oos"), QUIET("sq_num_tree"), QUIET("sq_num_rree"), QUIET("num_cqovf"), END
};
static const struct counter bnxt_port[] = {
    OF("active_pds", ONE, 4), OF("active_qps", ONE, 140), OF("active_cqs", ONE, 70), OF("active_mrs", ONE, 260),
    OF("watermark_qps", ONE, 212), OF("rx_pkts", RX_PACKETS, 1), OF("rx_bytes", RX_BYTES, 1),
    OF("tx_pkts", TX_PACKETS, 1), OF("tx_bytes", TX_BYTES, 1), QUIET("recoverable_errors"), QUIET("tx_roce_errors"),
    QUIET("tx_roce_discards"), QUIET("rx_roce_errors"), OF("rx_roce_discards", FAULTY_S, 2),
    OF("to_retransmits", FAULTY_S, 4), OF("seq_err_naks_rcvd", FAULTY_S, 9), QUIET("max_retry_exceeded"),
    QUIET("rnr_naks_rcvd"), OF("oos_drop_count", FAULTY_S, 7), OF("tx_write_req", TX_PACKETS, 0.007),
    OF("tx_read_req", TX_PACKETS, 0.001), OF("rx_write_req", RX_PACKETS, 0.007), OF("rx_read_req", RX_PACKETS, 0.001),
    OF("tx_cnp_pkts", FAULTY_S, 2100), OF("rx_cnp_pkts", FAULTY_S, 7400),
    OF("rx_ecn_marked_pkts", FAULTY_S, 26000), END
};
static const struct counter bnxt_netdev[] = {
    QUIET("rx_fcs_err_frames"), QUIET("rx_pause_frames"), OF("rx_pfc_frames", PAUSED_S, 3800),
    OF("rx_pfc_ena_frames_pri3", PAUSED_S, 3800), OF("tx_pfc_ena_frames_pri3", PAUSING_S, 14000),
    QUIET("pfc_pri0_rx_duration_us"), OF("pfc_pri3_rx_duration_us", PAUSED_S, 120000),
    OF("pfc_pri3_tx_duration_us", PAUSING_S, 1e6), OF("rx_bytes_pri3", RX_BYTES, 1), OF("tx_bytes_pri3", TX_BYTES, 1),
    OF("pfc_pri3_rx_transitions", PAUSED_S, 1900), QUIET("link_down_events"), QUIET("rx_pcs_symbol_err"),
    OF("rx_corrected_bits", CORRECTED_BITS, 1), OF("rx_fec_corrected_blocks", CORRECTED_BITS, 0.9),
    QUIET("rx_fec_uncorrectable_blocks"), END
};
static const struct counter irdma_port[] = {
    OF("ip4InOctets", RX_BYTES, 0.75), OF("ip4InPkts", RX_PACKETS, 0.75), OF("ip4OutOctets", TX_BYTES, 0.75),
    OF("ip4OutPkts", TX_PACKETS, 0.75), OF("ip6InOctets", RX_BYTES, 0.25), OF("ip6InPkts", RX_PACKETS, 0.25),
    OF("ip6OutOctets", TX_BYTES, 0.25), OF("ip6OutPkts", TX_PACKETS, 0.25), OF("ip4InDiscards", FAULTY_S, 1),
    QUIET("ip6InDiscards"), QUIET("tcpRetransSegs"), OF("cnpHandled", FAULTY_S, 3300), QUIET("cnpIgnored"),
    OF("cnpSent", FAULTY_S, 900), OF("RxECNMrkd", FAULTY_S, 12000), OF("iwInRdmaReads", RX_PACKETS, 0.001),
    OF("iwInRdmaWrites", RX_PACKETS, 0.007), OF("iwOutRdmaReads", TX_PACKETS, 0.001),
    OF("iwOutRdmaWrites", TX_PACKETS, 0.007), END
};
static const struct counter ice_netdev[] = {
    QUIET("rx_crc_errors.nic"), QUIET("link_xoff_rx.nic"), QUIET("link_xoff_tx.nic"),
    QUIET("rx_priority_0_xoff.nic"), OF("rx_priority_3_xoff.nic", PAUSED_S, 2400),
    OF("rx_priority_3_xon.nic", PAUSED_S, 2400), OF("tx_priority_3_xoff.nic", PAUSING_S, 7000), END
};
static const struct counter efa_port[] = {
    OF("tx_bytes", TX_BYTES, 1), OF("tx_pkts", TX_PACKETS, 1), OF("rx_bytes", RX_BYTES, 1),
    OF("rx_pkts", RX_PACKETS, 1), OF("rx_drops", FAULTY_S, 25), OF("send_bytes", TX_BYTES, 0.1),
    OF("send_wrs", TX_PACKETS, 0.1), OF("recv_bytes", RX_BYTES, 0.1), OF("recv_wrs", RX_PACKETS, 0.1),
    OF("rdma_read_wrs", RX_PACKETS, 0.002), OF("rdma_read_bytes", RX_BYTES, 0.3), QUIET("rdma_read_wr_err"),
    OF("rdma_read_resp_bytes", TX_BYTES, 0.3), OF("rdma_write_wrs", TX_PACKETS, 0.004),
    OF("rdma_write_bytes", TX_BYTES, 0.6), QUIET("rdma_write_wr_err"), OF("rdma_write_recv_bytes", RX_BYTES, 0.6), END
};
static const struct counter efa_device[] = {
    OF("submitted_cmds", RUNNING_S, 3), OF("completed_cmds", RUNNING_S, 3), QUIET("cmds_err"),
    OF("keep_alive_rcvd", RUNNING_S, 1), QUIET("create_qp_err"), QUIET("reg_mr_err"), END
};

/* hfi1 counts waits in cycles of 1.242 ns here, and a flit takes 0.64 ns. */
#define CYCLES_PER_FLIT (0.64 / 1.242)
static const struct counter hfi1_port[] = {
    OF("TxWait", WAIT, CYCLES_PER_FLIT), PER_VL("TxWaitVL", WAIT, CYCLES_PER_FLIT, ""),
    PER_VL("TxFlitVL", TX_BYTES, 1.0 / FLIT_BYTES, ""), PER_VL("TxPktVL", TX_PACKETS, 1, ""),
    OF("XmitDscd,32", DISCARDS, 1), PER_VL("XmitDscdVl", DISCARDS, 1, ",32"), OF("SwLinkDown,32", DOWNED, 1),
    OF("SwLinkUp,32", ONE, 1), QUIET("RcResend"), QUIET("RnrNak"), QUIET("SeqNak"), QUIET("PktDrop"),
    { "RcvHdrOvr", .copies = EACH_CONTEXT, .suffix = "" }, END
};
static const struct counter hfi1_device[] = {
    OF("DcXmitFlits", TX_BYTES, 1.0 / FLIT_BYTES), OF("DcRcvFlits", RX_BYTES, 1.0 / FLIT_BYTES),
    OF("DcXmitPkts", TX_PACKETS, 1), OF("DcRcvPkts", RX_PACKETS, 1),
    PER_VL("DcRxFlitVl", RX_BYTES, 1.0 / FLIT_BYTES, ""), PER_VL("DcRxPktVl", RX_PACKETS, 1, ""),
    PER_VL("DcRcvFcnVl", ZERO, 0, ""), PER_VL("DcRcvBcnVl", ZERO, 0, ""), QUIET("DcRecvErr"), END
};
/* clang-format on */

static const struct counter *find_set(const struct device *device, enum counter_set set)
{
    static const struct counter *const sets[][NETDEV_COUNTERS + 1] = {
        [DRIVER_MLX5] = { mlx5_roce, NULL, mlx5_netdev },  [DRIVER_MLX4] = { mlx4_port },
        [DRIVER_HFI1] = { hfi1_port, hfi1_device },        [DRIVER_BNXT] = { bnxt_port, NULL, bnxt_netdev },
        [DRIVER_IRDMA] = { irdma_port, NULL, ice_netdev }, [DRIVER_EFA] = { efa_port, efa_device },
    };
    const struct counter *counters = device->is_smi ? NULL : sets[device->chip->driver][set];
    if (counters == mlx5_netdev && device->node)
        return mlx5_ipoib;
    return counters == mlx5_roce && device->node ? mlx5_infiniband : counters;
}

bool sim_device_has_counters(const struct device *device, enum counter_set set)
{
    return find_set(device, set);
}

static double faulty_s(const struct sim *sim, const struct device *device)
{
    return schedule_total_s(device->faults, sim->seconds);
}

/* The integral of a rate that swings between 70% and 100% of the peak, and loses 30% more during faults. */
static uint64_t varying_traffic_bytes(const struct sim *sim, const struct device *device, unsigned direction)
{
    double swing_s = 3 + 2 * sim_random_fraction(sim, device->guid, 0), phase = device->position + 0.4 * direction;
    double at_peak_s = 0.85 * sim->seconds + 0.15 * swing_s * sin(sim->seconds / swing_s + phase);
    return (uint64_t)(device->peak_bytes_per_s * (2e4 + at_peak_s - 0.3 * faulty_s(sim, device)));
}

struct port_totals sim_device_totals(const struct sim *sim, const struct device *device)
{
    if (device->node)
        return sim_port_totals(sim, &device->node->ports[1]);
    return (struct port_totals){ .sent_bytes = varying_traffic_bytes(sim, device, 0),
                                 .received_bytes = varying_traffic_bytes(sim, device, 1) };
}

/* Avoids printf, since reading one file of a directory generates the names of all. */
static const char *numbered_name(char name[COUNTER_NAME_BYTES], const struct counter *counter, unsigned number)
{
    char *end = stpcpy(name, counter->name);

    stpcpy(end + text_put_decimal(end, number), counter->suffix);
    return name;
}

unsigned sim_counters_each(const struct sim *sim, const struct device *device, enum counter_set set, double share,
                           counter_fn *each, void *context)
{
    struct port_totals totals = sim_device_totals(sim, device);
    uint64_t sent_packets = totals.sent_bytes / PACKET_BYTES, received_packets = totals.received_bytes / PACKET_BYTES;
    struct fec_errors bits = set == NETDEV_COUNTERS ? sim_fec_errors(sim, device) : (struct fec_errors){ 0 };
    double paused_s = sim_device_has_pfc(sim, device) ? faulty_s(sim, device) : 0;
    bool causes_storm = sim->spec.storm && device->position == 0 && sim_device_has_pfc(sim, device);
    const double meters[METER_COUNT] = {
        [ONE] = 1,
        [TX_BYTES] = (double)totals.sent_bytes,
        [RX_BYTES] = (double)totals.received_bytes,
        [TX_PACKETS] = (double)sent_packets,
        [RX_PACKETS] = (double)received_packets,
        [RUNNING_S] = UPTIME_S + sim->seconds,
        [FAULTY_S] = faulty_s(sim, device),
        [WAIT] = (double)saturate(totals.wait_counts, 62),
        [DISCARDS] = (double)saturate(totals.errors[SIM_XMIT_DISCARDS], 32),
        [DOWNED] = (double)saturate(totals.errors[SIM_LINK_DOWNED], 32),
        [CORRECTED_BITS] = bits.corrected,
        [UNCORRECTED_BITS] = bits.uncorrected,
        [PAUSED_S] = paused_s,
        [PAUSING_S] = causes_storm ? 0.62 * (60 + sim->seconds) : 0.021 * paused_s,
        [LANE_0_BITS] = bits.lanes[0],
        [LANE_1_BITS] = bits.lanes[1],
        [LANE_2_BITS] = bits.lanes[2],
        [LANE_3_BITS] = bits.lanes[3],
    };
    unsigned count = 0;
    for (const struct counter *counter = find_set(device, set); counter && counter->name; counter++) {
        uint64_t value = (uint64_t)(meters[counter->meter] * counter->factor * share);
        unsigned copies = counter->copies == EACH_VL  ? OPA_VL_COUNT
                          : counter->copies == SINGLE ? 1
                                                      : sim_at_most(sim, HFI1_CONTEXTS);
        count += copies;
        for (unsigned i = 0; each && i < copies; i++) {
            char name[COUNTER_NAME_BYTES];
            if (counter->copies == SINGLE)
                each(context, counter->name, value);
            else if (counter->copies == EACH_VL)
                each(context, numbered_name(name, counter, vl_at(i)), sim_vl_part(value, i));
            else
                each(context, numbered_name(name, counter, i), value);
        }
    }
    return count;
}
