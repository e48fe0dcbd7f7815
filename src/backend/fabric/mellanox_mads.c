#include "backend/fabric/mellanox_mads.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/io/mad_gate.h"
#include "base/text.h"

#include <errno.h>

enum { IS3_DEVICE_ID = 47396 };

enum { IS3_PORTS = 24, IS3_FIRST_BATCH = 16, IS3_WAIT_REGISTER = 0x10013c, IS3_SLOT_SHIFT = 12 };
enum { RECORDS_AT = 8, RECORD_BYTES = 12, RECORD_DATA_AT = 4, RECORD_MODE = 2 << 22, RECORD_COUNT_SHIFT = 16 };

enum general_info_offset {
    REVISION_AT = 8,
    DEVICE_ID_AT = 10,
    UPTIME_AT = 36,
    FIRMWARE_AT = 41,
    BUILD_AT = 44,
    MONTH_AT = 48,
    DAY_AT = 49,
    YEAR_AT = 50,
    PSID_AT = 56,
    INI_AT = 72,
    WIDE_FIRMWARE_AT = 76,
    IS3_SOFTWARE_AT = 77,
    SOFTWARE_AT = 105,
    PSID_BYTES = 16
};

bool mellanox_is_is3(const struct node *node)
{
    return node->device_id == IS3_DEVICE_ID && node->type == NODE_SWITCH && node_is_mellanox(node);
}

/* Inferred, not seen on hardware: the one rotation that agrees with vendstat's labels for slots 17 to 24. */
static unsigned is3_port(unsigned slot)
{
    return (slot + 3) % IS3_PORTS + 1;
}

unsigned mellanox_is3_slot(unsigned port)
{
    return (port + IS3_PORTS - 5) % IS3_PORTS + 1;
}

/* A request's `port` is its first slot. */
static unsigned record_count(const struct mad_request *request)
{
    return request->port == 1 ? IS3_FIRST_BATCH : IS3_PORTS - IS3_FIRST_BATCH;
}

static uint32_t wait_register(unsigned slot)
{
    return IS3_WAIT_REGISTER + (slot << IS3_SLOT_SHIFT);
}

static void fill_registers(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, RECORD_MODE | record_count(request) << RECORD_COUNT_SHIFT);
    for (unsigned i = 0; i < record_count(request); i++)
        bytes_put(data, RECORDS_AT + RECORD_BYTES * i, 4, wait_register(request->port + i));
}

static void take_registers(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;

    if (reply->error == -ETIMEDOUT || reply->error == -EREMOTEIO)
        backoff_fail(&node->registers_backoff, reply->at_ns, LONGEST_RETRY);
    for (unsigned i = 0; i < record_count(request); i++) {
        unsigned number = is3_port(request->port + i), at = RECORDS_AT + RECORD_BYTES * i;
        if (!node_has_port(node, number))
            continue;
        struct port *port = node_port(node, number);
        struct counter *wait = &port->link.counters[XMIT_WAIT];
        if (reply->error)
            *wait = (struct counter){ 0 };
        else
            counter_advance(wait, bytes_get(reply->data, at + RECORD_DATA_AT, 4), 32, reply->at_ns - port->vendor_ns);
        port->vendor_ns = reply->at_ns;
    }
}

void mellanox_read_is3_wait(struct fabric *fabric, struct node *node)
{
    static const struct mad_kind kind = { MELLANOX_GET(CONFIG_SPACE_ACCESS), .fill = fill_registers,
                                          .obsolete = sweep_node_is_silent, .done = take_registers };

    /* These addresses mean something else, or nothing, on any other chip. */
    if (!mellanox_is_is3(node) || !node->lid || !node->reachable ||
        !backoff_allows(&node->registers_backoff, fabric_now(fabric)))
        return;
    MAD_SUBMIT(fabric->engine, .kind = &kind, .subject = node, .lid = node->lid, .port = 1);
    MAD_SUBMIT(fabric->engine, .kind = &kind, .subject = node, .lid = node->lid, .port = IS3_FIRST_BATCH + 1);
}

static void put_version(char *out, size_t size, const uint8_t *data, size_t at, size_t part_bytes)
{
    unsigned parts[3];

    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        parts[i] = (unsigned)bytes_get(data, at + i * part_bytes, part_bytes);
    if (parts[0] || parts[1] || parts[2])
        format_into(out, size, "%u.%u.%u", parts[0], parts[1], parts[2]);
}

static void take_general_info(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    const uint8_t *data = reply->data;

    if (reply->error) {
        backoff_fail(&node->details_backoff, reply->at_ns, LONGEST_RETRY);
        return;
    }
    /* The node's LID may have gone to another since the request was sent. */
    if (port_lid(node, request->port) != request->lid)
        return;
    struct node_detail_row *row = node->details = node->details ? node->details : NEW(struct node_detail_row);
    *row = (struct node_detail_row){ .head.read_ns = reply->at_ns };
    ROW_SET(row, device_id, (uint32_t)bytes_get(data, DEVICE_ID_AT, 2));
    ROW_SET(row, hardware_revision, (uint32_t)bytes_get(data, REVISION_AT, 2));
    ROW_SET(row, uptime_seconds, (uint32_t)bytes_get(data, UPTIME_AT, 4));
    ROW_SET(row, build_id, (uint32_t)bytes_get(data, BUILD_AT, 4));
    ROW_SET(row, ini_version, (uint32_t)bytes_get(data, INI_AT, 4));
    text_clean(row->psid, sizeof(row->psid), (const char *)data + PSID_AT, PSID_BYTES);
    /* The date is in binary-coded decimal. */
    if (data[MONTH_AT])
        FORMAT(row->firmware_date, "%04x-%02x-%02x", (unsigned)bytes_get(data, YEAR_AT, 2), data[MONTH_AT],
               data[DAY_AT]);
    /* A list of the chips with the newer layout would go out of date, so detect the layout from the reply. */
    if (row->device_id != IS3_DEVICE_ID)
        put_version(row->firmware, sizeof(row->firmware), data, WIDE_FIRMWARE_AT, 4);
    put_version(row->software, sizeof(row->software), data, *row->firmware ? SOFTWARE_AT : IS3_SOFTWARE_AT, 1);
    if (!*row->firmware)
        put_version(row->firmware, sizeof(row->firmware), data, FIRMWARE_AT, 1);
}

bool mellanox_details_are_permitted(const struct fabric *fabric)
{
    return fabric->access.smps != SMPS_PROTECTED;
}

static unsigned general_info_cost(const struct fabric *fabric, const struct node *node, unsigned port)
{
    return mellanox_details_are_permitted(fabric) && node_is_mellanox(node) &&
           backoff_allows(&node->details_backoff, fabric_now(fabric));
}

static void queue_general_info(struct fabric *fabric, struct mad_request request)
{
    static const struct mad_kind kind = { MELLANOX_GET(GENERAL_INFO), .done = take_general_info };

    request.kind = &kind;
    mad_submit(fabric->engine, &request);
}

const struct slow_read mellanox_general_info = {
    .tables = TABLE(NODE_DETAILS),
    .shortest_cycle_ns = 30 * SECOND,
    .cost = general_info_cost,
    .queue = queue_general_info,
};
