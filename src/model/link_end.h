/* The state, speed and counters of one end of a link, shared by local ports and fabric ports. */
#pragma once

#include "model/field.h"

enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE, PORT_ACTIVE_DEFER, PORT_STATE_END };
enum speed {
    SPEED_SDR = 1,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_END
};

/* How a stall ratio was derived. */
enum stall_basis { STALL_TICK = 1, STALL_ESTIMATE, STALL_IMPLAUSIBLE, STALL_PAUSE, STALL_BASIS_END };

enum link_counter {
    TX_BYTES,
    RX_BYTES,
    TX_PACKETS,
    RX_PACKETS,
    XMIT_WAIT,
    XMIT_DISCARDS,
    SYMBOL_ERRORS, /* from here to BUFFER_OVERRUNS: faults of the link itself */
    LINK_DOWNED,
    LINK_RECOVERIES,
    RCV_ERRORS,
    LINK_INTEGRITY_ERRORS,
    BUFFER_OVERRUNS,
    RCV_REMOTE_ERRORS,
    RCV_RELAY_ERRORS,
    XMIT_CONSTRAINT_ERRORS,
    RCV_CONSTRAINT_ERRORS,
    VL15_DROPPED,
    LINK_COUNTER_COUNT
};

enum { PHYSICAL_POLLING = 2 };

/* Zero means unknown throughout. */
struct link {
    uint64_t rate_bps; /* data rate, each way */
    float stall_ratio; /* valid with stall_basis */
    uint16_t mtu;
    uint8_t state, physical_state;
    uint8_t lanes, speed;
    uint8_t enabled_lanes, enabled_speed; /* the most that this end is set to accept */
    uint8_t supported_speed;
    uint8_t stall_basis;
    uint8_t planes; /* on a multi-plane port: the rate is that of one plane, but the counters may cover all */
    struct counter counters[LINK_COUNTER_COUNT];
};

/* The size of a chip's PortXmitWait tick: the bytes that one lane, or the whole link, could send in it. */
struct wait_tick {
    uint16_t bytes; /* 0 when unknown */
    bool per_lane, estimate;
};

extern const char *const port_state_names[PORT_STATE_END], *const physical_state_names[8];
extern const char *const speed_names[SPEED_END], *const stall_basis_names[STALL_BASIS_END];

/* Sets width, speed and the InfiniBand data rate that follows from them. */
void link_set_speed(struct link *link, unsigned lanes, enum speed speed);
uint64_t speed_rate_bps(unsigned lanes, enum speed speed);
/* 256 to 10240 for the codes 1 to 7, else 0. */
uint16_t mtu_from_code(unsigned code);
/* Derives the stall ratio from the rate of XmitWait. */
void link_derive_stall(struct link *link, struct wait_tick tick);
/* The tick of a chip, by PCI or NodeInfo device id, where it is known without a query. */
struct wait_tick wait_tick_of_device(unsigned device_id);
struct counter link_errors(const struct link *link);
/* The share of the link's rate that TX_BYTES or RX_BYTES use, not capped at 1; 0 if unknown. */
double link_raw_load(const struct link *link, enum link_counter bytes);
/* Caps a load at 100%. If it is far above that, the traffic or the link's rate is wrong, so it is absent. */
struct value load_if_plausible(struct value load);

struct value link_rate_value(const void *link, const struct moment *at);
struct value link_stall_value(const void *link, const struct moment *at);
struct value link_tx_load_value(const void *link, const struct moment *at);
struct value link_rx_load_value(const void *link, const struct moment *at);
struct value link_errors_value(const void *link, const struct moment *at);
struct value link_error_rate_value(const void *link, const struct moment *at);
void link_restore_tx_load(void *link, struct value load, const struct moment *at);
void link_restore_rx_load(void *link, struct value load, const struct moment *at);
void link_restore_error_rate(void *link, struct value rate, const struct moment *at);

#define LINK_TOTAL(name, counter) MEMBER_AS(name, link.counters[counter])
#define LINK_RATE(name, counter) RATE_OF(name, link.counters[counter])
#define ERROR_COUNT UNIT(COUNT), .flags = FIELD_ALARM
#define ERROR_RATE UNIT(PER_SECOND), .flags = FIELD_ALARM

/* The fields of a row whose member `link` is a struct link. `columns` is the width of LANES and SPEED. */
/* clang-format off */
#define LINK_STATE_FIELDS \
    { MEMBER_AS("state", link.state), "STATE", "Logical state of the port", WIDTH(6), NAMES(port_state_names) }, \
    { MEMBER_AS("physical_state", link.physical_state), "PHYS", "Physical state of the port", \
      NAMES(physical_state_names) }
#define LINK_FIELDS(columns) \
    { MEMBER_AS("width", link.lanes), "LANES", "Active lanes", WIDTH(columns), DROP(7) }, \
    { MEMBER_AS("speed", link.speed), "SPEED", "Active speed of each lane", WIDTH(columns), DROP(7), \
      RANKS(speed_names) }, \
    { MEMBER_AS("enabled_width", link.enabled_lanes), "MAXLANES", "The most lanes that this end enables" }, \
    { MEMBER_AS("enabled_speed", link.enabled_speed), "MAXSPEED", "The highest speed that this end enables", \
      RANKS(speed_names) }, \
    { MEMBER_AS("supported_speed", link.supported_speed), "SUPPORTS", "The highest speed that this end supports", \
      RANKS(speed_names) }, \
    { DERIVED("rate_bps", link, link_rate_value), "RATE", "Data rate of the link, each way", WIDTH(9), DROP(5), \
      UNIT(BIT_RATE), KEPT_IN(link.rate_bps), .metric = "rate_bytes_per_second", .metric_scale = 1.0 / 8 }, \
    { MEMBER_AS("mtu", link.mtu), "MTU", "Active MTU of the port, in bytes", WIDTH(5), DROP(8) }, \
    { LINK_TOTAL("tx_bytes", TX_BYTES), "TXTOTAL", "Data sent", UNIT(BYTES) }, \
    { LINK_TOTAL("rx_bytes", RX_BYTES), "RXTOTAL", "Data received", UNIT(BYTES) }, \
    { LINK_RATE("tx_bps", TX_BYTES), "TX", "Rate of data sent", WIDTH(9), DROP(1), UNIT(BIT_RATE) }, \
    { LINK_RATE("rx_bps", RX_BYTES), "RX", "Rate of data received", WIDTH(9), DROP(3), UNIT(BIT_RATE) }, \
    { DERIVED("tx_ratio", link, link_tx_load_value), "TX%", "Share of the link's rate used for sending", WIDTH(5), \
      DROP(6), UNIT(RATIO), FIELD_LIVE, .restore = link_restore_tx_load }, \
    { DERIVED("rx_ratio", link, link_rx_load_value), "RX%", "Share of the link's rate used for receiving", WIDTH(5), \
      DROP(9), UNIT(RATIO), FIELD_LIVE, .restore = link_restore_rx_load }, \
    { LINK_TOTAL("tx_packets", TX_PACKETS), "TXPKTS", "Packets sent", UNIT(COUNT), .follows = "tx_bytes" }, \
    { LINK_TOTAL("rx_packets", RX_PACKETS), "RXPKTS", "Packets received", UNIT(COUNT), .follows = "rx_bytes" }, \
    { LINK_RATE("tx_packets_per_s", TX_PACKETS), "TXPKT/s", "Rate of packets sent", WIDTH(8), DROP(8), \
      UNIT(PER_SECOND) }, \
    { LINK_RATE("rx_packets_per_s", RX_PACKETS), "RXPKT/s", "Rate of packets received", WIDTH(8), DROP(9), \
      UNIT(PER_SECOND) }, \
    { LINK_TOTAL("xmit_wait", XMIT_WAIT), "WAIT TICKS", "Ticks in which the port had data but could not send", \
      UNIT(COUNT) }, \
    { LINK_RATE("xmit_wait_per_s", XMIT_WAIT), "WAIT/s", "Rate of ticks in which the port could not send", WIDTH(7), \
      DROP(2), UNIT(PER_SECOND) }, \
    { DERIVED("stall_ratio", link, link_stall_value), "WAIT%", \
      "Share of time in which the port had data but flow control stopped it", WIDTH(6), UNIT(RATIO), FIELD_LIVE, \
      KEPT_IN(link.stall_ratio), .follows = "xmit_wait" }, \
    { MEMBER_AS("stall_basis", link.stall_basis), "WAIT BASIS", \
      "How wait as a share of time was derived: from a known tick, an estimate, an implausible estimate, or pause time", \
      .flags = FIELD_LIVE, NAMES(stall_basis_names) }, \
    { LINK_TOTAL("xmit_discards", XMIT_DISCARDS), "DISCARDS", "Outbound packets dropped", WIDTH(8), DROP(4), \
      ERROR_COUNT }, \
    { LINK_RATE("xmit_discards_per_s", XMIT_DISCARDS), "DISCARDS/s", "Rate of outbound packets dropped", ERROR_RATE }, \
    { DERIVED("errors", link, link_errors_value), "ERRORS", \
      "Symbol, receive, integrity and overrun errors, recoveries and link failures together", WIDTH(7), DROP(4), \
      ERROR_COUNT }, \
    { DERIVED("errors_per_s", link, link_error_rate_value), "ERR/s", "Rate of link errors of all kinds", \
      UNIT(PER_SECOND), .flags = FIELD_ALARM | FIELD_LIVE, .restore = link_restore_error_rate }, \
    { LINK_TOTAL("symbol_errors", SYMBOL_ERRORS), "SYMBOL", "Bit errors on a lane", ERROR_COUNT }, \
    { LINK_TOTAL("link_downed", LINK_DOWNED), "DOWNED", "Times the link failed and went down", WIDTH(6), DROP(10), \
      ERROR_COUNT }, \
    { LINK_TOTAL("link_recoveries", LINK_RECOVERIES), "RECOVER", "Times the link retrained without going down", \
      ERROR_COUNT }, \
    { LINK_TOTAL("rcv_errors", RCV_ERRORS), "RCVERR", "Damaged packets received", ERROR_COUNT }, \
    { LINK_TOTAL("link_integrity_errors", LINK_INTEGRITY_ERRORS), "INTEGRITY", \
      "Times that physical errors exceeded their threshold", ERROR_COUNT }, \
    { LINK_TOTAL("buffer_overruns", BUFFER_OVERRUNS), "OVERRUN", "Times the receive buffer overran", ERROR_COUNT }, \
    { LINK_TOTAL("rcv_remote_errors", RCV_REMOTE_ERRORS), "REMOTE", "Packets that an earlier hop marked as bad", \
      ERROR_COUNT }, \
    { LINK_TOTAL("rcv_relay_errors", RCV_RELAY_ERRORS), "RELAY", "Packets that the switch could not forward", \
      ERROR_COUNT }, \
    { LINK_TOTAL("xmit_constraint_errors", XMIT_CONSTRAINT_ERRORS), "TXPKEY", \
      "Packets not sent because of a partition rule", ERROR_COUNT }, \
    { LINK_TOTAL("rcv_constraint_errors", RCV_CONSTRAINT_ERRORS), "RXPKEY", \
      "Packets refused because of a partition rule", ERROR_COUNT }, \
    { LINK_TOTAL("vl15_dropped", VL15_DROPPED), "VL15", "Management packets dropped", ERROR_COUNT }
/* clang-format on */
