/*
 * Decodes the memory of a pluggable module: SFF-8472 (SFP), SFF-8636 (QSFP) and CMIS (OSFP, QSFP-DD, QSFP112). It reads
 * only the bytes that it needs, since they come over a slow I2C bus, and never the flags that clear when read.
 */
#pragma once

#include "backend/io/ethtool_gate.h"
#include "backend/netlink/ethtool_netlink.h"

/* Fills `bytes` with the whole range, or returns a negative errno. */
struct module_reader {
    int (*read)(void *context, struct module_range range, uint8_t *bytes);
    void *context;
};

enum module_monitor {
    MONITOR_TEMPERATURE = 1 << 0,
    MONITOR_VOLTAGE = 1 << 1,
    MONITOR_RX_POWER = 1 << 2,
    MONITOR_TX_POWER = 1 << 3,
    MONITOR_BIAS = 1 << 4,
};

/* What stays the same while a module is plugged in. */
struct module_identity {
    struct module_reading fixed; /* its names and limits */
    enum module_layout layout;
    unsigned monitors;  /* bits of enum module_monitor */
    uint8_t lanes;      /* a bit for each optical lane */
    uint8_t bias_shift; /* the unit of bias is 2 µA, shifted left by this */
};

/* Both return 0 or a negative errno. This gives -ENOMEDIUM for a kind of module that it does not know. */
int module_read_identity(const struct module_reader *reader, struct module_identity *identity);
/* Gives the identity with the present temperature, voltage and light. After an error, it has the identity alone. */
int module_read_monitors(const struct module_reader *reader, const struct module_identity *identity, bool link_is_up,
                         struct module_reading *module);
