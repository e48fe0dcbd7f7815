/* The master's subnet administrator. Tables come back whole, as after the kernel's RMPP. */
#include "sim/fabric/mad.h"

#include <string.h>

enum { SA_VERSION = 2, RMPP_HEADER = 24, RMPP_SEGMENT = 28, SA_KEY = 36, SA_STRIDE = 44, SA_MASK = 48, SA_DATA = 56 };
enum { RMPP_ONE_DATA_SEGMENT = 0x01010700 }; /* version 1, data, active + first + last */
enum { PATH_RECORD = 0x35, STATUS_NO_RECORDS = 0x0300, STATUS_TOO_MANY = 0x0400 };
enum { RECORD_BODY = 4, LONGEST_RECORD = 112, MOST_COMPONENTS = 15, CAN_MATCH_CAPABILITIES = 1 << 13 };

/* A field that a bit of the component mask selects. */
struct component {
    uint8_t offset, size;
    uint8_t bits;     /* of a field within one byte; 0 for all */
    bool is_bit_mask; /* matches if the record has at least the bits asked for */
};

struct query {
    struct exchange *exchange;
    const struct table *table;
    uint64_t mask;
    size_t matches;
};

struct table {
    unsigned attribute, stride;
    void (*offer_records)(struct query *query, const struct node *node);
    struct component components[MOST_COMPONENTS]; /* by mask bit; every record starts with a LID */
};

static bool component_matches(const struct component *component, const uint8_t *record, const uint8_t *wanted)
{
    for (unsigned at = component->offset; at < component->offset + component->size; at++) {
        unsigned compared = component->is_bit_mask ? wanted[at] : component->bits ? component->bits : UINT8_MAX;
        if ((record[at] ^ wanted[at]) & compared)
            return false;
    }
    return true;
}

static void offer(struct query *query, const struct node *node, uint8_t *record)
{
    const struct table *table = query->table;
    put_field(record, 2, node->lid);
    for (unsigned bit = 0; bit < MOST_COMPONENTS; bit++)
        if (query->mask >> bit & 1 &&
            !component_matches(&table->components[bit], record, query->exchange->request + SA_DATA))
            return;
    size_t at = SA_DATA + query->matches++ * table->stride;
    sim_reply_resize(query->exchange, at + table->stride);
    memcpy(query->exchange->bytes + at, record, table->stride);
}

static void offer_node(struct query *query, const struct node *node)
{
    enum { DESCRIPTION = 44 };
    uint8_t record[LONGEST_RECORD] = { 0 };
    sim_put_node_info(record + RECORD_BODY, node, !node_is_switch(node));
    sim_put_description(record + DESCRIPTION, node);
    offer(query, node, record);
}

static void offer_ports(struct query *query, const struct node *node)
{
    enum { PORT = 2, PROTECTION = 34, LEVEL_2 = 0x80 };
    for (unsigned number = !node_is_switch(node); number <= node->port_count; number++) {
        uint8_t record[LONGEST_RECORD] = { [PORT] = (uint8_t)number };
        sim_put_port_info(record + RECORD_BODY, &node->ports[number], number);
        if (query->exchange->sim->spec.smp == SMP_KEYED && !(number && node_is_switch(node)))
            record[RECORD_BODY + PROTECTION] |= LEVEL_2;
        offer(query, node, record);
    }
}

static void offer_links(struct query *query, const struct node *node)
{
    enum { FROM_PORT = 2, TO_PORT, TO_LID };
    for (const struct port *port = node->ports; port <= node->ports + node->port_count; port++) {
        if (!port->up)
            continue;
        uint8_t record[LONGEST_RECORD] = { [FROM_PORT] = port->number, [TO_PORT] = port->peer->number };
        put_field(record + TO_LID, 2, port->peer->node->lid);
        offer(query, node, record);
    }
}

/* The master keeps a dead standby's record until its next sweep. */
static void offer_manager(struct query *query, const struct node *node)
{
    const struct sim *sim = query->exchange->sim;
    for (unsigned i = 0; i < node->subnet->manager_count; i++) {
        const struct manager *manager = &node->subnet->managers[i];
        if (manager->node != node || sim->running_ns >= manager->forgotten_ns)
            continue;
        uint8_t record[LONGEST_RECORD] = { 0 };
        sim_put_sm_info(record + RECORD_BODY, sim, manager);
        offer(query, node, record);
    }
}

static void offer_forwarding(struct query *query, const struct node *node)
{
    enum { BLOCK = 2, PORTS = 8 };
    uint8_t record[LONGEST_RECORD] = { 0 };
    unsigned block = (unsigned)get_field(query->exchange->request + SA_DATA + BLOCK, 2);
    if (!node_is_switch(node))
        return;
    put_field(record + BLOCK, 2, block);
    sim_put_forwarding(record + PORTS, query->exchange->sim, subnet_node(node->subnet, node->lid), block);
    offer(query, node, record);
}

/* Only whether there is one between the asker and a LID, in the default partition. */
static int answer_path(const struct exchange *exchange)
{
    enum { DLID = 40 };
    const struct node *to =
        subnet_node(exchange->node->subnet, (unsigned)get_field(exchange->request + SA_DATA + DLID, 2));
    return to && sim_share_default_partition(exchange->sim, exchange->source, to) ? STATUS_OK : STATUS_NO_RECORDS;
}

/* clang-format off */
#define FIELD(at, bytes) { .offset = (at), .size = (bytes) }
static const struct table tables[] = {
    { 0x11, 112, offer_node, { /* LID; type, ports, three GUIDs; device; vendor, description */
        FIELD(0, 2), [4] = FIELD(6, 1), FIELD(7, 1), FIELD(8, 8), FIELD(16, 8), FIELD(24, 8),
        [10] = FIELD(34, 2), [13] = FIELD(41, 3), FIELD(44, DESCRIPTION_BYTES) } },
    { 0x12, 72, offer_ports, { /* LID, port; the port's own LID, its SM's, its capabilities */
        FIELD(0, 2), FIELD(2, 1), [5] = FIELD(20, 2), FIELD(22, 2), { 24, 4, .is_bit_mask = true } } },
    { 0x15, 72, offer_forwarding, { /* LID, block */
        FIELD(0, 2), FIELD(2, 2) } },
    { 0x18, 32, offer_manager, { /* LID; GUID; priority, state */
        FIELD(0, 2), [2] = FIELD(4, 8), [5] = { 24, 1, .bits = 0xf0 }, { 24, 1, .bits = 0x0f } } },
    { 0x20, 8, offer_links, { /* from LID and port, to port and LID */
        FIELD(0, 2), FIELD(2, 1), FIELD(3, 1), FIELD(4, 2) } },
};
/* clang-format on */

static int answer_query(struct exchange *exchange, const struct table *table)
{
    struct query query = { exchange, table, .mask = get_field(exchange->request + SA_MASK, 8) };
    const struct subnet *subnet = exchange->node->subnet;
    unsigned first = 1, last = subnet->node_count;
    if (query.mask & 1)
        first = last = (unsigned)get_field(exchange->request + SA_DATA, 2);
    sim_reply_resize(exchange, SA_DATA);
    for (unsigned lid = first; lid <= last; lid++) {
        struct node *node = subnet_node(subnet, lid);
        if (node && sim_route_exists(&exchange->sim->fabric, exchange->node, node))
            table->offer_records(&query, node);
    }
    put_field(exchange->bytes + SA_STRIDE, 2, query.matches ? table->stride / 8 : 0);
    put_field(exchange->bytes + SA_MASK, 8, query.mask);

    if (exchange->request[MAD_METHOD] == METHOD_GET_TABLE) {
        put_field(exchange->bytes + RMPP_HEADER, 4, RMPP_ONE_DATA_SEGMENT);
        put_field(exchange->bytes + RMPP_SEGMENT, 4, 1);
        return STATUS_OK;
    }
    if (query.matches > 1)
        sim_reply_resize(exchange, SA_DATA);
    sim_reply_resize(exchange, MAD_BYTES);
    return query.matches == 1 ? STATUS_OK : query.matches ? STATUS_TOO_MANY : STATUS_NO_RECORDS;
}

int sim_sa_answer(struct exchange *exchange)
{
    const struct manager *manager = sim_manager_at(exchange->node);
    bool has_wrong_key = get_field(exchange->request + SA_KEY, 8) != 0;
    if (!manager || manager != exchange->node->subnet->master || has_wrong_key || chip_is_opa(exchange->node->chip))
        return NO_ANSWER;
    if (exchange->request[MAD_CLASS_VERSION] != SA_VERSION)
        return STATUS_BAD_VERSION;
    if (exchange->attribute == CLASS_PORT_INFO)
        return sim_class_port_info(exchange, exchange->bytes + SA_DATA, CAN_MATCH_CAPABILITIES, 0);
    if (exchange->attribute == PATH_RECORD)
        return answer_path(exchange);
    for (const struct table *table = tables; table < tables + ARRAY_LEN(tables); table++)
        if (table->attribute == exchange->attribute)
            return answer_query(exchange, table);
    return STATUS_BAD_ATTRIBUTE;
}
