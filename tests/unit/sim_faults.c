#include "sim_faults.h"

#include "sim/fabric/cables.h"

#include <errno.h>
#include <string.h>

/* enter_node and enter_cable take the lock, and finish releases it. */
static struct node *enter_node(struct sim *sim, const char *name)
{
    sim_enter(&sim->io);
    for (size_t i = 0; i < sim->fabric.node_count; i++)
        if (strcmp(sim->fabric.nodes[i].name, name) == 0)
            return &sim->fabric.nodes[i];
    return NULL;
}

static struct port *enter_cable(struct sim *sim, const char *name, unsigned number)
{
    struct node *node = enter_node(sim, name);
    return node && number <= node->port_count && node->ports[number].peer ? &node->ports[number] : NULL;
}

static int finish(struct sim *sim, const void *found)
{
    sim_leave(sim);
    return found ? 0 : -ENOENT;
}

static int set_cable(struct sim *sim, const char *node, unsigned number, bool up)
{
    struct port *port = enter_cable(sim, node, number);
    if (port && port->up != up) {
        struct port *ends[] = { port, port->peer };
        for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
            ends[i]->up = up;
            sim_port_add_errors(ends[i], SIM_LINK_DOWNED, !up);
        }
        sim_routes_reset(&sim->fabric);
        sim_traffic_changed(sim);
    }
    return finish(sim, port);
}

int sim_cut_cable(struct sim *sim, const char *node, unsigned port)
{
    return set_cable(sim, node, port, false);
}

int sim_restore_cable(struct sim *sim, const char *node, unsigned port)
{
    return set_cable(sim, node, port, true);
}

int sim_narrow_link(struct sim *sim, const char *node, unsigned port, unsigned lanes)
{
    if (lanes != 1 && lanes != 2 && lanes != 4)
        return -EINVAL;
    struct port *end = enter_cable(sim, node, port);
    if (end) {
        end->lanes = end->peer->lanes = (uint8_t)lanes;
        sim_traffic_changed(sim);
    }
    return finish(sim, end);
}

int sim_silence_node(struct sim *sim, const char *node, bool silent)
{
    struct node *found = enter_node(sim, node);
    if (found)
        found->silent = silent;
    return finish(sim, found);
}

int sim_raise_error(struct sim *sim, const char *node, unsigned port, enum sim_error error, uint64_t amount)
{
    struct port *end = enter_cable(sim, node, port);
    if (end)
        sim_port_add_errors(end, error, amount);
    return finish(sim, end);
}

int sim_kill_sm(struct sim *sim, const char *node)
{
    struct node *found = enter_node(sim, node);
    struct manager *manager = found ? sim_manager_at(found) : NULL;
    if (manager)
        manager->forgotten_ns = sim->running_ns + SIM_TAKEOVER_NS;
    return finish(sim, manager);
}

int sim_plant_cable_fault(struct sim *sim, const char *node, unsigned port, enum sim_cable_fault fault)
{
    struct port *end = enter_cable(sim, node, port);

    if (end)
        sim_end_plant(sim, end, fault);
    return finish(sim, end);
}

int sim_set_ber(struct sim *sim, const char *node, unsigned port, double raw, double effective, double symbol)
{
    struct port *end = enter_cable(sim, node, port);

    if (end)
        sim_end_set_rates(sim, end, (struct bit_errors){ { raw, raw, raw, raw }, effective, symbol });
    return finish(sim, end);
}
