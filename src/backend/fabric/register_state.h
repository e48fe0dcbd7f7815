/* What the reading of registers keeps for each port, node and subnet. */
#pragma once

#include "backend/fabric/packed_phy.h"
#include "backend/fabric/register_layouts.h"
#include "backend/mad/packet.h"

enum phy_depth {
    PHY_VERDICT,    /* only what a finding can rest on */
    PHY_ROUTINE,    /* also retransmissions, and the histogram if that is wanted */
    PHY_EVERYTHING, /* every register, each time */
};

struct port_registers {
    uint8_t pending; /* requests under way */
    uint8_t depth;   /* of the reading under way */
    bool background, waits_for_mapping;
    /* All of this is forgotten when the node's LID changes. */
    struct port_readings {
        uint64_t link_signature; /* when the link changes, what depends on it is read again */
        uint64_t module_ns, extra_ns, retransmissions_ns, refused_ns;
        uint16_t local_port;
        uint16_t asked, refused; /* a bit for each read: since the link changed, and since `refused_ns` */
        uint8_t extra_turn;
        bool shares_module; /* so its light is unknown without `lane_map` */
        struct lane_map lane_map;
        struct packed_phy phy;
    } read;
};

enum register_support { SUPPORT_UNKNOWN, SUPPORT_ANNOUNCED, SUPPORT_PROVEN, SUPPORT_ABSENT, SUPPORT_SILENT };
enum { MAX_LOCAL_PORT = 2 * UINT8_MAX + 2 };

struct node_registers {
    enum register_support support;
    bool is_on_trial, is_serving;
    unsigned timeouts;             /* in a row */
    uint64_t retry_ns;             /* if the support is absent or silent */
    LIST(struct mad_request) held; /* until the support is proven, and then until their turn */
    size_t released;               /* of those */
    uint16_t missing[16];          /* ids of the registers that it says it does not have */
    struct switch_registers {
        unsigned mappings_pending, vitals_pending;
        /* All of this is forgotten when the node's LID changes. */
        struct switch_readings {
            uint64_t asked[MAX_LOCAL_PORT / 64 + 1]; /* a bit for each local port */
            uint64_t scanned_ns, supplies_ns;
            uint16_t tachometers, fans_read; /* a bit for each fan */
            uint16_t fan_rpm[16];
            bool has_chassis, has_tachometers;
            struct switch_vitals_row vitals;
        } read;
    } * of_switch;
};

/* Until one trial of a kind is answered, a VS_Key may bar them all. So only a few are made. */
struct trial_gate {
    unsigned under_way, timeouts;
    bool is_open;
};

struct subnet_registers {
    struct trial_gate gates[2][2]; /* for adapters and switches; of GeneralInfo and of a register */
    unsigned parked;               /* nodes that wait for a gate */
    unsigned lapses;               /* nodes that stopped answering since the last answer from any */
    struct typical_phys typical;
    /* The source sets these before each sweep. */
    enum phy_depth depth;
    bool wants_histograms;
    uint64_t poll_ns;
};
