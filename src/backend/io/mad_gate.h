/* The check that keeps rdmatop read-only toward the fabric, whatever a caller builds. */
#pragma once

#include "base/base.h"

/* Attributes of Mellanox's vendor class. A register's id is the modifier, and its bytes start at a fixed offset. */
enum { GENERAL_INFO = 0x17, CONFIG_SPACE_ACCESS = 0x50, ACCESS_REGISTER = 0x51, ACCESS_REGISTER_DATA_AT = 36 };

/* The registers that may be read. */
enum register_id {
    REGISTER_PMLP = 0x5002,  /* which lanes of its module a local port uses */
    REGISTER_PPCNT = 0x5008, /* a port's counters */
    REGISTER_PLIB = 0x500a,  /* the InfiniBand number of a local port */
    REGISTER_PDDR = 0x5031,  /* a port's diagnostics */
    REGISTER_PPHCR = 0x503e, /* the bins of the FEC histogram */
    REGISTER_PLLP = 0x504a,  /* the cage of a local port */
    REGISTER_MFCR = 0x9001,  /* which fans there are */
    REGISTER_MFSM = 0x9003,  /* a fan's speed */
    REGISTER_FORE = 0x9007,  /* fans that are out of range */
    REGISTER_MTMP = 0x900a,  /* a temperature */
    REGISTER_MSPS = 0x900d,  /* power supplies */
    REGISTER_MGIR = 0x9020,  /* general information */
    REGISTER_MSGI = 0x9021,  /* part and serial number of a switch */
};
/* The groups and pages of them that may be read. */
enum { PPCNT_BIT_ERRORS = 0x16, PPCNT_RETRANSMISSIONS = 0x22, PPCNT_HISTOGRAM = 0x23 };
enum { PDDR_LINK = 0, PDDR_DIAGNOSIS = 1, PDDR_MODULE = 3, PDDR_LAST_DOWN = 6, PDDR_IN_MICROWATTS = 1 << 29 };

/*
 * Whether a MAD is a Get or GetTable without a side effect. A Get of a register can clear counters, reset a peak or
 * clear latched flags, so it passes only if it matches a listed request in every bit but those of its index.
 */
bool mad_is_read_only(const uint8_t *mad, size_t length);
