#include "backend/device/driver_table.h"

#include "base/text.h"

#include <string.h>

#define LINK_ERROR_FILES \
    "port_xmit_discards symbol_error link_downed link_error_recovery port_rcv_errors local_link_integrity_errors " \
    "excessive_buffer_overrun_errors VL15_dropped port_rcv_remote_physical_errors port_rcv_switch_relay_errors " \
    "port_xmit_constraint_errors port_rcv_constraint_errors"

const struct driver drivers[] = {
    { .counters = { [TX_BYTES] = "port_xmit_data port_xmit_data_64", [RX_BYTES] = "port_rcv_data port_rcv_data_64",
                    [TX_PACKETS] = "port_xmit_packets port_xmit_packets_64",
                    [RX_PACKETS] = "port_rcv_packets port_rcv_packets_64",
                    [XMIT_WAIT] = "port_xmit_wait", [XMIT_DISCARDS] = "port_xmit_discards",
                    [SYMBOL_ERRORS] = "symbol_error", [LINK_DOWNED] = "link_downed carrier_down_count",
                    [LINK_RECOVERIES] = "link_error_recovery", [RCV_ERRORS] = "port_rcv_errors",
                    [LINK_INTEGRITY_ERRORS] = "local_link_integrity_errors",
                    [BUFFER_OVERRUNS] = "excessive_buffer_overrun_errors",
                    [RCV_REMOTE_ERRORS] = "port_rcv_remote_physical_errors",
                    [RCV_RELAY_ERRORS] = "port_rcv_switch_relay_errors",
                    [XMIT_CONSTRAINT_ERRORS] = "port_xmit_constraint_errors",
                    [RCV_CONSTRAINT_ERRORS] = "port_rcv_constraint_errors", [VL15_DROPPED] = "VL15_dropped", } },
    { .name = "mlx5", .modules = "mlx5_core mlx5_core.sf", .prefixes = "mlx5_", .signature = "out_of_buffer",
      .psns_are_live = true,
      .wrapping = "rx_read_requests rx_write_requests rx_atomic_requests out_of_buffer out_of_sequence "
                  "duplicate_request packet_seq_err local_ack_timeout_err implied_nak_seq_err roce_adp_retrans",
      .counters = { [TX_BYTES] = "tx_vport_rdma_unicast_bytes tx_vport_rdma_multicast_bytes",
                    [RX_BYTES] = "rx_vport_rdma_unicast_bytes rx_vport_rdma_multicast_bytes",
                    [READ_REQUESTS] = "rx_read_requests", [WRITE_REQUESTS] = "rx_write_requests",
                    [DROPS] = "out_of_buffer", [LINK_DOWNED] = "link_down_events_phy",
                    [RETRANSMITS] = "packet_seq_err local_ack_timeout_err implied_nak_seq_err roce_adp_retrans",
                    [CNP_RECEIVED] = "rp_cnp_handled rp_cnp_ignored", [CNP_SENT] = "np_cnp_sent",
                    [ECN_MARKED] = "np_ecn_marked_roce_packets", [PAUSE_FRAMES] = "rx_pause_ctrl_phy",
                    [FEC_CORRECTED] = "rx_corrected_bits_phy", [FEC_UNCORRECTED] = "rx_pcs_symbol_err_phy",
                    [PHYSICAL_ERRORS] = "rx_crc_errors_phy", } },
    { .name = "mlx4", .modules = "mlx4_core", .prefixes = "mlx4_", .signature = "sq_num_oos", .psns_are_live = true,
      .always_zero_on_ethernet = LINK_ERROR_FILES,
      .counters = { [RETRANSMITS] = "sq_num_oos", [PAUSE_FRAMES] = "rx_pause", [PHYSICAL_ERRORS] = "rx_crc_errors", } },
    { .name = "hfi1", .modules = "hfi1", .prefixes = "hfi1_ opap", .signature = "TxWait", .protocol = PROTOCOL_OPA,
      .psns_are_live = true,
      .always_zero = "port_xmit_wait symbol_error VL15_dropped",
      .counters = { [XMIT_WAIT] = "TxWait", [DROPS] = "PktDrop", [RETRANSMITS] = "RcResend", } },
    { .name = "efa", .modules = "efa", .prefixes = "efa_", .signature = "keep_alive_rcvd", .protocol = PROTOCOL_OTHER,
      .placeholder_rate = "100 Gb/sec (4X EDR)",
      .counters = { [TX_BYTES] = "tx_bytes", [RX_BYTES] = "rx_bytes", [TX_PACKETS] = "tx_pkts", [RX_PACKETS] = "rx_pkts",
                    [READ_BYTES] = "rdma_read_bytes", [WRITE_BYTES] = "rdma_write_bytes",
                    [READ_REQUESTS] = "rdma_read_wrs", [WRITE_REQUESTS] = "rdma_write_wrs", [DROPS] = "rx_drops",
                    [RETRANSMITS] = "retrans_pkts",
                    [UNRESPONSIVE_PEERS] = "unresponsive_remote_events impaired_remote_conn_events", } },
    { .name = "irdma", .modules = "ice i40e idpf", .prefixes = "irdma", .signature = "ip4InOctets",
      .state_follows_carrier = true,
      .counters = { [TX_BYTES] = "ip4OutOctets ip6OutOctets", [RX_BYTES] = "ip4InOctets ip6InOctets",
                    [TX_PACKETS] = "ip4OutPkts ip6OutPkts", [RX_PACKETS] = "ip4InPkts ip6InPkts",
                    [READ_REQUESTS] = "iwInRdmaReads iwOutRdmaReads InRdmaReads OutRdmaReads",
                    [WRITE_REQUESTS] = "iwInRdmaWrites iwOutRdmaWrites InRdmaWrites OutRdmaWrites",
                    [DROPS] = "ip4InDiscards ip6InDiscards", [RETRANSMITS] = "tcpRetransSegs RetransSegs",
                    [CNP_RECEIVED] = "cnpHandled cnpIgnored", [CNP_SENT] = "cnpSent", [ECN_MARKED] = "RxECNMrkd",
                    [PAUSE_FRAMES] = "link_xoff_rx.nic port.link_xoff_rx",
                    [PHYSICAL_ERRORS] = "rx_crc_errors.nic port.rx_crc_errors", } },
    { .name = "bnxt_re", .modules = "bnxt_en", .prefixes = "bnxt_re", .signature = "active_qps",
      .psns_are_live = true, .gauges = "active_ watermark_",
      .state_follows_carrier = true, .always_zero = LINK_ERROR_FILES,
      .counters = { [TX_BYTES] = "tx_bytes", [RX_BYTES] = "rx_bytes", [TX_PACKETS] = "tx_pkts", [RX_PACKETS] = "rx_pkts",
                    [READ_REQUESTS] = "tx_read_req rx_read_req rx_read_requests",
                    [WRITE_REQUESTS] = "tx_write_req rx_write_req rx_write_requests",
                    [LINK_DOWNED] = "link_down_events",
                    [DROPS] = "rx_roce_discards tx_roce_discards", [RETRANSMITS] = "to_retransmits seq_err_naks_rcvd",
                    [CNP_RECEIVED] = "rx_cnp_pkts", [CNP_SENT] = "tx_cnp_pkts np_cnp_pkts",
                    [ECN_MARKED] = "rx_ecn_marked_pkts",
                    [PAUSE_FRAMES] = "rx_pause_frames", [FEC_CORRECTED] = "rx_fec_corrected_blocks",
                    [FEC_UNCORRECTED] = "rx_fec_uncorrectable_blocks", [PHYSICAL_ERRORS] = "rx_fcs_err_frames", } },
    { .name = "erdma", .modules = "erdma", .prefixes = "erdma_", .signature = "tx_bytes_cnt hw_tx_bytes_cnt",
      .state_follows_carrier = true,
      .counters = { [TX_BYTES] = "tx_bytes_cnt hw_tx_bytes_cnt", [RX_BYTES] = "rx_bytes_cnt hw_rx_bytes_cnt",
                    [TX_PACKETS] = "tx_packets_cnt hw_tx_packets_cnt",
                    [RX_PACKETS] = "rx_packets_cnt hw_rx_packets_cnt",
                    [DROPS] = ("tx_disable_drop_cnt tx_bps_limit_drop_cnt tx_pps_limit_drop_cnt "
                               "rx_disable_drop_cnt rx_bps_limit_drop_cnt rx_pps_limit_drop_cnt "
                               "hw_disable_drop_cnt hw_bps_limit_drop_cnt hw_pps_limit_drop_cnt "
                               "hw_rx_disable_drop_cnt hw_rx_bps_limit_drop_cnt hw_rx_pps_limit_drop_cnt"), } },
    { .name = "ionic", .modules = "ionic", .prefixes = "ionic_", .signature = "tx_rdma_ucast_bytes",
      .counters = { [TX_BYTES] = "tx_rdma_ucast_bytes", [RX_BYTES] = "rx_rdma_ucast_bytes",
                    [TX_PACKETS] = "tx_rdma_ucast_pkts", [RX_PACKETS] = "rx_rdma_ucast_pkts",
                    [RETRANSMITS] = "tx_rdma_ack_timeout req_rx_pkt_seq_err req_rx_impl_nak_seq_err",
                    [CNP_RECEIVED] = "rx_rdma_cnp_pkts", [CNP_SENT] = "tx_rdma_cnp_pkts",
                    [ECN_MARKED] = "rx_rdma_ecn_pkts", [PAUSE_FRAMES] = "frames_rx_pripause frames_rx_pause",
                    [PHYSICAL_ERRORS] = "frames_rx_bad_fcs", } },
    { .name = "mana", .modules = "mana", .prefixes = "mana_", .signature = "received_cnps", .gauges = "current_rate",
      .state_follows_carrier = true,
      .counters = { [TX_BYTES] = "tx_bytes", [RX_BYTES] = "rx_bytes", [TX_PACKETS] = "tx_packets",
                    [RX_PACKETS] = "rx_packets", [RETRANSMITS] = "requester_timeout requester_oos_nak",
                    [CNP_RECEIVED] = "received_cnps", [CNP_SENT] = "sent_cnps", [ECN_MARKED] = "received_ecns", } },
    { .name = "hns", .modules = "hns3", .prefixes = "hns_", .signature = "rx_cnp_pkt", .psns_are_live = true,
      .state_follows_carrier = true,
      .counters = { [TX_PACKETS] = "tx_pkt", [RX_PACKETS] = "rx_pkt", [DROPS] = "rx_err_pkt tx_err_pkt",
                    [CNP_RECEIVED] = "rx_cnp_pkt", [CNP_SENT] = "tx_cnp_pkt", } },
    { .name = "cxgb4", .modules = "cxgb4", .prefixes = "cxgb4_", .signature = "ip4InSegs", .protocol = PROTOCOL_IWARP,
      .state_follows_carrier = true,
      .counters = { [TX_PACKETS] = "ip4OutSegs ip6OutSegs", [RX_PACKETS] = "ip4InSegs ip6InSegs",
                    [RETRANSMITS] = "ip4RetransSegs ip6RetransSegs", } },
    { .name = "rxe", .prefixes = "rxe", .signature = "ack_deferred", .protocol = PROTOCOL_ROCE, .psns_are_live = true,
      .is_software = true,
      .counters = { [TX_BYTES] = "sent_bytes", [RX_BYTES] = "rcvd_bytes", [TX_PACKETS] = "sent_pkts",
                    [RX_PACKETS] = "rcvd_pkts", [DROPS] = "send_err", [RETRANSMITS] = "completer_retry_err", } },
    { .name = "siw", .prefixes = "siw", .protocol = PROTOCOL_IWARP, .is_software = true },
};
const size_t driver_count = ARRAY_LEN(drivers);

const struct driver *driver_by_module(const char *module)
{
    for (size_t i = 0; i < driver_count; i++)
        if (words_have(drivers[i].modules, module))
            return &drivers[i];
    return NULL;
}

const struct driver *driver_by_signature(const char *counter)
{
    for (size_t i = 0; i < driver_count; i++)
        if (words_have(drivers[i].signature, counter))
            return &drivers[i];
    return NULL;
}

const struct driver *driver_by_device_name(const char *device)
{
    for (size_t i = 0; i < driver_count; i++)
        if (words_have_prefix(drivers[i].prefixes, device))
            return &drivers[i];
    return NULL;
}

unsigned counter_bits(const char *name)
{
    static const struct {
        unsigned bits;
        const char *names;
    } narrow[] = {
        { 32, "port_xmit_wait" },
        { 16, "symbol_error port_rcv_errors port_rcv_remote_physical_errors port_rcv_switch_relay_errors "
              "port_xmit_discards VL15_dropped" },
        { 8, "link_error_recovery link_downed port_xmit_constraint_errors port_rcv_constraint_errors" },
        { 4, "local_link_integrity_errors excessive_buffer_overrun_errors" },
    };
    for (size_t i = 0; i < ARRAY_LEN(narrow); i++)
        if (words_have(narrow[i].names, name))
            return narrow[i].bits;
    /* These are 32 bits wide on old adapters. A 64-bit one hardly ever reads exactly UINT32_MAX. */
    return words_have("port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets", name) ? 32 : 64;
}
