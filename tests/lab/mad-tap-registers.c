#include "mad-tap-registers.h"

#include <infiniband/mad.h>
#include <stdio.h>
#include <string.h>

enum { GENERAL_INFO = 0x17, ACCESS_REGISTER = 0x51, CAPABILITIES_AT = 160, REGISTER_AT = 36 };
enum { PPCNT = 0x5008, PLIB = 0x500a, PDDR = 0x5031 };
enum { MFCR = 0x9001, MFSM = 0x9003, FORE = 0x9007, MTMP = 0x900a, MSPS = 0x900d, MGIR = 0x9020, MSGI = 0x9021 };
enum { STATUS_BAD_ATTRIBUTE = 0x0c, STATUS_NO_REGISTER = 0x14, LANES = 4, FANS = 12 };

static void put(uint8_t *at, size_t size, uint64_t value)
{
    for (; size--; value >>= 8)
        at[size] = (uint8_t)value;
}

void registers_brand_node(uint8_t *node_info)
{
    enum { MELLANOX = 0x0002c9, QUANTUM = 0xd2f0, CONNECTX6 = 0x101b };

    mad_set_field(node_info, 0, IB_NODE_VENDORID_F, MELLANOX);
    mad_set_field(node_info, 0, IB_NODE_DEVID_F,
                  mad_get_field(node_info, 0, IB_NODE_TYPE_F) == IB_NODE_SWITCH ? QUANTUM : CONNECTX6);
}

/* The counters have run since this machine booted, at a raw BER of 1e-9 and with no errors after FEC. */
static void put_bit_errors(uint8_t *reg, uint64_t now_ns)
{
    enum { NO_ERRORS = 0xff0f };
    uint64_t lane_bits = now_ns * 53;

    put(reg + 0x08, 8, now_ns / 1000000);
    put(reg + 0x10, 8, lane_bits * LANES);
    for (size_t lane = 0; lane < LANES; lane++)
        put(reg + 0x28 + 8 * lane, 8, lane_bits / 1000000000);
    put(reg + 0x6c, 4, NO_ERRORS);
    put(reg + 0x70, 4, NO_ERRORS);
}

/* Light is in microwatts, temperature in 1/256 of a degree, voltage in 100 microvolts and bias in 2 microamperes. */
static void put_module(uint8_t *reg, unsigned lid)
{
    enum { SEPARABLE_OPTICS = 2 };

    reg[0x0c] = SEPARABLE_OPTICS << 4;
    snprintf((char *)reg + 0x1c, 16, "Mellanox");
    snprintf((char *)reg + 0x2c, 16, "MMA1T00-HS");
    snprintf((char *)reg + 0x44, 16, "MT%05u-%03u", lid % 65536, reg[1]);
    put(reg + 0x54, 4, 45U * 256 << 16 | 33000);
    for (size_t lane = 0; lane < LANES; lane++) {
        put(reg + 0x58 + 2 * lane, 2, 1000);
        put(reg + 0x68 + 2 * lane, 2, 1200);
        put(reg + 0x78 + 2 * lane, 2, 3500);
    }
    put(reg + 0x88, 4, 80U * 256 << 16);
    put(reg + 0x8c, 4, 35000U << 16 | 31000);
    put(reg + 0x90, 4, 4000U << 16 | 150);
    put(reg + 0x94, 4, 4000U << 16 | 250);
    put(reg + 0x98, 4, 7000U << 16 | 1500);
}

static unsigned answer_register(uint8_t *reg, unsigned id, unsigned lid, int64_t now_ns)
{
    enum { BIT_ERRORS_GROUP = 0x16, LINK_PAGE = 0, MODULE_PAGE = 3, ACTIVE = 3, RS_544 = 7 };

    if (id == PPCNT && (reg[3] & 0x3f) == BIT_ERRORS_GROUP) {
        put_bit_errors(reg, (uint64_t)now_ns);
    } else if (id == PDDR && reg[7] == MODULE_PAGE) {
        put_module(reg, lid);
    } else if (id == PDDR && reg[7] == LINK_PAGE) {
        reg[0x0c] = ACTIVE;
        put(reg + 0x24, 2, RS_544);
    } else if (id == PLIB) {
        reg[3] = reg[1];
    } else if (id == MTMP) {
        put(reg + 0x06, 2, (uint64_t)55 * 8);
        put(reg + 0x0e, 2, (uint64_t)105 * 8);
    } else if (id == MFCR) {
        put(reg + 0x04, 2, (1U << FANS) - 1);
    } else if (id == MFSM) {
        put(reg + 0x06, 2, 6000);
    } else if (id != PDDR && id != FORE && id != MSPS && id != MGIR && id != MSGI) {
        return STATUS_NO_REGISTER;
    }
    return 0;
}

void registers_answer(uint8_t mad[256], unsigned lid, int64_t now_ns)
{
    unsigned attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F), status = 0;

    if (attribute == GENERAL_INFO)
        put(mad + CAPABILITIES_AT, 4, 1 << 20);
    else if (attribute == ACCESS_REGISTER)
        status = answer_register(mad + REGISTER_AT, mad_get_field(mad, 0, IB_MAD_ATTRMOD_F), lid, now_ns);
    else
        status = STATUS_BAD_ATTRIBUTE;
    mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(mad, 0, IB_MAD_STATUS_F, status);
}
