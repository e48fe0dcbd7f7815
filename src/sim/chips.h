/* The adapters, switches and link speeds that scenarios are built from. */
#pragma once

#include "base/base.h"

enum speed { SPEED_SDR, SPEED_DDR, SPEED_QDR, SPEED_FDR10, SPEED_FDR, SPEED_EDR, SPEED_HDR, SPEED_NDR, SPEED_XDR };

struct lane_speed {
    const char *name;
    double data_gbps, sysfs_gbps;
};
extern const struct lane_speed sim_speeds[];

enum driver { DRIVER_NONE, DRIVER_MLX5, DRIVER_MLX4, DRIVER_HFI1, DRIVER_BNXT, DRIVER_IRDMA, DRIVER_EFA };

/* Capabilities of a performance agent. */
enum { PMA_EXTENDED = 1 << 9, PMA_XMIT_WAIT = 1 << 12 };

struct chip {
    uint16_t device_id;
    enum driver driver;
    enum speed speed;
    unsigned firmware[3];
    const char *psid;
    uint16_t pma_mask;
    bool has_wide_errors; /* 64-bit errors and XmitWait */
    uint8_t tick;
    uint8_t wait_bytes; /* the link bytes that one XmitWait count stands for */
    bool wait_per_lane; /* `wait_bytes` is for each lane, not for the whole link */
};

extern const struct chip sim_quantum, sim_quantum2, sim_quantum3, sim_switchx, sim_is3, sim_opa_switch;
extern const struct chip sim_infinihost, sim_connectx3, sim_connectx6, sim_connectx7, sim_connectx8, sim_hfi1;
extern const struct chip sim_connectx6_dx, sim_connectx_vf, sim_thor, sim_e810, sim_efa;

static inline bool chip_is_opa(const struct chip *chip)
{
    return chip == &sim_hfi1 || chip == &sim_opa_switch;
}
