/* The master's subnet administrator. Tables come back whole, as after the kernel's RMPP. */
#include "sim/fabric/mad.h"

#include <string.h>

enum { SA_VERSION = 2, RMPP_HEADER = 24, RMPP_SEGMENT = 28, SA_KEY = 36, SA_STRIDE = 44, SA_MASK = 48, SA_DATA = 56 };
enum { RMPP_ONE_DATA_SEGMENT = 0x01010700 }; /* version 1, data, active + first + last */
enum { PATH_RECORD = 0x35, STATUS_NO_RECORDS = 0x0300, STATUS_TOO_MANY = 0x0400 };
enum { RECORD_BODY = 4, LONGEST_RECORD = 112 };

/* Only the components that rdmatop selects by are supported. Every record starts with a LID. */
enum { BY_LID = 1 << 0, BY_BLOCK = 1 << 1 };

struct query {
    struct exchange *exchange;
    const struct table *table;
    size_t matches;
};

struct table {
    unsigned attribute, stride;
    void (*add_records)(struct query *query, const struct node *node);
    uint64_t components;
};

static void add_record(struct query *query, const struct node *node, uint8_t *record)
{
    size_t stride = query->table->stride, at = SA_DATA + query->matches++ * stride;
    put_field(record, 2, node->lid);
    sim_reply_resize(query->exchange, at + stride);
    memcpy(query->exchange->bytes + at, record, stride);
}

static void add_node_record(struct query *query, const struct node *node)
{
    enum { DESCRIPTION = 44 };
    uint8_t record[LONGEST_RECORD] = { 0 };
    sim_put_node_info(record + RECORD_BODY, node, !node_is_switch(node));
    sim_put_description(record + DESCRIPTION, node);
    add_record(query, node, record);
}

static void add_port_info_records(struct query *query, const struct node *node)
{
    enum { PORT = 2, PROTECTION = 34, LEVEL_2 = 0x80 };
    for (unsigned number = !node_is_switch(node); number <= node->port_count; number++) {
        uint8_t record[LONGEST_RECORD] = { [PORT] = (uint8_t)number };
        sim_put_port_info(record + RECORD_BODY, &node->ports[number], number);
        if (query->exchange->sim->spec.smp == SMP_KEYED && !(number && node_is_switch(node)))
            record[RECORD_BODY + PROTECTION] |= LEVEL_2;
        add_record(query, node, record);
    }
}

static void add_link_records(struct query *query, const struct node *node)
{
    enum { FROM_PORT = 2, TO_PORT, TO_LID };
    for (const struct port *port = node->ports; port <= node->ports + node->port_count; port++) {
        if (!port->up)
            continue;
        uint8_t record[LONGEST_RECORD] = { [FROM_PORT] = port->number, [TO_PORT] = port->peer->number };
        put_field(record + TO_LID, 2, port->peer->node->lid);
        add_record(query, node, record);
    }
}

/* The master keeps a dead standby's record until its next sweep. */
static void add_sm_info_record(struct query *query, const struct node *node)
{
    const struct sim *sim = query->exchange->sim;
    for (unsigned i = 0; i < node->subnet->manager_count; i++) {
        const struct manager *manager = &node->subnet->managers[i];
        if (manager->node != node || sim->running_ns >= manager->forgotten_ns)
            continue;
        uint8_t record[LONGEST_RECORD] = { 0 };
        sim_put_sm_info(record + RECORD_BODY, sim, manager);
        add_record(query, node, record);
    }
}

static void add_lft_record(struct query *query, const struct node *node)
{
    enum { BLOCK = 2, PORTS = 8 };
    uint8_t record[LONGEST_RECORD] = { 0 };
    unsigned block = (unsigned)get_field(query->exchange->request + SA_DATA + BLOCK, 2);
    if (!node_is_switch(node))
        return;
    put_field(record + BLOCK, 2, block);
    sim_put_forwarding(record + PORTS, query->exchange->sim, subnet_node(node->subnet, node->lid), block);
    add_record(query, node, record);
}

/* Says only whether a path exists from the requester to a LID in the default partition. */
static int answer_path(const struct exchange *exchange)
{
    enum { DLID = 40 };
    const struct node *to =
        subnet_node(exchange->node->subnet, (unsigned)get_field(exchange->request + SA_DATA + DLID, 2));
    return to && sim_share_default_partition(exchange->sim, exchange->source, to) ? STATUS_OK : STATUS_NO_RECORDS;
}

static const struct table tables[] = {
    { .attribute = 0x11, .stride = 112, .add_records = add_node_record, .components = BY_LID },
    { .attribute = 0x12, .stride = 72, .add_records = add_port_info_records, .components = BY_LID },
    { .attribute = 0x15, .stride = 72, .add_records = add_lft_record, .components = BY_LID | BY_BLOCK },
    { .attribute = 0x18, .stride = 32, .add_records = add_sm_info_record, .components = BY_LID },
    { .attribute = 0x20, .stride = 8, .add_records = add_link_records, .components = BY_LID },
};

static int answer_query(struct exchange *exchange, const struct table *table)
{
    struct query query = { .exchange = exchange, .table = table };
    uint64_t mask = get_field(exchange->request + SA_MASK, 8);
    const struct subnet *subnet = exchange->node->subnet;
    unsigned first = 1, last = subnet->node_count;
    if (mask & ~table->components)
        return STATUS_BAD_FIELD;
    if (mask & BY_LID)
        first = last = (unsigned)get_field(exchange->request + SA_DATA, 2);
    sim_reply_resize(exchange, SA_DATA);
    for (unsigned lid = first; lid <= last; lid++) {
        struct node *node = subnet_node(subnet, lid);
        if (node && sim_route_exists(&exchange->sim->fabric, exchange->node, node))
            table->add_records(&query, node);
    }
    put_field(exchange->bytes + SA_STRIDE, 2, query.matches ? table->stride / 8 : 0);
    put_field(exchange->bytes + SA_MASK, 8, mask);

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
        return sim_class_port_info(exchange, exchange->bytes + SA_DATA, 0, 0);
    if (exchange->attribute == PATH_RECORD)
        return answer_path(exchange);
    for (const struct table *table = tables; table < tables + ARRAY_LEN(tables); table++)
        if (table->attribute == exchange->attribute)
            return answer_query(exchange, table);
    return STATUS_BAD_ATTRIBUTE;
}
