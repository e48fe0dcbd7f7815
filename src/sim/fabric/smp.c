/* Each node's subnet management agent. */
#include "sim/fabric/mad.h"

#include <string.h>

/* These are easy to search for, so that tests can prove that no output contains them. */
#define SM_KEY UINT64_C(0x5ec2e75ec2e70001)
#define M_KEY UINT64_C(0x5ec2e75ec2e70002)

enum { SMP_DATA = 64, FORWARDING_BLOCK = 64, NO_ROUTE = 0xff };
enum {
    NODE_DESCRIPTION = 0x10,
    NODE_INFO = 0x11,
    SWITCH_INFO = 0x12,
    PORT_INFO = 0x15,
    FORWARDING_TABLE = 0x19,
    SM_INFO = 0x20,
    MELLANOX_PORT_INFO = 0xff90,
};
enum { CAP_IS_SM = 0x2, CAP_EXTENDED_SPEEDS = 0x4000, CAP_MASK2 = 0x8000 };
enum { CAP2_WIDTH_2X = 0x10, CAP2_HDR = 0x20, CAP2_NDR = 0x400, CAP2_EXTENDED_SPEEDS2 = 0x800, CAP2_XDR = 0x1000 };

uint32_t sim_capability_mask(const struct node *node)
{
    uint32_t usual = node_is_switch(node) ? 0x40500848 : 0x02510848;
    return usual | (sim_manager_at(node) ? CAP_IS_SM : 0) | (node->chip->speed >= SPEED_FDR ? CAP_EXTENDED_SPEEDS : 0) |
           (node->chip->speed >= SPEED_HDR ? CAP_MASK2 : 0);
}

uint16_t sim_capability_mask2(const struct node *node)
{
    enum speed speed = node->chip->speed;
    return (uint16_t)((speed >= SPEED_HDR ? CAP2_WIDTH_2X | CAP2_HDR : 0) | (speed >= SPEED_NDR ? CAP2_NDR : 0) |
                      (speed >= SPEED_XDR ? CAP2_EXTENDED_SPEEDS2 | CAP2_XDR : 0));
}

void sim_put_description(uint8_t *data, const struct node *node)
{
    memcpy(data, node->name, strlen(node->name));
}

void sim_put_node_info(uint8_t *data, const struct node *node, unsigned arrival_port)
{
    enum { BASE_VERSION, CLASS_VERSION, TYPE, PORTS, SYSTEM_GUID, NODE_GUID = 12, PORT_GUID = 20, PARTITIONS = 28 };
    enum { DEVICE_ID = 30, LOCAL_PORT = 36, VENDOR_ID = 37 };
    data[BASE_VERSION] = chip_is_opa(node->chip) ? OPA_VERSION : 1;
    data[CLASS_VERSION] = data[BASE_VERSION];
    data[TYPE] = node_is_switch(node) ? 2 : 1;
    data[PORTS] = node->port_count;
    put_field(data + SYSTEM_GUID, 8, node->guid);
    put_field(data + NODE_GUID, 8, node->guid);
    put_field(data + PORT_GUID, 8, node->guid);
    put_field(data + PARTITIONS, 2, PKEY_COUNT);
    put_field(data + DEVICE_ID, 2, node->chip->device_id);
    data[LOCAL_PORT] = (uint8_t)arrival_port;
    put_field(data + VENDOR_ID, 3, chip_is_opa(node->chip) ? 0x001175 : 0x0002c9);
}

/* One speed's bit in each of PortInfo's three generations of speed fields. */
struct speed_bits {
    unsigned base, extended, extended2;
};

static struct speed_bits speed_active(enum speed speed)
{
    return (struct speed_bits){
        .base = 1U << MIN(speed, SPEED_QDR),
        .extended = speed >= SPEED_FDR ? 1U << (MIN(speed, SPEED_NDR) - SPEED_FDR) : 0,
        .extended2 = speed == SPEED_XDR,
    };
}

static struct speed_bits speeds_up_to(enum speed speed)
{
    struct speed_bits top = speed_active(speed);
    return (struct speed_bits){ 2 * top.base - 1, top.extended ? 2 * top.extended - 1 : 0, top.extended2 };
}

static uint8_t width_bit(unsigned lanes)
{
    static const uint8_t bits[] = { [1] = 0x01, [2] = 0x10, [4] = 0x02 };
    return bits[lanes];
}

static uint8_t widths_up_to(const struct node *node, unsigned lanes)
{
    return width_bit(1) | (node->chip->speed >= SPEED_HDR ? width_bit(2) : 0) | width_bit(lanes);
}

static uint8_t nibbles(unsigned high, unsigned low)
{
    return (uint8_t)(high << 4 | low);
}

void sim_put_port_info(uint8_t *data, const struct port *port, unsigned arrival_port)
{
    enum { PREFIX = 8, LID = 16, SM_LID = 18, MASK = 20, LOCAL_PORT = 28, WIDTHS_ENABLED, WIDTHS_SUPPORTED, WIDTH };
    enum { SPEEDS_AND_STATE = 32, PHYSICAL_STATE, SPEED_AND_ENABLED = 35, MTU, VL_CAPABILITY, MTU_CAPABILITY = 41 };
    enum { OPERATIONAL_VLS = 43, EXTENDED_SPEEDS2 = 56, MASK2 = 60, EXTENDED_SPEEDS = 62, EXTENDED_ENABLED };
    enum { MTU_2048 = 4, MTU_4096, VLS_0_TO_3 = 3, VLS_0_TO_7 };
    const struct node *node = port->node;
    bool is_management = port->number == 0, up = port->up || is_management;
    if (is_management || !node_is_switch(node)) {
        put_field(data + PREFIX, 8, SUBNET_PREFIX);
        put_field(data + LID, 2, node->lid);
        put_field(data + SM_LID, 2, sim_master_lid(node->subnet));
        put_field(data + MASK, 4, sim_capability_mask(node));
        put_field(data + MASK2, 2, sim_capability_mask2(node));
    }
    data[LOCAL_PORT] = (uint8_t)arrival_port;
    data[WIDTHS_ENABLED] = widths_up_to(node, port->lanes_enabled);
    data[WIDTHS_SUPPORTED] = widths_up_to(node, 4);
    data[WIDTH] = width_bit(is_management ? 4 : port->lanes);

    struct speed_bits supported = speeds_up_to(node->speed), active = { 0 };
    if (data[WIDTH])
        active = speed_active(is_management ? node->speed : port->up ? port->speed : SPEED_SDR);
    data[SPEEDS_AND_STATE] = nibbles(supported.base, up ? PORT_ACTIVE : PORT_DOWN);
    data[PHYSICAL_STATE] = nibbles(up ? PHYSICAL_LINK_UP : PHYSICAL_POLLING, PHYSICAL_POLLING);
    data[SPEED_AND_ENABLED] = nibbles(active.base, supported.base);
    data[EXTENDED_SPEEDS] = nibbles(active.extended, supported.extended);
    data[EXTENDED_ENABLED] = (uint8_t)supported.extended;
    data[EXTENDED_SPEEDS2] = (uint8_t)(active.extended2 << 5 | supported.extended2 << 3 | supported.extended2);

    data[MTU] = nibbles(port_mtu_bytes(port) == 4096 ? MTU_4096 : MTU_2048, 0);
    data[MTU_CAPABILITY] = node->chip->speed > SPEED_DDR ? MTU_4096 : MTU_2048;
    data[VL_CAPABILITY] = nibbles(VLS_0_TO_7, 0);
    data[OPERATIONAL_VLS] = nibbles(VLS_0_TO_3, 0);
}

void sim_put_sm_info(uint8_t *data, const struct sim *sim, const struct manager *manager)
{
    enum { GUID = 0, ACTIVITY = 16, PRIORITY_AND_STATE = 20 };
    bool is_master = manager == manager->node->subnet->master;
    put_field(data + GUID, 8, manager->node->guid);
    put_field(data + ACTIVITY, 4, (uint64_t)((UPTIME_S + sim->seconds) * (is_master ? 24 : 1)));
    data[PRIORITY_AND_STATE] = nibbles(manager->priority, is_master ? SM_MASTER : SM_STANDBY);
}

static int answer_sm_info(const struct exchange *exchange, uint8_t *data)
{
    enum { KEY = 8 };
    const struct manager *manager = sim_manager_at(exchange->node);
    /* The kernel answers for a manager that has exited. */
    if (!manager)
        return STATUS_BAD_ATTRIBUTE;
    sim_put_sm_info(data, exchange->sim, manager);
    put_field(data + KEY, 8, SM_KEY);
    return STATUS_OK;
}

static int answer_port(const struct exchange *exchange, uint8_t *data)
{
    enum { KEY = 0, FDR10_SUPPORTED = 7, FDR10_ENABLED = 11, FDR10_ACTIVE = 15 };
    const struct node *node = exchange->node;
    unsigned number = exchange->modifier & INT32_MAX; /* the top bit says that the asker knows extended speeds */
    if (number > node->port_count)
        return STATUS_BAD_FIELD;
    const struct port *port = &node->ports[number == 0 && !node_is_switch(node) ? 1 : number];
    if (exchange->attribute == PORT_INFO) {
        sim_put_port_info(data, port, exchange->arrival_port);
        put_field(data + KEY, 8, M_KEY);
        return STATUS_OK;
    }
    if (node->chip->speed < SPEED_FDR10)
        return STATUS_BAD_ATTRIBUTE;
    data[FDR10_SUPPORTED] = 1;
    data[FDR10_ENABLED] = node->speed >= SPEED_FDR10;
    data[FDR10_ACTIVE] = port->up && port->speed == SPEED_FDR10;
    return STATUS_OK;
}

void sim_put_forwarding(uint8_t *data, struct sim *sim, struct node *node, unsigned block)
{
    for (unsigned i = 0; i < FORWARDING_BLOCK; i++) {
        struct node *to = subnet_node(node->subnet, block * FORWARDING_BLOCK + i);
        const struct port *port = to ? sim_route_next(&sim->fabric, node, to) : NULL;
        data[i] = port ? port->number : NO_ROUTE;
    }
}

static int answer_switch(const struct exchange *exchange, uint8_t *data)
{
    enum { TABLE_CAPACITY = 0, TABLE_TOP = 6, LIFETIME = 11 };
    enum { UNICAST_LIDS = 0xc000 };
    struct node *node = exchange->node;
    if (!node_is_switch(node))
        return STATUS_BAD_ATTRIBUTE;
    if (exchange->attribute == SWITCH_INFO) {
        put_field(data + TABLE_CAPACITY, 2, UNICAST_LIDS);
        put_field(data + TABLE_TOP, 2, node->subnet->node_count);
        data[LIFETIME] = 18 << 3;
        return STATUS_OK;
    }
    if (exchange->modifier >= UNICAST_LIDS / FORWARDING_BLOCK)
        return STATUS_BAD_FIELD;
    sim_put_forwarding(data, exchange->sim, node, exchange->modifier);
    return STATUS_OK;
}

int sim_smp_answer(struct exchange *exchange)
{
    enum { PKEY_TABLE = 0x16 };
    const struct node *node = exchange->node;
    uint8_t *data = exchange->bytes + SMP_DATA;
    if (exchange->sim->spec.smp == SMP_BARRED || (chip_is_opa(node->chip) && node != exchange->source))
        return NO_ANSWER;
    if (chip_is_opa(node->chip) && exchange->attribute != NODE_INFO)
        return STATUS_BAD_ATTRIBUTE;
    switch (exchange->attribute) {
    case NODE_DESCRIPTION:
        sim_put_description(data, node);
        return STATUS_OK;
    case NODE_INFO:
        sim_put_node_info(data, node, exchange->arrival_port);
        return STATUS_OK;
    case PORT_INFO:
    case MELLANOX_PORT_INFO:
        return answer_port(exchange, data);
    case SWITCH_INFO:
    case FORWARDING_TABLE:
        return answer_switch(exchange, data);
    case PKEY_TABLE:
        for (unsigned i = 0; i < PKEY_COUNT; i++)
            put_field(data + 2 * (size_t)i, 2, sim_pkey(exchange->sim, node, i));
        return STATUS_OK;
    case SM_INFO:
        return answer_sm_info(exchange, data);
    default:
        return STATUS_BAD_ATTRIBUTE;
    }
}
