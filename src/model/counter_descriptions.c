/* What the well-known raw counters mean. */
#include "base/text.h"
#include "model/host_rows.h"

const char *counter_meaning(const char *name)
{
    static const char *const meanings[][2] = {
        { "port_xmit_data", "Data sent, in words of 4 bytes (8 on Omni-Path)" },
        { "port_rcv_data", "Data received, in words of 4 bytes (8 on Omni-Path)" },
        { "port_xmit_packets tx_pkts sent_pkts tx_packets tx_pkt", "Packets sent" },
        { "port_rcv_packets rx_pkts rcvd_pkts rx_packets rx_pkt", "Packets received" },
        { "tx_bytes sent_bytes tx_bytes_cnt", "Bytes sent" },
        { "rx_bytes rcvd_bytes rx_bytes_cnt", "Bytes received" },
        { "port_xmit_wait TxWait", "Had data but no credit to send: congestion downstream" },
        { "port_xmit_discards", "Dropped on the way out: the link was down, or they waited too long" },
        { "symbol_error", "Bit errors on a lane: suspect the cable" },
        { "link_downed", "The link failed and went down" },
        { "link_error_recovery", "The link retrained after errors: suspect the cable" },
        { "port_rcv_errors", "Damaged packets received: suspect the cable" },
        { "port_rcv_remote_physical_errors", "Packets that an earlier hop marked as bad" },
        { "port_rcv_switch_relay_errors", "Packets that could not be forwarded" },
        { "port_xmit_constraint_errors port_rcv_constraint_errors", "Packets stopped by a partition rule" },
        { "local_link_integrity_errors", "Physical errors passed their threshold" },
        { "excessive_buffer_overrun_errors", "The receive buffer overran: flow control failed" },
        { "VL15_dropped", "Management packets dropped for lack of buffers" },
        { "out_of_buffer", "Dropped: the application had posted no receive" },
        { "out_of_sequence out_of_seq_request", "Packets arrived out of order: some were lost" },
        { "packet_seq_err rcvd_seq_err seq_err_naks_rcvd", "The peer reported lost packets, which are sent again" },
        { "local_ack_timeout_err to_retransmits", "No acknowledgement came in time, so packets are sent again" },
        { "rnr_nak_retry_err rcvd_rnr_err", "The peer had no receive posted" },
        { "duplicate_request", "A request came twice: its acknowledgement was lost or late" },
        { "implied_nak_seq_err", "A read response was lost" },
        { "roce_adp_retrans tcpRetransSegs completer_retry_err", "Packets sent again" },
        { "retry_exceeded_err", "Gave up after its retries: the QP went to ERR" },
        { "req_cqe_error resp_cqe_error", "Work that completed with an error" },
        { "rx_icrc_encapsulated", "RoCE packets with a bad checksum" },
        { "rx_read_requests", "RDMA reads received" },
        { "rx_write_requests", "RDMA writes received" },
        { "rx_drops ip4InDiscards ip6InDiscards", "Packets received and dropped" },
        { "rp_cnp_handled rx_cnp_pkts cnpHandled received_cnps", "Congestion notices that slowed this port" },
        { "rp_cnp_ignored cnpIgnored", "Congestion notices ignored: is congestion control on?" },
        { "np_cnp_sent tx_cnp_pkts cnpSent sent_cnps", "Congestion notices sent to slow a peer" },
        { "np_ecn_marked_roce_packets rx_ecn_marked_pkts RxECNMrkd", "Packets that a congested switch marked" },
        { "rx_pause_ctrl_phy rx_pause_frames", "Pause frames from the switch" },
        { "rx_corrected_bits_phy rx_fec_corrected_blocks", "Errors that FEC repaired: some are normal" },
        { "rx_pcs_symbol_err_phy rx_fec_uncorrectable_blocks", "Errors beyond FEC: suspect the cable" },
        { "rx_crc_errors_phy rx_fcs_err_frames", "Damaged frames: suspect the cable" },
    };
    for (size_t i = 0; i < ARRAY_LEN(meanings); i++)
        if (words_have(meanings[i][0], name))
            return meanings[i][1];
    return NULL;
}
