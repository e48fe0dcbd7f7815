#include "sim/chips.h"

const struct lane_speed sim_speeds[] = {
    [SPEED_SDR] = { "SDR", 2, 2.5 },     [SPEED_DDR] = { "DDR", 4, 5 },       [SPEED_QDR] = { "QDR", 8, 10 },
    [SPEED_FDR10] = { "FDR10", 10, 10 }, [SPEED_FDR] = { "FDR", 13.636, 14 }, [SPEED_EDR] = { "EDR", 25, 25 },
    [SPEED_HDR] = { "HDR", 50, 50 },     [SPEED_NDR] = { "NDR", 100, 100 },   [SPEED_XDR] = { "XDR", 200, 200 },
};

/* Generations of performance agents. */
#define RECENT .pma_mask = PMA_EXTENDED | PMA_XMIT_WAIT, .has_wide_errors = true, .tick = 7, .wait_bytes = 8
#define OLDER .pma_mask = PMA_EXTENDED | PMA_XMIT_WAIT, .tick = 31, .wait_bytes = 32, .wait_per_lane = true
#define OLDEST .tick = 31, .wait_bytes = 32, .wait_per_lane = true
#define FLITS .pma_mask = PMA_EXTENDED, .wait_bytes = 8

/* Device id, driver, speed, firmware version, PSID and performance agent. */
const struct chip sim_quantum = { 0xd2f0, DRIVER_NONE, SPEED_HDR, { 27, 2012, 1010 }, "MT_0000000062", RECENT };
const struct chip sim_quantum2 = { 0xd2f2, DRIVER_NONE, SPEED_NDR, { 31, 2012, 4036 }, "MT_0000000579", RECENT };
const struct chip sim_quantum3 = { 0xd2f4, DRIVER_NONE, SPEED_XDR, { 35, 2014, 2012 }, "MT_0000001108", RECENT };
const struct chip sim_switchx = { 0xc738, DRIVER_NONE, SPEED_FDR, { 9, 4, 5070 }, "MT_1010310020", OLDER };
const struct chip sim_is3 = { 0xb924, DRIVER_NONE, SPEED_DDR, { 1, 0, 5 }, "MT_0190110001", OLDEST };
const struct chip sim_opa_switch = { 0x2718, DRIVER_NONE, SPEED_EDR, { 10, 8, 4 }, "", FLITS };

const struct chip sim_infinihost = { 0x6282, DRIVER_NONE, SPEED_DDR, { 5, 3, 0 }, "MT_0370140002", OLDEST };
const struct chip sim_connectx3 = { 0x1003, DRIVER_MLX4, SPEED_FDR, { 2, 42, 5000 }, "MT_1100120019", OLDER };
const struct chip sim_connectx6 = { 0x101b, DRIVER_MLX5, SPEED_HDR, { 20, 39, 3560 }, "MT_0000000223", RECENT };
const struct chip sim_connectx7 = { 0x1021, DRIVER_MLX5, SPEED_NDR, { 28, 39, 3560 }, "MT_0000000838", RECENT };
const struct chip sim_connectx8 = { 0x1023, DRIVER_MLX5, SPEED_XDR, { 40, 44, 1036 }, "MT_0000001167", RECENT };
const struct chip sim_hfi1 = { 0x24f0, DRIVER_HFI1, SPEED_EDR, { 1, 27, 0 }, "Omni-Path HFI 100", FLITS };

const struct chip sim_connectx6_dx = { 0x101d, DRIVER_MLX5, SPEED_HDR, { 22, 39, 3560 }, .psid = "MT_0000000362" };
const struct chip sim_connectx_vf = { 0x101e, DRIVER_MLX5, SPEED_HDR, { 22, 39, 3560 }, .psid = "MT_0000000362" };
const struct chip sim_thor = { 0x1750, DRIVER_BNXT, SPEED_HDR, .firmware = { 229, 2, 52 } };
const struct chip sim_e810 = { 0x1592, DRIVER_IRDMA, SPEED_EDR, .firmware = { 1, 72, 0 } };
const struct chip sim_efa = { 0xefa1, DRIVER_EFA, SPEED_EDR, .firmware = { 0, 0, 0 } };
