#include "backend/io/mad_gate.h"

#include <endian.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>
#include <string.h>

enum { VENDOR_CLASS = 0x0a, MAD_BYTES = 256, BLOCK_AT = 32 };
enum { FIRST_VENDOR_ATTRIBUTE = 0xff00, MELLANOX_PORT_INFO = 0xff90 };
enum { LOCAL_PORT_BITS = 0x00ff3000, TACHOMETER_BITS = 0x0f000000 };

static const struct listed_request {
    enum register_id id;
    uint32_t index_bits; /* of the first dword */
    uint32_t dwords[2];
} listed_requests[] = {
    { REGISTER_PPCNT, LOCAL_PORT_BITS, .dwords = { PPCNT_BIT_ERRORS } },
    { REGISTER_PPCNT, LOCAL_PORT_BITS, .dwords = { PPCNT_RETRANSMISSIONS } },
    { REGISTER_PPCNT, LOCAL_PORT_BITS, .dwords = { PPCNT_HISTOGRAM } },
    { REGISTER_PDDR, LOCAL_PORT_BITS, .dwords = { 0, PDDR_LINK } },
    { REGISTER_PDDR, LOCAL_PORT_BITS, .dwords = { 0, PDDR_DIAGNOSIS } },
    { REGISTER_PDDR, LOCAL_PORT_BITS, .dwords = { 0, PDDR_MODULE | PDDR_IN_MICROWATTS } },
    { REGISTER_PDDR, LOCAL_PORT_BITS, .dwords = { 0, PDDR_LAST_DOWN } },
    { REGISTER_PLIB, .index_bits = LOCAL_PORT_BITS },
    { REGISTER_PMLP, .index_bits = LOCAL_PORT_BITS },
    { REGISTER_PPHCR, .index_bits = LOCAL_PORT_BITS },
    { REGISTER_PLLP, .index_bits = LOCAL_PORT_BITS },
    { REGISTER_MFSM, .index_bits = TACHOMETER_BITS },
    { .id = REGISTER_MFCR },
    { .id = REGISTER_FORE },
    { .id = REGISTER_MTMP },
    { .id = REGISTER_MSPS },
    { .id = REGISTER_MGIR },
    { .id = REGISTER_MSGI },
};

static bool register_is_listed(uint32_t id, const uint8_t *mad)
{
    uint32_t dwords[2];

    memcpy(dwords, mad + ACCESS_REGISTER_DATA_AT, sizeof(dwords));
    for (size_t at = BLOCK_AT; at < MAD_BYTES; at++)
        if (mad[at] && (at < ACCESS_REGISTER_DATA_AT || at >= ACCESS_REGISTER_DATA_AT + sizeof(dwords)))
            return false;
    for (const struct listed_request *listed = listed_requests; listed < listed_requests + ARRAY_LEN(listed_requests);
         listed++)
        if (id == listed->id && (be32toh(dwords[0]) & ~listed->index_bits) == listed->dwords[0] &&
            be32toh(dwords[1]) == listed->dwords[1])
            return true;
    return false;
}

bool mad_is_read_only(const uint8_t *mad, size_t length)
{
    struct umad_hdr header;

    if (length < sizeof(header))
        return false;
    memcpy(&header, mad, sizeof(header));
    unsigned attribute = be16toh(header.attr_id);
    if (header.method != UMAD_METHOD_GET && header.method != UMAD_SA_METHOD_GET_TABLE)
        return false;
    switch (header.mgmt_class) {
    case UMAD_CLASS_SUBN_LID_ROUTED:
    case UMAD_CLASS_SUBN_DIRECTED_ROUTE:
        /* Vendors' SMPs can carry registers too. */
        return attribute < FIRST_VENDOR_ATTRIBUTE || attribute == MELLANOX_PORT_INFO;
    case UMAD_CLASS_SUBN_ADM:
    case UMAD_CLASS_PERF_MGMT:
        return true;
    case VENDOR_CLASS:
        if (attribute == ACCESS_REGISTER)
            return length == MAD_BYTES && register_is_listed(be32toh(header.attr_mod), mad);
        return attribute == GENERAL_INFO || attribute == CONFIG_SPACE_ACCESS;
    default:
        return false;
    }
}
