#include "backend/fabric/forwarding_tables.h"

#include <stdlib.h>
#include <string.h>

enum { RECORD_BLOCK_AT = 2, RECORD_PORTS_AT = 8, BY_LID_AND_BLOCK = 3 };
#define TABLE_LIFETIME (300 * SECOND)
#define NOTABLE_LOAD 0.9

static void take_block(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct forwarding_block *block = &((struct node *)request->subject)->forwarding.items[request->modifier];
    size_t ports_at = mad_is_smp(request->kind) ? 0 : RECORD_PORTS_AT;

    block->is_asked = false;
    block->is_known = !reply->error && reply->data_length >= ports_at + sizeof(block->ports);
    block->read_ns = reply->at_ns;
    if (block->is_known)
        memcpy(block->ports, reply->data + ports_at, sizeof(block->ports));
}
static const struct mad_kind block_kind = { NODE_SMP_GET(IB_ATTR_LINEARFORWTBL), .done = take_block };

static void fill_record(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    mad_set_field64(mad, 0, IB_SA_COMPMASK_F, BY_LID_AND_BLOCK);
    bytes_put(data, 0, 2, ((const struct node *)request->subject)->lid);
    bytes_put(data, RECORD_BLOCK_AT, 2, request->modifier);
}
static const struct mad_kind record_kind = { SA_GET(IB_SA_ATTR_LFTRECORD), .fill = fill_record, .done = take_block };

bool forwarding_read(struct fabric *fabric, struct node *node, uint16_t lid, uint64_t since_ns)
{
    uint32_t number = lid / LIDS_A_BLOCK;

    if (node->type != NODE_SWITCH || (fabric->uses_sa ? fabric->sa_failed : !node_takes_smps(node)) ||
        lid >= UNICAST_LIDS)
        return false;
    while (node->forwarding.count <= number)
        (void)LIST_PUSH(node->forwarding);
    struct forwarding_block *block = &node->forwarding.items[number];
    if (block->is_asked || block->read_ns > since_ns)
        return false;
    block->is_asked = true;
    if (fabric->uses_sa)
        MAD_SUBMIT(fabric->engine, .kind = &record_kind, .subject = node, .modifier = number,
                   .lid = fabric->local.sm_lid);
    else
        MAD_SUBMIT(fabric->engine, .kind = &block_kind, .subject = node, .route = &node->route, .modifier = number,
                   .lid = node->lid);
    return true;
}

int forwarding_port(const struct node *node, uint16_t lid)
{
    size_t number = lid / LIDS_A_BLOCK;

    if (number >= node->forwarding.count || !node->forwarding.items[number].is_known)
        return -1;
    return node->forwarding.items[number].ports[lid % LIDS_A_BLOCK];
}

static uint64_t oldest_trusted(const struct fabric *fabric, uint64_t now_ns)
{
    return MAX(now_ns - MIN(now_ns, TABLE_LIFETIME), fabric->recomputed_ns);
}

static bool has_several_busy_ports(const struct fabric *fabric, const struct node *node)
{
    unsigned busy = 0;

    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct port *port = node_port(node, number);
        busy += port_is_stalling(fabric, port) || link_raw_load(&port->link, TX_BYTES) >= NOTABLE_LOAD;
    }
    return busy > 1;
}

unsigned forwarding_read_for_wait(struct fabric *fabric, struct node *node, const struct port *port, uint64_t now_ns)
{
    uint64_t since_ns = oldest_trusted(fabric, now_ns);
    unsigned asked = 0;

    if (!port_is_stalling(fabric, port) || node->type != NODE_SWITCH || !port->peer ||
        port->peer->type != NODE_SWITCH || !has_several_busy_ports(fabric, port->peer))
        return 0;
    for (unsigned lid = 0; lid <= fabric->highest_lid; lid += LIDS_A_BLOCK) {
        asked += forwarding_read(fabric, node, (uint16_t)lid, since_ns);
        asked += forwarding_read(fabric, port->peer, (uint16_t)lid, since_ns);
    }
    return asked;
}

typedef LIST(struct node *) node_list;

static void reach(node_list *reached, struct map *seen, struct node *node)
{
    if (node && node->type == NODE_SWITCH && map_get(seen, node->guid) == MAP_MISSING) {
        map_put(seen, node->guid, 0);
        *LIST_PUSH(*reached) = node;
    }
}

void forwarding_read_routes(struct fabric *fabric, const struct lid_set *lids, struct mad_limits limits)
{
    /* A table is read again a little early, so that it cannot expire before its rows are published. */
    uint64_t since_ns = oldest_trusted(fabric, fabric_now(fabric) + TABLE_LIFETIME / 10);
    LIST(uint16_t) listed = { 0 };
    node_list reached = { 0 };
    struct map seen = { 0 };

    for (unsigned word = 0; word < LID_SET_WORDS; word++)
        for (uint64_t bits = lids->words[word]; bits; bits &= bits - 1)
            *LIST_PUSH(listed) = (uint16_t)(word * 64 + (unsigned)__builtin_ctzll(bits));
    LIST_EACH (lid, listed) {
        const struct node *adapter = topology_find_lid(fabric, *lid);
        for (unsigned number = 1; adapter && adapter->type != NODE_SWITCH && number <= adapter->port_count; number++)
            reach(&reached, &seen, node_port(adapter, number)->peer);
    }
    for (size_t done = 0, tier_end; done < reached.count; done = tier_end) {
        bool asked = false;
        tier_end = reached.count;
        for (unsigned lid = 0; lid <= fabric->highest_lid; lid += LIDS_A_BLOCK)
            for (size_t i = done; i < tier_end; i++)
                asked |= forwarding_read(fabric, reached.items[i], (uint16_t)lid, since_ns);
        if (asked)
            mad_run(fabric->engine, limits);
        for (size_t i = done; i < tier_end; i++) {
            const struct node *node = reached.items[i];
            LIST_EACH (lid, listed) {
                int number = forwarding_port(node, *lid);
                if (number > 0 && node_has_port(node, (unsigned)number))
                    reach(&reached, &seen, node_port(node, (unsigned)number)->peer);
            }
        }
    }
    map_clear(&seen);
    free(reached.items);
    free(listed.items);
}

void forwarding_add_rows(const struct fabric *fabric, struct section *rows, uint64_t now_ns)
{
    uint64_t since_ns = oldest_trusted(fabric, now_ns);
    size_t blocks = fabric->highest_lid / LIDS_A_BLOCK + 1U;

    LIST_EACH (each, fabric->listed) {
        const struct node *node = *each;
        bool is_whole = node->forwarding.count >= blocks;
        for (size_t i = 0; is_whole && i < blocks; i++)
            is_whole = node->forwarding.items[i].is_known && node->forwarding.items[i].read_ns > since_ns;
        for (size_t i = 0; is_whole && i < blocks; i++) {
            struct forwarding_row *row = section_add(rows);
            row_stamp(&row->head, node->forwarding.items[i].read_ns, TABLE_LIFETIME);
            memcpy(row->ports, node->forwarding.items[i].ports, sizeof(row->ports));
            ROW_SET(row, guid, node->guid);
            ROW_SET(row, block, (uint32_t)i);
        }
    }
}
